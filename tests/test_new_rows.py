"""New rows against a reference set."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

import reference
from gabriq import _core, quality_samples
from gabriq._graph.build import gabriel_neighbors


def split(kind):
    rng = np.random.default_rng(0)
    X = {
        "plane": rng.normal(size=(280, 2)),
        "wide": rng.normal(size=(280, 14)) + 3 * rng.integers(2, size=(280, 1)),
        "copies": rng.integers(5, size=(280, 3)).astype(float),
    }[kind]
    y = rng.integers(3, size=len(X))
    return X[:70], y[:70], X[70:], y[70:]


def joined_alone(X, known, max_neighbors=None, **options):
    rows = []
    for row in X:
        both = np.vstack([known, row])
        joined = reference.adjacency(cdist(both, both, "sqeuclidean"), **options)[
            -1, :-1
        ]
        if max_neighbors:
            distinct = np.sort(cdist([row], np.unique(known, axis=0))[0])
            joined &= (
                cdist([row], known)[0] <= distinct[distinct > 0][max_neighbors - 1]
            )
        rows.append(joined)
    return np.array(rows)


@pytest.mark.parametrize("kind", ["plane", "wide", "copies"])
@pytest.mark.parametrize(
    "options",
    [{}, {"closed": True}, {"power": 4}, {"max_neighbors": 7, "closed": True}],
)
@pytest.mark.slow
def test_neighbours_are_those_of_the_row_added_alone(kind, options, force):
    X, _, known, _ = split(kind)
    expected = joined_alone(X[:40], known, **options)
    for search in ["tree", "tiles"]:
        force(search=search)
        for batch in [slice(0, 40), slice(3, 4)]:
            found = gabriel_neighbors(X[batch], known, mode="distance", **options)
            assert found.nnz == expected[batch].sum()
            assert_allclose(found.toarray(), expected[batch] * cdist(X[batch], known))


@pytest.mark.parametrize("kind", ["plane", "wide", "copies"])
@pytest.mark.parametrize("method", ["count", "exp"])
@pytest.mark.slow
def test_shares_are_those_of_the_row_added_alone(kind, method, search):
    X, y, known, known_y = split(kind)
    alone = [
        quality_samples(np.vstack([known, row]), [*known_y, label], method=method)[-1]
        for row, label in zip(X, y, strict=True)
    ]
    assert_array_equal(
        quality_samples(X, y, method=method, reference=(known, known_y)), alone
    )


@pytest.mark.parametrize("kind", ["plane", "wide", "copies"])
@pytest.mark.slow
def test_rank_takes_its_second_step_in_the_reference_graph(kind):
    X, y, known, known_y = split(kind)
    distances = cdist(known, known)
    graph = reference.adjacency(cdist(known, known, "sqeuclidean"))
    graph = reference.bounded(graph, known, 30)
    onehot = np.eye(3)[known_y]
    heard = onehot + reference.rank_weights(graph, distances) @ onehot

    expected = []
    for row, label, joined in zip(
        X[:20], y, joined_alone(X[:20], known, 30), strict=False
    ):
        lengths = cdist([row], known[joined])[0]
        back = [
            rankdata([length, *distances[other, graph[other]]])[0]
            for other, length in zip(np.flatnonzero(joined), lengths, strict=True)
        ]
        votes = (rankdata(lengths) * back) ** -0.5 @ heard[joined]
        expected.append(votes[label] / (votes[label] + np.delete(votes, label).max()))
    assert_allclose(quality_samples(X, y, reference=(known, known_y))[:20], expected)


def test_a_label_that_the_reference_lacks_scores_zero():
    known = ([[0], [1], [5], [6]], ["b", "b", "c", "c"])
    assert quality_samples([[-1], [-1]], ["a", "b"], reference=known)[0] == 0
    assert quality_samples([[-1]], ["b"], reference=known)[0] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"reference": ([[0, 0], [1, 1]], [0, 1])},
            "1 columns but the reference rows have 2",
        ),
        ({"reference": ([[0], [1]], [0])}, "2 rows but there are 1 labels"),
        (
            {"reference": ([[0], [1]], [0, 1]), "metric": "precomputed"},
            "need coordinates",
        ),
        ({"reference": np.eye(2)}, "must be a pair"),
    ],
)
def test_a_malformed_reference_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        quality_samples([[0.5]], [0], **options)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_distance_sums_match_the_distance_matrix(metric):
    X, _, known, labels = split("wide")
    sums = _core.cluster_distance_sums(
        X, (known, labels.astype("u4")), 4, metric, _core.Runner(2)
    )
    assert_allclose(sums.reshape(-1, 4), cdist(X, known, metric) @ np.eye(4)[labels])


def test_a_reference_that_does_not_line_up_is_refused():
    known = pd.DataFrame({"a": [0.0, 1.0, 5.0], "b": [2.0, 0.0, 1.0]})
    with pytest.raises(ValueError, match="in the same order"):
        quality_samples(known[["b", "a"]], [0, 0, 1], reference=(known, [0, 0, 1]))
    with pytest.raises(ValueError, match="same type"):
        quality_samples(known, [0, 0, 1], reference=(known, ["0", "0", "1"]))


@pytest.mark.parametrize("container", [pd.DataFrame, pa.table, pl.DataFrame])
def test_named_columns_in_another_order_are_refused(container):
    columns, y = {"a": [0.0, 1.0, 5.0], "b": [3.0, 1.0, 0.0]}, [0, 0, 1]
    known = container(columns)
    assert len(quality_samples(known, y, reference=(pd.DataFrame(columns), y))) == 3
    with pytest.raises(ValueError, match=r"columns \['b', 'a'\].*same order"):
        quality_samples(
            container(dict(reversed(columns.items()))), y, reference=(known, y)
        )
