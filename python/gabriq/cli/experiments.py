"""What the commands that run experiments share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from gabriq._files import Table
    from gabriq._prepare.columns import Kind
    from gabriq._prepare.dataset import Dataset

seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="INTEGER",
    help="Seeds everything that is random.  [default: 0]",
)


def prepared(
    table: "Table",
    ignore: tuple[str, ...],
    kinds: Mapping[str, "Kind"],
    group: str | None = None,
) -> "Dataset":
    """The table as the audit takes it; says on standard error how it was prepared."""
    from gabriq._prepare.dataset import load_dataset

    dataset = load_dataset(
        table.frame, table.label, ignore=ignore, kinds=kinds, groups=group
    )
    for note in dataset.notes:
        click.echo(note, err=True)
    return dataset
