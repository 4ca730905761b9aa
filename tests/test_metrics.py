import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn import metrics as sklearn
from sklearn.neighbors import kneighbors_graph

from gabriq import _core, gabriel_graph, metrics

INDICES = ["silhouette_score", "davies_bouldin_score", "calinski_harabasz_score"]


def column(*values):
    return np.array(values, dtype=float)[:, None]


def blobs(n, dimension, k):
    rng = np.random.default_rng([n, dimension, k])
    labels = rng.integers(k, size=n)
    return rng.normal(size=(k, dimension))[labels] + rng.normal(
        size=(n, dimension)
    ), labels


@pytest.mark.parametrize(
    "shape", [(7, 1, 2), (900, 3, 4), (900, 21, 150), (700, 2, 600), (500, 390, 3)]
)
def test_indices_match_scikit_learn(shape):
    X, labels = blobs(*shape)
    for metric in ["euclidean", "cosine"]:
        expected = sklearn.silhouette_samples(X, labels, metric=metric)
        assert_allclose(
            metrics.silhouette_samples(X, labels, metric=metric), expected, atol=1e-9
        )
        D = cdist(X, X, metric)
        assert_allclose(
            metrics.silhouette_samples(D, labels, metric="precomputed"),
            expected,
            atol=1e-9,
        )
    for name in INDICES:
        expected = getattr(sklearn, name)(X, labels)
        assert getattr(metrics, name)(X, labels) == pytest.approx(
            expected, rel=1e-8, abs=1e-8
        )


@pytest.mark.parametrize("name", [*INDICES, "silhouette_samples"])
@pytest.mark.parametrize("dimension", [3, 37])
def test_cpu_threads_and_row_order_change_no_bit(name, dimension, force):
    X, labels = blobs(
        12_000 if "_score" in name and "sil" not in name else 800, dimension, 7
    )
    X[:100] = X[100:200]
    index, order = getattr(metrics, name), np.random.default_rng(0).permutation(len(X))
    expected = index(X, labels, n_jobs=1)
    for level in range(_core.n_simd_levels()):
        force(simd_level=level)
        shuffled = index(X[order], labels[order], n_jobs=3)
        assert_array_equal(shuffled, expected[order] if np.ndim(expected) else expected)


@pytest.mark.parametrize("name", INDICES)
@pytest.mark.parametrize("dimension", [2, 40])
@pytest.mark.parametrize(
    ("shift", "scale"),
    [(2.0**40, 1), (0, 1e-9), (0, 1e-305), (0, 1e305), (1e9, 2.0**-600)],
)
def test_offsets_and_units_change_nothing(name, dimension, shift, scale):
    X, labels = blobs(300, dimension, 3)
    X, index = np.round(8 * X), getattr(metrics, name)
    assert index((X + shift) * scale, labels) == pytest.approx(
        index(X, labels), rel=1e-10
    )


def test_tight_clusters_far_apart_keep_their_digits():
    X, labels = blobs(200, 30, 4)
    X = X + 1e7 * (labels > 1)[:, None]
    expected = sklearn.silhouette_samples(cdist(X, X), labels, metric="precomputed")
    assert_allclose(metrics.silhouette_samples(X, labels), expected, atol=1e-12)


@pytest.mark.parametrize(
    "X", [column(0, 1, 10, 11).astype("f4") + 20_000, column(0, 1, 10, 11) + 1e9]
)
def test_silhouette_survives_cancellation(X):
    assert metrics.silhouette_score(X, [0, 0, 1, 1]) == pytest.approx(0.899749373433584)


@pytest.mark.parametrize("labels", [[0, 0, 1, 1], [3, 3, 900, 900], list("aabb")])
def test_labels_are_only_compared(labels):
    values = [getattr(metrics, name)(column(0, 2, 10, 12), labels) for name in INDICES]
    assert values == pytest.approx([0.797980, 0.2, 50])


def test_silhouette_of_lone_and_repeated_rows():
    X, labels = column(0, 1, 1, 2, 3, 3), [0, 1, 1, 1, 2, 2]
    assert_allclose(metrics.silhouette_samples(X, labels), [0, 0.5, 0.5, 0, 1, 1])
    assert_array_equal(metrics.silhouette_samples(np.ones((4, 2)), [0, 0, 1, 1]), 0)


@pytest.mark.parametrize("has_copies", [False, True])
def test_sparse_distances_must_hold_every_pair(has_copies):
    X, labels = blobs(40, 3, 2)
    X[:3] = X[0] if has_copies else X[:3]
    found = metrics.silhouette_score(
        csr_array(cdist(X, X)), labels, metric="precomputed"
    )
    assert found == pytest.approx(sklearn.silhouette_score(X, labels))
    for graph in (
        kneighbors_graph(X, 38, mode="distance"),
        gabriel_graph(X, mode="distance"),
    ):
        with pytest.raises(ValueError, match="neighbour graph"):
            metrics.silhouette_score(graph, labels, metric="precomputed")


def test_degenerate_centroids():
    assert metrics.davies_bouldin_score(column(-1, 1, -5, 5), [0, 0, 1, 1]) == np.inf
    assert metrics.calinski_harabasz_score(column(-1, 1, -5, 5), [0, 0, 1, 1]) == 0
    assert (
        metrics.calinski_harabasz_score(column(0.1, 0.1, 0.1, 3), [0, 0, 0, 1])
        == np.inf
    )
    equal, labels = np.full((10, 2), 0.1), [0] * 3 + [1] * 7
    assert metrics.davies_bouldin_score(equal, labels) == 0
    assert metrics.calinski_harabasz_score(equal, labels) == 1


@pytest.mark.parametrize("name", INDICES)
def test_noise_is_left_out_only_on_request(name):
    X, labels = column(0, 1, 10, 11, -50, 70), [0, 0, 1, 1, -1, -1]
    index, expected = getattr(metrics, name), getattr(sklearn, name)
    assert index(X, labels) == pytest.approx(expected(X, labels))
    assert index(X, labels, noise=-1) == pytest.approx(expected(X[:4], labels[:4]))
    with pytest.raises(ValueError, match="every row is noise"):
        index(X, [-1] * 6, noise=-1)


def test_noise_rows_keep_their_places():
    X, labels = column(50, 0, 2, 10), ["noise", "a", "a", "b"]
    for data, metric in [(X, "euclidean"), (cdist(X, X), "precomputed")]:
        values = metrics.silhouette_samples(data, labels, metric=metric, noise="noise")
        assert_allclose(values, [np.nan, 0.8, 0.75, 0])


@pytest.mark.parametrize(
    "options",
    [
        {"sample_size": 50, "random_state": 3},
        {"sample_size": 50, "random_state": 3, "metric": "precomputed"},
        {"metric": "manhattan"},
        {"metric": "minkowski", "p": 3},
    ],
)
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_silhouette_takes_scikit_learns_arguments(options, form):
    X, labels = blobs(120, 4, 3)
    X = cdist(X, X) if options.get("metric") == "precomputed" else X
    expected = sklearn.silhouette_score(X, labels, **options)
    data = X if "p" in options else form(X)
    assert metrics.silhouette_score(data, labels, **options) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_sparse_float32_scores_as_dense_does(metric):
    X, labels = blobs(40, 3, 2)
    X = (cdist(X, X) if metric == "precomputed" else X).astype(np.float32)
    assert_allclose(
        metrics.silhouette_samples(csr_array(X), labels, metric=metric),
        metrics.silhouette_samples(X, labels, metric=metric),
        rtol=1e-10,
    )


@pytest.mark.parametrize("name", INDICES)
def test_a_bad_row_keeps_its_number_when_noise_is_left_out(name):
    with pytest.raises(ValueError, match="NaN at row 3"):
        getattr(metrics, name)(column(0, 1, 2, np.nan), [-1, 0, 0, 1], noise=-1)


def test_precomputed_silhouette_may_be_asymmetric_and_hold_huge_entries():
    rng = np.random.default_rng(0)
    labels, D = np.arange(60) % 3, rng.random((60, 60)) * (1 - np.eye(60))
    D[np.ix_(labels == 0, labels == 2)] = 1e300
    expected = sklearn.silhouette_samples(D, labels, metric="precomputed")
    assert_allclose(
        metrics.silhouette_samples(D, labels, metric="precomputed"),
        expected,
        atol=1e-12,
    )
    with pytest.raises(ValueError, match="diagonal"):
        metrics.silhouette_score(D + np.eye(60), labels, metric="precomputed")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_precomputed_diagonal_may_hold_rounding_and_no_more(dtype):
    X, labels = column(0, 0.2, 1, 1.2), [0, 0, 1, 1]
    D, step = cdist(X, X).astype(dtype), np.finfo(dtype).eps * np.eye(4, dtype=dtype)
    score = metrics.silhouette_score(D + 10 * step, labels, metric="precomputed")
    assert score == pytest.approx(sklearn.silhouette_score(X, labels))
    with pytest.raises(ValueError, match="non-zero elements on its diagonal"):
        metrics.silhouette_score(D + 1000 * step, labels, metric="precomputed")


@pytest.mark.parametrize("name", INDICES)
@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        (column(0, 1, 2), [0, 0, 0], r"Number of labels is 1\. Valid values are 2 to"),
        (column(0, 1, 2), [0, 1, 2], "Number of labels is 3"),
        (column(0, 1, 2), [0, 1], "3 rows but there are 2 labels"),
        (column(0, np.nan, 2), [0, 0, 1], "NaN at row 1"),
        (column(0, 1, np.inf), [0, 0, 1], "infinity at row 2"),
        (column(0, 1, 2), [0, None, 1], "no label at row 1"),
    ],
)
def test_bad_input_is_named(name, X, labels, message):
    with pytest.raises(ValueError, match=message):
        getattr(metrics, name)(X, labels)


def test_purity_matches_the_contingency_table():
    classes, clusters = np.random.default_rng(0).integers(-1, 4, size=(2, 200))
    table = sklearn.cluster.contingency_matrix(classes, clusters)
    best, sizes = table.max(axis=0), table.sum(axis=0)
    assert metrics.purity_score(classes, clusters) == best.sum() / 200
    assert metrics.purity_score(classes, clusters, average="macro") == np.mean(
        best / sizes
    )
    without_noise = metrics.purity_score(classes, clusters, average="macro", noise=-1)
    assert without_noise == np.mean(best[1:] / sizes[1:])
