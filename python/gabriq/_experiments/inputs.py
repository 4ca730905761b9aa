"""Taking an experiment's data through the audit's door."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gabriq._prepare.columns import notes_on
from gabriq._prepare.dataset import Dataset, load_dataset
from gabriq._prepare.frames import as_frame


class Inputs(NamedTuple):
    X: Any
    """In its own type where it has one, without the labels and what gives them away."""
    dataset: Dataset
    is_raw: bool
    """Whether it is a table to be prepared. Anything else is taken as it is."""


def experiment_inputs(
    X: Any, y: Any, *, groups: Any = None, points: Any = None
) -> Inputs:
    """A `Dataset`, as from a command, is prepared whatever it holds."""
    if isinstance(X, Dataset):
        return Inputs(X.table, X, is_raw=True)
    frame = as_frame(X)
    if frame is None and points is not None:
        # Only a model of the user's can read X, which may be a kernel.
        return Inputs(X, load_dataset(points, y, groups=groups), is_raw=False)
    dataset = load_dataset(X, y, groups=groups)
    table, columns = dataset.table, dataset.features.columns
    is_raw = isinstance(table, pd.DataFrame) and not _is_numeric(table)
    if frame is None:
        is_raw &= not _has_only_numbers(X)
    leaks = notes_on(column for column in columns if column.leak and frame is not None)
    for note in (*dataset.label_notes, *leaks):
        warnings.warn(note, stacklevel=3)
    if frame is None or not isinstance(table, pd.DataFrame):
        return Inputs(table if is_raw else X, dataset, is_raw)
    kept = [
        c.name
        for c in columns
        if not c.leak and not (groups is not None and c.is_group)
    ]
    if hasattr(X, "columns") and isinstance(X.columns, pd.Index):
        return Inputs(X if len(kept) == frame.shape[1] else X[kept], dataset, is_raw)
    # scikit-learn indexes a polars frame, but no dict or Arrow stream.
    is_polars = type(X).__module__.startswith("polars") and hasattr(X, "columns")
    return Inputs(X[kept] if is_polars else table[kept], dataset, is_raw)


def _is_numeric(table: pd.DataFrame) -> bool:
    return all(dtype.kind in "biuf" for dtype in table.dtypes) and not table.isna().any(
        axis=None
    )


def _has_only_numbers(X: Any) -> bool:
    try:
        return np.asarray(X, dtype=float).ndim == 2
    except (TypeError, ValueError):
        return False
