"""Which labels are classes: placeholders, spellings and types."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gabriq import audit
from gabriq._prepare.dataset import load_dataset
from tables import trees

FRAME = trees(n_wrong=0)[0]
X, KIND = FRAME.drop(columns="kind"), FRAME["kind"].astype(object)
SOME = np.arange(300) % 7 == 0


def classes(y, table=X, **options):
    return load_dataset(table, y, **options).labels.classes.tolist()


def renamed(*names):
    return KIND.map(dict(zip(["ash", "elm", "oak"], names, strict=True))).rename(None)


@pytest.mark.parametrize(
    "word", ["NA", "n/a", "?", "-", "nan", "NULL", "Unknown", "None", "-1", "unlabeled"]
)
@pytest.mark.slow
def test_a_placeholder_among_the_classes_is_no_label(word):
    result = audit(X, KIND.mask(SOME, word))
    assert result.rows["label"].isna().tolist() == SOME.tolist()
    assert result.rows["suggested"].tolist() == KIND.tolist()
    assert f"Read as missing, not as a class: label {word!r}." in result.notes[0]


@pytest.mark.parametrize("dtype", [int, float, np.float16])
def test_minus_one_is_no_label_only_where_it_is_scattered(dtype):
    assert classes(renamed(0, 1, 2).mask(SOME, -1).astype(dtype)) == [0, 1, 2]
    assert classes(renamed(-1, 0, 1).astype(dtype)) == [-1, 0, 1]
    assert classes(np.where(SOME, -1, 1).astype(dtype)) == [-1, 1]


@pytest.mark.parametrize(
    "names",
    [
        ("AS", "EU", "NA"),
        ("APAC", "EMEA", "NA"),
        ("+", "-", "0"),
        ("mild", "none", "severe"),
        ("Unknown", "cat", "dog"),
    ],
)
def test_a_word_like_a_placeholder_is_a_class_where_the_data_show_it(names):
    assert classes(renamed(*names)) == list(names)


def test_a_copy_of_the_label_does_not_make_a_class_of_a_placeholder():
    y = KIND.mask(SOME, "Unknown")
    assert classes(y.to_numpy(), X.assign(code=y.factorize()[0])) == [
        "ash",
        "elm",
        "oak",
    ]


def test_labels_that_are_declared_a_category_are_taken_as_they_are():
    y = KIND.mask(SOME, "?")
    assert classes(y.astype("category")) == classes(
        "kind", X.assign(kind=y), kinds={"kind": "category"}
    )
    assert len(classes(y.astype("category"))) == 4


@pytest.mark.parametrize(
    "names", [("AABB", "AaBb", "aabb"), ("US", "Us", "us"), ("polish", "Polish", "x")]
)
def test_spellings_that_the_features_tell_apart_stay_apart(names):
    assert classes(renamed(*names)) == sorted(names)


@pytest.mark.parametrize(
    ("usual", "other"),
    [(("1", "2", "3"), ("1.0", "2.00", "3.")), (("m", "f", "x"), ("M", "F", "X"))],
)
def test_spellings_that_the_features_do_not_tell_apart_merge(usual, other):
    assert classes(
        renamed(*usual).mask(np.arange(300) % 3 == 0, renamed(*other))
    ) == sorted(usual)


def test_symbols_stay_apart_where_the_features_tell_nothing():
    noise = np.random.default_rng(0).normal(size=(300, 3))
    assert classes(renamed("AA", "Aa", "aa"), noise) == ["AA", "Aa", "aa"]


@pytest.mark.parametrize(
    "container",
    [
        lambda v: pd.Series(v, dtype="Int64"),
        lambda v: pd.array(v, dtype="Int64"),
        lambda v: pd.DataFrame({"y": pd.array(v, dtype="int64[pyarrow]")}),
        pl.Series,
        pa.array,
        lambda v: pa.chunked_array([pa.array(v).dictionary_encode()]),
    ],
)
def test_integers_with_gaps_stay_exact_integers(container):
    big = [2**53, 2**53 + 1, 2**53 + 2]
    values = [
        None if gap else int(v) for v, gap in zip(renamed(*big), SOME, strict=True)
    ]
    labels = audit(X, container(values)).rows["label"]
    assert labels.isna().tolist() == SOME.tolist()
    assert labels.dropna().tolist() == [v for v in values if v]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.where(SOME, np.inf, np.arange(300) % 2), "infinity at row 0"),
        ([[1], [1, 2]] * 150, "one label per row"),
        (X["age"].round(1).to_numpy(), "a quantity"),
        (KIND[::-1].to_frame(), "different orders"),
        (None, "pass the labels"),
    ],
)
def test_labels_that_are_no_classes_are_explained(y, message):
    with pytest.raises(ValueError, match=message):
        audit(X, y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "width", "k"), [(40, 2, 2), (150, 1, 3), (300, 5, 5), (500, 30, 2)]
)
def test_random_labels_get_no_flags(n, width, k):
    for rng in map(np.random.default_rng, range(25)):
        assert audit(
            rng.normal(size=(n, width)), rng.integers(k, size=n)
        ).suspects.empty
