"""Flags under real kinds of noise, on text, and with the user's own probabilities."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import hstack
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import average_precision_score, f1_score

from gabriq import audit
from tables import KINDS, assert_finds, trees


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.35])
@pytest.mark.parametrize("kind", ["even", "one-sided"])
@pytest.mark.slow
def test_flags_hold_from_little_noise_to_much(rate, kind):
    rng = np.random.default_rng(0)
    true = rng.integers(3, size=1200)
    X = 4.5 * np.eye(3, 5)[true] + rng.normal(size=(1200, 5))
    wrong = (rng.random(1200) < rate) & ((true == 0) | (kind == "even"))
    shift = rng.integers(1, 3, 1200) if kind == "even" else 1
    assert f1_score(wrong, audit(X, (true + wrong * shift) % 3).rows["suspect"]) > 0.88


def test_errors_that_gather_at_a_border_are_flagged():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))
    y = X[:, 0] + rng.normal(0, 0.45, 2000) > 0
    assert f1_score(y != (X[:, 0] > 0), audit(X, y).rows["suspect"]) > 0.65


@pytest.mark.parametrize("gap", [0.7, 1.2])
def test_plain_overlap_stays_mostly_unflagged(gap):
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.5
    rows = audit(rng.normal(size=(2000, 3)) + np.outer(y, [gap, 0, 0]), y).rows
    assert rows["suspect"].sum() < 0.4 * (rows["quality"] < 0.5).sum()
    assert (rows["doubt"] >= 0.97).mean() < 0.005


@pytest.mark.parametrize("gap", [0.4, 0.8])
@pytest.mark.parametrize("share", [0.05, 0.15])
@pytest.mark.slow
def test_a_smaller_class_that_is_hard_to_predict_stays_mostly_unflagged(gap, share):
    flagged = []
    for rng in map(np.random.default_rng, range(3)):
        y = rng.random(4000) < share
        rows = audit(rng.normal(size=(4000, 3)) + np.outer(y, [gap, 0, 0]), y).rows
        flagged.append(rows["suspect"][y].mean())
    assert np.mean(flagged) < 1 / 3


@pytest.mark.parametrize(
    "rule",
    [
        lambda X: (X[:, 0] > 1.5) & (X[:, 1] < 2) | (X[:, 2] > 4),
        lambda X: (X[:, 0] > 1) ^ (X[:, 1] > 1),
        lambda X: abs(np.linalg.norm(np.log(X[:, :2]), axis=1) - 1.8) < 0.7,
    ],
    ids=["rule", "parity", "shell"],
)
@pytest.mark.slow
def test_a_class_that_a_rule_sets_among_skewed_columns(rule):
    rng = np.random.default_rng(0)
    X, wrong = rng.lognormal(0, 1.5, (2000, 7)), rng.random(2000) < 0.05
    assert audit(X, rule(X)).accuracy > 0.93
    assert average_precision_score(wrong, audit(X, rule(X) ^ wrong).rows["doubt"]) > 0.8


@pytest.mark.slow
def test_real_errors_get_flags_in_every_set(data_home):
    scores = []
    for path in data_home.glob("real-noise/*.npz"):
        data = np.load(path)
        rows, wrong = (
            audit(data["X"], data["given"]).rows,
            data["given"] != data["truth"],
        )
        assert rows["suspect"].any()
        scores.append(
            (
                average_precision_score(wrong, rows["doubt"]),
                f1_score(wrong, rows["suspect"]),
            )
        )
    assert (np.mean(scores, axis=0) > [0.57, 0.43]).all()


def test_the_verdict_counts_the_near_certain_and_claims_no_error():
    result = audit(trees(gap=3.5, n_wrong=30)[0], "kind")
    n, n_sure = len(result.suspects), (result.rows["doubt"] >= 0.97).sum()
    assert 0 < n_sure < n
    assert result.verdict.startswith(
        f"{n} of 300 labels ({n / 300:.1%}) disagree with similar rows."
    )
    assert f"{n_sure} are near-certain and {n - n_sure} doubtful" in result.verdict
    assert "surprising without being wrong" in result.verdict
    assert result.suspects["doubt"].is_monotonic_decreasing


def documents(spell, joiner=" ", length=12, n=400):
    rng = np.random.default_rng(0)
    true, wrong = rng.integers(3, size=n), rng.permutation(n) < 20
    own = rng.integers(40, size=(n, length)) + 40 * true[:, None]
    words = np.where(
        rng.random((n, length)) < 0.4, rng.integers(120, 300, (n, length)), own
    )
    return (
        [joiner.join(map(spell, row)) for row in words],
        KINDS[(true + wrong) % 3],
        wrong,
    )


TEXTS, TOPICS, MISFILED = documents("word{}".format)


@pytest.mark.parametrize(
    "X",
    [
        TEXTS,
        np.array(TEXTS),
        pd.Series(TEXTS),
        {
            "body": TEXTS,
            "x": np.random.default_rng(0).normal(size=400),
            "day": ["Mon", "Tue"] * 200,
        },
        CountVectorizer().fit_transform(TEXTS),
        TfidfVectorizer().fit_transform(TEXTS),
        documents(lambda word: chr(0x4E00 + word), joiner="")[0],
    ],
    ids=[
        "list",
        "array",
        "series",
        "beside columns",
        "counts",
        "tf-idf",
        "without spaces",
    ],
)
@pytest.mark.slow
def test_raw_text_just_works(X):
    assert_finds(audit(X, TOPICS), MISFILED, 4)


def test_row_order_changes_nothing_for_text_and_an_empty_one_is_no_suspect():
    texts = np.array([None, "", " ", *TEXTS[3:]], dtype=object)
    rows, order = audit(texts, TOPICS).rows, np.random.default_rng(0).permutation(400)
    assert not rows["suspect"][:3].any()
    assert_allclose(
        audit(texts[order], TOPICS[order]).rows["doubt"],
        rows["doubt"].iloc[order],
        atol=1e-6,
    )


def test_texts_that_differ_only_in_rare_words_are_explained():
    with pytest.raises(ValueError, match="differ only in rare words"):
        audit([f"this is the text number {n}" for n in range(60)], [0, 1] * 30)


def test_a_function_embeds_what_the_words_cannot_tell():
    table, wrong = trees()
    texts = [f"a tree that stands on plot{row}" for row in range(300)]
    known = dict(zip(texts, table.drop(columns="kind").to_numpy(), strict=True))
    assert_finds(
        audit(texts, table["kind"], embed=lambda batch: [known[t] for t in batch]),
        wrong,
        4,
    )
    with pytest.raises(ValueError, match="no column was read as text"):
        audit(table, "kind", embed=len)


FRAME, WRONG = trees()
TRUE = trees(n_wrong=0)[0]["kind"]
PROBS = pd.get_dummies(TRUE, dtype=float) * 0.85 + 0.05
NOISE = np.random.default_rng(1).normal(size=(300, 2))


def test_the_users_probabilities_vote_by_class_name_or_order():
    by_order = audit(NOISE, FRAME["kind"], pred_probs=PROBS.to_numpy())
    assert_finds(by_order, WRONG)
    by_name = audit(
        NOISE, FRAME["kind"], pred_probs=PROBS.iloc[:, ::-1].rename(columns=str.title)
    )
    assert_allclose(by_name.rows["doubt"], by_order.rows["doubt"])
    assert_finds(audit(FRAME, "kind", pred_probs=PROBS.to_numpy()[::-1]), WRONG)


@pytest.mark.parametrize(
    ("pred_probs", "message"),
    [
        (PROBS[:9], "300 rows but there are 9"),
        (PROBS["ash"].to_numpy(), "a column for each class"),
        (np.full((300, 2), 0.5), "2 columns, but the classes are"),
        (PROBS.rename(columns={"oak": "fir"}), "no column for the label 'oak'"),
        (np.log(PROBS), "row 0 of pred_probs"),
        (PROBS.mask(PROBS.index.to_series() == 4, axis=0), "row 4 of pred_probs"),
        (PROBS.sample(frac=1, random_state=0), "different orders"),
    ],
)
def test_bad_probabilities_are_explained(pred_probs, message):
    with pytest.raises(ValueError, match=message):
        audit(FRAME, "kind", pred_probs=pred_probs)


def test_noise_that_swamps_a_rare_class_is_found_by_its_core():
    rng = np.random.default_rng(0)
    true = rng.random(3000) < 0.02
    wrong = ~true & (rng.random(3000) < 0.05)
    assert_finds(
        audit(rng.normal(size=(3000, 4)) + np.outer(true, [6, 0, 0, 0]), true | wrong),
        wrong,
        5,
    )


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("log", "2024-03-01 10:00:00 host {1} reports {0} again"),
        ("subject", "{0} near plot{1}"),
        ("payee", "{0}*{1}"),
    ],
)
def test_text_is_no_date_or_id(name, form):
    texts = [form.format(kind, row * 37) for row, kind in enumerate(TRUE)]
    assert_finds(audit({name: texts, "x": NOISE[:, 0]}, FRAME["kind"]), WRONG)


def test_a_column_of_a_wide_sparse_matrix_can_be_ignored():
    codes = pd.factorize(TOPICS)[0]
    X = hstack(
        [CountVectorizer().fit_transform(TEXTS), 9 * np.eye(3, dtype=int)[codes]]
    )
    assert_finds(
        audit(X, TOPICS, ignore=range(X.shape[1] - 3, X.shape[1])), MISFILED, 4
    )


def test_probabilities_are_matched_by_name_when_the_classes_are_numbers():
    codes = FRAME["kind"].map({"ash": 0, "elm": 1, "oak": 2})
    assert_finds(
        audit(NOISE, codes, pred_probs=pd.DataFrame(PROBS.to_numpy()).iloc[:, ::-1]),
        WRONG,
    )
