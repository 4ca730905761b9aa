"""The "rank" vote, class by class."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from gabriq import _core
from gabriq._graph.quality import RANK_NEIGHBORS
from gabriq._graph.threads import faster_graph, runner
from gabriq._inputs.neighbor_lists import Neighbors
from gabriq._inputs.options import graph_options
from gabriq._inputs.points import check_points


class Votes(NamedTuple):
    """What the other rows say of each row."""

    classes: NDArray[np.uint32]
    """Each row's at most 16 most voted classes, strongest first."""
    top_shares: NDArray[np.float64]
    """Their shares of the row's votes. Zero marks padding."""
    dissenters: NDArray[np.int32]
    """The positions of each row's heaviest neighbours with another label, or -1."""
    point: NDArray[np.uint32]
    """A number that identical rows share."""
    n_classes: int

    @property
    def shares(self) -> "csr_array[np.float64]":
        """The shares, rows by classes."""
        voted = self.top_shares > 0
        indptr = np.concatenate([[0], np.cumsum(voted.sum(axis=1))])
        arrays = (self.top_shares[voted], self.classes[voted].astype(np.intp), indptr)
        return csr_array(arrays, shape=(len(voted), self.n_classes))


def rank_votes(
    X: ArrayLike,
    codes: NDArray[np.uint32],
    *,
    n_classes: int,
    neighbors: Neighbors = None,
    n_jobs: int | None = -1,
) -> Votes:
    """Count the votes for each row. A row whose code is ``NO_LABEL`` casts none."""
    options = graph_options("euclidean", 2, False, RANK_NEIGHBORS, neighbors=neighbors)
    labels, n = np.minimum(codes, np.uint32(n_classes)), len(codes)
    threads = runner(n_jobs, n, faster_graph(RANK_NEIGHBORS))
    classes, shares, dissenters, point = _core.rank_votes(
        check_points(X), labels, n_classes, options, threads
    )
    tables = classes.reshape(n, -1), shares.reshape(n, -1), dissenters.reshape(n, -1)
    return Votes(*tables, point, n_classes)
