"""Workbooks: which sheet holds the table, and its cells."""

import datetime as dt
import io
import re
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, BinaryIO

import numpy as np

from gabriq._text.names import folded, listed

from .columns import column_of
from .header import HEAD_ROWS, Header, find_header
from .limits import NO_ROWS, RefusalError, check_archive, unreadable_as
from .margins import Row, count_footer, footer_note, refuse_sums, without_repeats
from .parse import parse_columns
from .request import Request
from .spell import as_text
from .stored import Stored
from .table import Table
from .xlsx_survey import survey

_ISO_DURATION = re.compile(r"PT([0-9]{1,9})H([0-9]{2})M([0-9]{2}(?:\.[0-9]+)?)S")
_LARGEST_INTEGER = 1e15
"""Workbooks store every number as a float, and show up to 15 digits."""


@dataclass(frozen=True, eq=False)
class _Sheet:
    title: str
    rows: list[list[Any]]
    """The rows that are not blank, without the columns that are."""
    numbers: list[int]
    uncalculated: str | None

    def header(self, request: Request) -> Header:
        head = _texts(self.rows[:HEAD_ROWS])
        return find_header(head, self.numbers[:HEAD_ROWS], request, "row")

    def has_labels(self, request: Request) -> bool:
        header = self.header(request)
        if header.label is None:
            return False
        at = header.names.index(header.label)
        return any(row[at] is not None for row in self.rows[header.first_data_row :])

    def n_filled(self) -> int:
        return sum(len(row) - row.count(None) for row in self.rows)


def read_workbook(file: BinaryIO, request: Request) -> Table:
    if find_spec("python_calamine") is None:
        raise ValueError(
            "the package python_calamine is needed to read this file; "
            'in gabriq\'s source folder, run: pip install ".[excel]"'
        )
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with unreadable_as("a spreadsheet without a password"):
        check_archive(file)
        data = file.read()
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        is_visible = {
            sheet.name: sheet.visible == SheetVisibleEnum.Visible
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        }
        titles = _titles(is_visible, request.sheet)
        sheets = [_load(book, file, title, request.header) for title in titles]
    sheet = _choose(sheets, request, [t for t in is_visible if t not in titles])
    if b"opendocument" in data[:100]:
        sheet = replace(sheet, rows=[list(map(_duration, row)) for row in sheet.rows])
    notes = [f"Read sheet {sheet.title!r}."] if len(is_visible) > 1 else []
    return _table(sheet, request, notes)


def _titles(is_visible: dict[str, bool], wanted: str | None) -> list[str]:
    if wanted is None:
        return [title for title in is_visible if is_visible[title]]
    named = [title for title in is_visible if folded(title) == folded(wanted)]
    if not named:
        known = listed(list(is_visible), "sheet", limit=20)
        raise RefusalError(f"there is no sheet {wanted!r}; choose among {known}")
    return [wanted] if wanted in named else named[:1]


def _load(book: Any, file: BinaryIO, title: str, first_row: int | None) -> _Sheet:
    found = survey(file, title)
    found.check_extent(title)
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    grid = sheet.to_python(preserve_errors=True, empty_as_none=True)
    top = sheet.start[0] + 1 if sheet.start else 1
    filled = {
        number: row
        for number, row in enumerate(grid, top)
        if number >= (first_row or 1) and not all(map(_is_blank, row))
    }
    columns = (c for c in zip(*filled.values(), strict=True) if c.count(None) < len(c))
    rows = [list(row) for row in zip(*(map(_value, c) for c in columns), strict=True)]
    return _Sheet(title, rows, list(filled), found.uncalculated)


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _value(cell: Any) -> Any:
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < _LARGEST_INTEGER else cell
    return None if cell == "" else getattr(cell, "value", cell)  # An error's own text


def _duration(cell: Any) -> Any:
    """calamine leaves OpenDocument's durations of a day or more as their ISO text."""
    if not isinstance(cell, str) or not (found := _ISO_DURATION.fullmatch(cell)):
        return cell
    hours, minutes, seconds = map(float, found.groups())
    return dt.timedelta(hours=hours, minutes=minutes, seconds=seconds)


def _texts(rows: list[list[Any]]) -> list[Row]:
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


def _choose(sheets: list[_Sheet], request: Request, others: list[str]) -> _Sheet:
    """The sheet that has the label column or, without a label, the most cells."""
    tables, errors = [], []
    for sheet in sorted(sheets, key=_Sheet.n_filled, reverse=True):
        try:
            sheet.header(request)
            tables.append(sheet)
        except ValueError as error:
            errors.append(f"sheet {sheet.title!r}: {error}")
    tables = [sheet for sheet in tables if sheet.has_labels(request)] or tables
    if len(tables) > 1 and request.label is not None:
        titles = listed([s.title for s in sheets if s in tables], "sheet")
        problem = f"{titles} each have a column {request.label!r}"
        raise ValueError(f"{problem}; choose one with --sheet")
    if tables:
        return tables[0]
    others = [
        s.title for s in sheets if f"sheet {s.title!r}:" not in errors[0]
    ] + others
    hint = f". --sheet can choose {listed(others, 'sheet')}" if others else ""
    raise ValueError((errors[0] if errors else NO_ROWS) + hint)


def _table(sheet: _Sheet, request: Request, notes: list[str]) -> Table:
    if sheet.uncalculated:
        raise ValueError(
            f"sheet {sheet.title!r}, cell {sheet.uncalculated}: the formula has no "
            "stored value; open the workbook in a spreadsheet program and save it"
        )
    header = sheet.header(request)
    rows = sheet.rows[header.first_data_row :]
    numbers = np.array(sheet.numbers[header.first_data_row :])
    tail = [[cell.strip() for cell in row] for row in _texts(rows[-HEAD_ROWS:])]
    footer = []
    if n := count_footer(tail):
        places = (f"row {number}" for number in numbers[-n:])
        footer = list(map(footer_note, places, tail[-n:]))
        rows, numbers = rows[:-n], numbers[:-n]
    n_blank = numbers[-1] - numbers[0] + 1 - len(numbers)
    blank = [f"Skipped {n_blank:,} blank row(s)."] if n_blank else []

    def locate(row: int) -> str:
        return f"sheet {sheet.title!r}, row {numbers[row]}"

    repeats: list[str] = []
    if header.cells and any(row[-1] == header.cells[-1] for row in rows):
        texts = [as_text(list(cells)) for cells in zip(*rows, strict=True)]
        kept, repeats = without_repeats(texts, header.cells, locate)
        if kept is not None:
            rows, numbers = [rows[at] for at in kept], numbers[kept]
    if not rows:
        raise ValueError(NO_ROWS)
    needed = {*header.names} - header.unnamed | {header.label}
    columns = {
        name: column_of(cells)
        for name, cells in zip(header.names, zip(*rows, strict=True), strict=True)
        if name in needed or not all(map(_is_blank, cells))
    }
    parsed = parse_columns(columns, header.label, request, locate)
    refuse_sums(parsed.frame)
    notes = [*notes, *header.notes, *blank, *repeats, *footer, *parsed.notes]
    return Table.of(
        parsed.frame, header.label, Stored(columns, header.spellings), notes
    )
