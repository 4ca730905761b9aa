"""Separating features, labels and row names."""

from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._labels import MISSING, Labels, encode_labels
from gabriq._prepare import as_table


class Inputs(NamedTuple):
    features: pd.DataFrame | NDArray[Any]
    labels: Labels
    index: pd.Index


def split_inputs(X: Any, y: Any) -> Inputs:
    """Check that ``y``, or the column of that name, holds a class for rows of ``X``."""
    table = as_table(X)
    if np.isscalar(y):
        y = _column(table, y)
    labels = encode_labels(y, allow_missing=True)
    if len(labels.codes) != len(table):
        raise ValueError(
            f"X has {len(table)} rows, but y has {len(labels.codes)} labels; give one "
            "for each row, with None where it is unknown"
        )
    _check_classes(labels)

    index = y.index if isinstance(y, pd.Series) else pd.RangeIndex(len(table))
    if isinstance(X, pd.DataFrame):
        reordered = not index.equals(X.index) and index.isin(X.index).all()
        if isinstance(y, pd.Series) and reordered:
            raise ValueError(
                "X and y have the same index in different orders; pass y.loc[X.index] "
                "to match them by index, or y.to_numpy() to match them by position"
            )
        index = X.index
    name = getattr(y, "name", None)
    if isinstance(table, pd.DataFrame) and name in table.columns:
        # The name alone proves nothing: unnamed columns are all called 0.
        same = encode_labels(table[name], allow_missing=True).codes == labels.codes
        if isinstance(name, str) or same.all():
            table = table.drop(columns=name)
    return Inputs(table, labels, index)


def _column(table: pd.DataFrame | NDArray[Any], name: Any) -> Any:
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"y is {name!r}, but X has no column names; pass the labels")
    if name in table.columns:
        return table[name]
    names = {str(column).lower(): column for column in table.columns}
    near = get_close_matches(str(name).lower(), names) or list(names)[:10]
    choices = " or ".join(repr(names[key]) for key in near)
    raise ValueError(f"there is no column {name!r}; did you mean {choices}?")


def _check_classes(labels: Labels) -> None:
    n_classes, n_labelled = len(labels.classes), np.sum(labels.codes != MISSING)
    if n_classes < 2:
        raise ValueError(
            f"the labels hold {n_classes} class(es), but at least 2 are needed; check "
            "that this is the column of labels"
        )
    if n_classes > max(n_labelled / 2, 10):
        raise ValueError(
            f"{n_labelled} labels have {n_classes} distinct values, so they are not "
            "classes; choose another column, or bin a quantity with pandas.qcut"
        )
