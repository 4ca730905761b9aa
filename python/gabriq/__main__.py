"""``python -m gabriq``."""

from gabriq.cli import main

if __name__ == "__main__":
    main(prog_name="gabriq")
