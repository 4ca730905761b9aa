"""What became of each column, as data, and the notes that are made from it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gabriq._text.names import listed

Kind = Literal["number", "category", "date", "text", "id"]
"""The kinds that a user can declare."""
FoundKind = Kind | Literal["embedding", "other"]

Levels = NDArray[np.intp]
"""Each row's value as a number from 0, with a missing value as one more value."""

# Reasons to leave a column out
ASKED, CONSTANT, GROUP = "asked", "constant", "the group"


@dataclass(frozen=True)
class Column:
    """One input column."""

    name: Hashable
    kind: FoundKind
    reason: str
    """How it is encoded, as in "scaled to unit variance", or why it is left out."""
    used: bool = True
    leak: bool = False
    width: int = 1
    """How many coordinates it has."""
    remarks: tuple[str, ...] = ()
    """Further steps, as in "filled missing values with the median"."""
    notes: tuple[str, ...] = ()
    """Whole sentences on how its text was read."""

    @property
    def is_group(self) -> bool:
        return self.reason.endswith(GROUP)

    def after(self, step: str) -> Self:
        return replace(self, remarks=(step, *self.remarks))

    def left_out(self, why: str, *, leak: bool = False) -> Self:
        reason = f"left out as {why}"
        return replace(self, reason=reason, used=False, leak=leak, width=0, remarks=())


def unused(name: Hashable, kind: FoundKind, why: str, *, leak: bool = False) -> Column:
    return Column(name, kind, "").left_out(why, leak=leak)


class Cells(NamedTuple):
    """What a column's coordinates do not tell of its rows."""

    gaps: NDArray[np.bool_] | None = None
    """The rows without a usable value, if there are any."""
    odd: NDArray[np.bool_] | None = None
    """The rows with a rare value that is far from all others."""
    levels: Levels | None = None
    """Of a category or an ID."""
    terms: "csr_array[Any] | None" = None
    """The sparse matrix that the coordinates sum up, such as a text's words."""


@dataclass(frozen=True)
class Block:
    """The coordinates of some columns, side by side in the order of `columns`."""

    values: NDArray[Any]
    columns: dict[int, Column]
    """By position in the table. Those left out have no coordinates."""
    cells: dict[int, Cells] = field(default_factory=dict)


def notes_on(columns: Iterable[Column]) -> tuple[str, ...]:
    """One sentence for all the columns that were treated alike."""
    treated: defaultdict[str, list[Hashable]] = defaultdict(list)
    verbatim: list[str] = []
    for column in columns:
        verbatim += column.notes
        for step in (*column.remarks, column.reason):
            treated[step].append(column.name)
    return tuple(verbatim) + tuple(
        f"{step[0].upper()}{step[1:]}: {listed(names, 'column')}."
        for step, names in treated.items()
    )


def column_table(columns: Iterable[Column]) -> pd.DataFrame:
    records = [
        (c.name, c.kind, c.used, "; ".join([c.reason, *c.remarks]), c.leak)
        for c in columns
    ]
    names = ["column", "kind", "used", "reason", "leak"]
    return pd.DataFrame(records, columns=names).set_index("column")
