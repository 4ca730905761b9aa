"""The other libraries' ways to do what gabriq does."""

import ctypes
import os

import numba
import numpy as np
import triangle
from numpy.typing import NDArray
from scipy.spatial import Delaunay
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from shapes import Points


def delaunay(X: Points) -> object:
    """The triangulation alone, from which other builders go on to filter edges."""
    return triangle.delaunay(X) if X.shape[1] == 2 else Delaunay(X)


def nearest(X: Points) -> object:
    """scikit-learn's search for 30 neighbours alone, with its threads on."""
    return NearestNeighbors(n_neighbors=30, n_jobs=-1).fit(X).kneighbors()


@numba.njit
def _triple_loop(squared: Points) -> NDArray[np.bool_]:
    n = len(squared)
    joined = np.zeros((n, n), dtype=np.bool_)
    for i in range(n):
        for j in range(i + 1, n):
            length = squared[i, j]
            for k in range(n):
                if squared[i, k] + squared[j, k] < length:
                    break
            else:
                joined[i, j] = joined[j, i] = True
    return joined


def triple_loop(X: Points) -> NDArray[np.bool_]:
    """A distance matrix, then a serial loop with early exit."""
    return _triple_loop(euclidean_distances(X, squared=True))


def igraph(X: Points) -> None:
    library = ctypes.CDLL(os.environ["GABRIQ_IGRAPH"])
    # igraph_t is opaque here, and smaller than this buffer.
    graph = ctypes.create_string_buffer(1024)
    columns = np.asfortranarray(X)
    shape = map(ctypes.c_int64, X.shape)
    library.igraph_matrix_view.restype = _IgraphMatrix
    matrix = library.igraph_matrix_view(ctypes.c_void_p(columns.ctypes.data), *shape)
    if library.igraph_gabriel_graph(graph, ctypes.byref(matrix)):
        raise RuntimeError("igraph_gabriel_graph failed")
    library.igraph_destroy(graph)


class _IgraphMatrix(ctypes.Structure):
    _fields_ = (("vector", ctypes.c_void_p * 3), ("shape", ctypes.c_int64 * 2))
