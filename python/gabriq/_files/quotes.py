"""Two stray quotes make valid CSV, in which one cell holds all the rows between."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow.compute as pc

from gabriq._text.cells import Cells
from gabriq._text.numbers import is_number, mostly_numbers

from .header import HEAD_ROWS
from .records import Text

_MOST = 0.75
_CONVINCING = 4
"""So many fields that suit their columns are no chance, even among many long texts."""


def refuse_swallowed_rows(text: Text, columns: list[Cells], at: int) -> None:
    """Raise for a cell of column `at` whose lines look like whole rows."""
    cells, width = columns[at], len(columns)
    habits = {k: _habit(column) for k, column in enumerate(columns) if k != at}
    gap = r"[ \t]+" if text.separator == " " else rf"\x{ord(text.separator):02x}"
    n_breaks, n_gaps = (
        np.asarray(pc.count_substring_regex(cells, pattern).fill_null(0))
        for pattern in (r"[\r\n]+", gap)
    )
    evidence = {}
    for row in np.flatnonzero((n_breaks > 0) & (n_gaps >= n_breaks * (width - 1))):
        first, *inner, last = (
            cells[row].as_py().encode().replace(b"\r", b"\n").split(b"\n")
        )
        # The first and the last line have their other fields outside the cell.
        lines: list[Sequence[str | None]] = [
            [*[None] * at, *text.split(first)],
            *(text.split(line) for line in inner if line.strip()),
            [*text.split(last), *[None] * (width - at - 1)],
        ]
        whole = [line for line in lines if len(line) == width]
        verdicts = [
            suits(field.strip())
            for line in whole
            for k, field in enumerate(line)
            if field is not None and (suits := habits.get(k))
        ]
        if len(whole) >= _MOST * len(lines) and sum(verdicts) >= _MOST * len(verdicts):
            evidence[int(row)] = len(verdicts)
    are_usual = 2 * len(evidence) >= np.count_nonzero(n_breaks)
    for position, n_fields in evidence.items():
        if are_usual or n_fields >= _CONVINCING:
            raise ValueError(
                f"{text.locate(position)} has a quote that joins it to the lines "
                "below, which look like rows; pass --no-quotes if quotes are plain "
                "text here, or --quotes if they are one cell"
            )


def _habit(column: Cells) -> Callable[[str], bool] | None:
    """A test of whether a field suits the column, if that is numbers or categories."""
    head = [(cell or "").strip() for cell in column[:HEAD_ROWS].to_pylist()]
    seen = set(head)
    if mostly_numbers(head):
        return lambda field: field in seen or is_number(field)
    return seen.__contains__ if 2 * len(seen) < len(head) else None
