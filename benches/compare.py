"""Time gabriel_graph beside other builders, in one run.

GABRIQ_TEST_DATA adds real data sets. GABRIQ_IGRAPH, the path of igraph's C library
(1.0 or later), adds that peer.
"""

import argparse
import ctypes
import os
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numba
import numpy as np
import triangle
from libpysal.graph import Graph
from numpy.typing import NDArray
from scipy.spatial import Delaunay
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import scale

from gabriq import gabriel_graph, quality_samples
from timing import (
    RACE_COLUMNS,
    data_home,
    load_table,
    print_header,
    print_race,
    print_row,
    seconds,
)

Points = NDArray[np.float64]
Peers = dict[str, Callable[[Points], object]]
Race = tuple[str, Points, Peers]


def clustered(rng: np.random.Generator, n: int, dimension: int) -> Points:
    """Two hundred blobs whose sizes and widths span orders of magnitude."""
    sizes = rng.lognormal(size=200)
    blob = rng.choice(200, size=n, p=sizes / sizes.sum())
    centres, widths = rng.normal(size=(200, dimension)), 10 ** rng.uniform(-4, -1, 200)
    return centres[blob] + widths[blob, None] * rng.normal(size=(n, dimension))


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


def few_dimensions(rng: np.random.Generator) -> Iterator[Race]:
    c_library: Peers = {"igraph": igraph} if "GABRIQ_IGRAPH" in os.environ else {}
    planar: Peers = {"triangle.delaunay": triangle.delaunay}
    pysal: Peers = {"libpysal": partial(Graph.build_triangulation, method="gabriel")}
    qhull: Peers = {"scipy Delaunay": Delaunay}
    yield "Gaussian", rng.normal(size=(1_000_000, 2)), planar
    yield "clustered", clustered(rng, 1_000_000, 2), planar
    yield "Gaussian", rng.normal(size=(200_000, 2)), c_library | pysal
    yield "clustered", clustered(rng, 50_000, 2), c_library | pysal
    yield "Gaussian", rng.normal(size=(100_000, 3)), qhull | c_library
    yield "Gaussian", rng.normal(size=(20_000, 4)), qhull | c_library


def many_dimensions(rng: np.random.Generator) -> Iterator[Race]:
    loop: Peers = {"triple loop": triple_loop}
    triple_loop(np.eye(3))
    yield "Gaussian", rng.normal(size=(2000, 32)), loop
    plane = rng.normal(size=(6000, 2)) @ rng.normal(size=(2, 50))
    yield "near a plane", plane + 1e-3 * rng.normal(size=plane.shape), loop
    if home := data_home():
        penbased = rng.permutation(load_table(home / "tables" / "penbased.csv")[0])
        spambase = load_table(home / "tables" / "spambase.csv")[0]
        yield "penbased", penbased[:3000], loop
        yield "penbased", penbased[:6000], loop
        yield "spambase", spambase, loop
        yield "spambase, standardised", scale(spambase), loop
        yield "banking77", np.load(home / "embeddings" / "banking77.npz")["X"], loop


def race(races: Iterator[Race]) -> None:
    print_header(*RACE_COLUMNS)
    for name, X, peers in races:
        ours = seconds(partial(gabriel_graph, X))
        for peer, build in peers.items():
            print_race(
                f"{name}, {len(X):,} x {X.shape[1]}",
                ours,
                peer,
                seconds(partial(build, X)),
            )


def limits(rng: np.random.Generator) -> None:
    print_header("Job", "Result")
    iris = load_iris().data
    print_row(
        "graph of iris, 150 x 4",
        f"{1e3 * seconds(partial(gabriel_graph, iris)):.2f} ms",
    )
    for n in [300_000, 3_000_000]:
        X, y = rng.integers(3, size=(n, 3)), rng.integers(5, size=n)
        elapsed = seconds(partial(quality_samples, X, y))
        print_row(f"scores of {n:,} copies of 27 points", f"{1e3 * elapsed:.0f} ms")
    # A process of its own, so that the peak is this job's.
    subprocess.run([sys.executable, __file__, "memory"], check=True)


def memory(rng: np.random.Generator) -> None:
    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

    centres = 4 * rng.normal(size=(20, 16))
    X = centres[rng.integers(20, size=100_000)] + rng.normal(size=(100_000, 16))
    before, graphs = peak(), []
    elapsed = seconds(lambda: graphs.append(gabriel_graph(X)))
    output = (graphs[0].data.nbytes + graphs[0].indices.nbytes) / 2**30
    print_row(
        "graph of 20 blobs, 100,000 x 16",
        f"{elapsed:.1f} s, {graphs[0].nnz // 2:,} edges, "
        f"peak {peak() - before:.2f} GiB with the output's {output:.2f} GiB",
    )


PARTS: dict[str, Callable[[np.random.Generator], None]] = {
    "few": lambda rng: race(few_dimensions(rng)),
    "many": lambda rng: race(many_dimensions(rng)),
    "limits": limits,
    "memory": memory,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["limits", "few", "many"], help=f"of {list(PARTS)}"
    )
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](np.random.default_rng(arguments.seed))
