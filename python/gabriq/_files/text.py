"""Delimited text: pandas does the parsing, the csv module finds lines and faults."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes

from gabriq._text.numbers import (
    NA_MARKERS,
    PATTERNS,
    as_text,
    evident_mark,
    is_number,
    mostly_numbers,
    typed,
)

from .header import HEAD_ROWS, Header, find_header
from .margins import count_footer, footer_notes, refuse_sums
from .table import Table


@dataclass(frozen=True)
class _Text:
    """UTF-8 bytes whose rows of interest start at `first_line`."""

    data: bytes
    separator: str
    first_line: int = 1

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8", newline="")

    def offset(self) -> int:
        return len("".join(islice(self.lines(), self.first_line - 1)).encode())

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The non-blank rows, each with the number of its first line."""
        lines: Iterator[str] = islice(self.lines(), self.first_line - 1, None)
        if self.separator == " ":
            lines = (" ".join(line.split()) for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        line = self.first_line
        for row in reader:
            if any(map(str.strip, row)):
                yield line, row
            line = self.first_line + reader.line_num

    def locate(self, row: int) -> str:
        return f"line {next(islice(self.rows(), row, None))[0]}"

    def check_widths(self, header: Header) -> None:
        width = needed = len(header.names)
        while needed and header.names[needed - 1] in header.unnamed:
            needed -= 1
        for line, row in self.rows():
            if len(row) < needed or any(map(str.strip, row[width:])):
                raise ValueError(
                    f"line {line} has {len(row)} field(s) where {needed} are expected; "
                    "correct or delete it, and check its quotes and separators"
                )

    def parse(self, header: Header, columns: list[str], **options: Any) -> pd.DataFrame:
        buffer = io.BytesIO(self.data)
        buffer.seek(self.offset())
        # Columns of mixed types are read again as text, so the warning is moot.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: pd.DataFrame = pd.read_csv(
                buffer,
                sep=r"\s+" if self.separator == " " else self.separator,
                names=header.names,
                usecols=columns,
                index_col=False,
                skipinitialspace=True,
                keep_default_na=False,
                **{"dtype": str, "na_values": [""], **options},
            )
        return frame


def read_text(path: Path, label: str | None, decimal: str | None) -> Table:
    csv.field_size_limit(2**31 - 1)  # A cell may hold a whole document.
    data, encoding = _utf8(path)
    text, footer = _without_footer(_with_separator(data, decimal))
    head = list(islice(text.rows(), HEAD_ROWS))
    rows = [[cell.strip() for cell in row] for _, row in head]
    header = find_header(rows, label)
    text = replace(text, first_line=head[header.first_data_row][0])

    columns = zip(*rows[header.first_data_row :], strict=False)
    samples = {
        name: cells
        for name, cells in zip(header.names, columns, strict=False)
        if name != header.label and mostly_numbers(cells)
    }
    # Trailing separators in the header alone make no columns.
    widest = max(map(len, rows[header.first_data_row :]))
    names = header.names[:widest] + [
        name for name in header.names[widest:] if name not in header.unnamed
    ]
    header = replace(header, names=names)
    sampled = [cell for cells in samples.values() for cell in cells]
    mark = decimal or evident_mark(pd.Series(sampled, dtype=str))
    # Each marker costs time in each column; one that comes later is found by `typed`.
    gaps = {"", "NA", *NA_MARKERS.intersection(sampled)}
    frame = _parse_checked(text, header, dict.fromkeys(samples, gaps), mark or ".")

    # Where commas separate the fields, a bare 1.234 is not in doubt.
    trusted_kinds = "iuf" if mark or text.separator in ", " else "iu"
    dtypes = frame.dtypes.to_dict()
    unparsed = [name for name in samples if dtypes[name].kind not in trusted_kinds]
    if unparsed:
        frame = _with_columns(frame, dict(text.parse(header, unparsed).items()))
    textual = [name for name in names if name not in samples] + unparsed
    frame = _with_columns(frame, {name: as_text(frame[name]) for name in textual})

    blank = _blank_rows(text, header, frame)
    empty = [n for n in names if n in header.unnamed and frame[n].isna().all()]
    frame = _without(frame, blank, empty)
    if mark is None and unparsed:
        mark = evident_mark(pd.concat([frame[name] for name in unparsed]).dropna())
    converted = {
        name: typed(frame[name], decimal=decimal, usual_mark=mark, locate=text.locate)
        for name in textual
        if name != header.label and name in frame
    }
    frame = _with_columns(frame, converted)
    refuse_sums(frame)

    def original() -> pd.DataFrame:
        return _without(text.parse(header, names), blank, empty)

    notes = (*header.notes, *footer)
    return Table(
        frame, header.label, original, notes, text.separator, mark or ".", encoding
    )


def _utf8(path: Path) -> tuple[bytes, str]:
    """The text in UTF-8, and the encoding in which its author can open a copy."""
    # Tables do not look like prose, and scoring them as such garbles valid UTF-8.
    match = from_bytes(
        path.read_bytes(),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=float("inf"),
        steps=1,
        chunk_size=1,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise ValueError("this is not readable text; save it as CSV in UTF-8")
    if match.encoding == "utf_8" and not match.bom:
        return bytes(match.raw), "utf-8"
    # Excel takes UTF-8 without a byte order mark for the legacy encoding.
    return str(match).encode(), "utf-8-sig"


def _with_separator(data: bytes, decimal: str | None) -> _Text:
    """Choose the separator that splits the most rows into equally many fields."""

    def agreement(text: _Text) -> float:
        rows = [row for _, row in islice(text.rows(), HEAD_ROWS)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if text.separator == " " and not any(map(is_number, rows[-1] if rows else [])):
            return 0
        share = max(widths.values(), default=0) / max(len(rows), 1)
        # Spaces also occur in titles and beside real separators, so they come last.
        return share / 2 if text.separator == " " else share

    if _is_one_column(data, decimal):
        return _Text(data, ";")
    # Ties go to the earlier one: the commas of "1,5;2,5" are decimal marks.
    best = max((_Text(data, separator) for separator in "\t;|, "), key=agreement)
    return best if agreement(best) else _Text(data, ",")


def _is_one_column(data: bytes, decimal: str | None) -> bool:
    """Whether the commas of lines such as "1,5" are decimal marks."""
    filled = (line.strip() for line in _Text(data, ",").lines())
    lines = list(islice((line for line in filled if line not in NA_MARKERS), HEAD_ROWS))
    if not lines or decimal == ".":
        return False
    has_header = "," not in lines[0]
    numbers = lines[1:] if has_header else lines
    return (
        (has_header or decimal == ",")
        and any("," in line for line in numbers)
        and all(re.fullmatch(PATTERNS[","], line) for line in numbers)
    )


def _without_footer(text: _Text) -> tuple[_Text, list[str]]:
    lines = text.data[-(2**16) :].splitlines(keepends=True)[1:][-HEAD_ROWS:]
    start = len(text.data) - sum(map(len, lines))
    starts, rows = [], []
    for line in lines:
        for _, row in replace(text, data=line).rows():
            starts.append(start)
            rows.append([cell.strip() for cell in row])
        start += len(line)
    n = count_footer(rows)
    # After an odd number of quotes, these lines are the inside of a cell.
    if not n or text.data.count(b'"', 0, starts[-n]) % 2:
        return text, []
    return replace(text, data=text.data[: starts[-n]]), footer_notes(rows[-n:])


def _parse_checked(
    text: _Text, header: Header, gaps: dict[str, set[str]], decimal: str
) -> pd.DataFrame:
    """Parse at full speed, and scan for ragged rows only if there may be some.

    `gaps` holds the missing-value markers of each numeric column.
    """
    names = header.names
    try:
        frame = text.parse(
            header,
            names,
            dtype={name: str for name in names if name not in gaps},
            na_values={name: gaps.get(name, {""}) for name in names},
            decimal=decimal,
        )
    except pd.errors.ParserError as error:
        text.check_widths(header)
        last_line = max(line for line, _ in text.rows())
        raise ValueError(
            f"line {last_line} cannot be split into fields; close any open quote"
        ) from error
    # A short row leaves a gap in the last column; a long one adds a separator.
    separators = text.data.count(text.separator.encode(), text.offset())
    if frame[names[-1]].hasnans or separators != len(frame) * (len(names) - 1):
        text.check_widths(header)
    return frame


def _blank_rows(text: _Text, header: Header, frame: pd.DataFrame) -> list[int]:
    """The rows that hold only separators; one that says "NA, NA" is not blank."""
    if not (frame.iloc[:, 0].hasnans and frame.isna().all(axis=1).any()):
        return []
    cells = text.parse(header, header.names).apply(as_text)
    return frame.index[cells.isna().all(axis=1)].tolist()


def _with_columns(frame: pd.DataFrame, new: dict[Any, Any]) -> pd.DataFrame:
    """Assigning one column after another takes quadratic time."""
    changed = pd.DataFrame(new, frame.index, copy=False)
    return pd.concat([frame.drop(columns=list(new)), changed], axis=1)[frame.columns]


def _without(frame: pd.DataFrame, rows: list[int], columns: list[str]) -> pd.DataFrame:
    if not rows and not columns:
        return frame  # Dropping nothing would still copy everything.
    return frame.drop(index=rows, columns=columns).reset_index(drop=True)
