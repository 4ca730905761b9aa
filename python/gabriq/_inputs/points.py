"""Turning the caller's features into an array that the core can read."""

from textwrap import shorten
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

Points = NDArray[np.float32] | NDArray[np.float64]

_LARGEST_EXACT_INTEGER = 2**53


def is_dask(X: Any) -> bool:
    """Whether ``X`` is a lazy Dask collection, told without importing Dask."""
    return hasattr(type(X), "__dask_graph__") and X.__dask_graph__() is not None


def refuse_dask(X: Any) -> None:
    """Raise where numpy would quietly load the whole of a Dask collection."""
    if is_dask(X):
        raise ValueError(
            "X is a Dask collection, which this function would have to load whole; "
            "pass X.compute() if it fits in memory. Only quality_samples, "
            "quality_score, gabriel_graph and the silhouette run on a Dask array"
        )


def check_points(X: ArrayLike) -> Points:
    """Return ``X`` as a row-major matrix of floats, without a copy where possible.

    The core checks that the values are finite, as it reads them anyway.
    """
    refuse_dask(X)
    if issparse(X):
        raise ValueError("X is sparse, but dense rows are needed; pass X.toarray()")
    if np.ma.is_masked(X):
        X = np.ma.filled(np.ma.asarray(X, dtype=float), np.nan)
    try:
        array = np.asarray(X)
    except ValueError:
        raise ValueError("the rows of X must all have the same length") from None
    if array.size == 0:
        raise ValueError(f"X is empty (shape {array.shape}); pass at least one row")
    if array.ndim != 2:
        raise ValueError(
            f"X must have one row per sample, but its shape is {array.shape}; "
            "use X.reshape(len(X), -1)"
        )
    if array.dtype.kind in "iu":
        _check_integers_fit(array)
    elif array.dtype.kind not in "bf":
        array = _parse_cells(array, getattr(X, "columns", None))
    dtype = np.float32 if array.dtype.char in "ef" else np.float64
    points: Points = np.require(array, dtype, ["C", "A"])
    return points


def check_finite(points: Points) -> None:
    """The core's check of the values, for rows that it sees only later or in part."""
    finite = np.isfinite(points)
    if not finite.all():
        row, column = divmod(int(finite.argmin()), points.shape[1])
        value = "NaN" if np.isnan(points[row, column]) else "infinity"
        raise ValueError(
            f"X has {value} at row {row}, column {column}; drop that row or fill the "
            "value in"
        )


def check_one_per_row(name: str, length: int, n_rows: int) -> None:
    """Raise unless the argument ``name`` has as many entries as ``X`` has rows."""
    if length != n_rows:
        raise ValueError(
            f"X has {n_rows} rows but {name} has {length}; give one per row"
        )


def check_same_columns(X: Any, reference: Any) -> None:
    """Columns are matched by position, which the names of two frames may contradict."""
    new, known = (list(getattr(rows, "columns", ())) for rows in (X, reference))
    is_named = all(isinstance(name, str) for name in new + known)
    if is_named and new and known and new != known:
        raise ValueError(
            f"X has the columns {shorten(str(new), 200)}, but the reference has "
            f"{shorten(str(known), 200)}; give both the same, in the same order"
        )


def _check_integers_fit(array: NDArray[np.integer]) -> None:
    if max(int(array.max()), -int(array.min())) <= _LARGEST_EXACT_INTEGER:
        return
    with np.errstate(invalid="ignore"):
        rounded = np.argwhere(array.astype(float).astype(array.dtype) != array)
    if len(rounded):
        row, column = rounded[0]
        raise ValueError(
            f"X has {array[row, column]} at row {row}, column {column}, which a float "
            "cannot hold exactly; subtract the column's minimum, or accept the "
            "rounding with X.astype(float)"
        )


def _parse_cells(array: NDArray[Any], names: Any) -> NDArray[np.float64]:
    """Convert cells of mixed types, as in a frame with nullable columns."""
    if array.dtype.kind not in "OSU":
        raise ValueError(f"X must hold real numbers, not {array.dtype}; convert it")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        row, column = next(at for at, cell in np.ndenumerate(array) if _is_bad(cell))
    name = column if names is None else repr(names[column])
    raise ValueError(
        f"X has {array.item(row, column)!r} at row {row}, column {name}, which is not "
        "a number; encode or drop that column, or fill the value in"
    )


def _is_bad(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError, OverflowError):
        return True
    return False
