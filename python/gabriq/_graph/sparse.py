"""The core's CSR arrays as a SciPy array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def as_csr(
    indptr: NDArray[np.uintp],
    indices: NDArray[np.uint32],
    values: NDArray[np.floating] | None,
    *,
    n_columns: int,
) -> "csr_array[Any]":
    """Wrap sorted rows without copying them. Entries with no values hold ``True``."""
    data: Any = np.ones(len(indices), dtype=bool) if values is None else values
    # scipy copies the indices unless indptr is as narrow as they are.
    starts = indptr.astype(np.int32 if len(indices) < 2**31 else np.int64)
    shape = (len(indptr) - 1, n_columns)
    graph: csr_array[Any] = csr_array((data, indices.view(np.int32), starts), shape)
    graph.has_canonical_format = True
    return graph
