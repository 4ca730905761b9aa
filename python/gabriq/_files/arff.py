"""Weka's ARFF, dense or sparse.

SciPy's reader has no string attributes and no sparse rows.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
import pyarrow.compute as pc

from gabriq._text.cells import Cells, cell_error, trimmed
from gabriq._text.names import find_column, unique_names
from gabriq._text.numbers import read_numbers

from .columns import text_array, to_pandas
from .limits import MAX_TEXT_COLUMNS, NO_ROWS, check_width
from .records import Text
from .request import Request
from .stored_text import StoredText
from .table import Table

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = re.compile(rf"\s*+({_QUOTED}|(?!['\"])[^,%]*+)\s*+(?:(,)|%.*|$)")
_ENTRY = re.compile(rf"\s*+(\d{{1,9}})\s+({_QUOTED}|[^,\s]++)\s*+(?:,|$)")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]++)\s*+(.+)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MAX_SPARSE_CELLS = 200_000_000


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool
    levels: list[str] | None


def read_arff(text: str, request: Request) -> Table:
    lines = _lines(text)
    attributes = list(_attributes(lines))
    check_width(len(attributes), MAX_TEXT_COLUMNS)
    rows = dict(lines)
    if not rows or not attributes:
        raise ValueError(NO_ROWS)
    names = unique_names(attribute.name for attribute in attributes)
    columns = dict(zip(names, _columns(rows, attributes), strict=True))
    label = find_column(names, request.label)

    series, numeric = {}, set()
    for (name, cells), attribute in zip(columns.items(), attributes, strict=True):
        series[name] = to_pandas(trimmed(cells))
        if attribute.levels is not None:
            found = pc.unique(trimmed(cells).drop_null()).to_pylist()
            levels = dict.fromkeys([*map(str.strip, attribute.levels), *sorted(found)])
            series[name] = series[name].astype(pd.CategoricalDtype(list(levels)))
        elif attribute.is_numeric and not request.keeps_text(name):
            fault = cell_error(name, cells, lambda row: f"line {list(rows)[row]}")
            if numbers := read_numbers(cells, fault, decimal=".", strict=True):
                series[name] = pd.Series(numbers.values)
                numeric.add(name)
    stored = StoredText(columns, numeric=frozenset(numeric), label=label)
    return Table.of(pd.DataFrame(series), label, stored)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither blank nor comments."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("%"):
            yield number, line


def _attributes(lines: Iterator[tuple[int, str]]) -> Iterator[_Attribute]:
    """Consumes the lines up to @data."""
    for number, line in lines:
        if line.lower().startswith("@data"):
            return
        if line.lower().startswith(("@relation", "@input", "@output")):
            continue
        found = _ATTRIBUTE.fullmatch(line)
        kind = found[2] if found else ""
        nominal = re.fullmatch(r"\{(.*)\}\s*(%.*)?", kind)
        is_numeric = kind.lower().startswith(("numeric", "real", "integer"))
        is_text = kind.lower().startswith(("string", "date"))
        if not found or not (nominal or is_numeric or is_text):
            raise ValueError(
                f"line {number} cannot be read as ARFF; it must be @relation, @data, "
                "or an @attribute that is numeric, nominal, a string or a date"
            )
        levels = [v for v in _values(number, nominal[1]) if v] if nominal else None
        yield _Attribute(_unquoted(found[1]) or "?", is_numeric, levels)


def _columns(rows: dict[int, str], attributes: list[_Attribute]) -> list[Cells]:
    width, body = len(attributes), "\n".join(rows.values())
    if not any(character in body for character in "'\"{%"):
        plain = Text(body.encode(), ",").columns_by_arrow() or []
        if len(plain) == width and len(plain[0]) == len(rows):
            cells = map(trimmed, plain)
            return [pc.if_else(pc.equal(c, "?"), None, c) for c in cells]
    if len(rows) * width > max(_MAX_SPARSE_CELLS, len(body)):
        raise ValueError(
            f"the rows have {len(rows) * width:,} cells once filled in, and the limit "
            f"is {_MAX_SPARSE_CELLS:,}; keep fewer attributes"
        )
    # What a sparse row leaves out is 0, or the first of the declared values.
    zeros = [
        a.levels[0] if a.levels else "0" if a.is_numeric else None for a in attributes
    ]
    table = []
    for number, line in rows.items():
        is_sparse = line.startswith("{") and line.endswith("}")
        row = _sparse(number, line[1:-1], zeros) if is_sparse else _values(number, line)
        if len(row) < width or any(row[width:]):
            raise ValueError(
                f"line {number} has {len(row)} value(s) for {width} attributes; "
                "correct or delete it"
            )
        table.append(row[:width])
    return [text_array(cells) for cells in zip(*table, strict=True)]


def _values(number: int, line: str) -> list[str | None]:
    values, at = [], 0
    while found := _VALUE.match(line, at):
        values.append(_unquoted(found[1].strip()))
        if not found[2]:
            return values
        at = found.end()
    raise ValueError(f"line {number} has a quote that does not close; correct it")


def _sparse(number: int, entries: str, zeros: list[str | None]) -> list[str | None]:
    row, at, entries = zeros.copy(), 0, entries.strip()
    while at < len(entries):
        found = _ENTRY.match(entries, at)
        if not found or int(found[1]) >= len(row):
            problem = "needs an attribute's position and a value in each entry"
            raise ValueError(f"line {number} {problem}; correct or delete it")
        row[int(found[1])], at = _unquoted(found[2]), found.end()
    return row


def _unquoted(value: str) -> str | None:
    if value.startswith(("'", '"')):
        return re.sub(r"\\(.)", lambda c: _ESCAPES.get(c[1], c[1]), value[1:-1])
    return None if value in ("?", "") else value
