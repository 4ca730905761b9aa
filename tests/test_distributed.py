import os
import subprocess
import sys
import tracemalloc
import uuid
from contextlib import suppress
from functools import partial

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import gabriq
from gabriq import gabriel_graph, metrics, quality_samples, quality_score
from hard_cases import cases

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

RNG = np.random.default_rng(0)
# A lattice without the origin: ties, copies and multiples of a row in every block.
X = RNG.integers(1, 7, size=(240, 3)) / 10
Y = RNG.integers(-1, 3, size=240)
LAZY = da.from_array(X, chunks=(80, 3))
HARD = dict(cases())


@pytest.fixture(autouse=True)
def in_this_thread():
    """Use Dask's simplest scheduler, until a test opens a client."""
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same_graph(lazy, X, **options):
    found, expected = (gabriel_graph(rows, **options) for rows in (lazy, X))
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    for name in ("indptr", "indices", "data"):
        assert_array_equal(getattr(found, name), getattr(expected, name))


def assert_same_silhouettes(lazy, X, y, **options):
    found = metrics.silhouette_samples(lazy, y, **options)
    expected = metrics.silhouette_samples(X, y, **options)
    assert_allclose(found, expected, rtol=0, atol=1e-10)


def widened(narrow, height, factor):
    """A lazy array whose distances are exactly ``factor`` times those of ``narrow``."""
    repeats = factor**2
    return da.from_array(narrow, chunks=(height, -1)).map_blocks(
        np.tile, (1, repeats), chunks=(height, narrow.shape[1] * repeats), dtype=float
    )


def traced(call):
    """The result, and the most bytes that Python and numpy held for it at once."""
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", HARD)
@pytest.mark.slow
def test_hard_cases_give_the_single_machine_answers(name):
    X = HARD[name]
    lazy, y = da.from_array(X, chunks=(len(X) // 2 + 1, -1)), np.arange(len(X)) % 2
    assert_same_graph(lazy, X, max_neighbors=4, mode="distance")
    if len(X) > 2:
        assert_array_equal(quality_samples(lazy, y), quality_samples(X, y))
        assert_same_silhouettes(lazy, X, y)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    "options",
    [
        {"max_neighbors": 1},
        {"max_neighbors": 10**12},
        {"max_neighbors": 7, "closed": True},
        {"max_neighbors": 7, "power": 4, "mode": "distance"},
        {"max_neighbors": 7, "power": np.inf, "closed": True},
    ],
)
def test_graph_options(metric, options):
    assert_same_graph(LAZY, X, metric=metric, **options)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("method", ["rank", "exp", "count"])
def test_scores_are_equal_bit_for_bit(method, metric):
    options = {"method": method, "metric": metric, "max_neighbors": 9}
    found = quality_samples(LAZY, da.from_array(Y, chunks=50), **options)
    assert_array_equal(found, quality_samples(X, Y, **options))
    assert quality_score(LAZY, Y, **options) == quality_score(X, Y, **options)


def test_wide_multiples_of_a_row_are_copies_under_cosine():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(30, 50))[Y % 30 + np.arange(240) % 20 - 20]
    X = X * rng.choice([1, 2, 3, 0.1], size=(240, 1))
    lazy = da.from_array(X, chunks=(80, -1))
    assert_same_graph(lazy, X, metric="cosine", max_neighbors=3, mode="distance")


@pytest.mark.parametrize(
    "chunks", [-1, ((1, 0, 200, 39), 3), (100, 1), (-1, 2), (2, 3)], ids=str
)
@pytest.mark.slow
def test_chunks_do_not_matter(chunks):
    lazy = da.from_array(X, chunks=chunks)
    assert_array_equal(quality_samples(lazy, Y), quality_samples(X, Y))
    assert_same_silhouettes(lazy, X, Y)


def test_unknown_chunk_sizes_are_found_and_left_unknown():
    kept = (X[:, 0] > 0.25) & (np.arange(240) // 80 != 1)
    lazy = LAZY[da.from_array(kept, chunks=80)]
    assert_same_graph(lazy, X[kept], max_neighbors=5)
    assert_same_silhouettes(lazy, X[kept], Y[kept])
    assert np.isnan(lazy.shape[0])


def test_work_is_split_to_fit_small_blocks(monkeypatch):
    from gabriq._graph.dask import blocks

    monkeypatch.setattr(blocks, "SMALL_BYTES", 1)
    X = np.random.default_rng(0).normal(size=(90, 12)).astype(np.float32)
    lazy, fetched, judge = (
        da.from_array(X, chunks=(-1, 4)),
        [],
        gabriq._core.gabriel_graph,
    )
    expected = quality_samples(X, Y[:90], max_neighbors=5)
    monkeypatch.setattr(
        gabriq._core,
        "gabriel_graph",
        lambda rows, *rest: fetched.append(len(rows)) or judge(rows, *rest),
    )
    assert_array_equal(quality_samples(lazy, Y[:90], max_neighbors=5), expected)
    assert 0 < max(fetched) <= 2 * 30 + 5
    assert_same_silhouettes(lazy, X, np.arange(90) % 40)


@pytest.mark.parametrize(
    "score", [partial(quality_samples, max_neighbors=2), metrics.silhouette_samples]
)
@pytest.mark.slow
def test_only_a_few_blocks_are_in_memory_at_once(monkeypatch, score):
    from gabriq._graph.dask import blocks

    monkeypatch.setattr(blocks, "SMALL_BYTES", 1)
    narrow = np.random.default_rng(0).integers(1000, size=(16 * 32, 4)) * 1.0
    wide, y = widened(narrow, 32, 20), np.arange(len(narrow)) % 3
    found, peak = traced(lambda: score(wide, y))
    assert peak < 0.6 * wide.nbytes
    assert_allclose(found, score(narrow, y), rtol=0, atol=1e-10)


def test_blocks_are_bounded_as_floats_not_as_stored():
    from gabriq._graph.dask.blocks import check_array

    pixels = da.ones((4096, 64), dtype=np.uint8, chunks=-1)
    with dask.config.set({"array.chunk-size": "512 KiB"}):
        assert check_array(pixels).chunksize == (1024, 64)
        assert check_array(pixels.astype(np.float32)).chunksize == (2048, 64)


def test_tasks_take_arrays_that_are_misaligned_as_the_network_leaves_them():
    from gabriq._graph.dask import nearest, silhouette

    def received(array):
        buffer = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1)
        assert not buffer.flags.aligned
        return buffer.reshape(array.shape)

    arrays = X[:20], X, (Y + 1).astype(np.uint32)
    moved = [received(array) for array in arrays]
    assert_array_equal(
        silhouette.distance_sums(*moved, 4, "euclidean"),
        silhouette.distance_sums(*arrays, 4, "euclidean"),
    )
    assert_array_equal(
        nearest.search(*moved[:2], 0, 3, "euclidean").points,
        nearest.search(*arrays[:2], 0, 3, "euclidean").points,
    )


def test_task_graphs_grow_with_the_blocks_not_their_pairs(monkeypatch):
    from gabriq._graph.dask import blocks

    monkeypatch.setattr(blocks, "_LARGEST_SHARE", 0)
    sizes = []
    with dask.callbacks.Callback(start=lambda graph: sizes.append(len(graph))):
        assert_same_silhouettes(LAZY.rechunk(10), X, Y)
    assert len(sizes) > 24
    assert max(sizes) < 6 * 24


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_silhouette_leaves_out_noise_and_draws_the_same_sample(metric):
    y = np.where(np.arange(240) < 80, -1, Y)
    y[-1] = 9
    holed = np.where((y == -1)[:, None], np.nan, X)
    lazy, options = da.from_array(holed, chunks=80), {"metric": metric, "noise": -1}
    assert_same_silhouettes(lazy, X, y, **options)
    options |= {"sample_size": 50, "random_state": 0}
    expected = metrics.silhouette_score(X, y, **options)
    found = metrics.silhouette_score(lazy, y, **options)
    assert found == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.nan, "NaN at row 171, column 0"),
        (np.inf, "infinity at row 171, column 0"),
        (0, "row 171 of X is all zeros"),
    ],
)
def test_errors_name_the_row_in_the_whole_array(value, message):
    bad, y = X.copy(), Y.copy()
    bad[[171, 230]], y[[171, 230]] = value, 0
    lazy = da.from_array(bad, chunks=(50, 2))
    with pytest.raises(ValueError, match=message):
        quality_samples(lazy, y, metric="cosine")
    with pytest.raises(ValueError, match=message):
        metrics.silhouette_score(lazy, y, metric="cosine", noise=-1)


def never_computed(block):
    raise AssertionError("X was computed")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: gabriel_graph(X), "max_neighbors=30"),
        (lambda X: quality_samples(X, Y, method="exp"), "max_neighbors=30"),
        (lambda X: quality_samples(X, Y, metric="precomputed"), "the coordinates"),
        (lambda X: quality_samples(X, Y, reference=(X, Y)), "each block"),
        (lambda X: quality_samples([[1, 2, 3]], [0], reference=(X, Y)), "compute"),
        (lambda X: quality_samples(X, Y, neighbors=Y[:, None]), "leave it out"),
        (lambda X: quality_samples(X, Y, method="best"), "method"),
        (lambda X: quality_samples(X, Y, power=1), "power"),
        (lambda X: quality_samples(X, Y[1:]), "240 rows but there are 239"),
        (lambda X: quality_samples(X[:, 0], Y), "one row per sample"),
        (lambda X: quality_samples(X[:0], []), "empty"),
        (lambda X: quality_samples(dask.delayed(X), Y), "not a Dask array"),
        (lambda X: metrics.silhouette_score(X, Y, metric="cityblock"), "compute"),
        (lambda X: metrics.silhouette_score(X, Y, metric="precomputed"), "compute"),
        (lambda X: metrics.silhouette_score(X, 0 * Y), "Number of labels is 1"),
        (lambda X: metrics.silhouette_score(X, 0 * Y, noise=0), "every row is noise"),
        (lambda X: metrics.davies_bouldin_score(X, Y), "compute"),
        (lambda X: metrics.calinski_harabasz_score(X, Y), "compute"),
        (lambda X: gabriq.correlation_study(X, Y), "compute"),
        (lambda X: gabriq.audit(X, Y), "compute"),
        (lambda X: gabriq.compare_representations({"a": X}, Y), "compute"),
        (lambda X: gabriq.GabrielTransformer().fit(X), "compute"),
        (lambda X: gabriq.OverlapFilter().fit(X, Y), "compute"),
        (lambda X: gabriq.SupportEdgeClassifier().fit(X, Y), "compute"),
    ],
)
def test_refusals_come_before_any_work(call, message):
    with pytest.raises(ValueError, match=message):
        call(LAZY.map_blocks(never_computed, meta=X[:0]))


def test_an_array_that_changes_between_reads_is_refused():
    rng = np.random.default_rng(0)
    chunk = dask.delayed(lambda: rng.random(X.shape))()
    with pytest.raises(ValueError, match="persist"):
        quality_samples(da.from_delayed(chunk, X.shape, float), Y)


def test_a_million_copies_are_scored_but_their_graph_is_refused():
    lazy, y = da.ones((10**6, 1), chunks=250_000), np.arange(10**6) % 3 == 0
    assert_array_equal(quality_samples(lazy, y), quality_samples(lazy.compute(), y))
    with pytest.raises(MemoryError, match="copies"):
        gabriel_graph(lazy, max_neighbors=3)


@pytest.mark.slow
def test_dask_is_not_imported_for_other_arrays():
    code = (
        "import sys, gabriq; X, y = [[0], [1], [3]], [0, 0, 1];"
        "gabriq.quality_score(X, y); gabriq.metrics.silhouette_score(X, y);"
        "gabriq.gabriel_graph(X); sys.exit('dask' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "gabriq._graph.dask", raising=False)
    monkeypatch.delitem(vars(gabriq._graph), "dask", raising=False)
    for score in (quality_samples, metrics.silhouette_score):
        with pytest.raises(ImportError, match=r'pip install "\.\[dask\]"'):
            score(LAZY, Y)


def local_cluster(folder, memory_limit=None):
    """Two worker processes on loopback."""
    return distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=memory_limit,
        host="127.0.0.1",
        dashboard_address=None,
        # Without a dashboard the scheduler still serves HTTP, by default on port 8787.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=folder,
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("workers")) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster, timeout=120) as client:
        client.wait_for_workers(2, timeout=120)
        yield client


def process_ids(client):
    return set(client.run(os.getpid).values())


@pytest.mark.slow
def test_x_may_be_larger_than_a_workers_memory(tmp_path):
    # Copies keep the search short. Each round still reads every chunk.
    distinct = np.random.default_rng(0).integers(50, size=(16, 4)) * 1.0
    narrow, worker_bytes = distinct.repeat(320, axis=0), 300 * 10**6
    wide, y = widened(narrow, 320, 44), np.arange(len(narrow)) // 100 % 3
    assert wide.nbytes > worker_bytes
    # A worker at its limit is killed, as it may neither spill to disk nor pause.
    memory = {"target": False, "spill": False, "pause": False}
    settings = {f"distributed.worker.memory.{key}": off for key, off in memory.items()}
    with (
        dask.config.set(settings),
        local_cluster(tmp_path, worker_bytes) as cluster,
        distributed.Client(cluster, timeout=120) as client,
    ):
        before = process_ids(client)
        found, client_bytes = traced(lambda: quality_samples(wide, y, max_neighbors=2))
        assert process_ids(client) == before
    assert client_bytes < wide.nbytes / 5
    assert_array_equal(found, quality_samples(narrow, y, max_neighbors=2))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.slow
def test_embeddings_give_the_same_answers_on_a_cluster(client, metric):
    X = np.random.default_rng(0).normal(size=(3000, 48)).astype(np.float32)
    lazy, y = da.from_array(X, chunks=(1000, -1)), np.digitize(X[:, 0], [-1, 1])
    found, expected = (quality_samples(rows, y, metric=metric) for rows in (lazy, X))
    assert_array_equal(found, expected)
    assert_same_silhouettes(lazy, X, y, metric=metric)


@pytest.mark.slow
def test_a_persisted_array_gives_the_same_answers(client):
    lazy = LAZY.persist()
    assert_same_graph(lazy, X, max_neighbors=5, mode="distance")
    assert_same_silhouettes(lazy, X, Y, noise=-1)


@pytest.mark.parametrize("score", [quality_samples, metrics.silhouette_samples])
@pytest.mark.slow
def test_a_worker_may_die_part_way(client, tmp_path, score):
    def read(block):
        (tmp_path / uuid.uuid4().hex).touch()
        # The survey makes three reads, so the eighth falls within the rounds.
        if len(list(tmp_path.iterdir())) >= 8:
            with suppress(FileExistsError):
                (tmp_path / "killed").touch(exist_ok=False)
                os._exit(1)
        return block

    before = process_ids(client)
    found = score(LAZY.map_blocks(read, meta=X[:0]), Y)
    assert_allclose(found, score(X, Y), rtol=0, atol=1e-10)
    client.wait_for_workers(2, timeout=120)
    assert len(before - process_ids(client)) == 1


@pytest.mark.slow
def test_a_study_runs_on_joblibs_dask_backend(client):
    arguments = X, Y, ["knn", "logistic"], 3
    expected = gabriq.correlation_study(*arguments, n_jobs=1)
    with joblib.parallel_config("dask"), distributed.get_task_stream() as stream:
        found = gabriq.correlation_study(*arguments)
    assert any("_predict" in str(task["key"]) for task in stream.data)
    assert_frame_equal(found.rows, expected.rows)
    assert_frame_equal(found.correlations, expected.correlations)
