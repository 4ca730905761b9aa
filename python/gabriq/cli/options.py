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


_READING = [
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, where the file leaves it open.",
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
    **reading: Unpack[Reading],
) -> "Table":
    """Read a table, and say on standard error what was assumed about it."""
    from gabriq._files import read_table

    table = read_table(path, label=label, **reading)
    for note in table.notes:
        click.echo(note, err=True)
    return table
