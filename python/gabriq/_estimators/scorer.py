"""Ranking preprocessing steps by the quality of the labels in their output."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from gabriq._graph.quality import quality_score
from gabriq._inputs.labels import encode_labels


def quality_scorer(estimator: Any, X: Any, y: ArrayLike, **options: Any) -> float:
    """Score a fitted transformer by `quality_score` of its output.

    Pass it as ``scoring=quality_scorer`` to ``GridSearchCV`` or ``cross_val_score``,
    with stratified folds. The held-out rows are scored among themselves, so a step that
    memorises the training labels gains nothing.

    Parameters
    ----------
    estimator : fitted transformer or Pipeline
        A pipeline's last steps are left out if they have no ``transform``.
    X, y : array-like
        Held-out rows and their labels.
    **options
        For `quality_score`; set them with ``functools.partial``.

    Examples
    --------
    >>> from sklearn.preprocessing import StandardScaler
    >>> X, y = [[0.0], [1.0], [2.0], [3.0]], [0, 0, 0, 1]
    >>> quality_scorer(StandardScaler().fit(X), X, y, method="count")
    0.625
    """
    if len(encode_labels(y).classes) < 2:
        raise ValueError(
            "the rows to score have one class, so any step would look perfect; pass "
            "cv=StratifiedKFold(shuffle=True)"
        )
    while _ends_without_transform(estimator):
        estimator = estimator[:-1]
    if not hasattr(estimator, "transform"):
        raise ValueError(
            f"{type(estimator).__name__} has no transform method, so no output to "
            "score; pass a transformer, or a pipeline that starts with one"
        )
    points = estimator.transform(X)
    if hasattr(points, "toarray"):  # Sparse features would be read as a graph.
        points = points.toarray()
    return quality_score(points, y, **options)


def _ends_without_transform(estimator: Any) -> bool:
    has_steps_to_spare = isinstance(estimator, Pipeline) and len(estimator) > 1
    return has_steps_to_spare and not hasattr(estimator, "transform")
