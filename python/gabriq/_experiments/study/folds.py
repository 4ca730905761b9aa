"""Splitting the labelled rows into folds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from gabriq._inputs.labels import NO_LABEL, Labels
from gabriq._inputs.options import is_integer
from gabriq._inputs.points import Points

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


def split_rows(
    cv: Any,
    points: Points,
    labels: Labels,
    target: NDArray[Any],
    groups: NDArray[np.intp] | None,
    seed: int | None,
) -> list[Split]:
    order, is_known = np.arange(len(points)), labels.codes != NO_LABEL
    if is_integer(cv):
        if cv < 2:
            raise ValueError(f"cv must be at least 2 folds, got {cv}")
        sizes = np.bincount(labels.codes[is_known])
        if sizes.min() < cv:
            raise ValueError(
                f"class {labels.classes.item(int(sizes.argmin()))!r} has {sizes.min()} "
                f"row(s), fewer than the {cv} folds; use fewer folds, or merge or drop "
                "the class"
            )
        order = np.lexsort((labels.codes, *points.T))
        order = order[is_known[order]]
        folds = StratifiedKFold if groups is None else StratifiedGroupKFold
        cv = folds(cv, shuffle=True, random_state=seed)
    groups = None if groups is None else groups[order]
    splitter = check_cv(cv, target, classifier=True)
    pairs = splitter.split(points[order], target[order], groups)
    parts = ((order[train], order[test]) for train, test in pairs)
    splits = [(train[is_known[train]], test[is_known[test]]) for train, test in parts]
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise ValueError("cv gave no folds, or an empty one; use fewer folds")
    return splits
