"""Cross-validating the models, and scoring the rows that they are tested on."""

import warnings
from collections import Counter
from collections.abc import Mapping
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from gabriq._experiments.estimators import (
    by_name,
    collected_warnings,
    seeded,
)
from gabriq._experiments.indices import score_rows, score_set
from gabriq._experiments.inputs import experiment_inputs
from gabriq._graph.threads import n_threads
from gabriq._inputs.labels import NO_LABEL, Labels
from gabriq._inputs.options import check_choice
from gabriq._inputs.points import Points, check_one_per_row, check_points
from gabriq._prepare.dataset import Dataset

from .folds import Split, split_rows
from .models import resolve_model
from .result import Study


def correlation_study(
    X: Any,
    y: ArrayLike | str,
    models: Any = None,
    cv: Any = 10,
    *,
    groups: ArrayLike | str | None = None,
    points: ArrayLike | None = None,
    against: Literal["all", "train"] = "all",
    power: float = 2,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    progress: bool = True,
) -> Study:
    """Measure how well each index predicts the errors of cross-validated classifiers.

    The indices are the three methods of `quality_samples`, silhouette,
    Davies-Bouldin and Calinski-Harabasz.

    Parameters
    ----------
    X : array-like or table of shape (n_samples, n_features)
        Numbers reach the models unchanged. A table with text, categories, dates or gaps
        is prepared as in `audit`, anew in each fold. Columns of a table that hold y or
        give it away are left out, with a warning.
    y : array-like of shape (n_samples,), or str
        Labels of any type, in two or more classes, or the name of their column. Rows
        without one are left out.
    models : classifier, list or dict of classifiers, optional
        They are cloned, never fitted in place. The names ``"svm"`` and ``"mlp"`` (the
        default two), ``"knn"``, ``"logistic"`` and ``"forest"`` stand for
        scikit-learn's, behind a median imputer and a ``StandardScaler`` that are
        fitted inside the fold.
    cv : int, splitter or iterable of (train, test), default=10
        A number gives shuffled, stratified folds that do not depend on the row order.
    groups : array-like of shape (n_samples,), or str, optional
        For the splitter. With a number as ``cv``, a group stays within one fold. In a
        table that is prepared, the default is the group that `audit` would find.
    points : array-like of shape (n_samples, n_coordinates), optional
        The coordinates for the indices, such as ``sklearn.preprocessing.scale(X)``. The
        default is the prepared table, or else X as it is, with a warning if one
        column's units dominate distances.
    against : {"all", "train"}, default="all"
        Whether a test row is scored among all rows, as in the paper, or against its
        training fold alone, so that its score sees no other test label.
    power : float, default=2
        As for `gabriel_graph`.
    random_state : int or None, default=0
        Seeds the folds, and each model that has no seed of its own.
    n_jobs : int or None, default=-1
        Number of processes for the models, and of threads for the indices.
    progress : bool, default=True
        Show a progress bar if standard error is a terminal.

    Returns
    -------
    Study
        The accuracies and correlations, and the values for each fold and row.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(300, noise=0.3, random_state=0)
    >>> study = correlation_study(X, y, "svm", cv=5, n_jobs=1)
    >>> r = study.correlations.set_index(["level", "index"])["r"]
    >>> bool(r["micro", "rank"] < r["micro", "silhouette"] < 0)
    True
    """
    check_choice("against", against, ("all", "train"))
    threads = n_threads(n_jobs)
    named = by_name(["svm", "mlp"] if models is None else models, "models")
    if points is not None and not isinstance(X, Mapping):
        check_one_per_row("points", len(check_points(points)), _n_rows(X), noun="point")
    inputs = experiment_inputs(X, y, groups=groups, points=points)
    is_own_data, (X, dataset, is_raw) = not isinstance(X, Dataset), inputs
    models = {
        name: resolve_model(m, inputs, points is None) for name, m in named.items()
    }
    assert dataset.labels is not None
    labels, codes = dataset.labels, dataset.labels.codes
    is_given = points is not None or not is_raw
    coordinates = check_points(
        points if points is not None else X if is_given else dataset.points
    )
    (X,) = indexable(np.asarray(X) if isinstance(X, list | tuple) else X)
    classes = _classes_for_models(labels)
    known = np.flatnonzero(codes != NO_LABEL)
    target = classes.to_numpy()[np.where(codes == NO_LABEL, 0, codes)]
    is_grouped = dataset.groups is not None and (is_raw or not dataset.groups.is_guess)
    subjects = dataset.groups.codes if dataset.groups and is_grouped else None
    splits = split_rows(cv, coordinates, labels, target, subjects, random_state)

    # The indices come first, as they are quick and check the coordinates.
    options: dict[str, Any] = {"power": power, "n_jobs": threads}
    if against == "all":
        whole = score_rows(coordinates[known], codes[known], None, **options)
        places = (np.searchsorted(known, test) for _, test in splits)
        scores = [{name: s[at] for name, s in whole.items()} for at in places]
    else:
        scores = [
            score_rows(coordinates[t], codes[t], (coordinates[r], codes[r]), **options)
            for r, t in splits
        ]
    alone = [score_set(coordinates[t], codes[t], **options) for _, t in splits]
    if points is None and not is_raw:
        _warn_of_units(coordinates, getattr(X, "columns", None))

    tasks = list(product(models, range(len(splits))))
    results = Parallel(min(threads, len(tasks)), return_as="generator")(
        delayed(_predict)(
            name, models[name], X, target, fold, splits[fold], random_state
        )
        for name, fold in tasks
    )
    bar = tqdm(
        results, "Fitting", len(tasks), leave=False, disable=not progress or None
    )
    parts, warned = [], Counter[tuple[str, str]]()
    for (predicted, messages), (name, fold) in zip(bar, tasks, strict=True):
        test = splits[fold][1]
        guesses = classes.get_indexer(pd.Index(predicted))
        if (guesses < 0).any():
            raise ValueError(
                f"model {name!r} predicts values that are not in y; pass a classifier"
            )
        outcome = {
            "label": labels.classes[codes[test]],
            "predicted": labels.classes[guesses],
            "error": guesses != codes[test],
        }
        keys = {"model": name, "fold": fold, "row": test}
        parts.append(pd.DataFrame(keys | outcome | scores[fold]))
        warned.update((name, message) for message in messages)
    notes = tuple(
        f"{name} warned in {count} of {len(splits)} folds: {message}"
        for (name, message), count in warned.items()
    )
    if n_unlabelled := len(codes) - len(known):
        notes = (f"Left out {n_unlabelled:,} row(s) without a label.", *notes)
    if is_raw and is_own_data:  # A command has said this already.
        notes = (*dataset.notes, *notes)
    return Study._from_rows(pd.concat(parts, ignore_index=True), alone, notes)


def _n_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def _classes_for_models(labels: Labels) -> "pd.Index[Any]":
    """The labels, which ``class_weight`` may name, if scikit-learn takes them."""
    classes = pd.Series(labels.classes.tolist()).convert_dtypes()
    if pd.api.types.infer_dtype(classes) in ("string", "integer", "boolean"):
        return pd.Index(classes.tolist())
    return pd.RangeIndex(len(classes))


def _warn_of_units(points: Points, names: Any) -> None:
    """Warn if a column outweighs all others, with ten times their usual spread."""
    spreads = points.std(axis=0, dtype=np.float64)
    widest = int(spreads.argmax())
    others = np.delete(spreads, widest)
    others = others[others > 0]
    if len(others) and spreads[widest] > max(
        np.linalg.norm(others), 10 * np.median(others)
    ):
        share = (spreads[widest] / np.linalg.norm(spreads)) ** 2
        warnings.warn(
            f"column {widest if names is None else names[widest]!r} holds {share:.0%} "
            "of the variance, so the indices see little else; pass "
            "points=sklearn.preprocessing.scale(X), or points=X if that is intended",
            stacklevel=3,
        )


def _predict(
    name: str,
    model: Any,
    X: Any,
    target: NDArray[Any],
    fold: int,
    split: Split,
    seed: int | None,
) -> tuple[NDArray[Any], list[str]]:
    """One model's predictions for one fold, and its warnings."""
    train, test = split
    rows = getattr(X, "iloc", X)
    try:
        with collected_warnings() as messages:
            estimator, known, new = seeded(model, seed), rows[train], rows[test]
            if get_tags(estimator).input_tags.pairwise:
                # A precomputed kernel has a column for each training row.
                known, new = (np.asarray(part)[:, train] for part in (known, new))
            estimator.fit(known, target[train])
            predicted = np.reshape(estimator.predict(new), len(test))
    except Exception as error:
        raise ValueError(
            f"model {name!r} failed on fold {fold} with {type(error).__name__}: {error}"
        ) from error
    return predicted, messages
