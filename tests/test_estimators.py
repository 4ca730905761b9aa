"""What every estimator owes to scikit-learn, and the scorer."""

from functools import partial

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from gabriq import (
    GabrielTransformer,
    OverlapFilter,
    SupportEdgeClassifier,
    quality_score,
    quality_scorer,
)

X, y = load_iris(return_X_y=True)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


@parametrize_with_checks(
    [
        OverlapFilter(),
        OverlapFilter(rule="class_mean"),
        SupportEdgeClassifier(),
        SupportEdgeClassifier(rule="class_mean", max_neighbors=None),
        GabrielTransformer(),
        GabrielTransformer(mode="connectivity", max_neighbors=5),
    ]
)
@pytest.mark.slow
def test_scikit_learn_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        (SupportEdgeClassifier, "predict"),
        (SupportEdgeClassifier, "predict_proba"),
        (GabrielTransformer, "transform"),
    ],
)
def test_unfitted_use_and_a_wrong_column_count_are_refused(kind, method):
    with pytest.raises(NotFittedError):
        getattr(kind(), method)(X)
    with pytest.raises(ValueError, match=r"X has 3 features, but \w+ is expecting 4"):
        getattr(kind().fit(X, y), method)(X[:, :3])


@pytest.mark.parametrize("kind", [OverlapFilter, SupportEdgeClassifier])
def test_a_single_class_is_refused(kind):
    with pytest.raises(ValueError, match="greater than one; got 1 class"):
        kind().fit(X[:50], y[:50])


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (OverlapFilter, "rule", "mean"),
        (OverlapFilter, "classes", [7]),
        (OverlapFilter, "classes", ["1"]),
        (OverlapFilter, "classes", 1),
        (OverlapFilter, "n_jobs", 0),
        (SupportEdgeClassifier, "rule", "mean"),
        (SupportEdgeClassifier, "max_neighbors", 0),
        (SupportEdgeClassifier, "width", 0),
        (SupportEdgeClassifier, "width", np.nan),
        (SupportEdgeClassifier, "width", "wide"),
        (GabrielTransformer, "metric", "precomputed"),
        (GabrielTransformer, "mode", "length"),
        (GabrielTransformer, "power", 1),
    ],
)
def test_fit_names_a_bad_parameter(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value}).fit(X, y)


def test_grid_search_learns_that_wine_needs_scaling():
    grid = {"step": ["passthrough", StandardScaler()]}
    steps = Pipeline([("step", "passthrough")])
    search = GridSearchCV(steps, grid, scoring=quality_scorer, cv=FOLDS)
    raw, scaled = search.fit(*load_wine(return_X_y=True)).cv_results_["mean_test_score"]
    assert scaled > 0.9 > 0.8 > raw


def test_scorer_takes_options_and_skips_a_final_classifier():
    model = make_pipeline(StandardScaler(), SVC()).fit(X, y)
    expected = quality_score(scale(X), y, method="exp")
    assert quality_scorer(model, X, y, method="exp") == pytest.approx(expected)


def test_scorer_skips_a_sampler_before_the_classifier():
    model = make_sampling_pipeline(StandardScaler(), OverlapFilter(), SVC()).fit(X, y)
    assert quality_scorer(model, X, y) == quality_score(scale(X), y)


def test_scorer_reads_square_sparse_output_as_features():
    words, labels = np.array([list("aabb"), list("cdcd")]).T, [0, 0, 1, 1]
    encoder = OneHotEncoder().fit(words)
    expected = quality_score(encoder.transform(words).toarray(), labels, method="exp")
    assert quality_scorer(encoder, words, labels, method="exp") == expected


def test_scorer_refuses_what_it_cannot_rank():
    score = partial(cross_val_score, scoring=quality_scorer, error_score="raise")
    with pytest.raises(ValueError, match="StratifiedKFold"):
        score(StandardScaler(), X, y, cv=3)
    with pytest.raises(ValueError, match="SVC has no transform"):
        score(SVC(), X, y, cv=FOLDS)
    with pytest.raises(ValueError, match="Pipeline has no transform"):
        score(make_pipeline(SVC()), X, y, cv=FOLDS)
