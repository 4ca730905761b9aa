"""What the commands that run experiments share."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

    from gabriq._prepare import Prepared

seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="INTEGER",
    help="Seeds everything that is random.  [default: 0]",
)


def prepared(
    frame: "pd.DataFrame", label: str | None, ignore: tuple[str, ...]
) -> "Prepared":
    """The features as coordinates; says on standard error how they were made."""
    from gabriq._inputs.labels import encode_labels
    from gabriq._prepare import prepare
    from gabriq._text.names import find_column

    left_out = [find_column(list(frame.columns), name) for name in ignore]
    codes = None
    if label is not None:
        left_out.append(label)
        codes = encode_labels(frame[label], allow_missing=True).codes
    result = prepare(frame.drop(columns=left_out), codes)
    for note in result.notes:
        click.echo(note, err=True)
    return result
