"""The reusable graph, against dense definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist

import reference
from gabriq import gabriel_graph, quality_samples
from gabriq._graph.neighbor_graph import NeighborGraph, distinct_rows
from gabriq._graph.quality import rank_weights
from gabriq._inputs.labels import NO_LABEL


def lattice(side, n_rows=300, seed=0):
    """A small side gives many copies and ties."""
    return np.random.default_rng(seed).integers(side, size=(n_rows, 4))


def edges(X):
    return reference.bounded(reference.adjacency(cdist(X, X, "sqeuclidean")), X, 30)


def weights_of(X):
    return reference.rank_weights(edges(X), cdist(X, X))


def codes_of(y, n_classes):
    return np.where(y == n_classes, NO_LABEL, y).astype(np.uint32)


def assert_same_groups(found, expected):
    assert_array_equal(found[:, None] == found, expected[:, None] == expected)


def assert_votes(votes, expected, weights_of_dissenters):
    expected = expected / expected.sum(axis=1, keepdims=True)
    shares = votes.shares.toarray()
    assert shares.dtype == np.float32
    assert np.diff(votes.shares.indptr).max() <= 16
    assert_allclose(-np.sort(-shares)[:, :16], -np.sort(-expected)[:, :16], atol=1e-7)
    assert_allclose(shares, expected * (shares > 0), atol=1e-7)
    named = np.take_along_axis(weights_of_dissenters, votes.dissenters, axis=1)
    heaviest = -np.sort(-weights_of_dissenters)[:, :5]
    assert_allclose(named * (votes.dissenters >= 0), heaviest, atol=1e-12)
    assert_array_equal(votes.dissenters >= 0, heaviest > 0)


@pytest.mark.parametrize("side", [4, 1000])
def test_one_graph_counts_the_votes_of_many_labelings(side):
    X = lattice(side)
    graph, joined, weights = NeighborGraph(X), edges(X), weights_of(X)
    for n_classes in (3, 40):
        y = np.arange(len(X)) % (n_classes + 1)
        assert_votes(
            graph.vote(codes_of(y, n_classes), n_classes),
            reference.votes(joined, cdist(X, X), y)[:, :n_classes],
            weights * ((y[:, None] != y) & (y < n_classes)),
        )


def test_absent_classes_get_empty_columns():
    X, y = lattice(9, n_rows=20), np.arange(20) % 2
    graph = NeighborGraph(X)
    wide = graph.vote(np.where(y, 70_000, 3), 100_000).shares
    assert wide.shape == (20, 100_000)
    assert_array_equal(
        wide[:, [3, 70_000]].toarray(), graph.vote(y, 2).shares.toarray()
    )
    assert graph.vote(np.full(20, NO_LABEL), 2).shares.nnz == 0


@pytest.mark.parametrize("side", [3, 1000])
def test_new_rows_take_a_rank_and_then_follow_the_graph(side):
    # Few enough points that the bound on neighbours excludes nothing.
    X, new = lattice(side, n_rows=29), lattice(side, n_rows=24, seed=1) % (side - 1)
    new[0] *= 64
    new[1:3], new[3] = X[0], new[4]
    y, new_y = np.arange(29) % 4, np.arange(24) % 4
    first_steps, joined = np.empty((24, 29)), np.pad(edges(X), (0, 1))
    for row, newcomer in enumerate(new):
        both = np.vstack([X, newcomer])
        joined[-1] = joined[:, -1] = edges(both)[-1]
        first_steps[row] = reference.rank_weights(joined, cdist(both, both))[-1, :-1]
    assert_votes(
        NeighborGraph(X).vote_on(new, codes_of(new_y, 3), codes_of(y, 3), 3),
        (first_steps + first_steps @ weights_of(X)) @ (y[:, None] == np.arange(3)),
        first_steps * ((new_y[:, None] != y) & (y < 3)),
    )


def test_votes_on_new_rows_give_the_score_against_a_reference():
    X, new = lattice(9, n_rows=600), 3 * lattice(9, seed=1)
    y, new_y = np.arange(600) % 2, np.arange(300) % 2
    shares = NeighborGraph(X).vote_on(new, new_y, y, 2).shares.toarray()
    expected = quality_samples(new, new_y, reference=(X, y))
    assert_allclose(shares[np.arange(300), new_y], expected, atol=1e-7)


@pytest.mark.parametrize("side", [4, 1000])
def test_points_distances_and_weights(side):
    X = lattice(side)
    graph, distances = NeighborGraph(X), cdist(X, X)
    points = graph.point_of_row
    assert_array_equal(points[:, None] == points, distances == 0)
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1)
    assert_array_equal(graph.nearest_distances, nearest)
    to_points = weights_of(X) @ (points[:, None] == np.arange(points.max() + 1))
    assert_allclose(graph.weights().toarray()[points], to_points, atol=1e-7)


@pytest.mark.parametrize("side", [3, 1000])
def test_averages_skip_gaps_and_the_row_itself(side):
    X, rng = lattice(side), np.random.default_rng(2)
    values = rng.normal(size=(len(X), 3)).round(1)
    values[rng.random(values.shape) < [0, 0.3, 0.95]] = np.nan
    values[0, 0] = 1e30
    weights, graph = weights_of(X), NeighborGraph(X)
    with np.errstate(invalid="ignore"):
        expected = weights @ np.nan_to_num(values) / (weights @ ~np.isnan(values))
    assert_allclose(graph.average(values), expected, rtol=1e-9, atol=1e-12)
    assert_allclose(graph.average(values[:, 1]), expected[:, 1], atol=1e-12)


def clumped(n_columns):
    """Clumps of many sizes and widths, some nested and some with exact copies."""
    rng = np.random.default_rng(n_columns)
    X = rng.normal(size=(150, n_columns))
    for size in (1, 1, 1, 2, 3, 5, 8, 13, 28, 29, 30, 40) * 2:
        width = 10.0 ** rng.uniform(-6, -1)
        X = np.vstack([X, rng.choice(X) + width * rng.normal(size=(size, n_columns))])
    return np.vstack([X, X[::7]])


@pytest.mark.parametrize(("ratio", "max_size"), [(0.1, 30), (0.6, 30), (0.3, 4)])
@pytest.mark.parametrize("n_columns", [1, 2, 20])
def test_clumps_are_the_isolated_components_of_single_linkage(
    n_columns, ratio, max_size
):
    X = clumped(n_columns)
    graph = NeighborGraph(X)
    _, first_rows = np.unique(graph.point_of_row, return_index=True)
    expected = np.arange(len(first_rows))
    components = [([point], 0.0) for point in expected]
    for left, right, height, _ in linkage(X[first_rows], "single"):
        halves = components[int(left)], components[int(right)]
        for members, longest in halves:
            if len(members) <= max_size and longest < ratio * height:
                expected[members] = min(members)
        components.append((halves[0][0] + halves[1][0], height))
    assert len(set(expected)) < len(expected)
    assert_array_equal(graph.clumps(ratio, max_size), expected[graph.point_of_row])


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_clumps_do_not_depend_on_the_unit(scale):
    X = clumped(2)
    assert_same_groups(
        NeighborGraph(X * scale).clumps(0.1), NeighborGraph(X).clumps(0.1)
    )


def test_no_result_depends_on_row_order_or_threads():
    X, rng = np.tile(clumped(3).round(3), (2, 1)), np.random.default_rng(0)
    y, values = rng.integers(20, size=len(X)), rng.normal(size=len(X))

    def results(order, n_jobs):
        graph = NeighborGraph(X[order], n_jobs=n_jobs)
        return [
            graph.point_of_row,
            graph.clumps(0.3),
            graph.average(values[order]),
            graph.vote(y[order], 20).shares.toarray(),
            distinct_rows(X[order], n_jobs),
        ]

    order = rng.permutation(len(X))
    for plain, shuffled in zip(results(..., 1), results(order, 3), strict=True):
        assert_array_equal(plain[order], shuffled)


def test_distinct_rows_are_numbered_without_gaps():
    X = lattice(3) * np.resize([1.0, -1.0], (300, 1))
    numbers = distinct_rows(X)
    assert_array_equal(numbers[:, None] == numbers, cdist(X, X) == 0)
    assert_array_equal(np.unique(numbers), np.arange(numbers.max() + 1))


def test_equal_rows_alone_vote_for_each_other():
    graph = NeighborGraph(np.ones((3, 2)))
    assert_array_equal(graph.nearest_distances, np.inf)
    assert_allclose(graph.average([1, 2, 4]), [3, 2.5, 1.5])
    assert_array_equal(graph.vote([0, 0, 1], 2).shares.toarray()[2], [1, 0])


def test_given_lists_replace_the_search():
    graph = NeighborGraph([[0], [1], [2], [3]], neighbors=[[2], [3], [-1], [1]])
    assert_array_equal(graph.average([10, 11, 12, 13]), [12, 13, 10, 11])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: graph.vote([0, 1], 2), "3 rows"),
        (lambda graph: graph.vote([0, 1, 2], 2), "exceed every code"),
        (lambda graph: graph.vote_on([[1, 2]], [0], [0, 1, 1], 2), "same columns"),
        (lambda graph: graph.average([1, 2]), "each of the 3 rows"),
        (lambda graph: graph.average([1, 2, np.inf]), "finite"),
        (lambda graph: graph.clumps(2), "ratio"),
    ],
)
def test_malformed_arguments_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(NeighborGraph([[0], [1], [3]]))


def test_rank_weights_of_a_built_graph_read_rounded_ties_as_ties():
    X = lattice(5, n_rows=100)
    joined = reference.adjacency(cdist(X, X, "sqeuclidean"))
    found = rank_weights(gabriel_graph(X / 10, mode="distance"), 1).toarray()
    assert_array_equal(found, found.T)
    expected = reference.rank_weights(joined, cdist(X, X))
    assert_allclose(found / found.sum(axis=1, keepdims=True), expected)
