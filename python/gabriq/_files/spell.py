"""Cells of any type as text, for the formats that lack the type."""

import json
import math
from base64 import b64encode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from gabriq._text.cells import Cells, contiguous, joined

from .columns import Column, by_type, is_list, is_numeric, plain, text_array

_TEXT = pa.large_string()


def as_text(column: Column, decimal: str = ".") -> Cells:
    """Each cell with all its digits. A gap, or NaN, is null."""
    if isinstance(column, list):
        return by_type(column, lambda cells: as_text(cells, decimal), _objects_as_text)
    cells = plain(column)
    kind = cells.type
    if types.is_floating(kind):
        return _with_mark(_floats_as_text(cells), decimal)
    if types.is_decimal(kind):
        return _with_mark(pc.cast(cells, _TEXT), decimal)
    if types.is_boolean(kind):
        return pc.cast(pc.if_else(cells, "True", "False"), _TEXT)
    if types.is_timestamp(kind) or types.is_time(kind):
        text = pc.replace_substring(pc.cast(cells, _TEXT), "Z", "+0000")
        if getattr(kind, "tz", None):
            text = pc.replace_substring_regex(text, r"(..)$", r":\1")
        return pc.replace_substring_regex(text, r"\.0+($|[-+])", r"\1")
    if types.is_duration(kind):
        durations = cells.to_pandas()
        return pc.if_else(cells.is_valid(), pa.array(durations.map(str), _TEXT), None)
    if is_list(kind):
        return _lists_as_json(cells)
    if kind == _TEXT or types.is_integer(kind) or types.is_date(kind):
        return pc.cast(cells, _TEXT)
    return _objects_as_text(cells.to_pylist())


def as_json(column: Column) -> Cells:
    """Each cell as a JSON value. JSON has no infinity, so that becomes a string."""
    if isinstance(column, list):
        return by_type(column, as_json, _objects_as_json)
    cells = plain(column)
    kind = cells.type
    if types.is_boolean(kind):
        text = pc.cast(cells, _TEXT)
    elif types.is_floating(kind) and pc.any(is_infinite := pc.is_inf(cells)).as_py():
        text = pc.if_else(is_infinite, _quoted(as_text(cells)), as_text(cells))
    elif is_numeric(kind) or types.is_decimal(kind) or types.is_nested(kind):
        text = as_text(cells)
    else:
        text = _quoted(as_text(cells))
    return text.fill_null("null")


def _floats_as_text(cells: Cells) -> Cells:
    """The shortest spelling that gives the same float, and is not an integer's."""
    text = pc.cast(cells, _TEXT)
    values = np.asarray(cells)
    if (is_whole := values == np.trunc(values)).any():
        is_bare = pc.and_(is_whole, pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")))
        text = pc.if_else(is_bare, joined(text, ".0"), text)
    is_gap = np.isnan(values)
    return pc.if_else(is_gap, None, text) if is_gap.any() else text


def _with_mark(text: Cells, decimal: str) -> Cells:
    return text if decimal == "." else pc.replace_substring(text, ".", decimal)


def _quoted(text: Cells) -> Cells:
    # Some readers also break lines at the last three.
    if pc.any(pc.match_substring_regex(text, "[\\x00-\\x1f\x85\u2028\u2029]")).as_py():
        return text_array([None if t is None else dumps(t) for t in text.to_pylist()])
    text = pc.replace_substring(pc.replace_substring(text, "\\", "\\\\"), '"', '\\"')
    return joined('"', text, '"')


def _lists_as_json(lists: Cells) -> Cells:
    lists = contiguous(lists)
    ends = np.cumsum(np.asarray(pc.list_value_length(lists).fill_null(0), np.int64))
    items = contiguous(as_json(lists.flatten()))
    texts = pa.LargeListArray.from_arrays(np.append(0, ends), items)
    inside = pc.binary_join(texts, pa.scalar(", ", _TEXT))
    return pc.if_else(lists.is_valid(), joined("[", inside, "]"), None)


def _objects_as_text(values: list[Any]) -> Cells:
    forms = map(_json_form, values)
    return text_array([f if isinstance(f, str | None) else dumps(f) for f in forms])


def _objects_as_json(values: list[Any]) -> Cells:
    return text_array([dumps(_json_form(value)) for value in values])


def dumps(value: Any) -> str:
    """JSON on one line, by anyone's idea of a line."""
    text = json.dumps(value, ensure_ascii=False)
    for end in "\x85\u2028\u2029":
        text = text.replace(end, f"\\u{ord(end):04x}")
    return text


def _json_form(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        case None | bool() | int() | float() | str():
            return value
        case bytes():
            return f"base64:{b64encode(value).decode()}"
        case dict():
            return {str(key): _json_form(item) for key, item in value.items()}
        case list() | tuple():
            return [_json_form(item) for item in value]
        case np.ndarray() | np.generic():
            return _json_form(value.tolist())
    return str(value)
