"""Numbers as people write them: decimal marks, digit groups and missing values.

This is the one parser, for files and for data frames. Arrow does the work on each
cell, and rounds correctly, so a number keeps every digit that a float can hold.
"""

import math
import re
from collections.abc import Callable, Hashable, Iterable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.api.types import is_scalar

from gabriq._text.cells import Cells, Locate, cell_error, matches, row_number, sample
from gabriq._text.names import quoted

NA_MARKERS = frozenset(
    spelling
    for marker in (
        *("", "?", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "NA", "N/A", "n.a."),
        *("<NA>", "NaN", "-nan", "null", "none", "missing", "\\N", "#N/A", "#DIV/0!"),
        *("#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
    )
    for spelling in (marker, marker.lower(), marker.upper(), marker.capitalize())
)
OTHER_MARK = {".": ",", ",": "."}

_MARKERS = pa.array(sorted(NA_MARKERS))
_MAX_LEVELS = 12
"""Up to this many distinct values, numbers beside words are categories."""
_MAX_WORD_SHARE = 0.75
_MIN_CODE_CELLS = 5
"""A word that so many cells of a numeric column share is no slip, but a code."""

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_GROUPERS = _SPACES + "'\N{RIGHT SINGLE QUOTATION MARK}"
_CURRENCIES = "$€£¥₹"
_MINUSES = "\N{MINUS SIGN}\N{EN DASH}"
_LIMIT = "(?:[<>]=?|[≤≥]) ?"
_EITHER_WAY = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_PLAIN = re.compile(r"\s*[-+]?[0-9]*[.,]?[0-9]*([eE][-+]?[0-9]+)?\s*")


def _pattern(mark: str) -> str:
    sign = f"[-+{_MINUSES}]?"
    thousands = f"[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[mark]}{_GROUPERS}][0-9]{{3}})+"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    digits = f"(?:(?:[0-9]+|{thousands}{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    before = f"[{_CURRENCIES}][{_SPACES}]?"
    after = f"(?:[eE][-+]?[0-9]+|[{_SPACES}]?[{_CURRENCIES}%])?"
    signed = f"(?:{sign}(?:{before})?|{before}{sign}){digits}{after}"
    debit = rf"(?:\((?:{before})?|{before}\(){digits}{after}\)|{digits}-"
    return f"(?:{signed}|{debit}|{sign}(?i:inf(?:inity)?))"


PATTERNS = {mark: _pattern(mark) for mark in ".,"}
ANY_NUMBER = re.compile(f"(?:{'|'.join(PATTERNS.values())})")
_NUMBER_OR_LIMIT = re.compile(f"(?:{_LIMIT})?{ANY_NUMBER.pattern}")


class Numbers(NamedTuple):
    """A column of numbers, and what its spelling showed."""

    values: Any
    """int64, uint64 or float64; nullable where a float would round an integer."""
    mark: str | None = None
    """The decimal mark, if some cell can be read in only one way."""
    unclear: int | None = None
    """If none can, the position of the first cell such as 1.234 or 1,234."""
    has_limits: bool = False
    """Whether a cell such as <0.2 was read as its limit."""
    codes: tuple[str, ...] = ()
    """The words, such as "pending", that were read as missing values."""

    def notes(self, name: Hashable) -> list[str]:
        readings = ["a cell such as <2 as its limit"] * self.has_limits
        readings += [f"{quoted(word)} as a missing value" for word in self.codes]
        return [f"In column {quoted(name)}, read {reading}." for reading in readings]


def is_number(cell: str) -> bool:
    return _NUMBER_OR_LIMIT.fullmatch(cell) is not None


def mostly_numbers(cells: Iterable[str]) -> bool:
    verdicts = [is_number(cell) for cell in cells if cell not in NA_MARKERS]
    return 2 * sum(verdicts) > len(verdicts)


def parse_numbers(
    column: pd.Series,
    *,
    decimal: str | None = None,
    locate: Locate = row_number,
    strict: bool = False,
) -> pd.Series | None:
    """The numbers in a column of text or objects, or None if it holds something else.

    Where neither `decimal` nor the column shows the decimal mark, it is the point, as
    in a file separated by commas. `locate` names the place of a position. With
    `strict`, the column must be numbers. The result's ``attrs["notes"]`` has a
    sentence for each liberty taken, which the user should be shown, and its
    ``attrs["decimal"]`` the mark that the column showed.

    Raises
    ------
    ValueError
        Naming a cell that is no number, in a column of numbers.

    Examples
    --------
    >>> parse_numbers(pd.Series(["1,5", "n/a", "1.200,25"])).tolist()
    [1.5, nan, 1200.25]
    >>> parse_numbers(pd.Series(["2", "3", "4", "5+"])) is None
    True
    """
    if not strict and _is_plainly_text(spelt(column.iloc[sample(len(column))])):
        return None
    fault = cell_error(column.name, column.array, locate)
    numbers = read_numbers(spelt(column), fault, decimal=decimal, strict=strict)
    if numbers is None:
        return None
    series: pd.Series = pd.Series(numbers.values, column.index, name=column.name)
    series.attrs |= {"notes": numbers.notes(column.name), "decimal": numbers.mark}
    return series


def spelt(column: pd.Series) -> Cells:
    """A column as text, with its stored numbers spelt without a decimal mark."""
    try:
        return pa.array(column, pa.large_string(), from_pandas=True)
    except (pa.ArrowException, TypeError, UnicodeError, OverflowError):
        return pa.array(map(_spelt_cell, column), pa.large_string())


def _spelt_cell(cell: Any) -> str | None:
    if not is_scalar(cell):
        return type(cell).__name__
    if pd.isna(cell):
        return None
    is_fraction = isinstance(cell, Real | Decimal) and not isinstance(cell, Integral)
    if is_fraction and math.isfinite(cell):
        digits, exponent = f"{float(cell):.16e}".split("e")
        return f"{digits.replace('.', '')}e{int(exponent) - 16}"
    return str(cell).encode(errors="replace").decode()


def read_numbers(
    cells: Cells,
    fault: Callable[[int, str], ValueError],
    *,
    decimal: str | None = None,
    comma_is_decimal: bool = False,
    strict: bool = False,
) -> Numbers | None:
    """As `parse_numbers`. `comma_is_decimal` says how to read an unclear 1,234."""
    first = [cell for cell in cells[:20].to_pylist() if cell is not None]
    if all(cell in NA_MARKERS or _PLAIN.fullmatch(cell) for cell in first):
        if numbers := _read_plain(cells, first, decimal, comma_is_decimal):
            return numbers
    elif not strict and _is_plainly_text(cells.take(sample(len(cells)))):
        return None
    return _read_formatted(
        without_markers(cells), fault, decimal, comma_is_decimal, strict
    )


def without_markers(cells: Cells) -> Cells:
    """Trimmed text, with a null for each cell that says that it has no number."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, _MARKERS), None, cells)


def _is_plainly_text(some: Cells) -> bool:
    """Whether a sample of a column is enough to spare the rest the check."""
    words = without_markers(some).drop_null()
    return len(words) >= 100 and matches(words, _NUMBER_OR_LIMIT.pattern).mean() < 0.05


def _read_plain(
    cells: Cells, first: list[str], decimal: str | None, comma_is_decimal: bool
) -> Numbers | None:
    """The quick way, for nothing but digits, signs, exponents and one kind of mark."""
    mark = decimal or ("," if any("," in cell for cell in first) else ".")
    pointed = cells
    if mark == ",":
        if pc.any(pc.match_substring(without_markers(cells), ".")).as_py():
            return None
        pointed = pc.replace_substring(cells, ",", ".")
    is_tidy = all(cell == cell.strip() and cell not in NA_MARKERS for cell in first)
    floats = _floats(pointed) if is_tidy else None
    if floats is None:
        pointed = without_markers(pointed)
        if (floats := _floats(pointed)) is None:
            return None

    def shows_mark(cell: str) -> bool:
        is_filled = cell.strip() not in NA_MARKERS
        return is_filled and mark in cell and not re.search(_EITHER_WAY + r"\s*$", cell)

    if any(map(shows_mark, first)):
        return Numbers(floats, mark)
    has_mark = pc.match_substring(pointed, ".").fill_null(False)
    if not pc.any(has_mark).as_py():
        values = _whole_if_possible(pointed, floats)
        return None if values is None else Numbers(values)
    if decimal or not matches(pointed.filter(has_mark), _EITHER_WAY).all():
        return Numbers(floats, mark)
    if mark == "," and not comma_is_decimal:
        return None
    return Numbers(floats, unclear=pc.index(has_mark, True).as_py())


def _read_formatted(
    cells: Cells,
    fault: Callable[[int, str], ValueError],
    decimal: str | None,
    comma_is_decimal: bool,
    strict: bool,
) -> Numbers | None:
    """The thorough way, which looks at each distinct cell once."""
    distinct = pc.unique(cells).drop_null()
    positions = pc.index_in(cells, distinct)

    def first(mask: NDArray[np.bool_]) -> int:
        return int(pc.index(pa.array(mask).take(positions), True).as_py())

    bare = pc.replace_substring_regex(distinct, f"^{_LIMIT}", "")
    is_limit = np.asarray(pc.not_equal(bare, distinct))
    fits = {mark: matches(bare, PATTERNS[mark]) for mark in ".,"}
    is_word = ~(fits["."] | fits[","])
    counts = np.bincount(positions.drop_null(), minlength=len(distinct))
    if not strict and _are_categories(distinct, counts, is_word, is_limit):
        return None
    is_code = is_word & (counts >= _MIN_CODE_CELLS) & matches(distinct, r"[^0-9]+")
    if counts[is_code].sum() > _MAX_WORD_SHARE * counts.sum():
        is_code[:] = False
    if (is_slip := is_word & ~is_code).any():
        raise fault(first(is_slip), _not_a_number(strict))
    if is_code.any():
        codes = distinct.filter(is_code)
        cells = pc.if_else(pc.is_in(cells, codes), None, cells)
        numbers = _read_formatted(cells, fault, decimal, comma_is_decimal, strict)
        return numbers and numbers._replace(codes=tuple(sorted(codes.to_pylist())))

    points, commas = (counts[fits[mark]].sum() for mark in ".,")
    shown = "." if points > commas else "," if commas > points else None
    has = {mark: np.asarray(pc.match_substring(bare, mark)) for mark in ".,"}
    usual = "," if comma_is_decimal and not has["."].any() else "."
    mark = decimal or shown or usual
    if not fits[mark].all():
        raise fault(
            first(~fits[mark]),
            f"is not a number with the decimal mark {mark!r}; "
            f"correct it, or pass --decimal {OTHER_MARK[mark]}",
        )
    unclear = None
    if not (decimal or shown) and (has["."] | has[","]).any():
        unclear = first(has["."] | has[","])
        if has["."].any() and has[","].any():
            raise fault(unclear, UNCLEAR)

    plain = _undecorated(bare, mark)
    floats = np.asarray(pc.cast(plain, pa.float64()))
    is_percent = matches(bare, r".*%\)?")
    if is_percent.any() and (lacks_sign := ~is_percent & (abs(floats) > 1)).any():
        problem = "stands among percentages; add the % sign, or take it off the others"
        raise fault(first(lacks_sign), problem)
    floats = np.append(floats, np.nan)[np.asarray(positions.fill_null(len(distinct)))]
    values = _whole_if_possible(plain.take(positions), floats)
    if values is None and not strict:
        return None
    values = floats if values is None else values
    return Numbers(values, shown, unclear, bool(is_limit.any()))


UNCLEAR = (
    "could have a decimal mark or a thousands separator; "
    "name the decimal mark with --decimal . or --decimal ,"
)


def _not_a_number(strict: bool) -> str:
    if strict:
        return "is not a number; correct or empty the cell"
    return (
        "is not a number, unlike the rest of the column; correct or empty the cell, or "
        "declare the column with --kind COLUMN=category (kinds= in Python)"
    )


def _are_categories(
    distinct: Cells,
    counts: NDArray[np.intp],
    is_word: NDArray[np.bool_],
    is_limit: NDArray[np.bool_],
) -> bool:
    """Whether the cells that are no numbers belong to the column, and are no slips."""
    n_words, n_cells = counts[is_word].sum(), counts.sum()
    if len(distinct) <= _MAX_LEVELS:  # As in 2, 3, 4, 5+
        is_open_ended = is_limit.any() or matches(distinct, r"[0-9]+ ?[-+]").any()
        return bool(is_open_ended or n_words > 1 or 2 * n_words >= n_cells > 0)
    are_codes = is_word.sum() > max(2, len(distinct) / 10)  # As in 17599, A/5 21171
    return bool(are_codes or n_words > _MAX_WORD_SHARE * n_cells or is_limit.all())


def _undecorated(cells: Cells, mark: str) -> Cells:
    """Cells that match ``PATTERNS[mark]``, as a programming language spells them."""
    ornaments = f"[{OTHER_MARK[mark]}{_GROUPERS}{_CURRENCIES})]"
    cells = pc.replace_substring_regex(cells, ornaments, "")
    cells = pc.replace_substring_regex(cells, f"[({_MINUSES}]", "-")
    if pc.any(pc.ends_with(cells, "-")).as_py():
        cells = pc.replace_substring_regex(cells, "^(.*)-$", r"-\1")
    return pc.replace_substring(pc.replace_substring(cells, ",", "."), "%", "e-2")


def _floats(cells: Cells) -> NDArray[np.float64] | None:
    try:
        return np.asarray(pc.cast(cells, pa.float64()))
    except pa.ArrowInvalid:
        return None


def _whole_if_possible(plain: Cells, floats: NDArray[np.float64]) -> Any:
    """Integers if the cells are written so; None if they are too long, as codes are."""
    is_gap = np.isnan(floats)
    digits = pc.ascii_ltrim(plain, "+-")
    if is_gap.any():
        digits = digits.filter(~is_gap)
    if not pc.all(pc.ascii_is_decimal(digits)).as_py():
        return floats
    if np.nanmax(abs(floats)) < 2**53:
        return floats if is_gap.any() else floats.astype(np.int64)
    plain = pc.if_else(is_gap, None, pc.ascii_ltrim(plain, "+"))
    for kind in (pa.int64(), pa.uint64()):
        try:
            exact = np.array(pc.cast(plain, kind).fill_null(0))
        except pa.ArrowInvalid:
            continue
        return pd.arrays.IntegerArray(exact, is_gap) if is_gap.any() else exact
    return None
