"""Nothing that gives the label away may hide errors."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

from gabriq import (
    OverlapFilter,
    Preparer,
    audit,
    compare_clusterings,
    correlation_study,
)
from gabriq.cli import main
from tables import KINDS, assert_finds, trees

FRAME, WRONG = trees()
CODE = FRAME["kind"].map({"ash": 0, "elm": 1, "oak": 2})
RNG = np.random.default_rng(1)
ROW = np.arange(len(FRAME))
LEAKS = {
    "exact": {"code": 10 * CODE + 3},
    "other words": {"code": FRAME["kind"].str[::-1]},
    "with gaps": {"code": FRAME["kind"].mask(ROW % 4 == 0)},
    "nearly exact": {
        "code": CODE.mask(ROW % 60 == 0, (CODE + 1) % 3).map("c{}".format)
    },
    "indicators": pd.get_dummies(FRAME["kind"], prefix="is"),
    "indicators but one": pd.get_dummies(FRAME["kind"], drop_first=True, dtype=float),
    "one indicator": {"is_oak": CODE == 2},
    "finer": {"variety": FRAME["kind"] + RNG.choice(list("abcd"), len(ROW))},
    "finer numbers": {"article": RNG.permutation(30)[10 * CODE + ROW % 10]},
    "finer indicators": pd.get_dummies(
        FRAME["kind"] + RNG.choice(list("ab"), len(ROW))
    ),
    "amount in one class": {"refund": (CODE == 0) * RNG.uniform(5, 99, len(ROW))},
    "date in one class": {
        "felled": pd.Series(pd.date_range("2020", periods=len(ROW))).where(CODE == 0)
    },
    "in a text": {
        "note": [
            f"filed as {k} by clerk {n % 170}" for n, k in enumerate(FRAME["kind"])
        ]
    },
    "a vector": {"hot": list(np.eye(3)[CODE])},
    "jittered": {"score": CODE + RNG.normal(0, 0.02, len(ROW))},
    "ranges of numbers": {"lot": 5000 * CODE + RNG.integers(1000, size=len(ROW))},
}


@pytest.mark.parametrize("name", LEAKS)
@pytest.mark.parametrize("n_copies", [1, 3])
@pytest.mark.slow
def test_a_copy_of_the_label_is_left_out_and_named(name, n_copies):
    leak = pd.DataFrame(LEAKS[name])
    result = audit(pd.concat([FRAME.join(leak)] * n_copies), "kind")
    assert_finds(result, np.tile(WRONG, n_copies), 2 * n_copies)
    assert result.columns.index[result.columns["leak"]].tolist() == list(leak)
    assert not result.columns["used"][list(leak)].any()
    assert repr(leak.columns[0]) in result.verdict


def test_a_cell_that_is_filled_for_one_class_only_is_a_copy():
    left = CODE == 0
    day = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(ROW, "D")).where(left)
    result = audit(FRAME.drop(columns="kind").assign(left_on=day), left.to_numpy())
    assert result.columns.loc["left_on", "leak"]


@pytest.mark.parametrize(
    "command", ["audit", "study --model knn --jobs 1", "clusters --method kmeans"]
)
@pytest.mark.slow
def test_a_commands_own_output_is_audited_as_its_input_was(
    command, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    table = FRAME.assign(quality=RNG.random(len(ROW)).round(3))
    table.to_csv("0.csv", index=False)
    for step in range(2):
        done = CliRunner().invoke(
            main, f"{command} {step}.csv --label kind --out {step + 1}.csv"
        )
        assert done.exit_code == 0, done.output
    again = audit(pd.read_csv("2.csv"), "kind")
    assert again.columns.index[again.columns["used"]].tolist() == list(
        table.drop(columns="kind")
    )
    assert_allclose(again.rows["doubt"], audit(table, "kind").rows["doubt"])


@pytest.mark.parametrize(
    "kept", [["quality"], ["suspect"], ["doubt", "suggested"], slice(None)]
)
def test_findings_that_were_joined_by_hand_are_left_out(kept):
    first = audit(FRAME, "kind")
    again = audit(FRAME.join(first.rows.loc[:, kept]), "kind")
    assert_allclose(again.rows["doubt"], first.rows["doubt"])


def trips(n_wrong, n=2000):
    """A zone fixes the borough, of which the other columns give only a hint."""
    rng = np.random.default_rng(0)
    zone, wrong = rng.integers(90, size=n), rng.permutation(n) < n_wrong
    fare = zone % 3 + rng.normal(size=90)[zone] + rng.normal(size=n)
    table = {"zone": [f"z{z}" for z in zone], "fare": fare, "tip": rng.random(n)}
    return pd.DataFrame(table).assign(borough=KINDS[(zone + wrong) % 3]), wrong


@pytest.mark.parametrize("n_wrong", [3, 20, 200])
@pytest.mark.slow
def test_a_column_that_decides_the_class_shows_the_errors(n_wrong):
    table, wrong = trips(n_wrong)
    result = audit(table, "borough")
    assert_finds(result, wrong)
    assert not result.columns["leak"].any()
    assert result.columns["importance"].idxmax() == "zone"


def test_where_copy_and_feature_cannot_be_told_apart_both_results_are_given():
    table = trips(0)[0]
    result, without = audit(table, "borough"), audit(table, "borough", ignore="zone")
    assert result.suspects.empty
    assert "'zone'" in result.verdict
    assert (
        "With it, as here, 0 labels disagree and the accuracy is 100.0%"
        in result.verdict
    )
    stated = result._findings["columns"].figures["without"]
    assert stated["accuracy"] == pytest.approx(without.accuracy, abs=0.02)
    assert f"without it, {stated['n_suspects']} labels disagree" in result.verdict


def test_a_second_opinion_that_is_right_where_the_label_is_wrong_is_used():
    table, wrong = trees(n_wrong=6, gap=3)
    result = audit(table.assign(expert=trees(n_wrong=0, gap=3)[0]["kind"]), "kind")
    assert result.columns.loc["expert", "used"]
    assert_finds(result, wrong)


def test_strong_measurements_are_no_leak():
    iris = audit(*load_iris(return_X_y=True, as_frame=True))
    assert iris.columns["used"].all()
    assert "may either" not in iris.verdict
    heat = np.arange(20, 220)
    swept = audit({"setting": heat, "noise": RNG.normal(size=200)}, heat > 100)
    assert swept.accuracy > 0.97


def test_a_declared_kind_overrides_a_guessed_leak():
    table = FRAME.assign(**LEAKS["finer"])
    result = audit(table, "kind", kinds={"variety": "category"})
    assert result.columns.loc["variety", "used"]
    assert result._findings["columns"].figures["without"]["n_suspects"] >= 14


@pytest.mark.parametrize("name", ["exact", "nearly exact", "indicators"])
def test_studies_clusterings_and_estimators_are_protected_too(name):
    leak = pd.DataFrame(LEAKS[name])
    noise = (
        pd.DataFrame({"x": RNG.normal(size=len(ROW))})
        .join(leak)
        .assign(kind=FRAME["kind"])
    )
    noise.loc[7, "kind"] = noise.loc[7, "kind"].upper()
    with pytest.warns(UserWarning, match="spelling|copy of the label") as caught:
        study = correlation_study(noise, "kind", "knn", 3, n_jobs=1)
    assert repr(leak.columns[0]) in str(caught[-1].message)
    assert study.accuracy["accuracy"].iloc[0] < 0.45
    with pytest.warns(UserWarning, match="spelling|copy of the label"):
        assert compare_clusterings(noise, ["kmeans"], "kind")["purity"].iloc[0] < 0.45
    X, y = FRAME.drop(columns="kind").join(leak), FRAME["kind"]
    assert WRONG[OverlapFilter().fit(X, y).sample_indices_].sum() <= 1
    assert Preparer().fit_transform(X, y).shape[1] == 4


def test_a_column_that_a_guess_left_out_is_named_as_one_that_might_matter():
    table = FRAME.assign(
        id=ROW, plate=[f"B{n}X" for n in ROW], skipped=RNG.random(len(ROW))
    )
    verdict = audit(table, "kind", ignore=["skipped"]).verdict
    assert "Not used, though it might matter: column 'plate'." in verdict


def test_findings_are_known_under_a_prefix():
    first = audit(FRAME, "kind")
    joined = FRAME.join(
        first.rows[["quality", "suspect", "suggested"]].add_prefix("old_")
    )
    assert_allclose(audit(joined, "kind").rows["doubt"], first.rows["doubt"])


def test_a_copy_that_is_all_there_is_gets_named():
    assert "only the column 'code'" in audit({"code": CODE}, FRAME["kind"]).verdict


def test_overlap_in_the_other_columns_does_not_discredit_a_deciding_one():
    table, wrong = trees(n=1500, n_wrong=45, gap=2)
    true = trees(n=1500, n_wrong=0)[0]["kind"]
    zone = true + np.random.default_rng(5).integers(20, size=1500).astype(str)
    assert_finds(audit(table.assign(zone=zone), "kind"), wrong)
