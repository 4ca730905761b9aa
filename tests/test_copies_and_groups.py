"""No row votes for itself through a copy, a near copy or its subject."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import NearestNeighbors

from gabriq import audit, compare_representations, correlation_study
from tables import assert_finds, trees

FRAME, WRONG = trees()
NUMBERS = ["girth", "height", "bark", "age"]


@pytest.mark.parametrize("n_copies", [2, 40])
def test_a_table_repeated_gives_the_result_of_the_table(n_copies):
    once, repeated = audit(FRAME, "kind"), audit(pd.concat([FRAME] * n_copies), "kind")
    assert_allclose(
        repeated.rows["doubt"], np.tile(once.rows["doubt"], n_copies), atol=1e-3
    )
    assert f"do not vote for it: {300 * (n_copies - 1):,}." in " ".join(repeated.notes)


@pytest.mark.parametrize("n_copies", [2, 10])
@pytest.mark.parametrize("only_wrong", [False, True])
def test_near_copies_do_not_vouch_for_a_wrong_label(n_copies, only_wrong):
    rows = np.repeat(np.arange(300), np.where(WRONG | (not only_wrong), n_copies, 1))
    table = FRAME.iloc[rows].copy()
    table[NUMBERS] += np.random.default_rng(0).normal(0, 0.003, (len(rows), 4))
    assert_finds(audit(table, "kind"), WRONG[rows], 2 * n_copies)


@pytest.mark.parametrize("jitter", [0, 0.02])
@pytest.mark.parametrize("has_lists", [False, True])
def test_copies_do_not_make_random_labels_predictable(jitter, has_lists):
    rng = np.random.default_rng(0)
    X = np.tile(rng.normal(size=(200, 32)), (4, 1)) + rng.normal(0, jitter, (800, 32))
    lists = NearestNeighbors(n_neighbors=30).fit(X).kneighbors() if has_lists else None
    result = audit(X, np.tile(rng.integers(2, size=200), 4), neighbors=lists)
    assert result.accuracy < 0.62
    assert result.suspects.empty


def test_rows_that_match_in_a_few_coarse_columns_do_vote():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(1500, 6))
    wrong = rng.permutation(1500) < 4
    result = audit(X, (X.sum(axis=1) + wrong) % 2)  # No neighbour knows a parity.
    assert_finds(result, wrong, 0)
    assert "copies" not in " ".join(result.notes)


def test_rows_of_one_product_that_were_labelled_apart_do_vote():
    rng = np.random.default_rng(0)
    product, wrong = rng.integers(60, size=900), rng.random(900) < 0.04
    y = rng.integers(2, size=60)[product] ^ wrong
    assert_finds(audit(rng.normal(size=(60, 5))[product], y), wrong, 3)


def readings(n_subjects=60, n_each=8, signal=0.0):
    rng = np.random.default_rng(0)
    subject, label = np.repeat(np.arange(n_subjects), n_each), np.arange(n_subjects) % 2
    centres = rng.normal(size=(n_subjects, 8)) + signal * label[:, None]
    bands = centres[subject] + 0.5 * rng.normal(size=(len(subject), 8))
    return pd.DataFrame(bands).add_prefix("band_").assign(kind=label[subject]), subject


@pytest.mark.parametrize(("n_subjects", "n_each"), [(60, 8), (150, 3), (20, 60)])
@pytest.mark.parametrize("name", ["patient_id", "Subject"])
@pytest.mark.slow
def test_an_id_within_which_the_label_is_constant_is_the_group(
    n_subjects, n_each, name
):
    table, subject = readings(n_subjects, n_each)
    result = audit(table.assign(**{name: subject}), "kind")
    known = result._findings["subjects"].figures["accuracy_known"]
    assert result.accuracy < 0.68 < known
    assert result.suspects.empty
    assert f"within column {name!r}" in result.verdict
    assert f"{result.accuracy:.1%} accuracy on new subjects" in result.verdict
    assert f"known subjects, the accuracy is about {known:.1%}" in result.verdict


def test_a_subjects_code_is_recognised_under_any_name():
    table, subject = readings()
    result = audit(table.assign(bird=[f"ring {s}" for s in subject]), "kind")
    assert "within column 'bird'" in result.verdict


def test_groups_are_given_by_name_or_value_in_any_row_order():
    table, subject = readings(signal=2)
    table.loc[subject == 5, "kind"] = 0
    named = audit(table.assign(site=subject), "kind", groups="site")
    assert named.rows["suspect"][subject == 5].all()
    assert not (subject[named.neighbor_positions[subject == 5]] == 5).any()
    order = np.random.default_rng(0).permutation(len(table))
    given = audit(table.iloc[order], "kind", groups=[f"s{-s}" for s in subject[order]])
    assert_allclose(given.rows["doubt"].sort_index(), named.rows["doubt"], atol=1e-9)


def test_a_row_that_differs_from_the_rest_of_a_guessed_group_is_found():
    table, subject = readings()
    table.loc[[3, 100], "kind"] = 1 - table["kind"][[3, 100]]
    result = audit(table.assign(patient_id=subject), "kind")
    assert "new subjects" in result.verdict
    assert sorted(result.suspects.index) == [3, 100]


def test_a_study_keeps_a_guessed_group_within_one_fold():
    table, subject = readings()
    study = correlation_study(
        table.assign(patient=[f"p{s}" for s in subject]), "kind", "knn", 4, n_jobs=1
    )
    assert (study.rows.groupby(subject[study.rows["row"]])["fold"].nunique() == 1).all()


@pytest.mark.slow
def test_a_randomised_arm_comes_out_near_chance(data_home):
    result = audit(pd.read_csv(data_home / "mixed/pbcseq.csv"), "trt")
    assert result.accuracy < 0.6
    assert result.suspects.empty


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ("kind", "groups are the labels"),
        ([1] * 300, "one group"),
        ([1, 2], "300 rows"),
        ("plot", "no column 'plot'"),
    ],
)
def test_bad_groups_are_explained(groups, message):
    with pytest.raises(ValueError, match=message):
        audit(FRAME, "kind", groups=groups)


def test_a_conflict_says_in_which_columns_the_rows_match():
    table = pd.concat([FRAME, FRAME[:1].assign(kind="yew")], ignore_index=True)
    verdict = audit(table.assign(id=range(301)), "kind").verdict
    assert "2 rows match a row of another label in all but the column 'id'." in verdict


def triples():
    rng = np.random.default_rng(1)
    record = np.repeat(np.arange(150), 3)
    return pd.DataFrame(
        rng.normal(size=(150, 6))[record], columns=list("abcdef")
    ), rng.integers(2, size=150)[record]


@pytest.mark.parametrize(
    "own",
    [
        list("xyz") * 150,
        pd.Timestamp("2024") + pd.to_timedelta(np.arange(450) ** 3 % 9973, "h"),
    ],
    ids=["source", "time"],
)
def test_copies_that_differ_in_one_column_do_not_vote_for_each_other(own):
    X, y = triples()
    assert audit(X.assign(loaded=own), y).accuracy < 0.65


def test_copies_speak_against_an_odd_label_but_not_for_their_own():
    X, y = triples()
    y[:30:3] ^= 1
    result = audit(X, y)
    assert result.accuracy < 0.65
    assert sorted(result.suspects.index) == list(range(0, 30, 3))


@pytest.mark.slow
@pytest.mark.parametrize("n_copies", [1, 3])
def test_random_labels_seldom_get_any_flag(n_copies):
    rng, record = np.random.default_rng(0), np.repeat(np.arange(150), n_copies)
    results = (
        audit(rng.normal(size=(150, 6))[record], rng.integers(2, size=150)[record])
        for _ in range(100)
    )
    assert sum(len(result.suspects) > 0 for result in results) <= 3


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_subjects_number_is_recognised_under_any_name(is_sorted):
    table, subject = readings()
    number = subject // 2 + 30 * (subject % 2) if is_sorted else subject**2
    assert "within column 'ring'" in audit(table.assign(ring=number), "kind").verdict


def test_a_measurement_that_fixes_the_class_is_no_subject():
    rng = np.random.default_rng(0)
    points = rng.integers(100, size=800)
    result = audit(
        {"points": points, "twin": points + rng.normal(size=800)}, points >= 60
    )
    assert result.columns["used"].all()


def test_representations_are_compared_without_near_copies_or_subjects():
    X, y = triples()
    near = X.to_numpy() + np.random.default_rng(0).normal(0, 1e-3, X.shape)
    assert compare_representations({"near": near}, y)["score"].max() < 0.65
    table, subject = readings()
    candidates = {"all": table.assign(patient=subject), "bands": table}
    assert compare_representations(candidates, "kind")["score"].max() < 0.68
