"""Naming, seeding and running the caller's estimators."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from gabriq._prepare.preparer import Preparer


def by_name(estimators: Any, argument: str) -> dict[str, Any]:
    """Name one estimator, or each of a list, a mapping or (name, estimator) pairs."""
    if isinstance(estimators, Mapping | pd.DataFrame):
        estimators = list(estimators.items())
    elif not isinstance(estimators, list | tuple):
        estimators = [estimators]
    if not estimators:
        raise ValueError(
            f"{argument} is empty; pass at least one, or None for the defaults"
        )
    named: dict[str, Any] = {}
    for entry in estimators:
        is_pair = isinstance(entry, tuple) and len(entry) == 2
        stem, estimator = entry if is_pair else (_default_name(entry), entry)
        if isinstance(estimator, type):
            raise ValueError(
                f"{argument} holds the class {estimator.__name__}; pass an instance, "
                f"as in {estimator.__name__}()"
            )
        name, copy = str(stem), 1
        while name in named:
            copy += 1
            name = f"{stem}_{copy}"
        named[name] = estimator
    return named


def _default_name(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return _default_name(estimator[-1])
    if isinstance(estimator, str):
        return estimator
    return type(estimator).__name__ if hasattr(estimator, "fit") else "labels"


def starts_with_columns(estimator: Any) -> bool:
    """Whether it is a pipeline that makes numbers of a raw table by itself."""
    if isinstance(estimator, Pipeline):
        return starts_with_columns(estimator[0])
    return isinstance(estimator, ColumnTransformer | Preparer)


def seeded(estimator: Any, seed: int | None) -> Any:
    """An unfitted copy, with ``seed`` in every ``random_state`` that was left unset."""
    copy = clone(estimator)
    unset = [
        name
        for name, value in copy.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return copy.set_params(**dict.fromkeys(unset, seed))


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Give a list that receives the first line of each distinct warning on exit."""
    lines: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield lines
    lines += dict.fromkeys(str(w.message).strip().split("\n")[0] for w in caught)
