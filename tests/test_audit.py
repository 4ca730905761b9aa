import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import NearestNeighbors

from gabriq import audit


def blobs(n=300, k=3, seed=0):
    return make_blobs(n, 5, centers=k, center_box=(-30, 30), random_state=seed)


def with_noise(y, seed=0):
    rng = np.random.default_rng(seed)
    wrong, k = rng.random(len(y)) < 0.1, y.max() + 1
    return np.where(wrong, (y + rng.integers(1, k, len(y))) % k, y), wrong


@pytest.fixture
def plants():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcde"), index=[f"r{i}" for i in range(300)])
    return frame.assign(kind=np.array(["ash", "elm", "oak"])[y])


@pytest.mark.parametrize(("n", "k"), [(20, 2), (60, 2), (500, 3), (1000, 50)])
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.slow
def test_one_wrong_label_among_separate_classes_is_the_only_suspect(n, k, seed):
    X, y = blobs(n, k, seed)
    assert not audit(X, y).rows["suspect"].any()
    truth, y[seed] = y[seed], (y[seed] + 1) % k
    assert audit(X, y).suspects["suggested"].to_dict() == {seed: truth}


def test_changed_digits_are_found():
    X, clean = load_digits(return_X_y=True)
    y, wrong = with_noise(clean)
    rows = audit(X, y).rows
    assert average_precision_score(wrong, -rows["quality"]) > 0.97
    assert f1_score(wrong, rows["suspect"]) > 0.92
    assert np.mean(rows["suggested"][wrong] == clean[wrong]) > 0.92


def test_rows_keep_the_users_order_index_and_names(plants):
    truth = plants.loc["r7", "kind"]
    plants.loc["r7", "kind"] = "ash" if truth != "ash" else "elm"
    before = plants.copy()
    rows = audit(plants, "kind").rows
    assert_frame_equal(plants, before)
    assert rows["label"].to_dict() == plants["kind"].to_dict()
    assert rows.loc["r7", "suggested"] == truth
    assert set(plants.loc[list(rows.loc["r7", "neighbors"]), "kind"]) == {truth}


def test_every_kind_of_table_gives_the_same_result(plants):
    X, y = plants.drop(columns="kind"), plants["kind"]
    expected = audit(X.to_numpy(), y.tolist()).rows["quality"].to_numpy()
    for inputs in [
        (X, y),
        (plants, y),
        (plants, "KIND"),
        (pl.from_pandas(plants), "kind"),
    ]:
        assert_allclose(audit(*inputs).rows["quality"], expected)


@pytest.mark.parametrize("k", [3, 40])
def test_row_order_and_threads_change_nothing(k):
    X, y = make_blobs(800, 4, centers=k, cluster_std=3, random_state=0)
    X, y = (X / 2).round(), with_noise(y)[0]
    order = np.random.default_rng(0).permutation(len(y))
    ours = audit(X, y, n_jobs=1).rows.iloc[order]
    theirs = audit(X[order], y[order], n_jobs=2).rows
    assert_allclose(ours["quality"], theirs["quality"], atol=1e-6)
    assert_array_equal(ours[["suspect", "suggested"]], theirs[["suspect", "suggested"]])


@pytest.mark.parametrize(
    ("n", "width", "k"), [(400, 5, 2), (100, 1000, 2), (300, 99, 9)]
)
@pytest.mark.slow
def test_random_labels_score_at_chance(n, width, k):
    rng = np.random.default_rng(0)
    results = [audit(rng.normal(size=(n, width)), np.arange(n) % k) for _ in range(5)]
    assert np.mean([r.accuracy for r in results]) == pytest.approx(1 / k, abs=0.06)
    assert np.mean([r.rows["quality"].mean() for r in results]) < 0.53
    assert sum("better than chance" in r.verdict for r in results) >= 4


def test_a_rows_own_label_does_not_vouch_for_it():
    X, y = load_wine(return_X_y=True)
    y = with_noise(y)[0]
    before = audit(X, y).pred_probs
    gains = []
    for row in range(0, len(y), 10):
        changed = np.where(np.arange(len(y)) == row, (y + 1) % 3, y)
        gains.append((audit(X, changed).pred_probs - before)[row, changed[row]])
    # It enters the pool's few parameters only, as one row among all.
    assert np.median(gains) < 0.01
    assert np.max(gains) < 0.3


def test_a_copy_of_the_label_or_a_row_number_is_no_feature():
    y = np.repeat([0, 1], 150)
    noise = np.random.default_rng(0).normal(size=300)
    frame = pd.DataFrame({"x": noise, "n": range(300), "code": y * 7, "rate": y + 0.5})
    result = audit(frame.assign(name=np.where(y, "yes", "no")), y)
    assert result.points.shape == (300, 1)
    assert result.accuracy < 0.6


def test_the_column_that_the_labels_were_made_from_is_no_feature(plants):
    result = audit(plants, plants["a"] > plants["a"].median())
    assert result.notes[0] == "Left out as the source of y: column 'a'."
    assert "'a'" not in " ".join(result.notes[1:])


def test_rows_without_a_label_get_a_suggestion_and_no_score():
    X, y = blobs()
    given = [None if row < 30 else label for row, label in enumerate(y.tolist())]
    result = audit(X, given)
    unlabelled = result.rows[:30]
    assert unlabelled[["label", "quality"]].isna().all(axis=None)
    assert not unlabelled["suspect"].any()
    assert_array_equal(unlabelled["suggested"], y[:30])
    assert result.rows["label"][30:].tolist() == given[30:]
    assert result.classes["size"].sum() == 270


def test_identical_rows_with_different_labels_are_marked():
    X, y = blobs()
    X[[1, 2]], y[[0, 1, 2]] = X[0], [0, 0, 1]
    X[4], y[4] = X[3], y[3]
    assert_array_equal(np.flatnonzero(audit(X, y).rows["conflict"]), [0, 1, 2])


def test_a_rare_class_inside_another_is_not_called_wrong():
    rng = np.random.default_rng(0)
    y = np.arange(1000) < 30
    result = audit(rng.normal(size=(1000, 4)) + 0.7 * y[:, None], y)
    assert result.classes.loc[True, "flag_rate"] <= 0.25
    assert result.classes.loc[True, "quality"] < 0.5


def test_climates_rare_class_is_not_called_wrong(data_home):
    classes = audit(pd.read_csv(data_home / "tables/climate.csv"), "label").classes
    assert classes.loc[classes["size"].idxmin(), "flag_rate"] <= 0.25


def test_a_class_of_two_rows_is_named_but_not_flagged(plants):
    plants.loc[["r0", "r1"], "kind"] = "yew"
    result = audit(plants, "kind")
    assert result.suspects.empty
    assert "'yew'" in result.notes[-1]


def test_other_spellings_of_a_label_are_one_class_in_any_row_order(plants):
    expected = audit(plants, "kind").rows
    oaks = plants.index[plants["kind"] == "oak"]
    plants.loc[oaks[:4], "kind"] = ["Oak", " oak", "OAK.", "\uff4fak"]
    result = audit(plants[::-1], "kind")
    columns = ["label", "quality", "suspect", "suggested"]
    assert_frame_equal(result.rows[columns][::-1], expected[columns], atol=1e-6)
    assert "commoner spelling: labels ' oak', 'OAK.', 'Oak'" in result.notes[0]


def test_symbols_and_categories_keep_their_case(plants):
    genotypes = plants["kind"].map({"ash": "AA", "elm": "Aa", "oak": "aa"})
    for y in (genotypes, genotypes + "BB"):
        result = audit(plants, y)
        assert result.rows["label"].tolist() == y.tolist()
        assert "Kept apart" in result.notes[0]


def test_a_blank_label_is_missing(plants):
    plants.loc[["r0", "r1"], "kind"] = ["", " "]
    assert audit(plants, "kind").rows["quality"].isna().sum() == 2


def test_long_and_unencodable_labels_can_be_printed():
    X, y = load_iris(return_X_y=True)
    result = audit(X, [["a\udc80", "b" * 5000, "c" * 5000][k] for k in y])
    assert "a\\udc80" in repr(result)
    assert len(repr(result).encode()) < 3000


def test_classes_overlap_and_accuracy_describe_iris():
    X, y = load_iris(return_X_y=True)
    result = audit(X, y)
    p = result.pred_probs
    assert_allclose(p.sum(axis=1), 1)
    assert_array_equal(p.argmax(axis=1), result.rows["suggested"])
    assert_allclose(result.overlap, [p[y == c].mean(axis=0) for c in range(3)])
    assert_allclose(
        result.classes["quality"], result.rows.groupby("label")["quality"].mean()
    )
    assert result.classes["confused_with"][[1, 2]].tolist() == [2, 1]
    model = cross_val_score(LinearDiscriminantAnalysis(), X, y).mean()
    assert result.accuracy == pytest.approx(model, abs=0.04)
    assert result.baseline == pytest.approx(1 / 3)


@pytest.mark.slow
def test_thousands_of_classes_give_a_sparse_overlap():
    result = audit(*blobs(10_500, 2100))
    assert result.accuracy > 0.99
    assert result.overlap.shape == (2100, 2100)
    assert result.overlap.memory_usage().sum() < 2100**2


def test_only_the_listed_neighbours_are_searched():
    X, y = blobs()
    y[5] = (y[5] + 1) % 3
    lists = NearestNeighbors(n_neighbors=30).fit(X).kneighbors()[1]
    assert audit(X, y, neighbors=lists).suspects.index.tolist() == [5]
    ring = (np.arange(300)[:, None] + [-1, 1]) % 300
    found = audit(X, y, neighbors=ring).neighbor_positions
    assert (found >= 0).sum() > 300
    assert np.isin((found - np.arange(300)[:, None])[found >= 0], [-1, 1]).mean() > 0.8


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0.0], [1.0]], ["a", "b"]),
        ([[0, 0], [0, 0], [5, 5], [5, 5]], [0, 0, 1, 1]),
        (np.arange(50.0)[:, None], [0, 1] + [None] * 48),
        (np.eye(30), [0] * 29 + [1]),
        (np.arange(4000).reshape(-1, 2) % 3, np.arange(2000) % 2 == 0),
    ],
)
def test_degenerate_tables_get_finite_scores(X, y):
    result = audit(X, y)
    assert result.rows.dropna(subset="label")["quality"].between(0, 1).all()
    assert "accuracy" in repr(result)


def test_labels_stay_text_in_a_terminal_and_a_notebook(plants):
    plants["kind"] = plants["kind"].replace({"ash": "<b>ash", "elm": "\x1b[2Jelm"})
    result = audit(plants, "kind")
    assert "\x1b" not in repr(result)
    assert "<b>" not in result._repr_html_()
    assert "&lt;b&gt;ash" in result._repr_html_()


def test_bad_labels_are_explained(plants):
    for y, message in [
        ("knid", "did you mean 'kind'"),
        ("a", "not classes"),
        (["ash"] * 300, "at least 2"),
        ([None] * 300, "at least 2"),
        ([0, 1], "300 rows but there are 2"),
        (plants["kind"][::-1], "different orders"),
    ]:
        with pytest.raises(ValueError, match=message):
            audit(plants, y)
