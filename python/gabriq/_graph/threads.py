"""The threads of one call to the core."""

import os
import sys
from functools import cache

from gabriq import _core
from gabriq._inputs.options import is_integer

from .progress import Watcher

# A thread takes longer to start than to handle fewer rows than this.
_ROWS_PER_THREAD = 128
_MOST_THREADS_PER_CORE = 4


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
    if n_jobs > 0:
        return min(n_jobs, _MOST_THREADS_PER_CORE * cores)
    return max(1, min(cores, _share_of_worker() or cores) + 1 + n_jobs)


def _share_of_worker() -> int | None:
    """Inside a worker of joblib, the threads that it allows each native library."""
    cap = os.environ.get("OMP_NUM_THREADS", "")
    if not cap.isdecimal() or "joblib" not in sys.modules:
        return None
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend()
    return int(cap) if backend.nesting_level else None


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
