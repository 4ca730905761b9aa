import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial import Delaunay, KDTree
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

import hard_cases
import reference
from gabriq import _core, gabriel_graph
from reference import edges_of, exact_edges

HARD_CASES = dict(hard_cases.cases())
SEARCHES = ["tree", "tiles"]


def grid(side, dimension):
    return np.array(list(itertools.product(range(side), repeat=dimension)))


def assert_same_graph(actual, expected):
    assert_array_equal(actual.indptr, expected.indptr)
    assert_array_equal(actual.indices, expected.indices)


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("name", HARD_CASES)
@pytest.mark.slow
def test_hard_cases_match_the_exact_oracle(name, closed, force):
    X = HARD_CASES[name]
    expected = exact_edges(X, closed=closed)
    for search, level in itertools.product(SEARCHES, range(_core.n_simd_levels())):
        force(search=search, simd_level=level)
        assert edges_of(gabriel_graph(X, closed=closed)) == expected, (search, level)


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("name", HARD_CASES)
@pytest.mark.slow
def test_searches_agree_on_hard_cases_under_every_option(name, closed, force):
    X = HARD_CASES[name]
    for power in [2, 3, np.inf]:
        whole, bounded = [], []
        for search in SEARCHES:
            force(search=search)
            options = {"power": power, "closed": closed}
            whole.append(edges_of(gabriel_graph(X, **options)))
            bounded.append(edges_of(gabriel_graph(X, max_neighbors=4, **options)))
        force(search="tiles", working_memory=0)
        bounded.append(edges_of(gabriel_graph(X, max_neighbors=4, **options)))
        assert whole[0] == whole[1]
        assert bounded[0] == bounded[1] == bounded[2] <= whole[0]


def shapes():
    rng = np.random.default_rng(0)

    def blobs(n, dimension, spread):
        centres = spread * rng.normal(size=(5, dimension))
        return centres[rng.integers(5, size=n)] + rng.normal(size=(n, dimension))

    yield "plane", rng.normal(size=(600, 2))
    yield "space", rng.standard_cauchy(size=(600, 3))
    yield "blobs_12d", blobs(600, 12, 4)
    yield "blobs_60d", blobs(500, 60, 3)
    yield "far_blobs_60d", blobs(200, 60, 300)
    yield "concentrated", rng.normal(size=(400, 32))
    yield "lattice_with_copies", rng.integers(4, size=(600, 5)).astype(float)
    yield "wide_binary", (rng.random((300, 70)) < 0.05).astype(float)


SHAPES = dict(shapes())


@pytest.mark.parametrize(
    ("power", "closed"), [(2, False), (2, True), (4, False), (4, True), (np.inf, False)]
)
@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.slow
def test_larger_inputs_match_the_definition(name, power, closed, force):
    X, options = SHAPES[name], {"power": power, "closed": closed}
    squared = cdist(X, X, "sqeuclidean")
    expected = reference.adjacency(squared, **options)
    expected_near = reference.bounded(expected, X, 9)
    # Little working memory brings short lists and many slabs.
    settings = [
        {"search": "tree"},
        {"search": "tiles"},
        {"search": "tiles", "working_memory": 20_000},
    ]
    for setting in settings:
        force(**setting)
        for data, metric in [(X, "euclidean"), (np.sqrt(squared), "precomputed")]:
            whole = gabriel_graph(data, metric=metric, **options)
            near = gabriel_graph(data, metric=metric, max_neighbors=9, **options)
            assert_array_equal(whole.toarray(), expected)
            assert_array_equal(near.toarray(), expected_near)


@pytest.mark.parametrize(("n", "dimension"), [(40_000, 2), (6000, 3), (2000, 4)])
@pytest.mark.slow
def test_large_inputs_match_a_filtered_triangulation(n, dimension):
    X = np.random.default_rng(1).normal(size=(n, dimension))
    indptr, ends = Delaunay(X).vertex_neighbor_vertices
    starts = np.repeat(np.arange(n), np.diff(indptr))
    nearest = KDTree(X).query((X[starts] + X[ends]) / 2)[1]
    empty = (nearest == starts) | (nearest == ends)
    expected = csr_array((empty[empty], (starts[empty], ends[empty])), shape=(n, n))
    assert_same_graph(gabriel_graph(X), expected)


@pytest.mark.parametrize("name", ["phoneme", "segment", "spambase", "vowel"])
def test_searches_agree_on_real_tables(name, data_home, force):
    import pandas as pd

    X = pd.read_csv(data_home / "tables" / f"{name}.csv").drop(columns="label")
    for max_neighbors in [None, 30]:
        graphs = []
        for search in SEARCHES:
            force(search=search)
            graphs.append(gabriel_graph(X, max_neighbors=max_neighbors))
        assert_same_graph(*graphs)


@pytest.mark.parametrize("max_neighbors", [None, 6])
@pytest.mark.parametrize("seed", range(6))
def test_order_shift_units_and_threads_change_nothing(seed, max_neighbors, search):
    rng = np.random.default_rng(seed)
    X = rng.integers(12, size=(700, 2 + seed))
    order = rng.permutation(len(X))
    moved = (X[order] + rng.integers(100)) * rng.choice([0.1, 2.54, 1e-7, 3e11])

    expected = gabriel_graph(X, max_neighbors=max_neighbors, n_jobs=1)
    graph = gabriel_graph(moved, max_neighbors=max_neighbors, n_jobs=2 + seed)
    assert_array_equal(graph.toarray(), expected.toarray()[np.ix_(order, order)])


@pytest.mark.parametrize("dimension", [1, 2, 7, 50])
def test_graph_contains_the_minimum_spanning_tree(dimension, search):
    X = np.random.default_rng(dimension).normal(size=(300, dimension))
    spanning = minimum_spanning_tree(cdist(X, X))
    assert edges_of(spanning + spanning.T) <= edges_of(gabriel_graph(X))


@pytest.mark.parametrize(
    ("X", "n_open", "n_closed"),
    [
        (grid(3, 2), 20, 12),
        (grid(2, 3), 28, 12),
        ([(0, 0), (0, 0), (0, 0), (4, 0), (2, 5)], 10, 10),
        (np.array([(0, 0), (4, 0), (0, 3)]) + 2**40, 3, 2),
        ([(500000.1, 4100000.1), (500000.4, 4100000.2), (500000.2, 4100000.5)], 3, 3),
        ([(0, 0), (1, 2), (3, 6), (7, 14)], 3, 3),
        ([(1, k) for k in range(40)], 39, 39),
        (np.random.default_rng(0).random((60, 3)), 165, 165),
        (np.ones((2000, 3)), 1_999_000, 1_999_000),
    ],
)
def test_known_edge_counts(X, n_open, n_closed, search):
    graph = gabriel_graph(X)
    assert graph.nnz == 2 * n_open
    assert gabriel_graph(X, closed=True).nnz == 2 * n_closed
    assert connected_components(graph)[0] == 1


def test_decimal_ties_survive_rounding(search):
    X = load_iris().data
    assert edges_of(gabriel_graph(X)) == exact_edges(np.round(10 * X))
    assert gabriel_graph(X).nnz == 2 * 583


@pytest.mark.parametrize("closed", [False, True])
def test_values_across_the_whole_range_of_floats(closed, search):
    rng = np.random.default_rng(0)
    X = np.vstack([1e-12 * rng.normal(size=(30, 2)), [[1e308, 0], [0, -1e300]]])
    assert edges_of(gabriel_graph(X, closed=closed)) == exact_edges(X, closed=closed)


@pytest.mark.parametrize("closed", [False, True])
def test_an_outlier_keeps_its_nearest_neighbour_at_any_power(closed, search):
    X = np.vstack([np.random.default_rng(0).normal(size=(50, 2)), [1e12, 0]])
    graph = gabriel_graph(X, power=np.inf, closed=closed)
    assert graph[[50]].indices.tolist() == [X[:50, 0].argmax()]


def test_a_higher_power_drops_the_long_side():
    X = [(0, 0), (10, 0), (5, 6)]
    assert edges_of(gabriel_graph(X)) == {(0, 1), (0, 2), (1, 2)}
    assert edges_of(gabriel_graph(X, power=4)) == {(0, 2), (1, 2)}


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_lengths_belong_to_their_edges(scale):
    X = np.array([(0, 0), (12, 5), (3, 4), (-8, -6)]) * scale
    graph = gabriel_graph(X, mode="distance")
    assert edges_of(graph) == {(0, 2), (0, 3), (1, 2)}
    assert_allclose(graph.data / scale, [5, 10, 82**0.5, 5, 82**0.5, 10])


def test_copies_are_joined_by_explicit_zero_lengths():
    graph = gabriel_graph([[1.0], [1.0], [4.0]], mode="distance")
    assert graph.data.tolist() == [0, 3, 0, 3, 3, 3]


def test_cosine_is_euclidean_on_unit_rows(search):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 6))
    expected = reference.adjacency(cdist(X, X, "cosine"))
    stretched = X * 10.0 ** rng.integers(-200, 200, size=(200, 1))
    assert_array_equal(gabriel_graph(stretched, metric="cosine").toarray(), expected)


def test_multiples_of_a_row_are_copies_under_cosine():
    X = [(1, 2, 3), (3, 6, 9), (7, 14, 21), (1, 0, 0)]
    assert gabriel_graph(X, metric="cosine", closed=True).nnz == 12


def test_precomputed_takes_any_dissimilarity():
    halves = np.triu(np.random.default_rng(0).random((150, 150)), 1)
    D = halves + halves.T
    graph = gabriel_graph(D, metric="precomputed", mode="distance")
    assert_array_equal(graph.toarray(), D * reference.adjacency(D**2))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", ["blobs_60d", "far_blobs_60d", "wide_binary"])
def test_rows_read_in_place_give_the_same_graph(name, metric, force, tmp_path):
    np.save(tmp_path / "X.npy", np.tile(SHAPES[name] + 1, (2, 1)).astype(np.float32))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    options = {"metric": metric, "max_neighbors": 12, "mode": "distance"}
    force(search="tree")
    expected = gabriel_graph(X, **options)
    for level in range(_core.n_simd_levels()):
        force(search="tiles", working_memory=1000, simd_level=level)
        graph = gabriel_graph(X, **options)
        assert_same_graph(graph, expected)
        assert_array_equal(graph.data, expected.data)


def test_a_list_of_ties_as_long_as_the_data_is_judged_exactly(search):
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 700)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    X = np.vstack([[0, 0], [0.5, 0], [0, 0.6], circle])
    whole, bounded = gabriel_graph(X), gabriel_graph(X, max_neighbors=3)
    assert 0 < whole[[0]].nnz < 700
    assert_array_equal(bounded[[0]].toarray(), whole[[0]].toarray())


@pytest.mark.parametrize("n_values", [2, 3])
def test_columns_of_few_values_get_the_graph_of_a_full_search(n_values, force):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 12)) * rng.normal(size=12)
    X[:, -1] = rng.integers(n_values, size=400)
    found = gabriel_graph(X)
    assert (found.nnz == 400 * 399) == (n_values == 2)
    force(search="tiles")
    assert_array_equal(found.toarray(), gabriel_graph(X).toarray())


@pytest.mark.parametrize("max_neighbors", [None, 5])
def test_huge_precomputed_entries_leave_the_other_edges_alone(max_neighbors):
    X = np.random.default_rng(0).normal(size=(120, 6))
    distances = cdist(X, X)
    distances[:80, 80:] = distances[80:, :80] = 1e100
    graph = gabriel_graph(distances, metric="precomputed", max_neighbors=max_neighbors)
    for part in slice(80), slice(80, None):
        expected = gabriel_graph(X[part], max_neighbors=max_neighbors)
        assert edges_of(graph[part, part]) == edges_of(expected)
