"""Time every public function and command on small and large inputs of many shapes.

Each figure comes from a process of its own, so that peak memory is the call's and a
hopeless peer can be stopped. It needs Linux. Speed is the peer's time over ours.
"""

import argparse
import contextlib
import multiprocessing.connection
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import QhullError
from sklearn import metrics as sklearn_metrics

import gabriq
from gabriq import metrics
from peers import delaunay, nearest, triple_loop
from shapes import SHAPES, labelled
from timing import Cost, cost_of, print_header, print_row

Call = Callable[..., object]


class Job(NamedTuple):
    ours: Call  # of X, y and n_jobs
    peer: Call | None = None  # of X and y


def fastest_builder(X: Any, y: Any) -> object:
    try:
        return delaunay(X) if X.shape[1] <= 4 else triple_loop(X)
    except QhullError:  # It refuses flat data.
        sys.exit(1)


def fitted(estimator: Any, method: str) -> Call:
    return lambda X, y, n_jobs: getattr(
        estimator(n_jobs=n_jobs).fit(X[::2], y[::2]), method
    )(X[1::2])


def command(*words: str) -> Call:
    """The command on a CSV file, which the first run writes and later runs reuse."""

    def run(X: Any, y: Any, n_jobs: int) -> None:
        if not Path("rows.csv").exists():
            pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(
                "rows.csv", index=False
            )
        arguments = [*words, "rows.csv", "--label", "label", "--jobs", str(n_jobs)]
        subprocess.run(
            [sys.executable, "-m", "gabriq", *arguments],
            check=True,
            capture_output=True,
        )

    return run


ON_EVERY_SHAPE = {
    "gabriel_graph": Job(
        lambda X, y, n_jobs: gabriq.gabriel_graph(X, n_jobs=n_jobs), fastest_builder
    ),
    "quality_samples": Job(gabriq.quality_samples, lambda X, y: nearest(X)),
    "quality_samples, exp": Job(partial(gabriq.quality_samples, method="exp")),
    "silhouette_score": Job(metrics.silhouette_score, sklearn_metrics.silhouette_score),
    "davies_bouldin_score": Job(
        metrics.davies_bouldin_score, sklearn_metrics.davies_bouldin_score
    ),
    "audit": Job(gabriq.audit),
}
ON_ONE_SHAPE = {
    "quality_score, count": Job(partial(gabriq.quality_score, method="count")),
    "calinski_harabasz_score": Job(
        metrics.calinski_harabasz_score, sklearn_metrics.calinski_harabasz_score
    ),
    "purity_score": Job(lambda X, y, n_jobs: metrics.purity_score(y, y[::-1])),
    "Audit.to_html": Job(
        lambda X, y, n_jobs: gabriq.audit(X, y, n_jobs=n_jobs).to_html()
    ),
    "compare_representations": Job(
        lambda X, y, n_jobs: gabriq.compare_representations(
            {"all": X, "half": X[:, ::2]}, y, n_jobs=n_jobs
        )
    ),
    "compare_clusterings": Job(
        lambda X, y, n_jobs: gabriq.compare_clusterings(X, y=y, n_jobs=n_jobs)
    ),
    "correlation_study": Job(
        lambda X, y, n_jobs: gabriq.correlation_study(
            X, y, ["knn"], n_jobs=n_jobs, progress=False
        )
    ),
    "OverlapFilter": Job(
        lambda X, y, n_jobs: gabriq.OverlapFilter(n_jobs=n_jobs).fit_resample(X, y)
    ),
    "SupportEdgeClassifier": Job(fitted(gabriq.SupportEdgeClassifier, "predict")),
    "GabrielTransformer": Job(fitted(gabriq.GabrielTransformer, "transform")),
    "gabriq audit": Job(command("audit", "--out", "out.csv")),
    "gabriq graph": Job(command("graph", "--out", "out.csv")),
    "gabriq clusters": Job(command("clusters")),
    "gabriq study": Job(command("study", "--model", "knn")),
}


def _measure_here(call: Call, X: Any, y: Any, results: Any) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        call(X[:150], y[:150] % 5)  # Imports and compilation are not the call's.
        Path("rows.csv").unlink(missing_ok=True)
        results.send(cost_of(partial(call, X, y), patience=0.3))


def measure(call: Call, X: Any, y: Any, limit: float) -> Cost | None:
    """The cost of a call, or None if it fails or takes over ``limit`` seconds."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_measure_here, args=(call, X, y, sender)
    )
    child.start()
    ready = multiprocessing.connection.wait([receiver, child.sentinel], limit)
    cost = receiver.recv() if receiver in ready else None
    child.kill()
    child.join()
    return cost


def product(X: Any, y: Any) -> None:
    """Every dot product in single precision: the floor for a search of all pairs."""
    rows = X.astype(np.float32)
    for start in range(0, len(rows), 1024):
        rows[start : start + 1024] @ rows.T


def ratio(numerator: Cost | None, denominator: Cost | None) -> str:
    return (
        f"{numerator.seconds / denominator.seconds:.1f}"
        if numerator and denominator
        else "-"
    )


def report(name: str, job: Job, shape: str, sizes: list[int], limit: float) -> None:
    inputs = [labelled(shape, n) for n in sizes]
    ours = [measure(partial(job.ours, n_jobs=2), *rows, limit) for rows in inputs]
    alone = measure(partial(job.ours, n_jobs=1), *inputs[-1], 2 * limit)
    peers = [measure(job.peer, *rows, limit) if job.peer else None for rows in inputs]
    is_wide = name in ("gabriel_graph", "quality_samples") and inputs[0][0].shape[1] > 4
    floor = measure(product, *inputs[-1], limit) if is_wide else None
    print_row(
        name,
        f"{shape}, {inputs[0][0].shape[1]}",
        " / ".join(f"{1e3 * cost.seconds:,.1f}" if cost else "-" for cost in ours),
        f"{ours[-1].mebibytes:.0f}" if ours[-1] else "-",
        ratio(ours[-1], ours[-2]),
        ratio(alone, ours[-1]),
        " / ".join(map(ratio, peers, ours)) if job.peer else "",
        ratio(ours[-1], floor) if is_wide else "",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="picks by 'call: shape'")
    parser.add_argument("--rows", type=int, default=20_000, help="of the large inputs")
    parser.add_argument("--limit", type=float, default=20, help="seconds for a figure")
    arguments = parser.parse_args()
    sizes = [200, arguments.rows // 10, arguments.rows]
    triple_loop(np.eye(3))

    rows = " / ".join(f"{n:,}" for n in sizes)
    print_header(
        "Call",
        "Shape, columns",
        f"ms at {rows} rows",
        "MiB",
        "Growth",
        "Second thread",
        "Speed",
        "Products",
    )
    cases = [(*job, shape) for job in ON_EVERY_SHAPE.items() for shape in SHAPES]
    for name, job, shape in cases + [(*job, "uniform") for job in ON_ONE_SHAPE.items()]:
        if re.search(arguments.pattern, f"{name}: {shape}"):
            report(name, job, shape, sizes, arguments.limit)
