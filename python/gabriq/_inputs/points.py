"""Turning the caller's features into an array that the core can read."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from gabriq import _core
from gabriq._text.names import shortened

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
    check_shape(array.shape)
    if array.dtype.kind in "iu":
        _check_integers_fit(array)
    elif array.dtype.kind not in "bf":
        array = _parse_cells(array, _column_names(X))
    points: Points = np.require(array, float_type(array.dtype), ["C", "A"])
    return points


def float_type(stored: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which the core reads values that are stored in another."""
    return np.dtype(np.float32 if stored.char in "ef" else np.float64)


def check_shape(shape: tuple[int, ...]) -> None:
    """Raise unless this is the shape of a matrix with at least one value."""
    if 0 in shape:
        raise ValueError(f"X is empty (shape {shape}); pass at least one row")
    if len(shape) != 2:
        raise ValueError(
            f"X must have one row per sample, but its shape is {shape}; "
            "use X.reshape(len(X), -1)"
        )


def check_finite(points: Points) -> None:
    """The core's check of the values, for rows that it sees only later or in part."""
    _core.check_finite(check_points(points), _core.Runner(1))


def check_one_per_row(
    name: str, length: int, n_rows: int, of: str = "X", noun: str = "label"
) -> None:
    """Raise unless the argument ``name`` has an entry for each row ``of`` another."""
    if length != n_rows:
        where = "" if name == "labels" else f" in {name}"
        raise ValueError(
            f"{of} has {n_rows} rows but there are {length} {noun}s{where}; "
            f"give one {noun} per row"
        )


def check_same_columns(X: Any, reference: Any) -> None:
    """Columns are matched by position, which the names of two frames may contradict."""
    new, known = _column_names(X), _column_names(reference)
    is_named = all(isinstance(name, str) for name in new + known)
    if is_named and new and known and new != known:
        raise ValueError(
            f"X has the columns {shortened(str(new), 200)}, but the reference has "
            f"{shortened(str(known), 200)}; give both the same, in the same order"
        )


def binary_unit(values: ArrayLike) -> float:
    """The largest power of two within the values' magnitude, or 1/2 if all are zero.

    Dividing by it is exact, and leaves values whose squares cannot overflow.
    """
    largest = max(float(np.max(values)), -float(np.min(values)))
    return math.ldexp(0.5, math.frexp(largest)[1])


def _column_names(table: Any) -> list[Any]:
    # The "columns" of an Arrow table are its arrays.
    return list(getattr(table, "column_names", getattr(table, "columns", ())))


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


def _parse_cells(array: NDArray[Any], names: list[Any]) -> NDArray[np.float64]:
    """Convert cells of mixed types, as in a frame with nullable columns."""
    if array.dtype.kind not in "OSU":
        raise ValueError(f"X must hold real numbers, not {array.dtype}; convert it")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        row, column = next(at for at, cell in np.ndenumerate(array) if _is_bad(cell))
    name = repr(names[column]) if names else column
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
