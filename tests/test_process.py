"""The extension among forks, threads, signals and memory limits."""

import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed, parallel_config

from gabriq import _core, gabriel_graph
from gabriq._graph.threads import n_threads
from gabriq._inputs.options import graph_options

posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="needs fork and signals"
)
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")

PRELUDE = "import numpy as np, gabriq\nrng = np.random.default_rng(0)\n"


def command(script):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]


def output_of(script):
    return subprocess.check_output(command(script), text=True, timeout=120).strip()


def peak_bytes(setup, call):
    """The memory that a call adds at its peak, in a process of its own.

    ``ru_maxrss`` would not do: a child inherits its parent's.
    """
    script = f"""
        import pathlib, re, gabriq.metrics
        def resident(field):
            status = pathlib.Path("/proc/self/status").read_text()
            return 1024 * int(re.findall(field + r":\\s+(\\d+)", status)[0])
        {setup}
        pathlib.Path("/proc/self/clear_refs").write_text("5")
        before = resident("VmRSS")
        {call}
        print(resident("VmHWM") - before)
    """
    return int(output_of(script))


@posix_only
def test_a_forked_child_can_build_a_graph():
    script = """
        import multiprocessing
        X = rng.random((5000, 3))
        graph = gabriq.gabriel_graph(X)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print((pool.apply(gabriq.gabriel_graph, [X]) != graph).nnz)
    """
    assert output_of(script) == "0"


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.slow
def test_concurrent_calls_agree(backend):
    X = np.random.default_rng(0).random((5000, 3))
    graphs = Parallel(2, backend=backend)(delayed(gabriel_graph)(X) for _ in range(4))
    assert [(graph != gabriel_graph(X)).nnz for graph in graphs] == [0] * 4


def test_all_cores_means_a_workers_share_of_them(monkeypatch):
    with parallel_config("loky", inner_max_num_threads=1):
        assert Parallel(2)(delayed(n_threads)(n) for n in (-1, 3)) == [1, 3]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert n_threads(-1) == _core.n_cores()


def test_python_runs_while_the_core_works():
    # The job would take hours, so it is the observer that ends it.
    X = np.random.default_rng(0).standard_normal((300_000, 40), np.float32)
    turns, looks = 0, 0

    def observer(steps):
        nonlocal looks
        looks += 1
        # Each look lends the GIL for a turn, even if the core holds it otherwise.
        if steps and (turns > 20 + 3 * looks or looks > 200):
            raise InterruptedError

    options = graph_options("euclidean", 2, False, None)
    job = X, np.zeros(len(X), np.uint32), None, "count", options
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(_core.quality_samples, *job, _core.Runner(1, observer))
        while not call.done():
            time.sleep(0.001)
            turns += 1
    assert isinstance(call.exception(), InterruptedError)
    assert looks <= 200


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize(
    ("shape", "method"),
    [((60_000, 32), "count"), ((200_000, 64), "rank"), ((2_000_000, 6), "exp")],
)
def test_ctrl_c_stops_the_workers_and_the_next_call_works(shape, method):
    script = f"""
        import signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = rng.normal(size={shape})
        try:
            print("started", flush=True)
            gabriq.quality_samples(X, X[:, 0] > 0, method="{method}", n_jobs=2)
        except KeyboardInterrupt:
            before = time.process_time()
            time.sleep(0.2)
            is_idle = time.process_time() - before < 0.1
            print(is_idle, gabriq.gabriel_graph([[0], [1]]).nnz)
    """
    with subprocess.Popen(command(script), stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "started\n"
            time.sleep(0.7)
            child.send_signal(signal.SIGINT)
            # Left alone, each of these calls runs far longer than the timeout.
            assert child.communicate(timeout=5)[0] == "True 2\n"
        finally:
            child.kill()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("X", "max_neighbors"),
    [
        ("np.zeros((3_000_000, 1))", None),
        ("np.zeros((3_000_000, 1))", 30),
        ("rng.normal(size=(600_000, 48))", None),
    ],
)
def test_a_huge_graph_is_refused_with_its_size(X, max_neighbors):
    script = f"""
        try:
            gabriq.gabriel_graph({X}, max_neighbors={max_neighbors}, mode="distance")
        except MemoryError as error:
            print(error)
    """
    message = output_of(script)
    assert "GiB" in message
    assert "max_neighbors" in message


@pytest.mark.slow
@linux_only
def test_under_a_memory_cap_the_graph_is_refused_and_scores_still_stream():
    script = """
        import pathlib, resource
        X = rng.normal(size=(11_000, 128))
        gabriq.gabriel_graph(X[:500], n_jobs=2)
        pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
        cap = pages * resource.getpagesize() + (500 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        try:
            gabriq.gabriel_graph(X, n_jobs=2)
        except MemoryError:
            score = gabriq.quality_score(X, X[:, 0] > 0, method="count", n_jobs=2)
            print(round(score, 2))
    """
    assert output_of(script) == "0.5"


def test_importing_loads_no_heavy_library():
    script = """
        import sys, gabriq.cli
        print({"jinja2", "matplotlib", "pandas", "sklearn"} & set(sys.modules))
    """
    assert output_of(script) == "set()"


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "quality_samples(X, y)",
        "quality_samples(X, y, metric='cosine')",
        "metrics.silhouette_score(X, y)",
    ],
)
def test_large_single_precision_rows_are_not_copied(call):
    setup = "X, y = rng.standard_normal((2000, 6000), 'f4'), np.arange(2000) % 3"
    call = "gabriq." + call.replace("X, y", "X, y, n_jobs=2")
    assert peak_bytes(setup, call) < 0.75 * 2000 * 6000 * 4


@pytest.mark.slow
@linux_only
def test_silhouette_needs_no_distance_matrix():
    setup = "X, y = rng.normal(size=(15_000, 2)), np.arange(15_000) % 2"
    call = "gabriq.metrics.silhouette_score(X, y, n_jobs=2)"
    assert peak_bytes(setup, call) < 15_000**2 / 8


@pytest.mark.slow
@linux_only
def test_the_measure_of_memory_sees_a_copy():
    assert peak_bytes("X = np.ones(10**7)", "X.copy()") == pytest.approx(8e7, rel=0.1)


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize(
    ("n_columns", "change"),
    [
        (17, "X[::3, 0] = -999999"),
        (64, "X[::3, 0] = np.finfo('f4').max"),
        (64, "X[::3] = X[0] + 1e-7 * X[::3]"),
        (200, "X[::3] = X[0] + 1e-14 * X[::3]"),
        (40, "X[::3] = 1e6 + X[::3]; X[::6] = X[3] + 1e-6 * X[1::6]"),
    ],
)
def test_mixed_scales_cost_linear_memory(n_columns, change):
    # Lists that held a third of the rows for each of them would take over 500 MB.
    setup = f"X = rng.normal(size=(24_000, {n_columns})); {change}"
    call = "gabriq.quality_score(X, np.arange(len(X)) % 2, n_jobs=2)"
    assert peak_bytes(setup, call) < 100e6


@pytest.mark.slow
@linux_only
@pytest.mark.parametrize("n_rows", [6000, 12_000])
def test_lists_of_ties_keep_to_the_working_memory(n_rows):
    # To the other rows, the third at the centre are the nearest and all but tied.
    setup = (
        f"X = rng.normal(size=({n_rows}, 64)); X[::3] *= 1e-6; import functools; "
        "from gabriq import _core; _core.Runner = "
        "functools.partial(_core.Runner, search='tiles', working_memory=1 << 20)"
    )
    call = "gabriq.quality_score(X, np.arange(len(X)) % 2, n_jobs=2)"
    assert peak_bytes(setup, call) < 5000 * n_rows
