import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris, make_moons

from gabriq import OverlapFilter, SupportEdgeClassifier
from reference import exact_edges


def scattered(n_features):
    rng = np.random.default_rng(0)
    return rng.normal(size=(70, n_features)), rng.integers(3, size=70)


def edges_of(model):
    return set(map(tuple, model.support_edges_.tolist()))


def test_support_edges_join_two_labels_in_the_rebuilt_graph():
    X, y = scattered(3)
    kept = OverlapFilter(rule="class_mean").fit(X, y).sample_indices_
    rebuilt = {(kept[i], kept[j]) for i, j in exact_edges(X[kept])}
    model = SupportEdgeClassifier(rule="class_mean", max_neighbors=None).fit(X, y)
    assert edges_of(model) == {(i, j) for i, j in rebuilt if y[i] != y[j]}
    assert_array_equal(np.sort(model.support_), np.unique(model.support_edges_))
    assert_array_equal(model.support_vectors_, X[model.support_])


@pytest.mark.parametrize("n_features", [1, 2, 5, 30])
@pytest.mark.parametrize("batch_edges", [1, 2**24])
def test_bound_counts_the_nearest_of_other_labels(n_features, batch_edges, monkeypatch):
    monkeypatch.setattr("gabriq._estimators.support._BATCH_EDGES", batch_edges)
    X, y = scattered(n_features)
    distances = np.where(y[:, None] == y, np.inf, cdist(X, X))
    near = distances <= np.sort(distances)[:, [2]]
    edges, expected = exact_edges(X), set()
    for j, label in np.ndindex(len(X), 3):
        senders = np.flatnonzero(near[:, j] & (y == label))
        offers = edges & {(min(i, j), max(i, j)) for i in senders}
        expected.update(sorted(offers, key=distances.__getitem__)[:3])
    model = SupportEdgeClassifier(rule=None, max_neighbors=3).fit(X, y)
    assert edges_of(model) == expected


def test_probabilities_follow_the_tanh_vote():
    X, y = scattered(3)
    queries = np.random.default_rng(1).normal(size=(20, 3))
    model = SupportEdgeClassifier(rule=None, width=0.7).fit(X, y)
    votes = np.zeros((20, 3))
    for ends in model.support_edges_:
        weights = 1 - np.tanh(cdist(queries, [X[ends].mean(axis=0)])[:, 0] / 0.7)
        votes[range(20), y[ends][cdist(queries, X[ends]).argmin(axis=1)]] += weights
    assert_allclose(model.predict_proba(queries), votes / votes.sum(axis=1)[:, None])


def test_a_midpoint_is_a_tie_and_a_distant_query_has_an_answer():
    model = SupportEdgeClassifier().fit([[0.0], [1.0], [4.0], [5.0]], list("aabb"))
    shares = model.predict_proba([[2.5], [-1e9], [1e9]])
    assert_array_equal(shares, [[0.5, 0.5], [1, 0], [0, 1]])


def test_a_distant_cluster_keeps_its_edge():
    X = np.concatenate([np.linspace(at, at + 1, 50) for at in (0, 2, 100)])[:, None]
    y = np.repeat(["a", "b", "a"], 50)
    assert SupportEdgeClassifier(rule=None).fit(X, y).score(X, y) == 1


def test_answer_ignores_batch_row_order_threads_and_pickling():
    X, y = load_iris(return_X_y=True)
    order = np.random.default_rng(0).permutation(150)
    expected = SupportEdgeClassifier().fit(X, y).predict_proba(X)
    model = SupportEdgeClassifier(n_jobs=1).fit(X[order], y[order])
    model = pickle.loads(pickle.dumps(model))
    assert_array_equal([model.predict_proba([row])[0] for row in X], expected)
    assert_array_equal(model.predict_proba(np.vstack([X, X * 1e6]))[:150], expected)


@pytest.mark.parametrize("unit", [1e-200, 1e-3, 1e200])
def test_units_do_not_matter(unit):
    X, y = make_moons(200, noise=0.2, random_state=0)
    expected = SupportEdgeClassifier().fit(X, y).predict_proba(X)
    model = SupportEdgeClassifier().fit(X * unit, y)
    assert_allclose(model.predict_proba(X * unit), expected, atol=1e-7)


def test_copies_count_once_under_their_commonest_label():
    X = np.repeat([[0.0], [1.0]], 20_000, axis=0)
    y = np.repeat(["a", "b", "a", "b"], [14_000, 6_000, 6_000, 14_000])
    model = SupportEdgeClassifier(rule=None).fit(X, y)
    assert len(model.support_edges_) == 1
    assert model.predict([[0.0], [1.0]]).tolist() == ["a", "b"]


def test_edges_grow_linearly_in_many_dimensions():
    X = np.random.default_rng(0).normal(size=(600, 200)).astype(np.float32)
    model = SupportEdgeClassifier(rule=None).fit(X, np.arange(600) % 2)
    assert 600 <= len(model.support_edges_) <= 10 * 600


def test_ten_classes_are_learned():
    X, y = load_digits(return_X_y=True)
    assert SupportEdgeClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95


def test_a_rare_class_does_not_take_over():
    X = np.random.default_rng(0).uniform(size=(1000, 18))
    y = X[:, 0] + X[:, 1] > 1.6
    model = SupportEdgeClassifier().fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.8


def test_identical_rows_with_two_labels_tie():
    model = SupportEdgeClassifier(rule=None).fit([[1.0], [1.0]], ["a", "b"])
    assert_array_equal(model.predict_proba([[1.0], [3.0]]), 0.5)
