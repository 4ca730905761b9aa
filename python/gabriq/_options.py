"""Checking scalar arguments, and packing them for the core."""

import os
from functools import cache
from numbers import Integral, Real
from typing import Literal

import numpy as np

from gabriq import _core
from gabriq._candidates import Candidates, Neighbors, check_neighbors
from gabriq._progress import Watcher

Metric = Literal["euclidean", "cosine", "precomputed"]
Method = Literal["rank", "exp", "count"]
GraphOptions = tuple[str, float, bool, int | None, Candidates | None, bool]

# A thread takes longer to start than to handle fewer rows than this.
_ROWS_PER_THREAD = 128


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {choices}, got {value!r}")


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def graph_options(
    metric: Metric,
    power: float,
    closed: bool,
    max_neighbors: int | None,
    *,
    neighbors: Neighbors = None,
    lengths: bool = False,
) -> GraphOptions:
    """Check the types of a graph's options. The core checks their values."""
    if not np.issubdtype(type(power), np.number) and not isinstance(power, Real):
        raise ValueError(f"power must be a number, 2 or more, got {power!r}")
    if not isinstance(closed, bool | np.bool_):
        raise ValueError(f"closed must be True or False, got {closed!r}")
    if max_neighbors is not None:
        if not is_integer(max_neighbors) or max_neighbors < 1:
            raise ValueError(
                f"max_neighbors must be 1 or more, or None, got {max_neighbors!r}"
            )
        max_neighbors = min(int(max_neighbors), 2**31)
    candidates = None if neighbors is None else check_neighbors(neighbors)
    return metric, float(power), bool(closed), max_neighbors, candidates, lengths


@cache
def _n_cores(process: int) -> int:
    """Asked once in each process, as it takes as long as a small graph does."""
    return _core.n_cores()


def n_threads(n_jobs: int | None) -> int:
    """Read ``n_jobs`` as scikit-learn does: None is 1, -1 all cores, -2 all but one."""
    if n_jobs is None:
        return 1
    if not is_integer(n_jobs) or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be a number of threads, or -1 for all cores, got {n_jobs!r}"
        )
    cores = _n_cores(os.getpid())
    return max(1, cores + 1 + n_jobs) if n_jobs < 0 else min(n_jobs, 4 * cores)


def runner(
    n_jobs: int | None, n_rows: int, faster_route: str = "try a sample of the rows"
) -> _core.Runner:
    """The threads for one call on so many rows, and the advice if it takes hours."""
    threads = min(n_threads(n_jobs), max(1, n_rows // _ROWS_PER_THREAD))
    return _core.Runner(threads, Watcher(faster_route))


def faster_graph(max_neighbors: int | None) -> str:
    """The advice for a graph search that takes hours."""
    if max_neighbors is None:
        return "max_neighbors=30 is much faster"
    return (
        "use fewer columns or rows, or give the scores the lists of an approximate "
        "index such as faiss as neighbors="
    )
