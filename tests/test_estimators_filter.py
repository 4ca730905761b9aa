import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import TomekLinks
from imblearn.utils.estimator_checks import _yield_sampler_checks
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris, make_blobs
from sklearn.neighbors import KNeighborsClassifier

from gabriq import OverlapFilter, audit
from reference import exact_edges

each_rule = pytest.mark.parametrize("rule", ["suspect", "class_mean"])


@pytest.fixture
def noisy():
    X, y = load_iris(return_X_y=True)
    y[[3, 60, 120]] = [2, 0, 0]
    return X, y


def test_class_mean_drops_rows_strictly_below_their_class():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 3)), rng.integers(3, size=60)
    joined = np.zeros((60, 60), dtype=bool)
    joined[*np.transpose(list(exact_edges(X)))] = True
    joined |= joined.T
    quality = pd.Series((joined & (y[:, None] == y)).sum(axis=1) / joined.sum(axis=1))
    expected = np.flatnonzero(quality >= quality.groupby(y).transform("mean"))
    sampler = OverlapFilter(rule="class_mean").fit(X, y)
    assert_array_equal(sampler.sample_indices_, expected)


def test_rows_at_their_class_mean_stay_despite_rounding():
    # Each "b" scores 1/5, and three fifths add up to more than 0.6.
    X, y = [[0, 0]] * 11, ["b"] * 3 + ["a"] * 8
    assert len(OverlapFilter(rule="class_mean").fit(X, y).sample_indices_) == 11


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize(
    "check",
    # The one left out reads tags that only imbalanced-learn's own classes have.
    [
        c
        for c in _yield_sampler_checks(TomekLinks())
        if "sample_indices" not in c.__name__
    ],
)
@pytest.mark.slow
def test_imbalanced_learns_checks(check):
    check("OverlapFilter", OverlapFilter())


def test_it_serves_as_the_sampler_of_a_bagging_ensemble():
    X, y = load_iris(return_X_y=True)
    model = BalancedBaggingClassifier(
        sampler=OverlapFilter(), n_estimators=2, random_state=0
    )
    assert model.fit(X, y).score(X, y) > 0.9


def test_texts_are_filtered_and_come_back_as_a_list():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    texts = [" ".join(f"w{w}" for w in rng.integers(20, size=8) + 20 * k) for k in y]
    y[3] = 0
    assert OverlapFilter().fit_resample(texts, y)[0] == texts[:3] + texts[4:]


def test_few_rows_of_clean_overlapping_classes_are_dropped(data_home):
    yeast = pd.read_csv(data_home / "tables/yeast.csv")
    kept, _ = OverlapFilter().fit_resample(yeast.drop(columns="label"), yeast["label"])
    assert len(kept) > 0.88 * len(yeast)


def test_default_drops_the_suspects_of_the_audit(noisy):
    kept = OverlapFilter().fit(*noisy).sample_indices_
    assert_array_equal(kept, np.flatnonzero(~audit(*noisy).rows["suspect"]))
    assert not {3, 60, 120} & set(kept)


def test_a_class_of_suspects_keeps_its_best_rows(monkeypatch):
    result = audit(*load_iris(return_X_y=True))
    result.rows["suspect"] = result.rows["label"] == 1
    result.rows["quality"] = np.where(np.isin(range(150), [55, 70]), 0.3, 0.1)
    monkeypatch.setattr("gabriq._estimators.filter.audit", lambda *_, **__: result)
    kept = OverlapFilter().fit(*load_iris(return_X_y=True)).sample_indices_
    assert kept.tolist() == [*range(50), 55, 70, *range(100, 150)]


@each_rule
def test_only_the_chosen_classes_lose_rows(noisy, rule):
    X, y = noisy[0], np.array(["a", "b", "c"])[noisy[1]]
    unlimited = OverlapFilter(rule=rule).fit(X, y).sample_indices_
    kept = OverlapFilter(rule=rule, classes=["a"]).fit(X, y).sample_indices_
    assert_array_equal(kept, np.union1d(unlimited, np.flatnonzero(y != "a")))
    assert len(unlimited) < len(kept) < len(y)


@each_rule
def test_frames_keep_their_type_and_index(noisy, rule):
    X = pd.DataFrame(noisy[0], index=np.arange(150)[::-1] // 2, columns=list("abcd"))
    y = pd.Series(noisy[1], X.index, dtype="category", name="kind")
    sampler = OverlapFilter(rule=rule)
    rows, labels = sampler.fit_resample(X, y)
    kept = sampler.sample_indices_
    pd.testing.assert_frame_equal(rows, X.iloc[kept])
    pd.testing.assert_series_equal(labels, y.iloc[kept])

    X, y = pl.DataFrame(noisy[0], schema=list("abcd")), pl.Series(noisy[1])
    rows, labels = sampler.fit_resample(X, y)
    assert rows.equals(X[kept])
    assert labels.equals(y[kept])


def test_default_reads_a_raw_table(noisy):
    X = pd.DataFrame(noisy[0], columns=list("abcd")).assign(
        site=["north", "south"] * 75
    )
    X.loc[10, "a"] = np.nan
    rows, _ = OverlapFilter().fit_resample(X, noisy[1])
    assert 3 not in rows.index
    assert np.isnan(rows.loc[10, "a"])


@each_rule
def test_row_order_does_not_matter(noisy, rule):
    order = np.random.default_rng(0).permutation(150)
    shuffled = OverlapFilter(rule=rule).fit(noisy[0][order], noisy[1][order])
    kept = OverlapFilter(rule=rule).fit(*noisy).sample_indices_
    assert_array_equal(np.sort(order[shuffled.sample_indices_]), kept)


@each_rule
def test_filter_repairs_a_nearest_neighbour_pipeline(rule):
    X, y = make_blobs(800, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    wrong = np.where(np.arange(400) % 10, y[:400], (y[:400] + 1) % 3)
    plain = KNeighborsClassifier(1).fit(X[:400], wrong)
    model = make_pipeline(OverlapFilter(rule=rule), KNeighborsClassifier(1))
    accuracy = model.fit(X[:400], wrong).score(X[400:], y[400:])
    assert accuracy > plain.score(X[400:], y[400:]) + 0.04
