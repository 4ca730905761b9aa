"""Separating features, labels and row names."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._inputs.labels import NO_LABEL, Labels, encode_labels
from gabriq._text.names import find_column, listed
from gabriq._text.spelling import encodable, usual_spellings

from .frames import as_table


class Inputs(NamedTuple):
    features: pd.DataFrame | NDArray[Any]
    labels: Labels
    row_names: pd.Index
    notes: tuple[str, ...]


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
    notes: tuple[str, ...] = ()
    if isinstance(table, pd.DataFrame) and name in table.columns:
        codes = encode_labels(table[name], allow_missing=True).codes
        is_label = np.array_equal(codes, labels.codes)
        # Labels made from a column keep its name; a number as a name proves nothing.
        if is_label or isinstance(name, str):
            table = table.drop(columns=name)
            notes = (
                () if is_label else (f"Left out as the source of y: column {name!r}.",)
            )
    if not isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        labels, respelt = _merge_spellings(labels)
        if respelt:
            notes += (f"Read as a commoner spelling: {listed(respelt, 'label')}.",)
    _check_classes(labels)
    return Inputs(table, labels, index, notes)


def _merge_spellings(labels: Labels) -> tuple[Labels, list[Any]]:
    """Make one class of "oak", "Oak" and "oak ", and no class of a blank."""
    codes, classes = labels
    if classes.dtype.kind not in "OUT":
        return labels, []
    known, names = codes != NO_LABEL, list(map(encodable, classes.tolist()))
    classes = np.fromiter(names, object, len(names))
    usual = usual_spellings(names, np.bincount(codes[known], minlength=len(names)))
    blank = np.array([isinstance(n, str) and not n.strip() for n in names], bool)
    kept = (usual == np.arange(len(names))) & ~blank
    merged = codes.copy()
    merged[known] = np.where(blank, NO_LABEL, np.cumsum(kept)[usual] - 1)[codes[known]]
    return Labels(merged, classes[kept]), classes[~kept & ~blank].tolist()


def _column(table: pd.DataFrame | NDArray[Any], name: Any) -> Any:
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"y is {name!r}, but X has no column names; pass the labels")
    names = [str(column) for column in table.columns]
    return table[table.columns[names.index(str(find_column(names, str(name))))]]


def _check_classes(labels: Labels) -> None:
    n_classes, n_labelled = len(labels.classes), np.sum(labels.codes != NO_LABEL)
    if n_classes < 2:
        raise ValueError(
            f"the labels hold {n_classes} class(es), but at least 2 are needed; check "
            "that this is the column of labels"
        )
    if n_classes > max(n_labelled / 2, 10):
        raise ValueError(
            f"{n_labelled:,} labels have {n_classes:,} distinct values, so they are "
            "not classes; choose another column, or bin a quantity with pandas.qcut"
        )
