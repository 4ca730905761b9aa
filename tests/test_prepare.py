import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize, scale

from gabriq._prepare.dataset import load_dataset as prepare

N = 200
RNG = np.random.default_rng(0)
SIZES = pd.DataFrame({"mass": RNG.normal(900, 80, N), "width": RNG.random(N)})
DAYS = pd.Series(pd.date_range("2024-01-01", periods=20).repeat(10))


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_columns_of_a_table_are_standardised(unit):
    X = load_breast_cancer().data
    assert_allclose(prepare(X * unit).points, scale(X), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("Unnamed: 0", np.arange(N), "IDs"),
        ("n", RNG.permutation(N) + 1.0, "IDs"),
        ("Sample No.", RNG.integers(0, 10**9, N), "IDs"),
        ("filtered", RNG.choice(3 * N, N, replace=False), "IDs"),
        ("PassengerId", RNG.integers(0, 10**9, N), "IDs"),
        ("patient_id", [f"p{i // 4}" for i in range(N)], "IDs"),
        ("_task_hash", RNG.integers(-(2**31), 2**31, N), "IDs"),
        ("code", [f"A-{i}" for i in range(N)], "IDs"),
        ("photo", [f"site a/plot {i}.jpg" for i in range(N)], "IDs"),
        ("image", [bytes([i]) for i in range(N)], "neither numbers nor text"),
        ("when", [f"0{1 + i % 9}/0{1 + i % 7}/2024" for i in range(N)], "swapped"),
        ("same", 3.5, "constant"),
        ("same", "yes", "constant"),
        ("empty", None, "constant"),
    ],
)
def test_a_column_that_measures_nothing_is_left_out_and_named(name, values, reason):
    dataset = prepare(SIZES.assign(**{name: values}))
    points, notes = dataset.points, dataset.notes
    assert_allclose(points, scale(SIZES))
    assert any(reason in note and repr(name) in note for note in notes)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("body_mass_index", RNG.integers(15, 45, N)),
        ("acid", RNG.integers(0, 9, N)),
        ("income", RNG.choice(10**6, N, replace=False)),
        ("reaction_time", RNG.integers(100, 900, N)),
        ("flag", RNG.random(N) < 0.3),
        ("count", pd.array(RNG.integers(0, 9, N), dtype="Int64")),
        ("typed", RNG.random(N).astype(str)),
        ("price", [Decimal(int(v)) / 4 for v in RNG.integers(0, 99, N)]),
    ],
)
def test_a_measurement_is_kept_whatever_its_type(name, values):
    frame = SIZES.assign(**{name: values})
    assert_allclose(prepare(frame).points, scale(frame.astype(float)), atol=1e-12)


def test_categories_are_equally_far_apart_and_missing_is_one_of_them():
    frame = pd.DataFrame({"colour": ["red", "blue", None, "green", " red"] * 4})
    distances = pdist(prepare(frame).points[:5], "sqeuclidean")
    assert_array_equal(distances, [2, 2, 2, 0, 2, 2, 2, 2, 2, 2])


@pytest.mark.parametrize("form", ["{:.1f} €", "{:_.1f}", "{:.0f}%"])
def test_numbers_that_pandas_left_as_text_are_numbers(form):
    prices = np.arange(N) ** 2
    text = [form.format(n).replace("_", " ").replace(".", ",") for n in prices]
    points = prepare(SIZES.assign(price=text)).points
    assert_allclose(points, scale(SIZES.assign(price=prices)), atol=1e-12)


def test_other_spellings_of_a_category_are_merged():
    dataset = prepare(SIZES.assign(wet=["yes", "No", "Yes ", "no"] * 50))
    messy, notes = dataset.points, dataset.notes
    clean = prepare(SIZES.assign(wet=["yes", "no"] * 100)).points
    assert_allclose(pdist(messy), pdist(clean))
    assert "Merged different spellings of a category: column 'wet'." in notes


def test_ordered_categories_keep_their_order():
    size = pd.Categorical(list("SLMS"), categories=list("SML"), ordered=True)
    assert_allclose(prepare(pd.Series(size)).points[:, 0], scale([0, 2, 1, 0]))


def test_many_categories_take_bounded_width_in_any_row_order():
    frame = pd.DataFrame({"town": [f"town {i % 80}" for i in range(4000)]})
    points = prepare(frame).points
    assert points.shape[1] == 32
    assert_array_equal(prepare(frame[::-1]).points[::-1], points)


def test_a_column_of_ticks_and_gaps_is_a_flag():
    points = prepare([[1.0], [np.nan], [np.nan], [1.0]]).points
    assert_allclose(points[:, 0], [1, -1, -1, 1])


def test_gaps_get_the_median_and_the_input_is_untouched():
    X = np.array([[1.5, 2], [np.nan, 4], [2.5, 4], [9, 7]])
    dataset = prepare(X)
    points, notes = dataset.points, dataset.notes
    assert_allclose(points[:, 0], scale([1.5, 2.5, 2.5, 9]))
    assert "Filled missing values with the median: column 0." in notes
    assert np.isnan(X[1, 0])


@pytest.mark.parametrize(
    "X",
    [
        normalize(RNG.normal(size=(N, 8)) * np.arange(1, 9)).astype(np.float32),
        RNG.normal(size=(N, 96)) * RNG.uniform(0.5, 3, 96),
        np.maximum(RNG.normal(size=(N, 128)), 0),
        PCA(12, random_state=0).fit_transform(load_digits().data),
    ],
    ids=["unit rows", "signed", "rectified", "principal components"],
)
def test_embeddings_keep_their_geometry(X):
    X = np.ascontiguousarray(X)
    assert np.shares_memory(prepare(X).points, X)
    named = pd.DataFrame(X).add_prefix("emb_").assign(id=range(len(X)))
    for table in (X, named, pd.DataFrame({"v": list(X)}), pl.DataFrame({"v": X})):
        assert_array_equal(prepare(table).points, X)


def test_an_embedding_beside_a_large_column_is_not_drowned():
    X = normalize(RNG.normal(size=(N, 32)))
    points = prepare(pd.DataFrame(X).add_prefix("e").assign(mass=SIZES["mass"])).points
    assert_allclose(points[:, :32] / X, 32**0.5, rtol=0.01)


def test_polars_and_pandas_agree():
    columns = {
        "x": [1.5, None, 0.5, 4.0, 2.0, 2.5],
        "n": [3, 1, None, 3, 8, 1],
        "ok": [True, None, False, True, True, False],
        "kind": ["a", "b", None, "a", "b", "a"],
        "day": [datetime.date(2024, 1, day) for day in range(1, 7)],
    }
    ours, theirs = prepare(pl.DataFrame(columns)), prepare(pd.DataFrame(columns))
    assert_array_equal(ours.points, theirs.points)
    assert ours.notes == theirs.notes


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (SIZES.assign(width=np.inf), "inf at row 0, column 'width'"),
        (
            SIZES.assign(mass=[*SIZES["mass"][:7], "9o1", *SIZES["mass"][8:]]),
            "row 7, column 'mass': '9o1'",
        ),
        (pd.DataFrame({"id": range(N), "same": 1}), "no usable feature.*'id'"),
        (pd.DataFrame({"v": [[1, 2], [3]]}), "equally long"),
        (pl.LazyFrame({"x": [1]}), "collect"),
        (np.empty((0, 3)), "empty"),
        ([1, 2, 3], "reshape"),
        ([[1, 2], [3]], "same length"),
    ],
)
def test_bad_input_is_explained(X, message):
    with pytest.raises(ValueError, match=message):
        _ = prepare(X).points
