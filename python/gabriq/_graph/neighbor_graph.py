"""A weighted graph that is searched once, and then serves any labels or values."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from gabriq import _core
from gabriq._graph.quality import RANK_NEIGHBORS
from gabriq._graph.sparse import as_csr
from gabriq._graph.threads import faster_graph, runner
from gabriq._inputs.neighbor_lists import Neighbors
from gabriq._inputs.options import graph_options
from gabriq._inputs.points import check_points

Codes = NDArray[np.uint32]
_Shares = tuple[NDArray[np.uintp], NDArray[np.uint32], NDArray[np.float32]]


class Votes(NamedTuple):
    """What a graph's rows say of some rows."""

    shares: "csr_array[np.float32]"
    """Rows by classes: the shares of each row's at most 16 most voted classes.

    A row that no labelled row reaches within two steps has none.
    """
    dissenters: NDArray[np.int32]
    """Rows by 5: the heaviest neighbours with another label, padded with -1."""


class NeighborGraph:
    """The graph and the weights ``W`` of the "rank" score, with no labels.

    Equal rows share one *point*. Each is still a neighbour of the others.

    Parameters
    ----------
    points : array-like of shape (n_rows, n_features)
        Finite coordinates. They must not change while `vote_on` is in use.
    neighbors : neighbour lists or None, default=None
        As in `gabriq.quality_samples`.
    n_jobs : int or None, default=-1
        Number of threads, for the search and for every method.
    """

    def __init__(
        self, points: ArrayLike, *, neighbors: Neighbors = None, n_jobs: int | None = -1
    ) -> None:
        self._points, self._n_jobs = check_points(points), n_jobs
        options = graph_options(
            "euclidean", 2, False, RANK_NEIGHBORS, neighbors=neighbors
        )
        self._graph = _core.NeighborGraph(self._points, options, self._runner())

    @cached_property
    def point_of_row(self) -> Codes:
        """The number of each row's point, counted from 0 in an order set by values."""
        return self._graph.point_of_row(self._runner())

    @cached_property
    def nearest_distances(self) -> NDArray[np.float64]:
        """Each row's distance to the nearest other point, or infinity without one."""
        return self._graph.nearest_distances(self._runner())

    def vote(self, codes: Codes, n_classes: int) -> Votes:
        """Count ``(W + W @ W, diagonal removed) @ onehot(codes)``, as shares.

        A row whose code is ``NO_LABEL`` casts no vote, but passes on those of others.
        """
        found = self._graph.vote(_contiguous(codes), n_classes, self._runner())
        return _votes(*found, n_classes)

    def vote_on(
        self, new_points: ArrayLike, new_codes: Codes, codes: Codes, n_classes: int
    ) -> Votes:
        """Count the votes on new rows, each as if it were the only newcomer.

        ``new_codes`` only select the dissenters, which are rows of the graph.
        """
        new = check_points(new_points), _contiguous(new_codes)
        known = self._points, _contiguous(codes)
        found = self._graph.vote_on(new, known, n_classes, self._runner(len(new[0])))
        return _votes(*found, n_classes)

    def weights(self) -> "csr_array[np.float32]":
        """``W``, points by points. Rows sum to 1; the diagonal is for copies."""
        arrays = self._graph.weights(self._runner())
        return as_csr(*arrays, n_columns=len(arrays[0]) - 1)

    def average(self, values: ArrayLike) -> NDArray[np.float64]:
        """Each row's mean of its neighbours' values under ``W``, never of its own.

        ``values`` has one value, or one row of values, for each row. NaN does not
        count, and is the result where no neighbour has a value.
        """
        table = np.asarray(values, dtype=np.float64)
        means = np.empty(table.shape)
        for column in np.ndindex(table.shape[1:]):
            known = np.ascontiguousarray(table[:, *column])
            means[:, *column] = self._graph.average(known, self._runner())
        return means

    def clumps(self, ratio: float, max_size: int = RANK_NEIGHBORS) -> Codes:
        """Each row's set of near copies, named by the smallest point number in it.

        A clump is a component of single linkage with 2 to ``max_size`` points, whose
        longest tree edge is under ``ratio`` times the shortest edge that leaves it.
        Of nested clumps the largest counts. Other rows keep their point's number.
        The graph may lack the way out of more than 30 points, which are then no clump.
        """
        return self._graph.clumps(ratio, max_size, self._runner())

    def _runner(self, n_new_rows: int = 0) -> _core.Runner:
        n_rows = len(self._points) + n_new_rows
        return runner(self._n_jobs, n_rows, faster_graph(RANK_NEIGHBORS))


def distinct_rows(points: ArrayLike, n_jobs: int | None = -1) -> Codes:
    """A number for each row, which equal rows share.

    The numbers count from 0 in a scrambled order that the values alone set, so they
    also serve as a pseudo-random order that does not depend on the order of the rows.
    """
    rows = check_points(points)
    return _core.distinct_rows(rows, runner(n_jobs, len(rows)))


def without_copies(
    points: ArrayLike, n_jobs: int | None = -1
) -> tuple[NDArray[np.intp], Codes]:
    """The first row of each of the `distinct_rows`, and each row's number."""
    point_of_row = distinct_rows(points, n_jobs)
    return np.unique(point_of_row, return_index=True)[1], point_of_row


def _contiguous(codes: Codes) -> Codes:
    return np.ascontiguousarray(codes, dtype=np.uint32)


def _votes(shares: _Shares, dissenters: NDArray[np.int32], n_classes: int) -> Votes:
    table = as_csr(*shares, n_columns=n_classes)
    return Votes(table, dissenters.reshape(table.shape[0], -1))
