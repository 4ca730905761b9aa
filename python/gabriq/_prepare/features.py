"""Prepared rows: their points, and the map from columns to coordinates."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._inputs.points import Points

from .columns import Cells, Column, Levels

_CHUNK = 1 << 20  # values that are widened to float64 at once


@dataclass(frozen=True, eq=False)
class Features:
    """Points that no label has shaped, and what is known of each column."""

    points: Points
    columns: tuple[Column, ...]
    """Every input column, in the table's order."""
    owners: NDArray[np.intp]
    """For each coordinate, the position of its column."""
    cells: Mapping[int, Cells]
    """By position, for the columns that have more to tell."""

    def coordinates(self, position: int) -> NDArray[np.intp]:
        return np.flatnonzero(self.owners == position)

    def cells_of(self, position: int) -> Cells:
        return self.cells.get(position, Cells())

    def levels(self, position: int) -> Levels:
        """A number for each distinct value of a column. Gaps count as their filling."""
        if (levels := self.cells_of(position).levels) is not None:
            return levels
        return pd.factorize(self.values(position))[0]

    def values(self, position: int) -> NDArray[np.floating]:
        """For each row, a column's one coordinate or a fingerprint of its several."""
        first, end = np.searchsorted(self.owners, [position, position + 1])
        points = self.points[:, first:end]
        return points[:, 0] if end == first + 1 else fingerprints(points)

    @property
    def used(self) -> list[int]:
        return [at for at, column in enumerate(self.columns) if column.used]

    def with_columns(self, changed: Mapping[int, Column]) -> Self:
        """With these records. A column that is left out loses its coordinates."""
        columns = tuple(changed.get(at, old) for at, old in enumerate(self.columns))
        kept = np.array([column.used for column in columns])[self.owners]
        points = self.points if kept.all() else self.points.compress(kept, axis=1)
        return replace(self, points=points, columns=columns, owners=self.owners[kept])

    def without(self, positions: "list[int]") -> Self:
        return self.with_columns({p: self.columns[p].left_out("") for p in positions})

    def of_rows(self, rows: NDArray[np.intp]) -> Self:
        cells = {
            position: Cells._make(None if part is None else part[rows] for part in old)
            for position, old in self.cells.items()
        }
        return replace(self, points=self.points[rows], cells=cells)

    @cached_property
    def fingerprints(self) -> NDArray[np.float64]:
        """The `fingerprints` of the points, in which a gap is not its filling."""
        found = fingerprints(self.points)
        gaps = [self.cells_of(position).gaps for position in self.used]
        for place, rows in enumerate((rows for rows in gaps if rows is not None), 2):
            found += rows * np.log(place + 0.5)
        return found

    @cached_property
    def is_blank(self) -> NDArray[np.bool_]:
        """Whether a row has a gap in every column that is used."""
        blank = np.ones(len(self.points), dtype=bool)
        for position in self.used:
            if (gaps := self.cells_of(position).gaps) is None:
                return ~np.ones_like(blank)
            blank &= gaps
        return blank


def fingerprints(points: NDArray[Any]) -> NDArray[np.float64]:
    """Each row's place along one fixed, random direction.

    Equal rows get equal numbers and others practically never do, so sorting by them
    gives an order that the values alone set. Unlike a hash, a change in a value's last
    digit leaves that order as it is.
    """
    direction = np.random.default_rng(0).uniform(1, 2, size=int(points.shape[1]))
    direction[1::2] *= -1
    step = max(1, _CHUNK // max(1, points.shape[1]))
    # A matrix product may round two copies of a row differently; einsum does not.
    parts = [
        np.einsum(
            "ij,j->i", np.ascontiguousarray(points[at : at + step], float), direction
        )
        for at in range(0, len(points), step)
    ]
    return np.concatenate(parts)
