"""Two stray quotes make valid CSV, in which one cell holds all the rows between."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from gabriq._text.cells import Cells
from gabriq._text.numbers import NA_MARKERS, is_number, mostly_numbers

from .header import HEAD_ROWS
from .records import Text

_OWN = "\0"
"""Stands for a field outside the cell, which proves nothing."""


def refuse_swallowed_rows(text: Text, columns: list[Cells]) -> None:
    """Raise for a cell whose lines have the fields, and the values, of whole rows."""
    heads = [[(c or "").strip() for c in cs[:HEAD_ROWS].to_pylist()] for cs in columns]
    numeric = {at for at, head in enumerate(heads) if mostly_numbers(head)}
    levels = {
        at: set(head) for at, head in enumerate(heads) if 2 * len(set(head)) < len(head)
    }

    def fit(fields: list[str], skipped: int) -> Iterator[bool]:
        """For each field of a column that has a habit, whether it follows it."""
        for at, field in enumerate(map(str.strip, fields)):
            if at == skipped or field == _OWN:
                continue
            if at in numeric:
                yield field in NA_MARKERS or is_number(field)
            elif at in levels:
                yield field in levels[at]

    width = len(columns)
    for at, cells in enumerate(columns):
        n_lines = np.asarray(pc.count_substring_regex(cells, r"[\r\n]+").fill_null(0))
        if not n_lines.any():
            continue
        gap = r"[ \t]+" if text.separator == " " else rf"\x{ord(text.separator):02x}"
        n_gaps = np.asarray(pc.count_substring_regex(cells, gap).fill_null(0))
        rows = np.flatnonzero((n_lines > 0) & (n_gaps >= n_lines * (width - 1)))
        for row in rows.tolist():
            # The first and last lines share their other fields with the row itself.
            lines = cells[row].as_py().encode().splitlines()
            pieces = [text.split(line) for line in lines if line.strip()]
            if len(pieces) < 2:
                continue
            pieces[0] = [_OWN] * at + pieces[0]
            pieces[-1] += [_OWN] * (width - at - 1)
            whole = [piece for piece in pieces if len(piece) == width]
            if len(whole) < 0.75 * len(pieces):
                continue
            verdicts = [ok for piece in whole for ok in fit(piece, at)]
            is_unusual = len(rows) == np.count_nonzero(n_lines)
            if np.mean(verdicts) > 0.75 if verdicts else is_unusual:
                raise ValueError(
                    f"{text.locate(row)} has a quote that makes one cell of "
                    f"{len(pieces):,} lines, which look like rows; pass --no-quotes if "
                    "quotes are plain text here, or --quotes if the cell is right"
                )
