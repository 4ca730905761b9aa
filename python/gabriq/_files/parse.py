"""From stored columns to the frame: text that spells numbers or vectors is read."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from gabriq._text.cells import Cells, Locate, cell_error, trimmed
from gabriq._text.names import listed
from gabriq._text.numbers import (
    OTHER_MARK,
    UNCLEAR,
    Numbers,
    read_numbers,
    spelt,
    without_markers,
)
from gabriq._text.vectors import read_vectors

from .columns import (
    Column,
    Columns,
    as_floats,
    column_of,
    for_each_column,
    is_text,
    plain,
    to_pandas,
)
from .request import Request
from .spell import as_text

_TRUE, _FALSE = ["True", "TRUE", "true"], ["False", "FALSE", "false"]


@dataclass(frozen=True)
class Parsed:
    frame: pd.DataFrame
    numeric: frozenset[str]
    """The columns whose text was read as numbers."""
    decimal: str
    """The mark that numbers written beside them should have."""
    notes: tuple[str, ...]


class _Read(NamedTuple):
    series: pd.Series
    numbers: Numbers | None = None


def parse_columns(
    columns: Columns,
    label: str | None,
    request: Request,
    locate: Locate,
    *,
    separator: str | None = None,
    finds_numbers: bool = True,
) -> Parsed:
    """Without `finds_numbers`, the format has types, and its text is meant as text."""

    def read(name: str) -> _Read:
        column = columns[name]
        if name == label or request.keeps_text(name):
            return _Read(_unparsed(column))
        if isinstance(column, list):
            return _read_mixed(name, column, request.decimal, locate)
        if not is_text(column.type):
            return _Read(_as_if_text(column) if finds_numbers else _unparsed(column))
        cells, fault = plain(column), cell_error(name, column, locate)
        if finds_numbers and (
            numbers := read_numbers(
                cells, fault, decimal=request.decimal, comma_is_decimal=separator == ";"
            )
        ):
            return _Read(pd.Series(numbers.values, copy=False), numbers)
        if (other := read_vectors(cells, fault)) is None and finds_numbers:
            other = _booleans(cells)
        return _Read(_unparsed(cells if other is None else other))

    by_name = for_each_column(read, columns)
    found = {name: read.numbers for name, read in by_name.items() if read.numbers}
    marks, notes = _settle_marks(found, columns, separator, locate)
    notes += [note for name, numbers in found.items() for note in numbers.notes(name)]
    return Parsed(
        pd.DataFrame({name: read.series for name, read in by_name.items()}),
        frozenset(found),
        request.decimal or ("," if marks == {","} else "."),
        tuple(notes),
    )


def _unparsed(column: Column) -> pd.Series:
    if isinstance(column, list):
        if any(isinstance(cell, list | dict) for cell in column):
            return to_pandas(column)
        floats = as_floats(column)
        column = as_text(column) if floats is None else floats
    if types.is_decimal(column.type):  # Through text, which Arrow rounds correctly
        kind = pa.float64() if column.type.scale else pa.int64()
        text = as_text(column)
        longest = pc.max(pc.utf8_length(text)).as_py() or 0
        column = text if longest > 18 and kind == pa.int64() else pc.cast(text, kind)
    return to_pandas(trimmed(plain(column)) if is_text(column.type) else column)


def _as_if_text(column: Column) -> pd.Series:
    """Integers with gaps as floats, unless that would round them."""
    series = _unparsed(column)
    has_gaps = series.dtype.kind == "i" and series.hasnans
    is_exact = has_gaps and series.min() > -(2**53) and series.max() < 2**53
    return series.astype(float) if is_exact else series


def _read_mixed(
    name: str, values: list[object], decimal: str | None, locate: Locate
) -> _Read:
    """Cells of several types, as in a sheet with "n/a" among its numbers or dates."""
    texts = column_of([cell if isinstance(cell, str) else None for cell in values])
    if without_markers(texts).null_count == len(values):
        stored = column_of([None if isinstance(c, str) else c for c in values])
        return _Read(_as_if_text(stored))
    fault = cell_error(name, values, locate)
    if numbers := read_numbers(spelt(to_pandas(values)), fault, decimal=decimal):
        return _Read(pd.Series(numbers.values), numbers)
    return _Read(_unparsed(values))


def _booleans(cells: Cells) -> Cells | None:
    words = pa.array(_TRUE + _FALSE)
    for some in (cells[:20], cells):
        filled = without_markers(some)
        if not pc.all(pc.is_in(filled.drop_null(), words), min_count=0).as_py():
            return None
    is_true = pc.is_in(filled, pa.array(_TRUE))
    return pc.if_else(filled.is_valid(), is_true, None)


def _settle_marks(
    found: dict[str, Numbers], columns: Columns, separator: str | None, locate: Locate
) -> tuple[set[str], list[str]]:
    """Ask where 1.234 or 1,234 is in doubt; give the marks in use, and notes.

    Such a cell was read by the separator alone. The other columns never change its
    value: they can only confirm that reading, or turn it into a question.
    """
    shown = {numbers.mark for numbers in found.values() if numbers.mark}
    marks, grouped = set(shown), []
    for name, numbers in found.items():
        if numbers.unclear is None:
            continue
        column = columns[name]
        has_comma = "," in str(column[numbers.unclear])
        assumed = "," if has_comma and separator == ";" else "."
        is_usual = separator in (",", ";") if has_comma else separator != ";"
        is_contradicted = OTHER_MARK[assumed] in shown
        if separator == "," and not has_comma and is_contradicted:
            # A program that writes 49.115 does not write 987 in the same column.
            has_point = pc.match_substring(without_markers(column), ".")
            is_contradicted = not pc.all(has_point).as_py()
        if is_contradicted or not (is_usual or assumed in shown):
            raise cell_error(name, column, locate)(numbers.unclear, UNCLEAR)
        marks.add(assumed)
        if has_comma and assumed == "." and "." not in shown:
            grouped.append(name)
    note = f"Read 1,234 as 1234 in {listed(grouped, 'column')}; or pass --decimal ,"
    return marks, [note] if grouped else []
