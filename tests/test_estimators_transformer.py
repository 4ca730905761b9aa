import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.datasets import load_iris, make_moons
from sklearn.manifold import Isomap
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier
from sklearn.pipeline import make_pipeline

from gabriq import GabrielTransformer
from reference import edges_of, exact_edges

LATTICE = np.random.default_rng(0).integers(0, 4, size=(40, 3)).astype(float) + 1
MOONS, MOON = make_moons(300, noise=0.05, random_state=0)


def test_training_graph_is_the_gabriel_graph_with_a_diagonal():
    graph = GabrielTransformer(mode="connectivity").fit_transform(LATTICE)
    assert edges_of(graph) == exact_edges(LATTICE)
    assert_array_equal(graph.diagonal(), 1)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize(
    "options",
    [{}, {"closed": True}, {"power": 4}, {"metric": "cosine"}, {"max_neighbors": 3}],
)
def test_fit_transform_equals_fit_then_transform(mode, options):
    transformer = GabrielTransformer(mode=mode, **options)
    first = transformer.fit_transform(LATTICE).sorted_indices()
    second = transformer.transform(LATTICE).sorted_indices()
    assert_array_equal(first.indptr, second.indptr)
    assert_array_equal(first.indices, second.indices)
    assert_allclose(first.data, second.data)


def test_a_new_row_gets_the_edges_it_would_have_alone_nearest_first():
    queries = np.random.default_rng(1).uniform(1, 4, size=(5, 3))
    graph = GabrielTransformer().fit(LATTICE).transform(queries)
    for row, query in enumerate(queries):
        stored = slice(*graph.indptr[row : row + 2])
        columns, lengths = graph.indices[stored], graph.data[stored]
        edges = exact_edges(np.vstack([LATTICE, query]))
        assert set(columns) == {i for i, j in edges if j == len(LATTICE)}
        assert_allclose(lengths, cdist([query], LATTICE[columns])[0])
        assert (np.diff(lengths) >= 0).all()


def test_later_changes_to_the_training_array_have_no_effect():
    X = LATTICE.copy()
    transformer = GabrielTransformer().fit(X)
    expected = transformer.transform(LATTICE).toarray()
    X[:] = 0
    assert_array_equal(transformer.transform(LATTICE).toarray(), expected)


def test_neighbour_classifiers_take_the_output():
    nearest = KNeighborsClassifier(1, metric="precomputed")
    X, y = make_moons(300, noise=0.4, random_state=0)
    predicted = make_pipeline(GabrielTransformer(), nearest).fit(X, y).predict(MOONS)
    assert_array_equal(predicted, y[cdist(MOONS, X).argmin(axis=1)])

    X, y = load_iris(return_X_y=True)
    vote = RadiusNeighborsClassifier(np.inf, weights="distance", metric="precomputed")
    model = make_pipeline(GabrielTransformer(), vote).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.9


def test_clusterers_take_the_output():
    dbscan = DBSCAN(0.25, min_samples=2, metric="precomputed")
    found = make_pipeline(GabrielTransformer(), dbscan).fit_predict(MOONS)
    assert adjusted_rand_score(MOON, found) == 1

    X, y = load_iris(return_X_y=True)
    spectral = SpectralClustering(2, affinity="precomputed", random_state=0)
    model = make_pipeline(GabrielTransformer(mode="connectivity"), spectral)
    assert adjusted_rand_score(y == 0, model.fit_predict(X)) == 1


def test_isomap_unrolls_an_arc():
    angles = np.linspace(0, 3, 50)
    isomap = Isomap(
        n_neighbors=None, radius=np.inf, n_components=1, metric="precomputed"
    )
    model = make_pipeline(GabrielTransformer(), isomap)
    line = model.fit_transform(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert_allclose(abs(line[:, 0] - line[0, 0]), angles, atol=1e-3)
