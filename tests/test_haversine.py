from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import haversine_distances

from gabriq import gabriel_graph


def places(n):
    rng = np.random.default_rng(0)
    return np.c_[np.arcsin(rng.uniform(-1, 1, n)), rng.uniform(-np.pi, np.pi, n)]


def midpoint(p, q):
    """Of the great-circle arc, by spherical trigonometry."""
    x, y = np.cos(q[0]) * np.cos(q[1] - p[1]), np.cos(q[0]) * np.sin(q[1] - p[1])
    latitude = np.arctan2(np.sin(p[0]) + np.sin(q[0]), np.hypot(np.cos(p[0]) + x, y))
    return [latitude, p[1] + np.arctan2(y, np.cos(p[0]) + x)]


def test_an_edge_has_an_empty_cap_and_the_length_of_its_arc():
    X = places(30)
    angles, expected = haversine_distances(X), np.zeros((30, 30))
    for i, j in combinations(range(30), 2):
        reach = np.delete(haversine_distances([midpoint(X[i], X[j])], X), [i, j])
        expected[i, j] = expected[j, i] = angles[i, j] * (
            reach.min() > angles[i, j] / 2
        )
    graph = gabriel_graph(X, metric="haversine", mode="distance")
    assert_allclose(graph.toarray(), expected, rtol=1e-11)


@pytest.mark.parametrize(
    "options", [{"power": np.inf}, {"power": np.inf, "max_neighbors": 2}]
)
def test_options_that_only_compare_distances_follow_the_arcs(options):
    X = places(60)
    angles = haversine_distances(X)
    expected = gabriel_graph((angles + angles.T) / 2, metric="precomputed", **options)
    found = gabriel_graph(X, metric="haversine", **options)
    assert_array_equal(found.toarray(), expected.toarray())


@pytest.mark.parametrize(
    "twins", [[[90, 10], [90, -77]], [[5, 180], [5, -180]], [[5, 349.9], [5, -10.1]]]
)
def test_two_spellings_of_a_place_are_copies(twins):
    X = np.r_[np.radians(twins), places(40)]
    graph = gabriel_graph(X, metric="haversine", mode="distance")
    assert 1 in graph[[0]].indices
    assert graph[0, 1] == 0
    assert_array_equal(graph.toarray()[0, 2:], graph.toarray()[1, 2:])


@pytest.mark.parametrize(("closed", "n_edges"), [(False, 15), (True, 12)])
def test_the_ties_of_an_octahedron_are_ties(closed, n_edges):
    X = np.radians([[90, 0], [-90, 0], [0, 17], [0, 107], [0, 197], [0, -73]])
    assert gabriel_graph(X, metric="haversine", closed=closed).nnz == 2 * n_edges


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[0, 0], [48.1, 11.6]], "latitude 48.1 at row 1.*numpy.radians"),
        ([[0, 0], [1, 100]], "longitude 100"),
        ([[0, 0, 0]], "two columns"),
        ([[0, np.nan]], "NaN at row 0, column 1"),
    ],
)
def test_what_is_no_place_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        gabriel_graph(X, metric="haversine")
