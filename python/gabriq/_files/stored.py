"""A file's own cells, kept so that they can be written back as they came."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from gabriq._text.cells import Cells, contiguous, matches, trimmed
from gabriq._text.numbers import without_markers

from .columns import Column, Columns, from_pandas, is_text, plain
from .formats import output_format
from .spell import as_text
from .write import Style, write_columns


@dataclass(frozen=True, eq=False)
class Stored:
    columns: Mapping[str, Column]
    spellings: Mapping[str, str] | None = field(default_factory=dict)
    """The header cell of each column, where it differs; None if there was no header."""
    style: Style = field(default_factory=Style)

    def taken_names(self) -> Collection[str]:
        return self.columns

    def write(self, path: Path, changed: Columns, added: Columns) -> None:
        """Write the columns, with `changed` in place of their namesakes."""
        is_bare = self.spellings is None and not added
        write_columns(
            {**self.columns, **changed, **added},
            path,
            spellings=None if is_bare else self.spellings or {},
            style=self.style,
        )


@dataclass(frozen=True, eq=False)
class StoredText(Stored):
    numeric: frozenset[str] = frozenset()
    """The columns that were read as numbers."""
    label: str | None = None

    def write(self, path: Path, changed: Columns, added: Columns) -> None:
        if output_format(path) != "text":
            typed = {
                name: _typed(cells, self.style.decimal, name in self.numeric)
                for name, cells in self.columns.items()
                if name != self.label
            }
            changed = typed | changed
        super().write(path, changed, added)


def _typed(cells: Cells, mark: str, is_measured: bool) -> Cells:
    """Numbers for a format that has them, if they would spell the text again.

    That excludes 007, +1, 1E5, units and digit groups. In a column of measurements,
    zeros that pad every cell to the same number of decimals are mere formatting.
    """
    text = contiguous(without_markers(cells))
    filled = text.drop_null()
    gaps = pc.unique(contiguous(cells).filter(text.is_null()))
    if not len(filled) or len(gaps) > 1 or (gaps.drop_null() and not is_measured):
        return cells
    whole = "-?(?:0|[1-9][0-9]*)"
    number = rf"{whole}(?:[{mark}][0-9]+)?(?:e[-+][0-9]+)?|-?inf"
    if not matches(filled[:20], number).all() or not matches(filled, number).all():
        return cells
    if matches(filled, "0|-?[1-9][0-9]*").all():
        try:
            return pc.cast(text, pa.int64())
        except pa.ArrowInvalid:
            return cells
    pointed = pc.replace_substring(filled, mark, ".")
    return cells if _loses_digits(pointed, is_measured) else _floats(text, mark)


def _floats(text: Cells, mark: str) -> Cells:
    return pc.cast(pc.replace_substring(text, mark, "."), pa.float64())


def _loses_digits(numbers: Cells, may_be_padded: bool) -> bool:
    # Most cells are as Arrow itself would spell their float.
    odd = numbers.filter(pc.not_equal(numbers, as_text(_floats(numbers, "."))))
    if matches(odd, r".*\.[0-9]+0(e.*)?").any():
        mantissas = pc.replace_substring_regex(numbers, r"^[^.]*|e.*", "")
        if not may_be_padded or len(pc.unique(pc.utf8_length(mantissas))) > 1:
            return True
    if matches(
        odd, r"-?[0-9]{16,}|.*e[-+]0*[3-9][0-9]{2}|.*e[-+]0*[1-9][0-9]{3,}"
    ).any():
        return True
    long = odd.filter(pc.greater(pc.utf8_length(odd), 16))
    return not all(map(_survives, long.to_pylist()))


def _survives(number: str) -> bool:
    """Whether its float, printed with as many digits, is the same number."""
    digits = number.partition("e")[0].replace(".", "").lstrip("-0") or "0"
    again = f"{float(number):.{len(digits) - 1}e}"
    return again.partition("e")[0].replace(".", "").lstrip("-") == digits


def with_labels(column: Column, labels: Mapping[int, object]) -> Column:
    """The column with some cells replaced by labels, which take its type."""
    rows = sorted(labels)
    if rows and not 0 <= rows[0] <= rows[-1] < len(column):
        raise ValueError(f"the rows to relabel must be from 0 to {len(column) - 1}")
    new = from_pandas(pd.Series([labels[row] for row in rows], dtype=object))
    if isinstance(column, list):
        return _list_with_labels(column, rows, new)
    column = contiguous(column)
    order = np.arange(len(column))
    order[rows] = len(column) + np.arange(len(rows))
    if not types.is_dictionary(column.type):
        both = pa.concat_arrays([plain(column), _as_type(new, plain(column).type)])
        return both.take(order).cast(column.type)
    new = _as_type(new, column.type.value_type)
    levels = pc.unique(pa.concat_arrays([column.dictionary, new.drop_null()]))
    indices = pa.concat_arrays([column.indices.cast("int32"), pc.index_in(new, levels)])
    index_type = column.type.index_type if len(levels) < 128 else pa.int32()
    return pa.DictionaryArray.from_arrays(
        indices.take(order).cast(index_type), levels, ordered=column.type.ordered
    )


def _as_type(labels: Column, kind: Any) -> Cells:
    text = isinstance(labels, list) or is_text(kind)
    try:
        return contiguous(as_text(labels) if text else labels).cast(kind)
    except pa.ArrowException:
        shown = ", ".join(map(repr, pc.unique(as_text(labels))[:5].to_pylist()))
        raise ValueError(
            f"the label column is stored as {kind}, and cannot hold all of {shown}; "
            "use labels of that type"
        ) from None


def _list_with_labels(cells: list[Any], rows: list[int], new: Column) -> list[Any]:
    """Among mixed cells, a label that is shown as "1" may be stored as a number."""
    stored = dict(zip(trimmed(as_text(cells)).to_pylist(), cells, strict=True))
    values = new if isinstance(new, list) else new.to_pylist()
    cells = cells.copy()
    for row, value in zip(rows, values, strict=True):
        known = stored.get(value) if isinstance(value, str) else None
        cells[row] = value if known is None or isinstance(known, str) else known
    return cells
