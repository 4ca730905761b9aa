"""Lists of nearest points, found block by block and merged."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gabriq import _core
from gabriq._inputs.points import Points, check_points

# A row on the far side of the cut can still block one that is tied with it, so lists
# reach a little farther than the core's ties.
_SPARE = 2
_REACH = 1 + 100 * _core.TIE


# A tuple, because Dask sees the bytes inside one when it places and spills results.
class Nearest(NamedTuple):
    """Each query's nearest points so far. Ties make the lists differ in length."""

    queries: NDArray[np.int32]
    points: NDArray[np.int32]
    lengths: NDArray[np.float64]
    shortest: NDArray[np.float64]
    """The ``k + 1`` least lengths of each query, which is its own nearest point."""


def bytes_per_query(k: int) -> int:
    return (4 + 4 + 8 + 8) * (k + 1)


def search(queries: Points, block: Points, first: int, k: int, metric: str) -> Nearest:
    """The lists within one block, whose points are numbered from ``first``."""
    # An array that came from another worker may be misaligned.
    queries, block = check_points(queries), check_points(block)
    indptr, indices, lengths = _core.nearest_neighbors(
        queries, block, k + _SPARE, metric, _core.Runner(1)
    )
    assert lengths is not None
    starts, width = indptr.astype(np.intp), k + 1 + _SPARE
    counts = starts[1:] - starts[:-1]
    owners = np.repeat(np.arange(len(queries), dtype=np.int32), counts)
    # Only a list with ties is too long for the table, and needs sorting to be cut.
    values, is_long = lengths.copy(), counts[owners] > width
    values[is_long] = values[is_long][np.lexsort((values[is_long], owners[is_long]))]
    places = np.arange(len(owners)) - starts[owners]
    table = np.full((len(queries), width), np.inf)
    table[np.arange(width) < counts[:, None]] = values[places < width]
    return _cut([Nearest(owners, indices.view(np.int32) + first, lengths, table)], k)


def merge(parts: list[Nearest]) -> Nearest:
    return _cut(parts, parts[0].shortest.shape[1] - 1)


def as_lists(nearest: Nearest, n_points: int) -> "csr_array[np.bool_]":
    """A row for each query, which marks its nearest points and itself."""
    marks = np.ones(len(nearest.points), dtype=bool)
    shape = len(nearest.shortest), n_points
    return csr_array((marks, (nearest.queries, nearest.points)), shape)


def _cut(parts: list[Nearest], k: int) -> Nearest:
    table = np.hstack([part.shortest for part in parts])
    table.partition(k, axis=1)
    reach = table[:, k] * _REACH
    kept = [(part, part.lengths <= reach[part.queries]) for part in parts]
    return Nearest(
        np.concatenate([part.queries[near] for part, near in kept]),
        np.concatenate([part.points[near] for part, near in kept]),
        np.concatenate([part.lengths[near] for part, near in kept]),
        table[:, : k + 1].copy(),
    )
