"""The rows that people put around the data: units, totals and footnotes."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from gabriq._text.cells import Cells, Locate
from gabriq._text.numbers import NA_MARKERS, is_number, mostly_numbers

Row = Sequence[str]

_MAX_FOOTER = 20
_NO_UNIT = re.compile(r"[-\N{EN DASH}\N{EM DASH}]+|\[.*\]|\(.*\)")
_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|mean|average|summe|gesamt|somme):?")


def is_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` has words or dashes above the numbers, and nothing above text."""
    if len(below) < 2 or any(re.match(r"[-+]?\.?\d(?!/)", cell) for cell in row):
        return False
    units = []
    for cell, column in zip(row, zip_longest(*below, fillvalue=""), strict=False):
        if mostly_numbers(column):
            units.append(cell)
        elif cell and not _NO_UNIT.fullmatch(cell):
            return False
    return not any(map(is_number, units)) and any(
        cell not in NA_MARKERS or _NO_UNIT.fullmatch(cell) for cell in units
    )


def count_footer(rows: Sequence[Row]) -> int:
    """How many of the last non-blank rows are totals or footnotes."""
    end = len(rows)
    while end > 2 and (_is_footnote(rows[:end]) or _is_total(rows[:end])):
        end -= 1
    # Under a narrow table, a cell on its own is an ordinary row with a gap.
    is_wide = any(sum(map(bool, row)) > 2 for row in rows[:end][-10:])
    n_footer = len(rows) - end
    return n_footer if is_wide and n_footer <= _MAX_FOOTER else 0


def footer_note(place: str, row: Row) -> str:
    return f"Skipped {place}, below the table: {next(filter(None, row), '')[:40]!r}."


def without_repeats(
    columns: list[Cells], header: Row | None, locate: Locate
) -> tuple[NDArray[np.intp] | None, list[str]]:
    """The rows to keep if the header recurs, as it does where files were joined."""
    is_repeat = np.full(len(columns[0]), len(header or ()) > 1)
    for cells, name in zip(columns, header or (), strict=False):
        if is_repeat.any():
            text = pc.utf8_trim(cells.fill_null(""), " \ufeff")
            is_repeat &= np.asarray(pc.equal(text, name.strip(" ")))
    if not is_repeat.any() or not any(c and not is_number(c) for c in header or ()):
        return None, []
    place, count = locate(int(is_repeat.argmax())), is_repeat.sum()
    note = f"Skipped {count:,} repeat(s) of the header, the first on {place}."
    return np.flatnonzero(~is_repeat), [note]


def refuse_sums(frame: pd.DataFrame) -> None:
    """Catch a row of totals that no word gives away."""
    numbers = frame.select_dtypes("number", exclude="timedelta")
    last = numbers.iloc[-1:].astype(float).iloc[0].to_numpy(float, na_value=np.nan)
    telling = np.flatnonzero(np.isfinite(last) & (last != 0))
    if len(frame) < 8 or len(telling) < 2:
        return
    with np.errstate(all="ignore"):
        # One column at a time, since the first nearly always settles it.
        for at in telling.tolist():
            total = np.nansum(numbers.iloc[:-1, at].to_numpy(float, na_value=np.nan))
            if not abs(total / last[at] - 1) < 1e-3:
                return
    raise ValueError("the last row is the total of the rows above; delete it")


def _is_footnote(rows: Sequence[Row]) -> bool:
    *above, row = rows
    if any(row[1:]) or not _is_phrase(row[0]):
        return False
    # Where rows start with a phrase, so does one whose other cells are still empty.
    starts = [_is_phrase(other[0]) for other in above if any(other[1:])]
    is_marked = re.match(r"[#*(]|\w+( \w+)?: ", row[0]) is not None
    return len(row) == 1 or is_marked or 4 * sum(starts) <= len(starts)


def _is_phrase(cell: str) -> bool:
    return len(cell.split()) > 1 and not is_number(cell) and not cell[0].isdigit()


def _is_total(rows: Sequence[Row]) -> bool:
    *above, row = rows
    word, *rest = [cell for cell in row if cell] or [""]
    return (
        _TOTAL.fullmatch(word) is not None
        and all(cell in NA_MARKERS or is_number(cell) for cell in rest)
        # "average" is also a fine label.
        and "" in row
        and not any(word in other for other in above)
    )
