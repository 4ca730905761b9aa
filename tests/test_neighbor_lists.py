"""Neighbour lists from another index."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from gabriq import quality_samples

RNG = np.random.default_rng(1)
X, Y = RNG.normal(size=(500, 8)), RNG.integers(3, size=500)


def lists():
    distances, rows = NearestNeighbors(n_neighbors=31).fit(X).kneighbors(X)
    yield rows
    yield distances, rows
    yield rows[:, 1:].astype(np.int32), distances[:, 1:].astype(np.float32)
    yield np.hstack([rows[:, ::-1], np.full((500, 2), -1), rows[:, :3]])
    yield KDTree(X).query(X, k=503)
    yield kneighbors_graph(X, 45, mode="distance")


@pytest.mark.parametrize("neighbors", list(lists()))
def test_exact_lists_in_any_form_give_the_exact_scores(neighbors):
    assert_array_equal(
        quality_samples(X, Y, neighbors=neighbors), quality_samples(X, Y)
    )


def test_only_the_listed_rows_are_searched():
    line, labels = [[0], [1], [2], [3]], list("abab")
    quality = quality_samples(
        line, labels, method="count", neighbors=[[2], [3], [-1], [1]]
    )
    assert quality.tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("neighbors", "message"),
    [
        (np.ones((499, 3), int), "one list for each of the 500 rows"),
        (np.full((500, 3), 501), "names row 501"),
        ((np.arange(500)[:, None] + np.arange(3)) % 500 + 1, "names row 500"),
        (kneighbors_graph(X, 5).toarray().astype(int), "adjacency matrix"),
        (np.full((500, 3), 2**32), "names row 4294967296"),
        (np.ones((500, 3)), "integer array"),
        (np.full((500, 3), -1), "row 0 has no neighbour"),
    ],
)
def test_malformed_lists_are_refused(neighbors, message):
    with pytest.raises(ValueError, match=message):
        quality_samples(X, Y, neighbors=neighbors)
