"""Where a table starts, what its columns are called, and which holds the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median_high

from gabriq._text.names import find_column, folded, unique_names
from gabriq._text.numbers import NA_MARKERS, is_number, mostly_numbers

from .limits import MAX_TEXT_COLUMNS, check_width
from .margins import Row, is_units

HEAD_ROWS = 100
NO_ROWS = "there are no rows of data; check that this is the right file"


@dataclass(frozen=True)
class Header:
    names: list[str]
    unnamed: set[str]
    label: str | None
    first_data_row: int
    notes: tuple[str, ...]


def find_header(rows: Sequence[Row], label: str | None) -> Header:
    """Interpret the first non-blank rows of a table, whose cells are stripped."""
    if not rows:
        raise ValueError(NO_ROWS)
    check_width(max(map(len, rows)), MAX_TEXT_COLUMNS)
    usual_fill = median_high(map(_fill, rows[len(rows) // 2 :]))
    start = 0
    while start + 1 < len(rows) and _is_title(rows[start:], usual_fill):
        start += 1
    notes = [f"Skipped {start} title row(s) above the table."] if start else []

    first, body = rows[start], rows[start + 1 :]
    if _lacks_corner(first, body):
        first = ["", *first]
        notes.append("The header is one cell short: took column 1 for row names.")
    if _is_data(first, body, label):
        cells = numbered_names(len(first))
        notes.append("Found no header: the columns are column_1, column_2 and so on.")
    elif not body:
        raise ValueError(NO_ROWS)
    else:
        cells = list(first)
        start += 1
        if all(is_number(cell) for cell in cells if cell):
            notes.append("Took the first row for column names, though it is numbers.")
        if is_units(body[0], body[1:]):
            start += 1
            notes.append("Skipped the row of units below the header.")

    names = unique_names(cell or f"Unnamed: {i}" for i, cell in enumerate(cells))
    unnamed = {name for name, cell in zip(names, cells, strict=True) if not cell}
    label = find_column(names, label)
    if label is not None and cells.count(label) > 1:
        raise ValueError(f"several columns are called {label!r}; rename all but one")
    return Header(names, unnamed, label, start, tuple(notes))


def numbered_names(width: int, stem: str = "column") -> list[str]:
    return [f"{stem}_{number}" for number in range(1, width + 1)]


def _fill(row: Row) -> int:
    return sum(map(bool, row))


def _is_title(rows: Sequence[Row], usual_fill: int) -> bool:
    row, following = rows[:2]
    if all(cell in NA_MARKERS or is_number(cell) for cell in row):
        return False
    if row[0].startswith("#") and len(row) != len(rows[-1]):
        return True
    # The header of an index column is empty, yet its row is no title.
    fill = _fill(row) + (not row[0] and bool(rows[-1][0]))
    if fill >= usual_fill:
        return False
    header_follows = _fill(following) > fill and not any(map(is_number, following))
    has_numbers = any(map(is_number, rows[-1]))
    is_sparse_data = len(row) == len(following) and (
        is_number(row[0]) or is_number(row[-1])
    )
    return (2 * fill <= usual_fill and not is_sparse_data) or (
        header_follows and has_numbers
    )


def _lacks_corner(first: Row, body: Sequence[Row]) -> bool:
    """Whether the rows start with their names, which R's write.table does not head."""
    if {len(row) for row in body} != {len(first) + 1} or any(map(is_number, first)):
        return False
    names = [row[0] for row in body]
    if len(set(names)) < len(names) or not any(row[-1] for row in body):
        return False
    if all(map(str.isdigit, names)):  # A few integers can differ by chance.
        return len(names) >= 20 or names == [str(i + 1) for i in range(len(names))]
    return not any(map(is_number, names))


def _is_data(first: Row, body: Sequence[Row], label: str | None) -> bool:
    """Whether `first` has numbers where the rows below it do, rather than names."""
    if not body:
        return all(map(is_number, first))
    columns = list(zip(first, zip_longest(*body, fillvalue=""), strict=False))
    named = [cell for cell in first if label and folded(cell) == folded(label)]
    if any(not is_number(cell) for cell in named):
        return False

    tops = [top for top, below in columns if mostly_numbers(below)]
    numbers = [top for top in tops if is_number(top)]
    words = [top for top in tops if top not in NA_MARKERS and not is_number(top)]
    # pandas calls columns 0, 1, 2..., which is also a fine first row of integers.
    if len(numbers) > 1 and numbers == list(map(str, range(len(numbers)))):
        below = [cell for top, cells in columns if top == "0" for cell in cells]
        if named or not first[0] or not any(c.lstrip("-").isdigit() for c in below):
            return False
    if words:  # Either names such as "id, 2023, 2024", or data with a bad cell.
        return len(numbers) >= len(words) and not all(map(str.isdigit, numbers))
    return bool(numbers)
