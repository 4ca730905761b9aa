"""What the voters are asked, and the rule that keeps a row from voting for itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gabriq import _core
from gabriq._graph.neighbor_graph import NeighborGraph
from gabriq._graph.threads import runner
from gabriq._inputs.labels import NO_LABEL
from gabriq._inputs.neighbor_lists import Neighbors
from gabriq._prepare.evidence import Rows, spread_over
from gabriq._prepare.features import Features

Floats = NDArray[np.floating]
Codes = NDArray[np.uint32]

N_FOLDS = 5
_WIDEST_RANKED = 64  # An embedding with more coordinates is taken as it is.


class Split(NamedTuple):
    """Voters learn from ``train`` and vote on ``test``, both in the poll's order."""

    train: Rows
    test: Rows
    is_shared: NDArray[np.bool_]
    """Whether a row of ``test`` is in ``train`` too, and so must be taken out of it."""


@dataclass(frozen=True, eq=False)
class Poll:
    """Some rows, on whose classes the others are to vote."""

    features: Features
    codes: Codes
    """A row whose code is ``NO_LABEL`` casts no vote."""
    n_classes: int
    order: Rows
    """The rows in an order that their values set."""
    groups: NDArray[np.intp] | None
    graph: NeighborGraph
    """Of the features' points."""
    neighbors: Neighbors
    pred_probs: Floats | None
    n_threads: int

    @cached_property
    def labelled(self) -> Rows:
        return self.order.compress(self.codes[self.order] != NO_LABEL)

    @cached_property
    def priors(self) -> NDArray[np.float64]:
        """Each class's share of the votes."""
        sizes = np.bincount(self.codes[self.labelled], minlength=self.n_classes)
        return np.asarray(np.maximum(sizes, 0.5) / sizes.sum())

    @cached_property
    def units(self) -> NDArray[np.intp]:
        """Each row's group, or else the row itself, numbered from 0 by its values."""
        if self.groups is None:
            return np.argsort(self.order)
        return np.unique(self.groups, return_inverse=True)[1]

    def folds(self, n_folds: int = N_FOLDS) -> Iterator[Split]:
        """Each row is tested once, and never beside a row of its group in training."""
        fold = self.units % n_folds
        for at in range(n_folds):
            train = self.labelled[fold[self.labelled] != at]
            test = self.order[fold[self.order] == at]
            if len(train) > 1 and len(test):
                yield Split(train, test, np.zeros(len(test), dtype=bool))

    def splits(self, most: int) -> Iterator[Split]:
        """For a voter that can take a row out of its fit, on at most so many rows."""
        if self.groups is not None:
            for split in self.folds():
                yield split._replace(train=spread_over(split.train, most))
            return
        train = spread_over(self.labelled, most)
        is_shared = np.zeros(len(self.codes), dtype=bool)
        is_shared[train] = True
        yield Split(train, self.order, is_shared[self.order])

    @cached_property
    def is_dense(self) -> NDArray[np.bool_]:
        """Which coordinates belong to texts or embeddings, if those are many."""
        kinds = [
            column.kind in ("embedding", "text") for column in self.features.columns
        ]
        is_dense = np.array(kinds)[self.features.owners]
        return np.asarray(is_dense & (is_dense.sum() > _WIDEST_RANKED))

    @cached_property
    def ranks(self) -> Floats:
        """The points with each column's ranks, on which skew and outliers have no hold.

        The ranks have unit variance. Dense coordinates are only scaled to match.
        """
        points, is_dense = self.features.points, self.is_dense
        if is_dense.all():
            return points
        ranked = points.compress(~is_dense, axis=1) if is_dense.any() else points
        flat = _core.standard_ranks(ranked, runner(self.n_threads, len(points)))
        ranks: NDArray[Any] = np.empty(points.shape, np.float32)
        ranks[:, ~is_dense] = flat.reshape(ranked.shape, order="F")
        if is_dense.any():
            dense = points[:, is_dense]
            spread = dense[spread_over(self.order, 1000)].var(axis=0).mean() ** 0.5
            ranks[:, is_dense] = dense / (spread or 1)
        return ranks
