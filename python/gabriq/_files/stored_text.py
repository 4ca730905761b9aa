"""Writing back cells that came as text, and have no types of their own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gabriq._text.cells import Cells, contiguous, matches
from gabriq._text.numbers import without_markers

from .columns import Columns, for_each_column
from .formats import output_format
from .output import atomic_output
from .spell import as_text
from .stored import Stored

_SUFFIXES = {",": ".csv", ";": ".csv", "\t": ".tsv"}
_EXACT_DIGITS = 15
"""A float gives back any number of up to this many digits."""


@dataclass(frozen=True, eq=False)
class StoredText(Stored):
    numeric: frozenset[str] = frozenset()
    """The columns that were read as numbers."""
    label: str | None = None
    separator: str = ""
    edit: Callable[[dict[int, str]], bytes] | None = None
    """Gives the file's own bytes, with new labels in some rows."""

    def write(self, path: Path, changed: Columns, added: Columns) -> None:
        def typed(name: str) -> Cells:
            cells, is_measured = self.columns[name], name in self.numeric
            if name == self.label:
                return cells
            return _typed(cells, self.style.decimal, is_measured)

        if output_format(path) != "text":
            super().write(path, for_each_column(typed, self.columns) | changed, added)
        elif (
            added
            or not self.edit
            or _SUFFIXES.get(self.separator) != path.suffix.lower()
        ):
            super().write(path, changed, added)
        else:
            labels = {}
            for name, cells in changed.items():
                old, new = self.columns[name].fill_null(""), cells.fill_null("")
                rows = pc.indices_nonzero(pc.not_equal(old, new))
                labels = dict(
                    zip(rows.to_pylist(), new.take(rows).to_pylist(), strict=True)
                )
            with atomic_output(path) as draft:
                draft.write_bytes(self.edit(labels))


def _typed(cells: Cells, mark: str, is_measured: bool) -> Cells:
    """Numbers for a format that has them, if they would spell the text again.

    That excludes 007, +1, 1E5, units and digit groups. In a column of measurements,
    zeros that pad every cell to the same number of decimals are mere formatting, and
    one kind of missing-value marker is a gap.
    """
    number = rf"-?(?:0|[1-9][0-9]*)(?:[{mark}][0-9]+)?(?:e[-+][0-9]+)?|-?inf"
    if not matches(without_markers(cells[:20]).drop_null(), number).all():
        return cells
    text = contiguous(without_markers(cells))
    filled, gaps = text.drop_null(), pc.unique(contiguous(cells).filter(text.is_null()))
    if not len(filled) or len(gaps) > 1 or (gaps.drop_null() and not is_measured):
        return cells
    if matches(filled, "0|-?[1-9][0-9]*").all():
        try:
            return pc.cast(text, pa.int64())
        except pa.ArrowInvalid:
            return cells
    if not matches(filled, number).all():
        return cells
    if mark != ".":
        text = pc.replace_substring(text, mark, ".")
    floats = pc.cast(text, pa.float64())
    if is_measured:
        return cells if _loses_digits(text.drop_null()) else floats
    return floats if as_text(floats).equals(text) else cells


def _loses_digits(numbers: Cells) -> bool:
    has_exponent = pc.match_substring(numbers, "e")
    may_have_zeros = numbers.filter(pc.or_(pc.ends_with(numbers, "0"), has_exponent))
    if matches(may_have_zeros, r".*\.[0-9]+0(e.*)?").any():
        decimals = pc.replace_substring_regex(numbers, r"^[^.]*|e.*", "")
        if len(pc.unique(pc.utf8_length(decimals))) > 1:
            return True
    is_long = pc.greater(pc.binary_length(numbers), _EXACT_DIGITS)
    risky = numbers.filter(pc.or_(is_long, has_exponent))
    # Most are spelt as Arrow itself would spell their float.
    odd = risky.filter(pc.not_equal(risky, as_text(pc.cast(risky, pa.float64()))))
    return not all(map(_survives, odd.to_pylist()))


def _survives(number: str) -> bool:
    """Whether its float, printed with as many digits, is the same number."""
    digits = number.partition("e")[0].replace(".", "").lstrip("-0") or "0"
    again = f"{float(number):.{len(digits) - 1}e}"
    return again.partition("e")[0].replace(".", "").lstrip("-") == digits
