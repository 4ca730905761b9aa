"""Columns as a file stores them, and the way to pandas and back."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from types import NoneType
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_scalar
from pyarrow import types

from gabriq._text.cells import Cells, contiguous

Column: TypeAlias = Any
"""An Arrow array or, for cells of several types, a list with None for each gap."""
Columns: TypeAlias = dict[str, Column]

_SCALARS = {bool, int, float, bytes, Decimal, dt.date, dt.time, dt.timedelta}
_CANNOT_CONVERT = (pa.ArrowException, OverflowError, UnicodeError, TypeError)
_MIN_ROWS_FOR_THREADS = 50_000
_Result = TypeVar("_Result")


def for_each_column(
    work: Callable[[str], _Result], columns: Mapping[str, Column]
) -> dict[str, _Result]:
    """On several threads where the columns are long, since Arrow frees the GIL."""
    if len(next(iter(columns.values()), ())) < _MIN_ROWS_FOR_THREADS:
        return {name: work(name) for name in columns}
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return dict(zip(columns, pool.map(work, columns), strict=True))


def column_of(values: Sequence[Any]) -> Column:
    """Python values in Arrow, unless that would change one of them."""
    kinds = set(map(type, values)) - {NoneType}
    if kinds <= {str}:
        return text_array(values)
    if kinds == {dt.date, dt.datetime}:  # A sheet's midnight comes as a date.
        values = [_as_datetime(value) for value in values]
    elif kinds == {dt.time, dt.timedelta}:  # And a short duration as a time of day.
        values = [_as_duration(value) for value in values]
    elif len(kinds) > 1:
        return list(values)
    try:
        array = pa.array(values)
    except _CANNOT_CONVERT:
        return list(values)
    kind = array.type
    while is_list(kind):
        kind = kind.value_type
    # Arrow would give each object the keys of all the others.
    return list(values) if types.is_struct(kind) else array


def _as_datetime(value: Any) -> Any:
    return dt.datetime.combine(value, dt.time()) if type(value) is dt.date else value


def _as_duration(value: Any) -> Any:
    if type(value) is not dt.time:
        return value
    return dt.datetime.combine(dt.date.min, value) - dt.datetime.min


def text_array(texts: Sequence[str | None]) -> Cells:
    """Half of a surrogate pair, which JSON can hold and UTF-8 cannot, is spelt out."""
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeError:
        spelt = [text and text.encode(errors="backslashreplace") for text in texts]
        return pa.array(spelt, pa.large_string())


def from_pandas(series: pd.Series) -> Column:
    if isinstance(series.dtype, pd.CategoricalDtype):
        if series.cat.categories.dtype == object:
            levels = column_of(series.cat.categories.tolist())
            if isinstance(levels, list):
                return from_pandas(series.astype(object))
    elif series.dtype == object:
        return column_of([_from_numpy(cell) for cell in series.tolist()])
    return pa.array(series, from_pandas=True)


def _from_numpy(cell: Any) -> Any:
    if type(cell) is str:
        return cell
    if is_scalar(cell) and pd.isna(cell):
        return None
    return cell.item() if isinstance(cell, np.number | np.bool_ | np.str_) else cell


def to_pandas(column: Column) -> pd.Series:
    """With the stored type kept: integers stay exact, and lists become arrays."""
    if isinstance(column, list):
        return pd.Series(column, dtype=object)
    kind = column.type
    if types.is_dictionary(kind):
        series: pd.Series = column.to_pandas()
    elif isinstance(kind, pa.ExtensionType) and "pandas" in kind.extension_name:
        series = column.to_pandas()
    elif types.is_nested(kind) and not is_vector(kind):
        series = pd.Series(column.to_pylist(), dtype=object)
    else:
        column = plain(column)
        if types.is_time64(kind):  # Python's times end at microseconds.
            column = column.cast(pa.time64("us"), safe=False)
        mapper = _nullable if column.null_count else None
        series = column.to_pandas(types_mapper=mapper, date_as_object=False)
    return series.rename(None)


def _nullable(kind: Any) -> Any:
    if types.is_integer(kind):
        prefix = "Int" if types.is_signed_integer(kind) else "UInt"
        return pd.api.types.pandas_dtype(f"{prefix}{kind.bit_width}")
    return pd.BooleanDtype() if types.is_boolean(kind) else None


def plain(cells: Cells) -> Cells:
    """The same values in one of the types that every Arrow function takes."""
    kind = cells.type
    if types.is_dictionary(kind):
        return plain(pc.cast(cells, kind.value_type))
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name.startswith(("pandas.", "arrow.uuid")):
            values = cells.to_pandas() if "pandas" in str(kind) else cells.to_pylist()
            return text_array([None if pd.isna(v) else str(v) for v in values])
        return plain(contiguous(cells).storage)
    if is_text(kind) or types.is_null(kind):
        return pc.cast(cells, pa.large_string())
    if types.is_binary_view(kind):
        return pc.cast(cells, pa.large_binary())
    return pc.cast(cells, pa.float32()) if types.is_float16(kind) else cells


def is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_list(kind: Any) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_numeric(kind: Any) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind))


def is_vector(kind: Any) -> bool:
    return is_list(kind) and is_numeric(kind.value_type)


def as_floats(values: list[Any]) -> Cells | None:
    """A mix of integers and floats, if floats can hold it exactly."""
    if not set(map(type, values)) <= {int, float, NoneType}:
        return None
    try:
        return pa.array(values, pa.float64())
    except _CANNOT_CONVERT:
        return None


def by_type(
    values: list[Any], spell: Callable[[Cells], Cells], other: Callable[[Any], Cells]
) -> Cells:
    """Spell a list's cells: those of each type together, and the rest with `other`."""
    groups: dict[type, list[int]] = {}
    for at, value in enumerate(values):
        groups.setdefault(type(value), []).append(at)
    parts, order = [text_array([])], []
    for kind, positions in groups.items():
        group = [values[at] for at in positions]
        is_simple = kind in _SCALARS or issubclass(kind, str | dt.datetime | NoneType)
        column = column_of(group) if is_simple else group
        parts.append(other(group) if isinstance(column, list) else spell(column))
        order += positions
    return pa.concat_arrays(map(contiguous, parts)).take(np.argsort(order).astype(int))
