"""Reading the neighbour lists of an index that the caller already has."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

Neighbors = Any
"""Row numbers of shape (n, k), alone or paired with distances, or a sparse matrix."""

Candidates = tuple[NDArray[np.uintp], NDArray[np.int32]]


def check_neighbors(neighbors: Neighbors) -> Candidates:
    """Return the lists as CSR arrays, in which a negative entry is padding."""
    if issparse(neighbors):
        lists = csr_array(cast(Any, neighbors))
        return lists.indptr.astype(np.uintp), _narrowed(lists.indices)
    # faiss and scikit-learn put the distances first, and pynndescent puts them last.
    parts = neighbors if isinstance(neighbors, tuple) else (neighbors,)
    tables = [part for part in map(np.asarray, parts) if part.dtype.kind in "iu"]
    if len(tables) != 1 or tables[0].ndim != 2:
        raise ValueError(
            "neighbors must be an integer array of row numbers with one list per row, "
            "a tuple of that and the distances, or a sparse matrix"
        )
    n_rows, length = tables[0].shape
    return length * np.arange(n_rows + 1, dtype=np.uintp), _narrowed(tables[0].ravel())


def _narrowed(rows: NDArray[Any]) -> NDArray[np.int32]:
    if rows.max(initial=0) > np.iinfo(np.int32).max:
        raise ValueError(f"neighbors names row {rows.max()}, which X does not have")
    return np.require(rows, np.int32, ["C", "A"])
