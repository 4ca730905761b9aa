"""``gabriq apply``."""

from pathlib import Path
from typing import Unpack

import click

from gabriq.cli import auditing, options


@click.command()
@click.argument("file", type=options.INPUT_FILE)
@click.option(
    "--out",
    type=options.OUTPUT_PATH,
    required=True,
    help="The corrected table (.csv, .tsv, .jsonl, .parquet or .xlsx).",
)
@click.option(
    "--label",
    metavar="COLUMN",
    help="The column of labels.  [default: the one that was reviewed]",
)
@auditing.answers_option
@options.reading_options
def apply(
    file: Path,
    out: Path,
    label: str | None,
    answers: Path | None,
    **reading: Unpack[options.Reading],
) -> None:
    """Write a table with the answers from `gabriq review` put in.

    No other cell changes, and FILE stays as it is. An answer whose row has changed
    since is reported and left out.

    \b
    gabriq apply plants.csv --out fixed.csv
    """
    from gabriq._answers import AnswerBook, read_answers
    from gabriq._files import check_output
    from gabriq._files.formats import input_format

    check_output(out, source=file, table=True)
    path = auditing.existing_answers(file, answers)
    if path is None or not read_answers(path).standing():
        raise ValueError(
            f"there are no answers on {file}; give some with gabriq review, or name "
            "their file with --answers"
        )
    auditing.spare_answers(path, out)
    if (label := label or auditing.answered_column(path)) is None:
        raise click.UsageError(f"{path} is about several columns; add --label COLUMN")

    table = options.load(file, label=label, only=(), **reading)
    book = AnswerBook(table, path)
    auditing.say(*book.warnings())
    if not book.found:
        raise ValueError(
            f"no answer in {path} fits a row of {file} and its column {label!r}, so "
            "nothing was written; check that this is the table that was reviewed"
        )
    changes = book.changes()
    table.write(out, labels=changes)
    auditing.say(auditing.answers_read(book))
    if input_format(file) == "excel":
        auditing.say(
            "Only the values of this sheet's table are written: no formatting, "
            "formulas, comments, charts or other sheets."
        )
    click.echo(f"Wrote {out}, with {len(changes):,} label(s) changed.")
