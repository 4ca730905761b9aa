"""Numbers as people write them: decimal marks, digit groups and missing values."""

import re
from collections.abc import Callable, Iterable

import pandas as pd

NA_MARKERS = frozenset(
    spelling
    for marker in (
        *("", "?", "-", "--", ".", "\N{EN DASH}", "\N{EM DASH}", "NA", "N/A", "n.a."),
        *("<NA>", "NaN", "-nan", "null", "none", "missing", "\\N", "#N/A"),
    )
    for spelling in (marker, marker.lower(), marker.upper(), marker.capitalize())
)

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_GROUPERS = _SPACES + "'\N{RIGHT SINGLE QUOTATION MARK}"
_UNITS = "$€£¥%"
_OTHER_MARK = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    sign = "[-+\N{MINUS SIGN}]?"
    grouper = f"[{_OTHER_MARK[mark]}{_GROUPERS}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouper}[0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    before, after = f"[{_UNITS}][{_SPACES}]?", f"[{_SPACES}]?[{_UNITS}]"
    signed = f"(?:{sign}(?:{before})?|{before}{sign}){digits}(?:{after})?"
    return f"(?:{signed}|{sign}(?:[Ii]nf(?:inity)?|INF))"


PATTERNS = {mark: _pattern(mark) for mark in ".,"}
ANY_NUMBER = re.compile(f"(?:{'|'.join(PATTERNS.values())})")


def is_number(cell: str) -> bool:
    return ANY_NUMBER.fullmatch(cell) is not None


def mostly_numbers(cells: Iterable[str]) -> bool:
    verdicts = [is_number(cell) for cell in cells if cell not in NA_MARKERS]
    return 2 * sum(verdicts) > len(verdicts)


def evident_mark(cells: "pd.Series[str]") -> str | None:
    """The decimal mark that more cells can be read with, if there is one."""
    points, commas = (cells.str.fullmatch(PATTERNS[mark]).sum() for mark in ".,")
    return "." if points > commas else "," if commas > points else None


def as_text(column: pd.Series) -> "pd.Series[str]":
    """Text without stray spaces, and NaN where a cell is empty."""
    text = column.astype(str).str.strip()
    return text.where(column.notna() & (text != ""))


def typed(
    text: "pd.Series[str]",
    *,
    decimal: str | None,
    usual_mark: str | None,
    locate: Callable[[int], str],
) -> pd.Series:
    """Convert a column of numbers, and leave any other column as it is.

    The decimal mark is `decimal` if given, then the one that the column shows, then
    `usual_mark`, that of the whole table. `locate` names the place of a row.
    """
    cells = text[text.notna() & ~text.isin(NA_MARKERS)]
    # A spread of cells is enough to spare long text columns the full check.
    if len(cells) and not mostly_numbers(cells.iloc[:: len(cells) // 500 + 1]):
        return text

    def fault(cells: "pd.Series[str]", problem: str) -> ValueError:
        place = f"{locate(cells.index[0])}, column {text.name!r}"
        return ValueError(f"{place}: {cells.iloc[0]!r} {problem}")

    words = cells[~cells.str.fullmatch(ANY_NUMBER.pattern)]
    # Many words among the numbers are codes ("A/5 211") or categories ("5+").
    if len(words) > 2 and (len(words) > len(cells) / 10 or cells.nunique() <= 12):
        return text
    if len(words):
        raise fault(
            words,
            "is not a number, unlike the rest of the column; "
            "correct or empty the cell, or delete the row if it holds no data",
        )

    mark = decimal or evident_mark(cells) or usual_mark
    if mark is None and len(unclear := cells[cells.str.contains("[.,]")]):
        raise fault(
            unclear,
            "could have a decimal mark or a thousands separator; "
            "name the decimal mark with --decimal . or --decimal ,",
        )
    mark = mark or "."
    if len(misfits := cells[~cells.str.fullmatch(PATTERNS[mark])]):
        raise fault(
            misfits,
            f"is not a number with the decimal mark {mark!r}; "
            f"correct it, or pass --decimal {_OTHER_MARK[mark]}",
        )
    if len(cells) and cells.str.fullmatch("[0-9]{19,}").any():
        return text  # Identifiers: as floats, different ones would become equal.
    return to_numbers(cells, mark).reindex(text.index)


def to_numbers(cells: "pd.Series[str]", mark: str) -> pd.Series:
    """The values of cells that match ``PATTERNS[mark]``."""
    plain = (
        cells.str.replace(f"[{_OTHER_MARK[mark]}{_GROUPERS}{_UNITS}]", "", regex=True)
        .str.replace(",", ".")
        .str.replace("\N{MINUS SIGN}", "-")
    )
    return pd.to_numeric(plain)
