import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array

from gabriq import gabriel_graph, quality_samples
from reference import edges_of

# Read in the wrong memory order, these points give other edges.
POINTS = np.array([(0.0, 0.0), (9.0, 0.0), (4.0, 1.0), (20.0, 3.0)])


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def with_value(value, array=POINTS):
    array = array.astype(type(value))
    array[2, 1] = value
    return array


@pytest.mark.parametrize(
    "X",
    [
        POINTS.tolist(),
        np.asfortranarray(POINTS),
        np.repeat(POINTS, 2, axis=1)[:, ::2],
        POINTS[::-1].copy()[::-1],
        read_only(POINTS),
        np.frombuffer(b"\0" + POINTS.tobytes(), offset=1).reshape(4, 2),
        np.ma.array(POINTS),
        *(
            POINTS.astype(dtype)
            for dtype in ["u1", "i8", "f2", "f4", ">f4", ">f8", "g", "O"]
        ),
        pd.DataFrame(POINTS),
        pd.DataFrame(POINTS).astype({0: "Int64"}),
        pl.DataFrame(POINTS),
    ],
)
def test_every_layout_and_type_gives_the_same_graph(X):
    assert edges_of(gabriel_graph(X)) == {(0, 2), (1, 2), (1, 3)}


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (with_value(np.nan), "NaN at row 2, column 1"),
        (with_value(np.float32("-inf")), "infinity at row 2, column 1"),
        (np.ma.masked_equal(POINTS, 1), "NaN at row 2, column 1"),
        (pd.DataFrame({"a": [1, 2], "b": pd.array([1, None])}), "row 1, column"),
        (pl.DataFrame({"a": [1, 2], "b": [1, None]}), "row 1, column 1"),
        (
            pd.DataFrame({"a": [1, 2], "town": ["x", "y"]}),
            "'x' at row 0, column 'town'",
        ),
        (with_value(2**53 + 1), "row 2, column 1, which a float cannot hold"),
        (with_value(1j), "real numbers"),
        ([], "empty"),
        (np.empty((0, 3)), "empty"),
        (np.empty((3, 0)), "empty"),
        ([1.0, 2.0], "reshape"),
        ([[1.0, 2.0], [3.0]], "same length"),
        (csr_array(POINTS), "toarray"),
    ],
)
def test_bad_features_are_located(X, message):
    with pytest.raises(ValueError, match=message):
        gabriel_graph(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (POINTS, "4 rows and 2 columns"),
        ([[0, 1], [1, 1]], "diagonal, but row 1"),
        ([[0, -1], [-1, 0]], "negative, but row 0, column 1"),
        ([[0, 1], [2, 0]], "symmetric, but row 0, column 1"),
        ([[0, 1, 1e9], [2, 0, 1e9], [1e9, 1e9, 0]], "symmetric, but row 0, column 1"),
        ([[0, 1], [np.nan, 0]], "NaN at row 1, column 0"),
    ],
)
def test_a_malformed_precomputed_matrix_is_located(X, message):
    with pytest.raises(ValueError, match=message):
        gabriel_graph(X, metric="precomputed")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_scikit_learns_rounding_passes_as_precomputed(metric, dtype):
    from sklearn.metrics import pairwise_distances

    X = np.random.default_rng(0).normal(size=(100, 5)).astype(dtype)
    D = pairwise_distances(X, X.copy(), metric=metric)
    power = 2 if metric == "euclidean" else 4
    expected = gabriel_graph(X, metric=metric, power=power)
    assert edges_of(gabriel_graph(D, metric="precomputed")) == edges_of(expected)


def test_a_zero_row_has_no_cosine():
    with pytest.raises(ValueError, match="row 0 of X is all zeros"):
        gabriel_graph(POINTS, metric="cosine")


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1, 0], "4 rows but there are 3 labels"),
        ([0, 1, np.nan, 0], "no label at row 2"),
        (["a", "b", None, "a"], "no label at row 2"),
        (["a", "b", float("nan"), "a"], "no label at row 2"),
        (pd.array(["a", "b", pd.NA, "a"]), "no label at row 2"),
        (pd.Categorical(["a", "b", None, "a"]), "no label at row 2"),
        (pl.Series(["a", "b", None, "a"]), "no label at row 2"),
        (np.ma.masked_equal([0, 1, 2, 0], 2), "no label at row 2"),
        (np.eye(4), "one label per row"),
        (pd.Series([[0], [1], [0, 1], []]), "one label per row"),
        (None, "one label per row"),
    ],
)
def test_bad_labels_are_located(y, message):
    with pytest.raises(ValueError, match=message):
        quality_samples(POINTS, y)


def test_one_row_cannot_be_scored():
    with pytest.raises(ValueError, match="at least 2 rows"):
        quality_samples([[1.0]], [0])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("metric", "manhattan"),
        ("power", 1.5),
        ("power", np.nan),
        ("power", "4"),
        ("closed", "no"),
        ("max_neighbors", 0),
        ("max_neighbors", 2.5),
        ("mode", "weights"),
        ("n_jobs", 0),
        ("method", "mean"),
    ],
)
def test_a_bad_option_is_named(name, value):
    arguments = [POINTS] if name == "mode" else [POINTS, [0, 0, 1, 1]]
    function = gabriel_graph if name == "mode" else quality_samples
    with pytest.raises(ValueError, match=f"^{name} must be"):
        function(*arguments, **{name: value})
