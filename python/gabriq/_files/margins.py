"""The rows that people put around the data: units, totals and footnotes."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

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
    while end > 2 and (_is_footnote(rows[end - 1]) or _is_total(rows[:end])):
        end -= 1
    # Under a narrow table, a cell on its own is an ordinary row with a gap.
    is_wide = any(sum(map(bool, row)) > 2 for row in rows[:end][-10:])
    n_footer = len(rows) - end
    return n_footer if is_wide and n_footer <= _MAX_FOOTER else 0


def footer_notes(rows: Sequence[Row]) -> list[str]:
    starts = (next(filter(None, row))[:40] for row in rows)
    return [f"Skipped the row {start!r} below the table." for start in starts]


def refuse_sums(frame: pd.DataFrame) -> None:
    """Catch a row of totals that no word gives away."""
    numbers = frame.select_dtypes("number")
    last = numbers.iloc[-1].to_numpy(float)
    telling = np.flatnonzero(np.isfinite(last) & (last != 0))
    if len(frame) < 8 or len(telling) < 2:
        return
    with np.errstate(all="ignore"):
        # One column at a time, since the first nearly always settles it.
        for at in telling.tolist():
            total = np.nansum(numbers.iloc[:-1, at].to_numpy(float))
            if not abs(total / last[at] - 1) < 1e-3:
                return
    raise ValueError("the last row is the total of the rows above; delete it")


def _is_footnote(row: Row) -> bool:
    return len(row[0].split()) > 1 and not is_number(row[0]) and not any(row[1:])


def _is_total(rows: Sequence[Row]) -> bool:
    *above, row = rows
    word, *rest = filter(None, row)
    return (
        _TOTAL.fullmatch(word) is not None
        and all(cell in NA_MARKERS or is_number(cell) for cell in rest)
        # "average" is also a fine label.
        and "" in row
        and not any(word in other for other in above)
    )
