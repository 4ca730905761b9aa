"""JSON Lines, and JSON arrays of records."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import Any

import pyarrow.compute as pc

from gabriq._text.cells import Cells, joined
from gabriq._text.names import find_column, unique_names

from .columns import Columns, column_of, text_array
from .formats import output_format
from .limits import MAX_EMPTY_CELLS, MAX_TEXT_COLUMNS, NO_ROWS, check_width
from .output import atomic_output
from .parse import parse_columns
from .request import Request
from .source import n_breaks
from .spell import as_json, dumps
from .stored import Stored
from .table import Table
from .write import write_json_lines

Keys = tuple[str, ...]
"""The way from a record to a field that is nested in it."""

_BETWEEN = re.compile(r"[\s,]*")
_SHAPE = 'save one object for each row, as to_json(orient="records") does'


@dataclass(frozen=True, eq=False)
class _StoredJson(Stored):
    """JSON Lines get each record's own text, so nesting and absent keys stay."""

    texts: Cells = None
    keys: dict[str, Keys] = field(default_factory=dict)

    def taken_names(self) -> Collection[str]:
        return dict.fromkeys([*self.columns, *(keys[0] for keys in self.keys.values())])

    def write(self, path: Path, changed: Columns, added: Columns) -> None:
        if output_format(path) != "json":
            return super().write(path, changed, added)
        texts = self.texts
        for name in changed.keys() & self.keys.keys():
            texts = _with_field(
                texts, self.keys[name], self.columns[name], changed[name]
            )
        columns = {**self.columns, **changed, **added}
        new = {name: cells for name, cells in columns.items() if name not in self.keys}
        starts = pc.replace_substring_regex(texts, r"\s*[\r\n]\s*", " ")
        starts = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(starts, 0, -1))
        if new:
            starts = pc.if_else(pc.equal(starts, "{"), starts, joined(starts, ", "))
        with atomic_output(path) as draft:
            return write_json_lines(new, draft, starts)


def _with_field(texts: Cells, keys: Keys, old: Any, new: Any) -> Cells:
    values, lines = as_json(new), texts.to_pylist()
    for row in pc.indices_nonzero(pc.not_equal(as_json(old), values)).to_pylist():
        record = inner = json.loads(lines[row])
        for key in keys[:-1]:
            inner[key] = inner.get(key) or {}
            inner = inner[key]
        inner[keys[-1]] = json.loads(values[row].as_py())
        lines[row] = dumps(record)
    return text_array(lines)


def read_json(text: str, request: Request) -> Table:
    try:
        records, spans = _records(text)
        inner = _wrapped(records)
        texts = [text[start:end] for start, end in spans]
        if inner is not None:
            records, texts = inner, list(map(dumps, inner))
        fields = dict(_fields(records, ()))
    except json.JSONDecodeError as error:
        raise ValueError(
            f"line {error.lineno} cannot be read as JSON ({error.msg}); correct it, or "
            "check that the suffix matches the contents"
        ) from None
    except RecursionError:
        raise ValueError(f"the JSON is nested too deeply; {_SHAPE}") from None
    if not fields:
        raise ValueError(NO_ROWS)
    check_width(len(fields), MAX_TEXT_COLUMNS)

    def locate(row: int) -> str:
        if inner is not None:
            return f"record {row + 1}"
        line = f"line {_line(text, spans[row][0])}"
        return f"{line}, record {row + 1}" if text.lstrip()[0] == "[" else line

    dotted = text_array([".".join(keys).strip() for keys in fields])
    names = unique_names(dotted.to_pylist())
    columns = dict(zip(names, map(column_of, fields.values()), strict=True))
    label = find_column(names, request.label)
    parsed = parse_columns(columns, label, request, locate)
    keys = dict(zip(names, fields, strict=True))
    stored = _StoredJson(columns, texts=text_array(texts), keys=keys)
    notes = [] if inner is None else ["Read the one list of records in the object."]
    return Table.of(parsed.frame, label, stored, [*notes, *parsed.notes])


def _line(text: str, offset: int) -> int:
    return n_breaks(text[:offset].encode()) + 1


def _records(text: str) -> tuple[list[Any], list[tuple[int, int]]]:
    """The objects, in an array or one after another, and where each starts and ends."""

    def skip(at: int) -> int:
        return between.end() if (between := _BETWEEN.match(text, at)) else at

    at, stop = skip(0), len(text.rstrip())
    if text.startswith("[", at):
        if text[stop - 1] != "]":
            raise json.JSONDecodeError("the array does not end", text, stop)
        at, stop = skip(at + 1), stop - 1
    decode, records, spans = json.JSONDecoder().raw_decode, [], []
    while at < stop:
        record, end = decode(text, at)
        if not isinstance(record, dict):
            raise ValueError(f"line {_line(text, at)} has no object; {_SHAPE}")
        records.append(record)
        spans.append((at, end))
        at = skip(end)
    return records, spans


def _wrapped(records: list[Any]) -> list[Any] | None:
    """The records inside a file of one object, as in {"data": [...]}."""
    if len(records) != 1:
        return None
    values = records[0].values()
    lists = [v for v in values if isinstance(v, list) and set(map(type, v)) == {dict}]
    if len(lists) == 1:
        return lists[0]
    if lists or (values and all(isinstance(v, list | dict) for v in values)):
        raise ValueError(f"this is one object, and no list of records; {_SHAPE}")
    return None


def _fields(records: list[Any], path: Keys) -> Iterator[tuple[Keys, list[Any]]]:
    """Each field's values. One that holds only objects gives way to their fields."""
    keys = dict.fromkeys(chain.from_iterable(records))
    if len(keys) * len(records) - sum(map(len, records)) > MAX_EMPTY_CELLS:
        raise ValueError(
            f"the records have {len(keys):,} different keys, and lack over "
            f"{MAX_EMPTY_CELLS:,} of them in all; keep only the keys that most share"
        )
    for key in keys:
        values = [record.get(key) for record in records]
        if set(map(type, values)) - {NoneType} == {dict} and any(values):
            yield from _fields([value or {} for value in values], (*path, key))
        else:
            yield (*path, key), values
