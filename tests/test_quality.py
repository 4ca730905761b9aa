import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import reference
from gabriq import gabriel_graph, quality_samples, quality_score

METHODS = ["rank", "exp", "count"]


def sample(kind, n_classes=3):
    rng = np.random.default_rng(0)
    X = {
        "continuous": rng.normal(size=(300, 3)),
        "wide": rng.normal(size=(300, 20)) / 4,
        "copies": rng.integers(5, size=(300, 3)).astype(float),
        "one_point": np.ones((300, 2)),
    }[kind]
    return X, rng.integers(n_classes, size=len(X))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_classes", [1, 2, 40])
@pytest.mark.parametrize("kind", ["continuous", "wide", "copies", "one_point"])
def test_scores_match_the_definitions(kind, n_classes, method, search):
    X, y = sample(kind, n_classes)
    joined = reference.adjacency(cdist(X, X, "sqeuclidean"))
    if method == "rank":
        joined = reference.bounded(joined, X, 30)
    expected = reference.quality(joined, cdist(X, X), y, method)

    assert_allclose(quality_samples(X, y, method=method), expected, atol=1e-12)
    summary = expected > 0.5 + 1e-9 if method == "rank" else expected
    assert quality_score(X, y, method=method) == pytest.approx(summary.mean())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["continuous", "copies"])
@pytest.mark.parametrize(
    "options",
    [
        {"max_neighbors": 30},
        {"max_neighbors": None, "power": 4},
        {"max_neighbors": 3, "closed": True, "metric": "cosine"},
    ],
)
def test_a_graph_built_earlier_gives_the_same_scores(options, kind, method):
    X, y = sample(kind)
    graph = gabriel_graph(X + 1, mode="distance", **options)
    expected = quality_samples(X + 1, y, method=method, **options)
    for form in [graph, graph.tocoo(), graph.tocsc()]:
        assert_array_equal(quality_samples(form, y, method=method), expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["continuous", "wide", "copies"])
def test_row_order_threads_and_search_change_no_bit(kind, method, force):
    X, y = sample(kind)
    order = np.random.default_rng(1).permutation(len(X))
    force(search="tree")
    expected = quality_samples(X, y, method=method, n_jobs=1)
    expected_score = quality_score(X, y, method=method, n_jobs=1)
    force(search="tiles")
    assert_array_equal(
        quality_samples(X[order], y[order], method=method), expected[order]
    )
    assert quality_score(X[order], y[order], method=method) == expected_score


def test_rank_ignores_units_and_shifts():
    X, y = sample("copies")
    assert_array_equal(quality_samples(0.1 * X + 7, y), quality_samples(X, y))


def test_a_rows_own_label_does_not_vote_for_it():
    X, y = sample("copies", n_classes=2)
    before = quality_samples(X, y)
    for row in range(10):
        flipped = np.where(np.arange(len(y)) == row, 1 - y, y)
        assert quality_samples(X, flipped)[row] == pytest.approx(1 - before[row])


@pytest.mark.parametrize(
    "y",
    [
        list("aaba"),
        [True, True, False, True],
        [-1, -1, 1, -1],
        [3, 3, 900, 3],
        [0.5, 0.5, 2.5, 0.5],
        [1, 1, "1", 1],
        np.array([-128, -128, 127, -128], dtype=np.int8),
        np.array([2**64 - 1, 2**64 - 1, 2**64 - 2, 2**64 - 1], dtype=np.uint64),
        np.array([[0], [0], [1], [0]]),
        pd.Series(["NA", "NA", "None", "NA"], index=[9, 3, 5, 1]),
        pd.Categorical(list("aaba"), categories=list("zba")),
        pl.Series(list("aaba")),
    ],
)
def test_labels_of_any_type_are_only_compared(y):
    X = [(0, 0), (3, 0), (0, 0), (1, 4)]
    assert_allclose(quality_samples(X, y, method="count"), [2 / 3, 2 / 3, 0, 2 / 3])


@pytest.mark.parametrize("method", METHODS)
def test_copies_and_classes_need_no_quadratic_work(method):
    # The graph on these rows has over ten billion edges.
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(300_000, 3))
    assert (
        quality_samples(X, rng.integers(5000, size=len(X)), method=method) < 0.8
    ).all()


def test_count_reads_a_graph_without_lengths():
    X, y = sample("continuous")
    graph = gabriel_graph(X)
    expected = quality_samples(X, y, method="count")
    assert_array_equal(quality_samples(graph, y, method="count"), expected)
    with pytest.raises(ValueError, match='mode="distance"'):
        quality_samples(graph, y)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([[0, 1, 0], [1, 0, 1]], "must be square"),
        ([[0, 1, 0], [1, 0, 1], [0, 2, 0]], r"not symmetric.*\(1, 2\)"),
        ([[0, 1, 1], [1, 0, 1], [0, 1, 0]], r"not symmetric.*\(0, 2\)"),
        ([[0, 1, 0], [1, 1, 1], [0, 1, 0]], "row 1 to itself"),
        ([[0, -1, 0], [-1, 0, 1], [0, 1, 0]], "row 0 .* negative"),
        ([[0, 1, 0], [1, 0, 0], [0, 0, 0]], "row 2 has no neighbour"),
    ],
)
@pytest.mark.parametrize("method", METHODS)
def test_a_malformed_graph_is_refused(graph, message, method):
    with pytest.raises(ValueError, match=message):
        quality_samples(csr_array(np.array(graph, float)), [0, 1, 0], method=method)


def test_graph_options_are_refused_beside_a_built_graph():
    X, y = sample("continuous")
    with pytest.raises(ValueError, match="already built"):
        quality_samples(gabriel_graph(X, mode="distance"), y, power=4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("australian", 0.95285),
        ("breastHess", 0.91374),
        ("bupa", 0.65700),
        ("climate", 0.99354),
        ("diabetes", 0.78659),
        ("german", 0.97158),
        ("golub", 0.95613),
        ("heart", 0.95284),
        ("ILPD", 0.77150),
        ("parkinsons", 0.91750),
    ],
)
def test_mean_exp_quality_matches_the_authors_notebook(name, expected, data_home):
    fold = loadmat(data_home / "study" / f"exportBase_{name}_folds_10_exec_1.mat")[
        "data"
    ][0, 0]
    X = np.vstack([fold["train"], fold["test"]])
    y = np.vstack([fold["classTrain"], fold["classTest"]])
    assert quality_score(X, y, method="exp") == pytest.approx(expected, abs=5e-4)
