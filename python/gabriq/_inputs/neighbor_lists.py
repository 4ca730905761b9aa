"""Reading the neighbour lists of an index that the caller already has."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

Neighbors = Any
"""Row numbers of shape (n, k), alone or paired with distances, or a sparse matrix."""


class NeighborLists(NamedTuple):
    """Lists of rows as CSR arrays, in which a negative entry is padding."""

    indptr: NDArray[np.uintp]
    indices: NDArray[np.int32]


def check_neighbors(neighbors: Neighbors) -> NeighborLists:
    """Bring the lists of any index into one form."""
    if issparse(neighbors):
        lists = csr_array(cast(Any, neighbors))
        return NeighborLists(lists.indptr.astype(np.uintp), _narrowed(lists.indices))
    # faiss and scikit-learn put the distances first, and pynndescent puts them last.
    parts = neighbors if isinstance(neighbors, tuple) else (neighbors,)
    tables = [part for part in map(np.asarray, parts) if part.dtype.kind in "iu"]
    if len(tables) != 1 or tables[0].ndim != 2:
        raise ValueError(
            "neighbors must be an integer array of row numbers with one list per row, "
            "a tuple of that and the distances, or a sparse matrix"
        )
    n_rows, length = tables[0].shape
    if n_rows == length > 2 and np.isin(tables[0], (0, 1)).all():
        raise ValueError(
            "neighbors is a square table of zeros and ones, not lists of row numbers; "
            "pass an adjacency matrix as scipy.sparse.csr_array(neighbors)"
        )
    starts = length * np.arange(n_rows + 1, dtype=np.uintp)
    return NeighborLists(starts, _unpadded(_narrowed(tables[0])).ravel())


def _unpadded(lists: NDArray[np.int32]) -> NDArray[np.int32]:
    """SciPy's KDTree ends a short list with the number of rows.

    Anywhere else that number stays, and is refused: it marks lists that count from 1.
    """
    if not (lists[:, -1:] == len(lists)).any():
        return lists
    is_padding = np.logical_and.accumulate(lists[:, ::-1] == len(lists), axis=1)
    return np.where(is_padding[:, ::-1], np.int32(-1), lists)


def _narrowed(rows: NDArray[Any]) -> NDArray[np.int32]:
    if rows.max(initial=0) > np.iinfo(np.int32).max:
        raise ValueError(f"neighbors names row {rows.max()}, which X does not have")
    return np.require(rows, np.int32, ["C", "A"])
