"""Delimited text: its separator, its header and footer, and its rows."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from gabriq._text.cells import Cells, concatenated
from gabriq._text.numbers import NA_MARKERS, PATTERNS, is_number

from .columns import text_array
from .header import HEAD_ROWS, Header, find_header
from .limits import NO_ROWS
from .margins import count_footer, footer_note, refuse_sums, without_repeats
from .parse import parse_columns
from .quotes import refuse_swallowed_rows
from .records import Record, Text, is_empty
from .request import Request
from .source import Encoding, n_breaks
from .stored_text import StoredText
from .table import Table
from .write import Style, protected

_HEAD_BYTES = 2**19


def read_delimited(data: bytes, encoding: Encoding, request: Request) -> Table:
    """Read UTF-8 text, which the file held in `encoding`."""
    start = _line_start(data, request.header or 1)
    rows = data[start:].removesuffix(b"\x1a")  # The end of a file, in MS-DOS
    text = Text(rows, ",", request.quotes is not False, request.header or 1)
    text = replace(text, separator=request.separator or _separator(text, request))
    head = _head(text)
    lines = [record.line for record in head]
    header = find_header([_cells(r, text) for r in head], lines, request)
    first = head[header.first_data_row]
    body = replace(text, data=text.data[first.start :], first_line=first.line)
    body, footer = _without_footer(body)
    columns, notes = _columns(body, header, request)

    kept, repeats = without_repeats([*columns.values()], header.cells, body.locate)
    if kept is not None:
        columns = {name: cells.take(kept) for name, cells in columns.items()}
        if not len(kept):
            raise ValueError(NO_ROWS)
    parsed = parse_columns(
        columns,
        header.label,
        request,
        lambda row: body.locate(row if kept is None else int(kept[row])),
        separator=text.separator,
    )
    refuse_sums(parsed.frame)
    style = Style(
        separator=";" if text.separator == ";" else ",",
        decimal=parsed.decimal,
        # Excel takes UTF-8 without the mark for the system's legacy encoding.
        bom=not encoding.is_plain_utf8,
        newline="\r\n" if text.data[: first.start].endswith(b"\r\n") else "\n",
    )
    column = header.names.index(header.label) if header.label else 0
    labels = columns[header.label] if header.label else None
    layout = replace(body, data=b""), start + first.start  # The body is a second copy.
    edit = partial(_edited, data, encoding, *layout, kept, column, labels)
    stored = StoredText(
        columns,
        header.spellings,
        style,
        parsed.numeric,
        header.label,
        text.separator,
        edit,
    )
    notes = [*header.notes, *notes, *repeats, *footer, *parsed.notes]
    return Table.of(parsed.frame, header.label, stored, notes)


def _edited(
    data: bytes,
    encoding: Encoding,
    dialect: Text,
    offset: int,
    kept: NDArray[np.intp] | None,
    column: int,
    labels: Cells,
    cells: dict[int, str],
) -> bytes:
    """The file with some cells of a column replaced. Its rows start at `offset`."""
    by_record = {
        row if kept is None else int(kept[row]): cells[row] for row in sorted(cells)
    }
    body = replace(dialect, data=data[offset:])
    # With an apostrophe, a label that the file has, such as -ve, would be a new class.
    new = text_array(list(by_record.values()))
    fields = protected(new, body.separator, spared=labels).to_pylist()
    pieces, done = [data[:offset]], 0
    for (start, end), field in zip(body.spans(by_record, column), fields, strict=True):
        if field.startswith('"') and not body.quotes:
            raise ValueError(f"the label {field} needs quotes, which this file lacks")
        was_quoted = body.quotes and body.data[start:end].lstrip().startswith(b'"')
        is_bare = field and not field.startswith('"')
        spelt = f'"{field}"' if was_quoted and is_bare else field
        pieces += [body.data[done:start], spelt.encode()]
        done = end
    return encoding.encode(b"".join([*pieces, body.data[done:]]).decode())


def _line_start(data: bytes, line: int) -> int:
    breaks = re.finditer(rb"\r\n?|\n", data)
    found = next(islice(breaks, line - 2, None), None) if line > 1 else None
    if line > 1 and found is None:
        raise ValueError(f"there is no line {line}; check --header")
    return found.end() if found else 0


def _head(text: Text) -> list[Record]:
    """The first rows: fewer of them where they are very long."""
    head: list[Record] = []
    for record in islice(text.records(), HEAD_ROWS):
        if record.start > _HEAD_BYTES and len(head) >= 10:
            break
        head.append(record)
    return head


def _cells(record: Record, text: Text) -> list[str]:
    """Between spaces, the # before a header is no cell of its own."""
    first, *rest = record.cells
    if text.separator == " " and first == "#" and rest:
        return [f"# {rest[0]}", *rest[1:]]
    return record.cells


def _separator(text: Text, request: Request) -> str:
    """The separator that splits the most rows into equally many fields."""

    def agreement(separator: str) -> float:
        head = _head(replace(text, separator=separator))
        rows = [record.cells for record in head]
        if separator == " " and not any(map(is_number, rows[-1] if rows else [])):
            return 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        share = max(widths.values(), default=0) / max(len(rows), 1)
        # Spaces also occur in titles and beside real separators, so they come last.
        return share / 2 if separator == " " else share

    if _is_one_column(text, request.decimal):
        return ";"
    # Ties go to the earlier one: the commas of "1,5;2,5" are decimal marks.
    scores = {separator: agreement(separator) for separator in "\t;|, "}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _is_one_column(text: Text, decimal: str | None) -> bool:
    """Whether the commas of lines such as "1,5" are decimal marks."""
    head = _head(replace(text, separator="\n", quotes=False))
    lines = [line for record in head if (line := record.stripped[0]) not in NA_MARKERS]
    if not lines or decimal == ".":
        return False
    has_header = "," not in lines[0]
    numbers = lines[1:] if has_header else lines
    return (
        (has_header or decimal == ",")
        and any("," in line for line in numbers)
        and all(re.fullmatch(PATTERNS[","], line) for line in numbers)
    )


def _without_footer(text: Text) -> tuple[Text, list[str]]:
    lines = text.data[-(2**16) :].splitlines(keepends=True)
    lines = lines[len(text.data) > 2**16 :][-HEAD_ROWS:]
    start = len(text.data) - sum(map(len, lines))
    starts, rows = [], []
    for line in lines:
        for record in replace(text, data=line).records():
            starts.append(start)
            rows.append(record.stripped)
        start += len(line)
    n = count_footer(rows)
    # After an odd number of quotes, these lines are the inside of a cell.
    if not n or (text.quotes and text.data.count(b'"', 0, starts[-n]) % 2):
        return text, []
    notes = [
        footer_note(f"line {text.first_line + n_breaks(text.data[:start])}", row)
        for start, row in zip(starts[-n:], rows[-n:], strict=True)
    ]
    return replace(text, data=text.data[: starts[-n]].rstrip(b"\r\n")), notes


def _columns(
    body: Text, header: Header, request: Request
) -> tuple[dict[str, Cells], list[str]]:
    """The columns, without those that trailing separators make."""
    names, unnamed = header.names, header.unnamed
    n_needed = max(
        (at + 1 for at, n in enumerate(names) if n not in unnamed), default=1
    )
    columns = body.columns(len(names), n_needed)
    if not len(columns[0]):
        raise ValueError(NO_ROWS)
    n_blank = n_breaks(body.data.rstrip(b"\r\n")) + 1 - len(columns[0])
    if n_blank and body.quotes and b'"' in body.data:
        inside = [n_breaks(bytes(concatenated(c.drop_null(), " "))) for c in columns]
        n_blank -= sum(inside)
        for at in np.flatnonzero(inside).tolist() if request.quotes is None else ():
            refuse_swallowed_rows(body, columns, at)
    named = {
        name: cells
        for name, cells in zip(names, columns, strict=False)
        if name not in unnamed or not is_empty(cells)
    }
    if header.label is not None and header.label not in named:
        raise ValueError(f"column {header.label!r} is empty; name another as the label")
    return named, [f"Skipped {n_blank:,} blank line(s)."] if n_blank else []
