"""Reviewing an audit: answers, what is learnt from them, and what is left."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy.special import expit, logit
from scipy.stats import binomtest

import gabriq
from gabriq._audit.review.remaining import draw, estimate_remaining, weight_of_errors


def blobs(n=300, n_classes=3, spread=2.0):
    rng = np.random.default_rng(0)
    truth = np.arange(n) % n_classes
    X = spread * rng.normal(size=(n_classes, 4))[truth] + rng.normal(size=(n, 4))
    return X, np.where(rng.random(n) < 0.15, rng.permutation(truth), truth), truth


X, Y, TRUTH = blobs()
WORDS = np.array(["ash", "elm", "oak"], object)


@pytest.fixture(scope="module")
def start():
    return gabriq.audit(X, Y)


def answered(audit, truth, n, batch=10):
    for _ in range(n // batch):
        audit = audit.review({row: truth[row] for row in audit.queue(batch).index})
    return audit


def test_doubt_is_the_mode_of_a_dense_gaussian_process():
    X, y, truth = blobs(120)
    X[1], y[1] = X[0], y[0]
    audit = gabriq.audit(X, y)
    rows = np.arange(0, 120, 3)

    z = logit(audit.rows["doubt"].to_numpy().clip(1e-6, 1 - 1e-6))
    own = np.eye(3)[y]
    votes = audit.pred_probs * (1 - own)
    leaning = votes / votes.sum(axis=1, keepdims=True) - own
    offsets = audit.points - audit.points.mean(axis=0)
    height = np.median(np.linalg.norm(offsets, axis=1)) / 4
    u = np.column_stack([offsets, np.full(120, height)])
    u /= np.linalg.norm(u, axis=1, keepdims=True)
    label, rival = (
        y[:, None] == y,
        votes.argmax(axis=1)[:, None] == votes.argmax(axis=1),
    )
    kernel = (
        0.3 * (1 + label + label * rival)
        + 0.05 * np.outer(z, z) * (1 + label)
        + 4 * label * (X[:, None] == X).all(axis=2)
        + 4 * leaning @ leaning.T * np.exp(-np.sum((u[:, None] - u) ** 2, axis=2))
    )
    inner, pulls = kernel[np.ix_(rows, rows)], np.zeros(len(rows))
    for _ in range(50):  # Newton's method on pulls = wrong - p
        p = expit(z[rows] + inner @ pulls)
        jacobian = np.eye(len(rows)) + (p * (1 - p))[:, None] * inner
        pulls += np.linalg.solve(jacobian, (y != truth)[rows] - p - pulls) / 2
    expected = np.delete(z + kernel[:, rows] @ pulls, rows)

    doubt = audit.review({row: truth[row] for row in rows}).rows["doubt"].drop(rows)
    assert_allclose(logit(doubt), expected, atol=0.02)
    assert np.abs(expected - np.delete(z, rows)).max() > 1


@pytest.mark.slow
def test_the_queue_learns_which_way_the_errors_run():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3))
    y = (X[:, 0] + rng.normal(size=1500) > 0).astype(int)
    truth = np.where((X[:, 1] > 0.5) & (X[:, 0] < 0.7), 0, y)
    audit, wrong = gabriq.audit(X, y), y != truth
    fixed = wrong[audit.rows["doubt"].nlargest(150).index].sum()
    assert (answered(audit, truth, 150).corrected != y).sum() > 2 * fixed


def test_many_classes_share_the_fields():
    X, y, truth = blobs(600, 20, spread=4)
    audit = answered(gabriq.audit(X, y), truth, 100)
    assert (audit.corrected != truth).sum() < 0.2 * (y != truth).sum()


def test_only_the_set_of_answers_counts(start):
    stepwise = answered(start.review({5: 0, 6: 1}), TRUTH, 40).review({5: 2, 6: 0})
    rows = stepwise.rows.index[stepwise.rows["reviewed"]][::-1]
    at_once = start.review(pd.Series(TRUTH)[rows])
    assert_frame_equal(at_once.rows, stepwise.rows, check_exact=True)
    assert_frame_equal(at_once.queue(), stepwise.queue())
    assert (at_once.remaining, at_once.verdict) == (
        stepwise.remaining,
        stepwise.verdict,
    )
    assert "reviewed" not in start.rows
    assert "reviewed" not in start.review({}).rows
    assert_array_equal(start.corrected, Y)


def test_the_order_of_the_rows_does_not_count(start):
    order = np.random.default_rng(1).permutation(len(Y))
    shuffled = gabriq.audit(pd.DataFrame(X).iloc[order], pd.Series(Y).iloc[order])
    one, other = answered(start, TRUTH, 60), answered(shuffled, TRUTH, 60)
    assert_array_equal(one.queue(30).index, other.queue(30).index)
    assert_allclose(one.rows["doubt"], other.rows["doubt"].sort_index(), atol=1e-5)
    assert one.remaining == other.remaining


def test_reviewed_rows_are_settled(start):
    kept, changed = start.suspects.index[:2]
    audit = start.review({kept: Y[kept], changed: TRUTH[changed]})
    rows = audit.rows.loc[[kept, changed]]
    assert rows["doubt"].tolist() == [0, 1]
    assert not rows["suspect"].any()
    assert sorted(audit.queue(1000).index) == sorted({*range(300)} - {kept, changed})
    flag_rate = audit.rows.groupby("label")["suspect"].mean()
    assert_allclose(audit.classes["flag_rate"], flag_rate)
    assert (audit.suspects["suggested"] != audit.suspects["label"]).all()
    assert audit.verdict.startswith("2 of 300 labels were reviewed, and 1 was changed.")
    assert "more answers" in audit.verdict


def test_a_full_review_leaves_nothing(start):
    audit = start.review(dict(enumerate(TRUTH)))
    assert audit.remaining == (0, 0, 0)
    assert audit.queue().empty
    assert_array_equal(audit.corrected, TRUTH)
    assert "Empty" not in repr(audit)


@pytest.mark.parametrize("batch", [1, 10])
def test_random_rows_are_mixed_in_whatever_the_batch(start, batch):
    drawn = start._review.basis.draws.sequence[:3]
    assert answered(start, TRUTH, 30, batch).rows["reviewed"][drawn].all()
    assert not set(drawn) <= set(start.rows["doubt"].nlargest(60).index)


def test_skipped_rows_are_passed_over(start):
    first = start._queue_positions(20)
    assert not np.isin(start._queue_positions(300, skipped=set(first)), first).any()


def test_stopping_is_advised_only_once_few_errors_turn_up(start):
    assert "stop" not in answered(start, TRUTH, 20).verdict
    late = answered(start, TRUTH, 150)
    assert "reasonable to stop" in late.verdict
    assert (late.corrected != TRUTH).sum() <= late.remaining.high < 0.15 * 150


def test_a_few_clean_rows_are_no_reason_to_stop():
    X, _, truth = blobs(spread=6)
    assert "stop" not in answered(gabriq.audit(X, truth), truth, 20).verdict


def test_of_very_many_answers_a_fixed_sample_is_learnt_from(start, monkeypatch):
    monkeypatch.setattr("gabriq._audit.review.state._MOST_LEARNT", 20)
    rows = start._review.basis.draws.sequence
    few, many = (start.review(pd.Series(TRUTH)[rows[:n]]).rows for n in (20, 90))
    assert_series_equal(few["doubt"][rows[90:]], many["doubt"][rows[90:]])


def test_rows_of_ones_own_choosing_are_no_sample(start):
    assert start.remaining[1:] == (0, 300)
    wrong = np.flatnonzero(Y != TRUTH)
    for chosen in (wrong[5:], np.flatnonzero(Y == TRUTH)[:60]):
        audit = start.review({row: TRUTH[row] for row in chosen})
        left = (audit.corrected != TRUTH).sum()
        assert audit.remaining.low <= left <= audit.remaining.high
        assert audit.remaining.high > 60


def test_rows_are_drawn_with_the_stated_chances():
    doubt = np.array([0, 0.2, 0.95])
    firsts = [draw(doubt, np.arange(3), seed).sequence[0] for seed in range(3000)]
    assert_allclose(np.bincount(firsts) / 3000, (doubt + 0.05) / 1.3, atol=0.02)


def test_equal_weights_give_the_exact_binomial_interval():
    rows = np.arange(1_000_000)
    bounds = weight_of_errors(rows, np.ones(len(rows)), rows < 20, rows < 4) / len(rows)
    assert_allclose(bounds, binomtest(4, 20).proportion_ci(0.9), atol=1e-4)


@pytest.mark.parametrize(
    ("n_drawn", "skipped"), [(10, 0), (60, 0), (60, 0.1), (900, 0)]
)
@pytest.mark.parametrize("shift", [-1.5, 1.5])
def test_the_interval_holds_though_the_doubt_is_off(n_drawn, skipped, shift):
    rng = np.random.default_rng(0)
    z = rng.normal(-2, 1.5, 1000)
    wrong, held = rng.random(1000) < expit(z + shift), []
    for seed in range(100):
        draws = draw(expit(z), np.arange(1000), seed)
        asked = z > 0
        asked[draws.sequence[:n_drawn]] = True
        asked &= rng.random(1000) >= skipped
        _, low, high = estimate_remaining(draws, z, asked, wrong & asked)
        held.append(low <= np.sum(wrong & ~asked) <= high)
    assert np.mean(held) >= 0.85


@pytest.mark.parametrize(
    ("labels", "answer", "expected", "keeps_type"),
    [
        (pd.Series(Y, dtype="int8"), "1", 1, True),
        (pd.Series(Y, dtype="int8"), "7", 7, True),
        (pd.Series(Y, dtype="int8"), 700, 700, False),
        (pd.Series(Y, dtype="Int64"), 1.0, 1, True),
        (pd.Series(Y, dtype=float), "2", 2.0, True),
        (pd.Series(Y), "other", "other", False),
        (pd.Series(Y == 1), "true", True, True),
        (pd.Series(Y == 1), "maybe", "maybe", False),
        (pd.Series(Y).astype(str), 2, "2", True),
        (pd.Series(WORDS[Y]), " ELM", "elm", True),
        (pd.Series(WORDS[Y], dtype=object), "yew", "yew", True),
        (pd.Series(WORDS[Y], dtype="category"), "Oak", "oak", True),
        (pd.Series(WORDS[Y], dtype="category"), "yew", "yew", False),
    ],
)
@pytest.mark.slow
def test_answers_take_the_labels_type(labels, answer, expected, keeps_type):
    table = pd.DataFrame(X).assign(tree=labels).rename(index="r{}".format)
    row = table.index[np.argmax(Y == 0)]
    corrected = gabriq.audit(table, "tree").review({row: answer}).corrected
    assert corrected[row] == expected
    assert (corrected.dtype == labels.dtype) == keeps_type
    assert_series_equal(
        corrected.drop(row).astype(object), table["tree"].drop(row).astype(object)
    )


def test_spellings_and_gaps_stay_unless_they_are_answered():
    labels = WORDS[TRUTH].tolist()
    labels[:6] = ["ASH", "Elm ", None, None, "n/a", "OAK"]
    audit = gabriq.audit(X, labels)
    assert set(audit.queue(300).index[-3:]) == {2, 3, 4}
    with pytest.raises(ValueError, match="no label"):
        audit.review({4: "n/a"})
    audit = audit.review({0: "ash", 2: "Oak", 5: "Elm "})
    assert audit.corrected.tolist() == [
        "ASH",
        "Elm ",
        "oak",
        None,
        "n/a",
        "elm",
        *labels[6:],
    ]
    assert "2 of 297 labels were reviewed, and 1 was changed" in audit.verdict
    assert "without a label, 1 was given one" in audit.verdict


@pytest.mark.parametrize("kind", [list, pa.array, pd.array])
def test_large_integers_around_a_gap_stay_exact(kind):
    labels = [None, *(2**60 + Y[1:]).tolist()]
    audit = gabriq.audit(X, kind(labels)).review({0: str(2**60 + 1)})
    assert audit.corrected.tolist() == [2**60 + 1, *labels[1:]]


def test_classes_that_differ_only_in_case_are_told_apart():
    labels = pd.Series(np.array(["Aa", "aa", "b"])[Y], dtype="category")
    audit = gabriq.audit(X, labels)
    assert audit.review({0: "aa", 1: "Aa"}).corrected[:2].tolist() == ["aa", "Aa"]
    with pytest.raises(ValueError, match="may mean the labels 'Aa', 'aa'"):
        audit.review({0: "AA"})


def test_later_edits_of_the_input_or_the_output_change_nothing():
    labels = Y.copy()
    audit = gabriq.audit(X, labels)
    labels[:] = 0
    corrected = audit.corrected
    corrected[:] = 0
    assert_array_equal(audit.corrected, Y)


@pytest.mark.parametrize(
    ("answers", "error", "message"),
    [
        ({300: 1}, ValueError, "no row has the index value 300"),
        ({"3": 1}, ValueError, "no row has the index value '3'"),
        (pd.Series([1, 2], [4, 4]), ValueError, "row 4 is answered twice"),
        ({4: None}, ValueError, "row 4 is None, which is no label"),
        ({4: np.nan}, ValueError, "no label"),
        ({4: pd.NA}, ValueError, "no label"),
        ({4: " "}, ValueError, "no label"),
        ({4: [1, 2]}, ValueError, "must be one label"),
        ([1, 2], TypeError, "a dict or a Series"),
    ],
)
def test_bad_answers_are_refused(start, answers, error, message):
    with pytest.raises(error, match=message):
        start.review(answers)


def test_a_repeated_index_value_names_no_row():
    audit = gabriq.audit(pd.DataFrame(X, index=[0, *range(299)]), Y)
    assert audit.review({1: 2}).corrected.iloc[2] == 2
    assert audit._review_positions({1: 2}).corrected.iloc[1] == 2
    with pytest.raises(ValueError, match="2 rows have the index value 0"):
        audit.review({0: 1})


def test_a_queue_needs_a_count(start):
    assert start.queue(0).empty
    with pytest.raises(ValueError, match="number of rows"):
        start.queue(-1)
