"""Bringing every kind of table to one of two forms."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from gabriq._inputs.points import refuse_dask


def as_frame(X: Any) -> pd.DataFrame | None:
    """``X`` as a pandas frame, or None if it is no data frame of any library."""
    if isinstance(X, pd.DataFrame):
        return X
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy frame; collect or compute it first")
    if not isinstance(frame, nw.DataFrame):
        return None
    # Column by column, since to_pandas() needs pyarrow.
    arrays = {column.name: column.to_numpy() for column in frame.iter_columns()}
    return pd.DataFrame({k: list(v) if v.ndim > 1 else v for k, v in arrays.items()})


def as_table(X: Any) -> pd.DataFrame | NDArray[Any]:
    """``X`` as a matrix of numbers if it is one, and otherwise as a frame."""
    refuse_dask(X)
    table = as_frame(X)
    if table is None and issparse(X):
        raise ValueError("X is sparse, but dense rows are needed; pass X.toarray()")
    rows = _as_rows(X) if table is None else table
    if 0 in rows.shape:
        raise ValueError(f"X is empty (shape {rows.shape}); pass rows with features")
    return rows


def _as_rows(X: Any) -> pd.DataFrame | NDArray[Any]:
    if isinstance(X, pd.Series):
        return X.to_frame()
    if np.ma.is_masked(X):
        X = np.ma.filled(np.ma.asarray(X, dtype=float), np.nan)
    try:
        array = np.asarray(X)
    except ValueError:
        raise ValueError("the rows of X must all have the same length") from None
    if array.dtype.names:
        return pd.DataFrame(array)
    if array.ndim != 2:
        raise ValueError(
            f"X must have one row per sample, but its shape is {array.shape}; "
            "use X.reshape(len(X), -1)"
        )
    if array.dtype.kind in "biuf":
        return array
    # Among strings, numpy would turn None and NaN into words.
    return pd.DataFrame(np.array(X, dtype=object)).infer_objects()
