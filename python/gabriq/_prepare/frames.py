"""Bringing every kind of container to a data frame or a matrix."""

from collections.abc import Mapping
from typing import Any, TypeAlias, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from gabriq._inputs.points import refuse_dask

Table: TypeAlias = "pd.DataFrame | NDArray[Any] | csr_array[Any]"


def as_frame(X: Any) -> pd.DataFrame | None:
    """``X`` as a pandas frame, or None if its columns have no names."""
    refuse_dask(X)
    if isinstance(X, pd.Series):
        return as_frame(X.to_frame())
    if isinstance(X, pd.DataFrame):
        return _without_arrow_types(X)
    if isinstance(X, Mapping) and not issparse(X):  # A sparse DOK matrix is a dict.
        return _from_columns(X)
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return pd.DataFrame(X)
    if isinstance(X, np.ndarray):
        return pd.DataFrame(X) if X.dtype.names else None
    if hasattr(X, "__arrow_c_stream__"):
        return _from_arrow_stream(X)
    if hasattr(X, "collect"):
        raise ValueError("X is a lazy frame; collect or compute it first")
    return None


def as_table(X: Any) -> Table:
    """``X`` as a matrix of numbers if it is one, and otherwise as a frame."""
    table: Table | None = as_frame(X)
    if table is None:
        table = csr_array(cast(Any, X)) if issparse(X) else _from_rows(X)
    if 0 in table.shape:
        raise ValueError(f"X is empty (shape {table.shape}); pass rows with features")
    return table


def has_names(table: Table) -> bool:
    """Whether the columns are called anything but their positions."""
    names: list[Any] = list(getattr(table, "columns", ()))
    return names != list(range(len(names)))


def _from_rows(X: Any) -> pd.DataFrame | NDArray[Any]:
    if np.ma.is_masked(X):
        X = np.ma.filled(np.ma.asarray(X, dtype=float), np.nan)
    # As an array, texts would each take the room of the longest.
    if isinstance(X, list | tuple) and any(isinstance(row, str) for row in X[:100]):
        return pd.DataFrame({"text": pd.Series(X, dtype=object)})
    try:
        array = np.asarray(X)
    except ValueError:
        raise ValueError("the rows of X must all have the same length") from None
    if array.ndim == 1 and array.dtype.kind in "OUT":
        return pd.DataFrame({"text": array})
    if array.ndim != 2:
        raise ValueError(
            f"X must have one row per sample, but its shape is {array.shape}; "
            "pass a data frame, or use X.reshape(len(X), -1)"
        )
    if array.dtype.kind in "biuf":
        return array
    # Among strings, numpy would turn None and NaN into words.
    return pd.DataFrame(np.array(X, dtype=object)).infer_objects()


def _from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    try:
        return _without_arrow_types(
            pd.DataFrame({k: _rows_as_cells(v) for k, v in columns.items()})
        )
    except ValueError as error:
        raise ValueError(
            f"X is a dict, so each value must be a column of the same length ({error})"
        ) from None


def _rows_as_cells(values: Any) -> Any:
    is_matrix = isinstance(values, np.ndarray) and values.ndim == 2
    return list(values) if is_matrix else values


def _from_arrow_stream(X: Any) -> pd.DataFrame:
    chunks = pa.chunked_array(X)
    if not pa.types.is_struct(chunks.type):
        return pd.DataFrame({getattr(X, "name", None) or "values": _from_arrow(chunks)})
    columns = [_from_arrow(column) for column in chunks.flatten()]
    frame = pd.DataFrame(dict(enumerate(columns)))
    return frame.set_axis([field.name for field in chunks.type], axis=1)


def _from_arrow(column: Any) -> Any:
    """An Arrow column as the array that pandas would hold by default."""
    if pa.types.is_integer(column.type) and column.null_count:
        return pd.array(column.to_pylist())
    if pa.types.is_dictionary(column.type):  # pandas takes only signed positions.
        text = pa.types.is_string_view(column.type.value_type)
        values = pa.large_string() if text else column.type.value_type
        column = column.cast(pa.dictionary(pa.int64(), values, column.type.ordered))
    return column.to_pandas(date_as_object=False).array


def _without_arrow_types(frame: pd.DataFrame) -> pd.DataFrame:
    typed = [at for at, t in enumerate(frame.dtypes) if isinstance(t, pd.ArrowDtype)]
    frame = frame.copy(deep=False) if typed else frame
    for at in typed:
        column: Any = frame.iloc[:, at].array
        frame.isetitem(at, _from_arrow(column.__arrow_array__()))
    return frame
