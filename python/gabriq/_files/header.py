"""Where a table starts, what its columns are called, and which holds the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median_high

from gabriq._text.names import find_column, folded, unique_names
from gabriq._text.numbers import NA_MARKERS, is_number, mostly_numbers

from .limits import MAX_TEXT_COLUMNS, NO_ROWS, check_width
from .margins import Row, is_units
from .request import Request

HEAD_ROWS = 100
_COMMENT_MARKS = ("#", "%")


@dataclass(frozen=True)
class Header:
    names: list[str]
    cells: Row | None
    """The names as the file spells them, if it has any."""
    label: str | None
    first_data_row: int
    notes: tuple[str, ...]

    @property
    def unnamed(self) -> set[str]:
        pairs = zip(self.names, self.cells or (), strict=False)
        return {name for name, cell in pairs if not cell.strip()}

    @property
    def spellings(self) -> dict[str, str] | None:
        if self.cells is None:
            return None
        return dict(zip(self.names, self.cells, strict=True))


def find_header(
    written: Sequence[Row], lines: Sequence[int], request: Request, noun: str = "line"
) -> Header:
    """Interpret the first non-blank rows of a table, which start on these lines."""
    if not written:
        raise ValueError(NO_ROWS)
    check_width(max(map(len, written)), MAX_TEXT_COLUMNS)
    rows = [[cell.strip() for cell in row] for row in written]
    if request.header and request.header != lines[0]:
        problem = f"no row starts on {noun} {request.header}"
        raise ValueError(f"{problem}; give --header the {noun} of the column names")
    start = 0 if request.header is not None else _count_titles(rows, request.label)
    notes = []
    if lines[start] > 1:
        skipped = (
            f"{noun} 1" if lines[start] == 2 else f"{noun}s 1 to {lines[start] - 1}"
        )
        notes.append(f"Skipped {skipped}, above the table.")

    first, body = rows[start], rows[start + 1 :]
    cells: Row | None = written[start]
    if request.header != 0 and _lacks_corner(first, body):
        first, cells = ["", *first], ["", *written[start]]
        notes.append("The header is one cell short: took column 1 to have no name.")
    if request.header == 0 or (
        request.header is None and _is_data(first, body, request.label)
    ):
        first, cells = numbered_names(len(first)), None
        if request.header is None:
            notes.append(
                "Found no header: the columns are column_1, column_2 and so on. "
                f"If {noun} {lines[start]} is one, pass --header {lines[start]}."
            )
    elif not body:
        raise ValueError(NO_ROWS)
    else:
        if request.header is None and all(is_number(cell) for cell in first if cell):
            notes.append("Took the first row for column names, though it is numbers.")
        first = [first[0].removeprefix("# "), *first[1:]]  # As numpy.savetxt writes it
        start += 1
        if is_units(body[0], body[1:]):
            notes.append(f"Skipped {noun} {lines[start]}, a row of units.")
            start += 1

    names = unique_names(cell or f"Unnamed: {i}" for i, cell in enumerate(first))
    label = find_column(names, request.label)
    if label is not None and first.count(label) > 1:
        raise ValueError(f"several columns are called {label!r}; rename all but one")
    return Header(names, cells, label, start, tuple(notes))


def numbered_names(width: int, stem: str = "column") -> list[str]:
    return [f"{stem}_{number}" for number in range(1, width + 1)]


def _fill(row: Row) -> int:
    return sum(map(bool, row))


def _count_titles(rows: Sequence[Row], label: str | None) -> int:
    usual_fill = median_high(map(_fill, rows[len(rows) // 2 :]))
    count = 0
    while count + 1 < len(rows) and (
        _is_comment(rows[count:], label)
        or _is_numbering(rows[count:])
        or _is_above_names(rows[count:], label)
        or _is_title(rows[count:], usual_fill)
    ):
        count += 1
    return count


def _is_comment(rows: Sequence[Row], label: str | None) -> bool:
    """A header may start with # too, but then it is as wide as the data that follow."""
    row, following, *below = rows
    if not row[0].startswith(_COMMENT_MARKS):
        return False
    if row[0][1:2] == " " and all(map(is_number, [row[0][2:], *row[1:]])):
        return True
    if _has_name(row, label) and not any(_has_name(r, label) for r in rows[1:]):
        return False
    if len(row) != len(following) or _fill(row) == 1 < _fill(following):
        return True
    if following[0].startswith(_COMMENT_MARKS) and rows[-1][0][:1] != row[0][0]:
        return True
    return _has_name(following, label) or _has_names_over_numbers(following, below)


def _is_numbering(rows: Sequence[Row]) -> bool:
    """Whether the first row only counts the columns that the second one names."""
    row, following, *below = rows
    filled = [cell for cell in row if cell]
    counts = (list(map(str, range(first, first + len(filled)))) for first in (0, 1))
    return filled in counts and _has_names_over_numbers(following, below)


def _is_above_names(rows: Sequence[Row], label: str | None) -> bool:
    """Whether only the second row has the label's name, as below X1, X2, Y."""
    row, following, *below = rows
    return (
        _has_name(following, label)
        and not any(map(is_number, following))
        and not any(_has_name(other, label) for other in (row, *below))
    )


def _has_name(row: Row, label: str | None) -> bool:
    cells = (cell for cell in row if not is_number(cell))
    return label is not None and folded(label) in map(folded, cells)


def _has_names_over_numbers(row: Row, below: Sequence[Row]) -> bool:
    columns = zip(row, zip_longest(*below, fillvalue=""), strict=False)
    tops = [top for top, cells in columns if mostly_numbers(cells)]
    return not any(map(is_number, tops)) and not NA_MARKERS.issuperset(tops)


def _is_title(rows: Sequence[Row], usual_fill: int) -> bool:
    row, following = rows[:2]
    if all(cell in NA_MARKERS or is_number(cell) for cell in row):
        return False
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
    """Whether the rows start with a name or a class, which the header leaves out."""
    if {len(row) for row in body} != {len(first) + 1} or any(map(is_number, first)):
        return False
    names = [row[0] for row in body]
    if not any(row[-1] for row in body):
        return False
    if len(set(names)) < len(names):
        columns = zip(*body, strict=True)
        return [*map(mostly_numbers, columns)] == [False] + [True] * len(first)
    if all(map(str.isdigit, names)):  # A few integers can differ by chance.
        return len(names) >= 20 or names == [str(i + 1) for i in range(len(names))]
    return not any(map(is_number, names))


def _is_data(first: Row, body: Sequence[Row], label: str | None) -> bool:
    """Whether `first` has numbers, or else words, as the rows below it do."""
    if not body:
        return all(map(is_number, first))
    columns = list(zip(first, zip_longest(*body, fillvalue=""), strict=False))
    named = [cell for cell in first if label and folded(cell) == folded(label)]
    if _has_name(first, label):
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
    return bool(numbers) or _words_recur(first, body)


def _words_recur(first: Row, body: Sequence[Row]) -> bool:
    others = [row for row in body if row != first]  # A header may be repeated whole.
    columns = zip(first, zip_longest(*others, fillvalue=""), strict=False)
    recurs = [top in below for top, below in columns if top]
    return 2 * sum(recurs) >= len(recurs) > 0
