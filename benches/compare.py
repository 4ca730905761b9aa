"""Time gabriq beside other libraries, in one run.

GABRIQ_TEST_DATA adds real data sets. GABRIQ_IGRAPH, the path of igraph's C library
(1.0 or later), adds that peer.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

import faiss
import numpy as np
from libpysal.graph import Graph
from numpy.random import Generator
from scipy.spatial import KDTree
from sklearn import metrics as sklearn_metrics
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

from gabriq import audit, gabriel_graph, metrics, quality_samples
from peers import delaunay, igraph, nearest, triple_loop
from shapes import Points, clustered
from timing import (
    RACE_COLUMNS,
    cost_of,
    data_home,
    load_table,
    print_header,
    print_race,
    print_row,
    seconds,
)

Peers = dict[str, Callable[[Points], object]]
Race = tuple[str, Points, Peers]


def few_dimensions(rng: Generator) -> Iterator[Race]:
    c_library: Peers = {"igraph": igraph} if "GABRIQ_IGRAPH" in os.environ else {}
    planar: Peers = {"triangle.delaunay": delaunay}
    pysal: Peers = {"libpysal": partial(Graph.build_triangulation, method="gabriel")}
    qhull: Peers = {"scipy Delaunay": delaunay}
    yield "Gaussian", rng.normal(size=(1_000_000, 2)), planar
    yield "clustered", clustered(rng, 1_000_000, 2), planar
    yield "Gaussian", rng.normal(size=(200_000, 2)), c_library | pysal
    yield "clustered", clustered(rng, 50_000, 2), c_library | pysal
    yield "clustered", clustered(rng, 200_000, 2), c_library
    yield "Gaussian", rng.normal(size=(100_000, 3)), qhull | c_library
    yield "Gaussian", rng.normal(size=(20_000, 4)), qhull | c_library


def many_dimensions(rng: Generator) -> Iterator[Race]:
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


def race(
    races: Iterator[Race], ours: Callable[[Points], object] = gabriel_graph
) -> None:
    print_header(*RACE_COLUMNS)
    for name, X, peers in races:
        for peer, call in peers.items():
            # Timing both sides of the peer evens out a machine whose speed drifts.
            before, theirs, after = (
                seconds(partial(f, X), patience=t)
                for f, t in [(ours, 1), (call, 3), (ours, 1)]
            )
            print_race(
                f"{name}, {len(X):,} x {X.shape[1]}", min(before, after), peer, theirs
            )


def scores(rng: Generator) -> None:
    def exact_faiss(X: Points) -> object:
        return faiss.knn(X.astype(np.float32), X.astype(np.float32), 31)

    def kd_tree(X: Points) -> object:
        return KDTree(X).query(X, 31, workers=-1)

    peers: Peers = {"scikit-learn 30-NN": nearest, "faiss exact": exact_faiss}
    wide = rng.standard_normal((20_000, 384), np.float32)
    races = [
        (
            "quality_samples",
            rng.normal(size=(150_000, 6)),
            peers | {"scipy KDTree": kd_tree},
        ),
        ("quality_samples, float32", wide, peers),
        ("quality_samples, float32", wide[:3000], {"scipy KDTree": kd_tree}),
    ]
    race(iter(races), lambda X: quality_samples(X, X[:, 0] > 0))


def indices(rng: Generator) -> None:
    print_header(*RACE_COLUMNS)
    for name, n, dimension, k in [
        ("silhouette_score", 20_000, 3, 10),
        ("silhouette_score", 20_000, 20, 400),
        ("silhouette_score", 12_000, 384, 10),
        ("davies_bouldin_score", 1_000_000, 16, 10),
        ("calinski_harabasz_score", 1_000_000, 16, 10),
    ]:
        labels = rng.integers(k, size=n)
        X = rng.normal(size=(k, dimension))[labels] + rng.normal(size=(n, dimension))
        ours, theirs = (
            seconds(partial(getattr(module, name), X, labels))
            for module in (metrics, sklearn_metrics)
        )
        print_race(
            f"{name}, {n:,} x {dimension}, {k} clusters", ours, "scikit-learn", theirs
        )


def threads(rng: Generator) -> None:
    print_header("Job", "One thread, s", "Two, s", "Gain")
    for call, shape in [
        (gabriel_graph, (1_000_000, 2)),
        (gabriel_graph, (20_000, 16)),
        (quality_samples, (300_000, 5)),
        (quality_samples, (20_000, 384)),
        (metrics.silhouette_score, (50_000, 20)),
        (audit, (300_000, 5)),
    ]:
        X = rng.normal(size=shape)
        rows = [X] if call is gabriel_graph else [X, X[:, 0] > 0]
        one, two = (seconds(partial(call, *rows, n_jobs=n), patience=4) for n in (1, 2))
        job = f"{call.__name__}, {shape[0]:,} x {shape[1]}"
        print_row(job, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}")


def limits(rng: Generator) -> None:
    print_header("Job", "Result")
    elapsed = seconds(partial(gabriel_graph, load_iris().data))
    print_row("graph of iris, 150 x 4", f"{1e3 * elapsed:.2f} ms")
    for n in [300_000, 3_000_000]:
        X, y = rng.integers(3, size=(n, 3)), rng.integers(5, size=n)
        elapsed = seconds(partial(quality_samples, X, y))
        print_row(f"scores of {n:,} copies of 27 points", f"{1e3 * elapsed:.0f} ms")

    def python(*arguments: str) -> float:
        return seconds(partial(subprocess.check_output, [sys.executable, *arguments]))

    base = python("-c", "import numpy, scipy.sparse")
    for name, arguments in [
        ("import gabriq", ["-c", "import gabriq"]),
        ("gabriq --help", ["-m", "gabriq", "--help"]),
    ]:
        print_row(
            f"`{name}`",
            f"{python(*arguments) / base:.2f} times importing numpy and scipy.sparse",
        )
    # Each has a process of its own, so that the peak is its job's.
    for job in ["graph_memory", "audit_memory"]:
        subprocess.run([sys.executable, __file__, job], check=True)


def graph_memory(rng: Generator) -> None:
    centres = 4 * rng.normal(size=(20, 16))
    X = centres[rng.integers(20, size=100_000)] + rng.normal(size=(100_000, 16))
    graphs = []
    elapsed, peak = cost_of(lambda: graphs.append(gabriel_graph(X)))
    output = (graphs[0].data.nbytes + graphs[0].indices.nbytes) / 2**20
    print_row(
        "graph of 20 blobs, 100,000 x 16",
        f"{elapsed:.0f} s, {graphs[0].nnz // 2:,} edges, "
        f"{peak:,.0f} MiB with the output's {output:.0f}",
    )


def audit_memory(rng: Generator) -> None:
    y = rng.integers(5, size=1_000_000)
    X = 2 * rng.normal(size=(5, 5))[y] + rng.normal(size=(len(y), 5))
    elapsed, peak = cost_of(partial(audit, X, y))
    growth = elapsed / seconds(partial(audit, X[:100_000], y[:100_000]))
    print_row(
        "audit of 1,000,000 x 5",
        f"{elapsed:.1f} s, {peak:,.0f} MiB, {growth:.1f} times 100,000 rows",
    )


PARTS: dict[str, Callable[[Generator], None]] = {
    "few": lambda rng: race(few_dimensions(rng)),
    "many": lambda rng: race(many_dimensions(rng)),
    "scores": scores,
    "indices": indices,
    "threads": threads,
    "limits": limits,
}
JOBS = {"graph_memory": graph_memory, "audit_memory": audit_memory}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"of {list(PARTS)}")
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    for part in arguments.parts:
        (PARTS | JOBS)[part](np.random.default_rng(arguments.seed))
