"""The arguments and the table loading that the subcommands share."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

import click

if TYPE_CHECKING:
    from gabriq._files import Table

INPUT_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
OUTPUT_PATH = click.Path(path_type=Path)

_Command = TypeVar("_Command", bound=Callable[..., Any])


class Reading(TypedDict, total=False):
    """The values of `reading_options`, which `read_table` takes by the same names."""

    decimal: str | None
    encoding: str | None
    separator: str | None
    header: int | None
    quotes: bool | None
    sheet: str | None
    label_file: Path | None


_READING = [
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, where the file leaves it open.",
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        help="The encoding of text, such as cp1252 or utf-16.  [default: UTF-8]",
    ),
    click.option(
        "--separator",
        metavar="CHARACTER",
        help="What separates cells: a character, tab or space.  [default: detected]",
    ),
    click.option(
        "--header",
        type=click.IntRange(min=0),
        metavar="LINE",
        help="The line of the column names, or 0 for none.  [default: detected]",
    ),
    click.option(
        "--quotes/--no-quotes",
        default=None,
        help="Whether quotes enclose cells, where the file leaves it open.",
    ),
    click.option(
        "--sheet",
        metavar="NAME",
        help="The sheet of a workbook, or the array of features in an .npz file.",
    ),
    click.option(
        "--label-file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A second file with one label for each row, as beside an .npy file.",
    ),
]


def reading_options(command: _Command) -> _Command:
    for option in reversed(_READING):
        command = option(command)
    return command


ignore_option = click.option(
    "--ignore",
    metavar="COLUMN",
    multiple=True,
    help="A column that is no feature; repeat for several.",
)
jobs_option = click.option(
    "--jobs",
    "n_jobs",
    type=int,
    default=-1,
    help="Number of threads.  [default: all cores]",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as JSON."
)


def load(
    path: Path,
    *,
    label: str | None,
    as_text: Collection[str] = (),
    only: Collection[str] | None = None,
    **reading: Unpack[Reading],
) -> "Table":
    """Read a table, and say on standard error what was assumed about it."""
    from gabriq._files import read_table

    table = read_table(path, label=label, as_text=as_text, only=only, **reading)
    for note in table.notes:
        click.echo(note, err=True)
    return table
