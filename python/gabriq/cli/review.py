"""``gabriq review``."""

import errno
import webbrowser
from pathlib import Path
from threading import Thread
from typing import Any

import click

from gabriq.cli import auditing, options


@click.command()
@click.argument("file", type=options.INPUT_FILE)
@click.option(
    "--label",
    metavar="COLUMN",
    help="The column of labels.  [default: the one that was reviewed before]",
)
@auditing.audit_options
@auditing.answers_option
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The page's port on this computer.  [default: any that is free]",
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def review(
    file: Path,
    label: str | None,
    answers: Path | None,
    port: int,
    no_browser: bool,
    **given: Any,
) -> None:
    """Check the doubtful labels one by one, on a page in your browser.

    Each answer is saved at once in a file beside the table, and decides which row comes
    next. FILE stays as it is. Stop with Ctrl-C, and run the command again to go on.

    \b
    gabriq review plants.csv --label species
    """
    path = auditing.answers_for(file, answers)
    if path is None:
        raise click.UsageError("name a file for the answers with --answers FILE")
    if (label := label or auditing.answered_column(path)) is None:
        raise click.UsageError("name the column of labels with --label COLUMN")
    try:
        from gabriq._review import Server, Session
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f'the page needs {error.name}; install it with pip install ".[review]"'
        ) from error
    from gabriq._answers import AnswerBook
    from gabriq._files import check_output

    try:
        check_output(path, source=file)
    except PermissionError as error:
        raise PermissionError(f"{error} for the answers with --answers") from None
    try:
        server = Server(port)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise
        raise OSError(f"port {port} is not free; choose another --port") from None

    with server:
        request = auditing.Request.of(**given)
        table = request.load(file, label)
        book = AnswerBook(table, path)
        auditing.say(f"Auditing {len(table.frame):,} rows...")
        session = Session(request.run(table)[0], table, book)
        auditing.say(*session.warnings, f"Answers are saved in {path}. Ctrl-C stops.")
        click.echo(server.address)
        if not no_browser:  # Some browsers do not return until they are closed.
            Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.run(session)
    auditing.say(f"\n{session.audit._sentences[0]}")
    if book.changes():
        auditing.say(f"To write the corrected table: {session.apply_command}")
