import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import sparse, stats
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine, make_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    ShuffleSplit,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, scale
from sklearn.svm import SVC

from gabriq import correlation_study, quality_samples, quality_score
from gabriq.cli import main

X, Y = make_blobs(240, centers=3, cluster_std=1.5, random_state=0)
CV = KFold(6, shuffle=True, random_state=0)
TESTS = [test for _, test in CV.split(X)]


def run(X=X, y=Y, models="svm", cv=CV, **options):
    return correlation_study(X, y, models, cv, **{"n_jobs": 1} | options)


def cell(study, level, index):
    return study.correlations.set_index(["level", "index"]).loc[level, index]


@pytest.fixture(scope="module")
def study():
    return run()


@pytest.fixture(scope="module")
def error():
    return cross_val_predict(make_pipeline(StandardScaler(), SVC()), X, Y, cv=CV) != Y


def test_micro_is_the_mean_of_the_folds_correlations(study, error):
    scores = {m: quality_samples(X, Y, method=m) for m in ("rank", "exp", "count")}
    for index, score in (
        scores | {"silhouette": metrics.silhouette_samples(X, Y)}
    ).items():
        r = [stats.pearsonr(score[t], error[t] * 1.0).statistic for t in TESTS]
        interval = stats.ttest_1samp(r, 0).confidence_interval()
        found = cell(study, "micro", index)[["r", "low", "high"]]
        assert found.tolist() == pytest.approx([np.mean(r), *interval])


@pytest.mark.parametrize(
    ("level", "index", "score"),
    [
        ("macro", "exp", lambda t: quality_samples(X, Y, method="exp")[t].mean()),
        ("macro", "rank", lambda t: (quality_samples(X, Y)[t] > 0.5).mean()),
        ("macro_alone", "rank", lambda t: quality_score(X[t], Y[t])),
        ("macro_alone", "silhouette", lambda t: metrics.silhouette_score(X[t], Y[t])),
        (
            "macro_alone",
            "davies_bouldin",
            lambda t: metrics.davies_bouldin_score(X[t], Y[t]),
        ),
        (
            "macro_alone",
            "calinski_harabasz",
            lambda t: metrics.calinski_harabasz_score(X[t], Y[t]),
        ),
    ],
)
def test_macro_and_its_interval_match_scipy(study, error, level, index, score):
    r = stats.pearsonr([score(t) for t in TESTS], [1 - error[t].mean() for t in TESTS])
    found = cell(study, level, index)[["r", "low", "high"]]
    assert found.tolist() == pytest.approx([r.statistic, *r.confidence_interval()])


def test_every_row_and_fold_is_kept(study, error):
    rows = study.rows.sort_values("row")
    assert_array_equal(rows["error"], error)
    assert_array_equal(rows["label"], Y)
    assert study.accuracy["accuracy"].item() == pytest.approx(1 - error.mean())
    assert len(study.folds) == 6 * (4 + 4 + 6)


def test_folds_without_an_error_are_counted_and_stay_in_the_accuracy():
    X, y = make_blobs(60, centers=[[0, 0], [20, 20]], random_state=0)
    perfect = run(X, y)
    assert perfect.correlations["r"].isna().all()
    assert (perfect.correlations["undefined"] == 6).all()

    y[0] = 1 - y[0]
    study = run(X, y)
    assert cell(study, "micro", "silhouette")[["folds", "undefined"]].tolist() == [1, 5]
    assert study.accuracy["accuracy"].item() == pytest.approx(59 / 60)
    assert "(5 undefined)" in repr(study)


def test_a_fold_with_one_class_is_left_out_for_every_index():
    only = np.flatnonzero(Y == 0)[:10]
    study = run(cv=[*CV.split(X), (np.setdiff1d(np.arange(240), only), only)])
    alone = study.correlations.query("level == 'macro_alone'")
    assert alone["undefined"].tolist() == [1] * 6


def test_scores_against_the_training_fold_see_no_other_test_label():
    train, test = next(CV.split(X))
    changed = Y.copy()
    changed[test[1:]] = (Y[test[1:]] + 1) % 3
    first, second = (
        run(y=y, cv=[(train, test)], against="train") for y in (Y, changed)
    )

    assert_frame_equal(first.rows[:1], second.rows[:1])
    joined = [np.append(train, row) for row in test]
    expected = [metrics.silhouette_samples(X[rows], Y[rows])[-1] for rows in joined]
    assert_allclose(first.rows["silhouette"], expected)


@pytest.mark.slow
def test_results_depend_on_neither_row_order_nor_jobs():
    order = np.random.default_rng(0).permutation(len(X))
    forest = RandomForestClassifier(5)
    first = run(models=forest, cv=3)
    second = run(X[order], Y[order], forest, 3, n_jobs=2)
    assert_frame_equal(first.correlations, second.correlations)


def test_one_columns_units_never_dominate_silently():
    X, y = load_wine(return_X_y=True, as_frame=True)
    with pytest.warns(UserWarning, match="'proline' holds 100%"):
        raw = run(X, y)
    scaled = run(X, y, points=scale(X))
    assert_frame_equal(raw.accuracy, scaled.accuracy)
    assert scaled.rows["rank"].mean() > raw.rows["rank"].mean() + 0.1


def test_pipelines_get_the_frame_and_the_labels_as_they_are():
    frame = pd.DataFrame({"x": X[:, 0], "side": np.where(X[:, 1] > 2, "up", "down")})
    y = np.array(["a", "b", "c"])[Y]
    encode = make_column_transformer(
        (OneHotEncoder(), ["side"]), remainder="passthrough"
    )
    model = make_pipeline(encode, SVC(class_weight={"a": 3}))
    study = run(frame.set_axis(frame.index[::-1]), y, [model, model], points=X)

    assert study.accuracy["model"].tolist() == ["SVC", "SVC_2"]
    predicted = study.rows.query("model == 'SVC'").sort_values("row")["predicted"]
    assert_array_equal(predicted, cross_val_predict(model, frame, y, cv=CV))
    assert not hasattr(model[-1], "classes_")


@pytest.mark.parametrize("names", [[0.5, 1.5, 2.5], [-1.0, 0.0, 1.0], [1, 2, "x"]])
def test_any_labels_give_the_same_study(study, names):
    other = run(X.tolist(), [names[label] for label in Y])
    assert_frame_equal(other.correlations, study.correlations)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_column_of_labels_is_no_feature(study, library):
    frame = library.DataFrame({"a": X[:, 0], "kind": Y, "b": X[:, 1]})
    for y in "kind", frame["kind"]:
        assert_frame_equal(run(frame, y).correlations, study.correlations)


def test_models_may_take_sparse_rows_or_a_kernel():
    dense, packed = (run(A, models="knn", points=X) for A in (X, sparse.coo_array(X)))
    assert_frame_equal(packed.rows, dense.rows)
    rows = run(X @ X.T, models=SVC(kernel="precomputed"), points=X).rows
    expected = cross_val_predict(SVC(kernel="linear"), X, Y, cv=CV)
    assert_array_equal(rows.sort_values("row")["predicted"], expected)


def test_groups_stay_within_one_fold():
    groups = np.arange(len(X)) // 8
    rows = run(cv=4, groups=groups).rows
    assert (rows.groupby(groups[rows["row"]])["fold"].nunique() == 1).all()


@pytest.mark.parametrize(
    ("cv", "n_tested"),
    [(LeaveOneOut(), 30), (ShuffleSplit(7, test_size=9, random_state=0), 63)],
)
def test_splitters_need_not_partition_the_rows_into_large_folds(cv, n_tested):
    study = run(X[:30], Y[:30], cv=cv)
    assert len(study.rows) == n_tested
    assert cell(study, "macro", "silhouette")["r"] > 0


def test_warnings_of_models_become_notes():
    (note,) = run(models={"hasty": LogisticRegression(max_iter=1)}).notes
    assert note.startswith("hasty warned in 6 of 6 folds")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.zeros(240)}, "1 class"),
        ({"y": np.r_[Y[:-3], 7, 7, 7], "cv": 10}, "class 7 has 3 .*10 folds"),
        ({"y": Y[:-1]}, "240 rows but there are 239 labels"),
        ({"points": X[:-1]}, "239 points"),
        ({"groups": Y[:-1]}, "239 labels in groups"),
        ({"X": pd.DataFrame(X), "y": pd.Series(Y)[::-1]}, "different orders"),
        ({"models": SVC}, r"as in SVC\(\)"),
        ({"X": np.where(X > 5, np.nan, X)}, f"row {np.argmax((X > 5).any(axis=1))}\\b"),
        (
            {"models": {"wide": KNeighborsClassifier(999)}},
            "'wide' failed on fold 0.*999",
        ),
        ({"models": LinearRegression()}, "pass a classifier"),
        ({"models": "svn"}, "svm"),
        ({"models": []}, "empty"),
        ({"cv": 1}, "at least 2"),
        ({"against": "test"}, "against"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        run(**arguments)


def test_command_prepares_a_raw_table_and_writes_its_rows(tmp_path):
    frame = pd.DataFrame(
        {"id": range(240), "a": X[:, 0] * 1e6, "b": X[:, 1], "kind": Y}
    )
    frame["kind"] = frame["kind"].astype(str).mask(frame.index == 5)
    frame.to_csv(tmp_path / "in.csv", index=False)
    command = [
        "study",
        str(tmp_path / "in.csv"),
        "--label=kind",
        "--model=knn",
        "--jobs=1",
    ]
    result = CliRunner().invoke(main, [*command, "--json", f"--out={tmp_path}/out.csv"])

    assert result.exit_code == 0, result.output
    assert "1 row(s) without a label" in result.stdout
    assert "'id'" in result.stderr
    written = pd.read_csv(tmp_path / "out.csv")
    assert written["rank"].isna().tolist() == (frame.index == 5).tolist()
    written = written.dropna()
    assert_allclose(
        written["rank"], quality_samples(np.delete(scale(X), 5, 0), written["kind"])
    )
    (accuracy,) = json.loads(result.stdout)["accuracy"]
    right = written["predicted_knn"] == written["kind"]
    assert accuracy["accuracy"] == pytest.approx(
        right.groupby(written["fold"]).mean().mean()
    )
    assert "davies_bouldin" in CliRunner().invoke(main, command).stdout


def test_command_fills_gaps_from_the_training_fold_alone(tmp_path):
    rng = np.random.default_rng(0)
    gapped = np.where(rng.random(X.shape) < 0.4, np.nan, X)
    frame = pd.DataFrame(gapped, columns=["a", "b"]).assign(id=range(240), kind=Y)
    frame.to_csv(tmp_path / "in.csv", index=False)
    options = ["--label=kind", "--model=svm", "--folds=2", "--jobs=1"]
    result = CliRunner().invoke(
        main, ["study", f"{tmp_path}/in.csv", *options, f"--out={tmp_path}/out.csv"]
    )

    assert result.exit_code == 0, result.output
    written = pd.read_csv(tmp_path / "out.csv")
    cv, imputer = PredefinedSplit(written["fold"]), SimpleImputer(strategy="median")
    model = make_pipeline(imputer, StandardScaler(), SVC())
    honest = cross_val_predict(model, gapped, Y, cv=cv)
    leaky = cross_val_predict(model, imputer.fit_transform(gapped), Y, cv=cv)
    assert (honest != leaky).any()
    assert_array_equal(written["predicted_svm"], honest)
