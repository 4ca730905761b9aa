"""Splitting delimited text into cells.

`Text.records` defines the result, and knows each row's line. Arrow's parser is far
quicker but forgives broken quotes, so it gets only text on which the two agree.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from gabriq._text.cells import Cells, matches

from .source import n_breaks

_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)")
_BLOCK_SIZE = 2**22


class Record(NamedTuple):
    line: int
    start: int
    """The offset of its first byte."""
    cells: list[str]
    has_stray_quote: bool

    @property
    def stripped(self) -> list[str]:
        return [cell.strip() for cell in self.cells]


@dataclass(frozen=True)
class Text:
    """Rows in UTF-8. The separator " " stands for any run of spaces and tabs."""

    data: bytes
    separator: str
    quotes: bool = True
    first_line: int = 1

    def records(self) -> Iterator[Record]:
        """The rows that are not blank."""
        at, line = 0, self.first_line
        while at < len(self.data) and (physical := _LINE.match(self.data, at)):
            if self.quotes and b'"' in physical[1]:
                cells, end, is_stray = self._split_quoted(at)
                n_lines = n_breaks(self.data[at:end])
            else:
                cells, end, is_stray = self.split(physical[1]), physical.end(), False
                n_lines = 1
            if is_stray or any(map(str.strip, cells)):
                yield Record(line, at, cells, is_stray)
            at, line = end, line + n_lines

    def split(self, line: bytes) -> list[str]:
        """The cells of a line whose quotes mean nothing."""
        if self.separator == " ":
            return re.findall(r"[^ \t]+", line.decode())
        return line.decode().split(self.separator)

    def locate(self, row: int) -> str:
        return f"line {next(islice(self.records(), row, None)).line}"

    def spans(self, rows: Collection[int], column: int) -> Iterator[tuple[int, int]]:
        """Where one cell of each of some rows starts and ends, in their order."""
        for row, record in enumerate(islice(self.records(), max(rows, default=-1) + 1)):
            if row not in rows:
                continue
            if self.quotes:
                fields = self._field.finditer(self.data, record.start)
                field = next(islice(fields, column, None))
                spelt = field[0][:-1] if field[3] else field[0].rstrip(b"\r\n")
                yield field.start(), field.start() + len(spelt)
            else:
                sizes = [len(cell.encode()) for cell in record.cells]
                start = record.start + sum(sizes[:column]) + column
                yield start, start + sizes[column]

    def columns(self, width: int, n_needed: int) -> list[Cells]:
        """The cells of the rows that are not blank, with a null for an empty cell.

        A row has at least `n_needed` cells, and nothing after the first `width`.
        """
        columns = self.columns_by_arrow()
        if columns is None or len(columns) < n_needed or not is_empty(*columns[width:]):
            return self.columns_by_record(width, n_needed)
        return columns[:width]

    def columns_by_record(self, width: int, n_needed: int) -> list[Cells]:
        rows = []
        for line, _, cells, has_stray_quote in self.records():
            if has_stray_quote:
                raise ValueError(
                    f"line {line} has a quote that opens a cell and does not close it; "
                    "correct it, or pass --no-quotes if quotes are plain text here"
                )
            if len(cells) < n_needed or any(map(str.strip, cells[width:])):
                raise ValueError(
                    f"line {line} has {len(cells)} field(s) where {n_needed} are "
                    "expected; correct or delete it, and check its quotes and "
                    "separators. --header and --separator override what was assumed"
                )
            rows.append(cells[:width] + [""] * (width - len(cells)))
        return [
            pa.array([row[at] or None for row in rows], pa.large_string())
            for at in range(width)
        ]

    def columns_by_arrow(self) -> list[Cells] | None:
        """None unless the quotes are regular and all rows are equally long."""
        first = next(self.records(), None)
        has_quotes = self.quotes and b'"' in self.data
        if first is None or self.data.startswith("\ufeff".encode()):
            return None
        if has_quotes and not self._has_regular_quotes():
            return None
        data = _squeezed(self.data) if self.separator == " " else self.data
        names = [str(at) for at in range(len(first.cells))]
        # Arrow drops a line feed from a cell if a block ends just before it.
        size = max(_BLOCK_SIZE, 4096 * len(names))
        while any(data[at - 1] == ord("\r") for at in range(size, len(data), size)):
            size += 1 + size // 64
        try:
            table = csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(column_names=names, block_size=size),
                csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char='"' if has_quotes else False,
                    newlines_in_values=has_quotes,
                ),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.large_string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        is_blank = np.ones(len(table), dtype=bool)
        for column in table.columns:
            if is_blank.any():
                is_blank &= _are_blank(column)
        return list((table.filter(~is_blank) if is_blank.any() else table).columns)

    def _has_regular_quotes(self) -> bool:
        if self.separator == " ":
            return False
        ends = rf"\x{ord(self.separator):02x}\r\n"
        field = rf'(?:"(?:[^"]|"")*"| *(?:[^" {ends}][^{ends}]*)?)'
        whole = pa.array([self.data], pa.large_binary())
        return bool(matches(whole, rf"{field}(?:[{ends}]{field})*")[0])

    @cached_property
    def _field(self) -> re.Pattern[bytes]:
        """Matches a quoted or a bare cell, and then a separator or the line's end."""
        if self.separator == " ":
            spaces, ends, between = r"[ \t]*+", r" \t", r"[ \t]++"
            line_end = r"[ \t]*+(?:\r\n?|\n|\Z)"
            quoted, bare = rf'{spaces}"((?:[^"]++|"")*+)"', spaces
        else:
            ends = between = rf"\x{ord(self.separator):02x}"
            line_end = r"\r\n?|\n|\Z"
            quoted, bare = r' *+"((?:[^"]++|"")*+)" *+', ""
        bare += rf"([^{ends}\r\n]*+)"
        return re.compile(rf"(?:{quoted}|{bare})(?:{line_end}|({between}))".encode())

    def _split_quoted(self, at: int) -> tuple[list[str], int, bool]:
        """The cells of the row at an offset, its end, and whether a quote is stray."""
        cells, is_stray = [], False
        for field in self._field.finditer(self.data, at):
            quoted, bare, separator = field.groups()
            if quoted is None:
                is_stray |= bare.lstrip(b" ").startswith(b'"')
            cells.append(bare if quoted is None else quoted.replace(b'""', b'"'))
            if separator is None:
                break
        return [cell.decode() for cell in cells], field.end(), is_stray


def _are_blank(cells: Cells) -> NDArray[np.bool_]:
    return np.asarray(pc.utf8_is_space(cells).fill_null(True))


def is_empty(*columns: Cells) -> bool:
    return all(_are_blank(cells).all() for cells in columns)


def _squeezed(data: bytes) -> bytes:
    """With one space between cells, and none around a line."""
    data = data.replace(b"\t", b" ").replace(b"\r", b"\n")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
