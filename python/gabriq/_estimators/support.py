"""The search for support edges: the Gabriel edges that join two labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gabriq import _core
from gabriq._graph.build import gabriel_graph, gabriel_neighbors
from gabriq._inputs.points import Points

Positions = NDArray[np.intp]

_BATCH_EDGES = 2**24  # edges held at once while offers are confirmed


def support_edges(
    points: Points,
    codes: NDArray[np.uint32],
    max_neighbors: int | None,
    n_jobs: int | None,
) -> Positions:
    """Sorted pairs of positions, the lower first.

    Each point offers its edges to its ``max_neighbors`` nearest points *of other
    labels*, as a bound on all neighbours would leave no edge across a wide margin. Each
    accepts as many from a class, or a rare class would be in most edges and win most
    votes (accuracy on climate: 0.54).
    """
    if max_neighbors is None:
        graph = gabriel_graph(points, n_jobs=n_jobs).tocoo()
        pairs = np.column_stack(graph.coords)[codes[graph.row] < codes[graph.col]]
    else:
        sides = (codes == code for code in np.unique(codes))
        found = (_leaving(points, side, max_neighbors, n_jobs) for side in sides)
        pairs = np.concatenate([batch for batches in found for batch in batches])
    low, high = np.sort(pairs).astype(np.intp).T
    return np.column_stack(np.divmod(np.unique(low * len(codes) + high), len(codes)))


def _leaving(
    points: Points, side: NDArray[np.bool_], max_neighbors: int, n_jobs: int | None
) -> Iterator[Positions]:
    """The short edges from one class to the rest, in batches.

    A blocker is inside the class or outside it, so a pair is an edge if and only if
    each end finds the other among the rows of the opposite side.
    """
    inside, outside = np.flatnonzero(side), np.flatnonzero(~side)
    members = points[inside]
    offers: csr_array[Any] = gabriel_neighbors(
        members,
        points[outside],
        max_neighbors=max_neighbors,
        mode="distance",
        n_jobs=n_jobs,
    ).T.tocsr()
    offers.data += np.finfo(float).tiny  # A product would drop explicit zeros.
    pending = np.flatnonzero(np.diff(offers.indptr))
    degree = float(len(inside))
    while len(pending):
        batch, pending = np.split(pending, [1 + int(_BATCH_EDGES / degree)])
        back = gabriel_neighbors(points[outside[batch]], members, n_jobs=n_jobs)
        rows, columns = _shortest(csr_array(offers[batch] * back), max_neighbors)
        yield np.column_stack([outside[batch[rows]], inside[columns]])
        # Each batch indexes the class anew, so a sparse graph should need few.
        degree = max(back.nnz / len(batch), degree / 64)


def _shortest(lengths: "csr_array[Any]", count: int) -> tuple[Positions, Positions]:
    """The rows and columns of each row's ``count`` least entries, ties included."""
    rows = np.repeat(np.arange(lengths.shape[0]), np.diff(lengths.indptr))
    ordered = lengths.data[np.lexsort((lengths.data, rows))]
    cut = np.minimum(
        lengths.indptr[rows] + min(count, len(rows)), lengths.indptr[rows + 1]
    )
    kept = lengths.data <= ordered[cut - 1] * (1 + _core.TIE)
    return rows[kept], lengths.indices[kept].astype(np.intp)
