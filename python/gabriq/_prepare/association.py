"""How closely a column's values and the labels go together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .evidence import Rows


@dataclass(frozen=True, eq=False)
class Association:
    """The table of some columns' joint levels against the classes, on some rows."""

    positions: tuple[int, ...]
    rows: Rows
    levels: NDArray[np.intp]
    """Of those rows, as are `codes`."""
    codes: NDArray[Any]
    n_classes: int
    is_discrete: bool = True
    """False if the levels are intervals that were cut to fit the labels."""

    @cached_property
    def counts(self) -> "csr_array[np.float64]":
        shape = int(self.levels.max()) + 1, self.n_classes
        if shape[0] * shape[1] <= 4 * len(self.rows):
            pairs = self.levels * self.n_classes + self.codes
            dense = np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)
            return csr_array(dense.astype(float))
        return csr_array((np.ones(len(self.rows)), (self.levels, self.codes)), shape)

    @cached_property
    def _kappas(self) -> tuple[float, float]:
        cells = self.counts.tocoo()
        return (
            _concordance(cells.row, cells.col, cells.data),
            _concordance(cells.col, cells.row, cells.data),
        )

    @property
    def decides(self) -> float:
        """1 if a row's level fixes its class, and 0 if it says nothing of it."""
        return self._kappas[0]

    @property
    def follows(self) -> float:
        """1 if a row's class fixes its level, and 0 if it says nothing of it."""
        return self._kappas[1]

    @property
    def matches(self) -> float:
        """1 if the levels are the classes under other names."""
        return min(self._kappas) if self.is_discrete else 0

    @cached_property
    def usual_class(self) -> NDArray[np.intp]:
        """For each row, the commonest class of its level."""
        cells = self.counts.tocoo()
        usual = np.zeros(self.counts.shape[0], np.intp)
        rising = np.argsort(cells.data, kind="stable")
        usual[cells.row[rising]] = cells.col[rising]
        return usual[self.levels]


def _concordance(
    given: NDArray[Any], asked: NDArray[Any], counts: NDArray[np.float64]
) -> float:
    """Fleiss's (1971) kappa, of one variable among the rows that share another.

    With a the chance that another row of the same ``given`` value has the same
    ``asked`` value, and e the chance that any other row has, it is (a - e) / (1 - e).
    A row never counts for itself, so many values gain nothing by chance.
    """
    others = np.bincount(given, counts)[given] - 1
    paired, n = others > 0, counts.sum()
    if counts[paired].sum() < n / 2:
        return 0
    agreement = np.average(
        (counts - 1)[paired] / others[paired], weights=counts[paired]
    )
    totals = np.bincount(asked, counts)
    chance = totals @ (totals - 1) / (n * (n - 1))
    return float((agreement - chance) / (1 - chance)) if chance < 1 else 0
