import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import binomtest
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import reference
from gabriq import compare_representations

X, y = load_wine(return_X_y=True)


def test_widths_are_ranked_as_an_svm_ranks_them():
    X, y = load_digits(return_X_y=True)
    components = PCA().fit_transform(X[:600])
    candidates = {width: components[:, :width] for width in (2, 20, 1, 4)}
    noise = np.random.default_rng(0).normal(size=(600, 300))
    candidates[300] = noise
    svm = {k: cross_val_score(SVC(), V, y[:600]).mean() for k, V in candidates.items()}
    ranking = compare_representations(candidates, y[:600])
    assert ranking.index.tolist() == sorted(svm, key=svm.get, reverse=True)
    assert ranking["width"].tolist() == ranking.index.tolist()


def test_the_score_is_the_mean_recall_of_a_vote_that_weighs_classes_equally():
    joined = reference.bounded(reference.adjacency(cdist(X, X, "sqeuclidean")), X, 30)
    others = np.bincount(y) - np.eye(3)[y]
    voted = (reference.votes(joined, cdist(X, X), y) / others).argmax(axis=1)
    row = compare_representations({"raw": X}, y).loc["raw"]
    assert row["score"] == pytest.approx(balanced_accuracy_score(y, voted))
    assert row["chance"] == pytest.approx(1 / 3)


def test_a_faint_signal_of_a_rare_class_beats_noise_which_scores_as_chance():
    rng = np.random.default_rng(1)
    rare = rng.random(5000) < 0.04
    noise = rng.normal(size=(5000, 3))
    ranking = compare_representations(
        {"noise": noise, "faint": noise + 0.6 * rare[:, None]}, rare
    )
    assert ranking["tied"].to_dict() == {"faint": True, "noise": False}
    assert ranking.loc["noise", "low"] < 0.5 < ranking.loc["noise", "high"]


def test_copies_do_not_make_noise_look_good():
    noise = np.random.default_rng(0).normal(size=(len(y), 5))
    once = compare_representations({"noise": noise}, y)
    thrice = compare_representations({"noise": np.tile(noise, (3, 1))}, np.tile(y, 3))
    assert thrice["score"].iloc[0] == pytest.approx(once["score"].iloc[0])


def test_the_interval_is_somewhat_wider_than_for_independent_rows():
    row = compare_representations({"raw": X}, y).loc["raw"]
    plain = binomtest(round(row["score"] * len(y)), len(y)).proportion_ci(
        0.95, "wilson"
    )
    assert plain.low - 0.03 < row["low"] < plain.low
    assert plain.high < row["high"] < plain.high + 0.03


def test_a_frame_is_prepared_and_an_array_is_not():
    frame = pd.DataFrame(X).assign(id=range(len(X)))
    ranking = compare_representations({"array": X, "frame": frame, "same": frame}, y)
    assert ranking["tied"].to_dict() == {"frame": True, "same": True, "array": False}
    assert "'id'" in ranking.loc["frame", "notes"]


def test_rows_without_a_label_are_left_out():
    ranking = compare_representations({"raw": X}, [None] * 20 + list(y[20:]))
    assert ranking.loc["raw", "score"] == pytest.approx(
        compare_representations({"raw": X[20:]}, y[20:]).loc["raw", "score"]
    )


@pytest.mark.parametrize(
    ("candidates", "message"),
    [
        ({"good": X, "short": X[:9]}, "'short'.*9 rows"),
        ({"gaps": X * np.nan}, "'gaps'.*row 0"),
        ({"a": pd.DataFrame(X), "b": pd.DataFrame(X)[::-1]}, "different orders"),
        ({}, "dict"),
        ([X], "dict"),
    ],
)
def test_bad_input_is_explained(candidates, message):
    with pytest.raises(ValueError, match=message):
        compare_representations(candidates, y)


def test_frames_must_agree_on_their_column_of_labels():
    frame = pd.DataFrame(X).assign(kind=y)
    with pytest.raises(ValueError, match="'a' and 'b' have different labels"):
        compare_representations({"a": frame, "b": frame[1:]}, "kind")
