"""Telling what a column holds: a quantity, a category, or nothing to measure by."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from gabriq._inputs.labels import NO_LABEL
from gabriq._text import numbers as written
from gabriq._text.names import listed
from gabriq._text.spelling import encodable, usual_spellings

MAX_CATEGORIES = 32
"""Indicators per column, which bounds the memory that a column of text can take."""

IDS = "IDs or row numbers"
DATES = "dates or times"
TEXT = "free text or too many distinct values"
CONSTANT = "constant"
LABEL_COPY = "a copy of the label"

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|unnamed: \d+(\.\d+)?|idx|level_0"
    r"|_*index(_level_\d+_*)?|row([\W_]?(id|n[or]|num|number))?|nr\.?|no\.|#"
    r"|(sample|serial|record|case|order|customer|invoice|patient)[\W_]?(n[or]\.?|number))"
    r"|.*[a-z](Id|ID)|"
)
_TIME_NAME = re.compile(r"(?i)time|_at$")
_DATE_NAME = re.compile(r"(?<![a-zA-Z])(date|DATE)|Date")
_DATE = re.compile(
    r"(?i)(\d{4}[-/]\d\d?([-/]\d\d?)?|\d{1,4}([-/.])\d\d?\3\d{2,4}|\d\d?:\d\d"
    r"|(\w+,? )?(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
    r"[ -](\d\d?,? )?\d{2,4})([ T:].*)?"
)


class Notes:
    """What was done, as one sentence for all the columns that were treated alike."""

    def __init__(self) -> None:
        self._columns: dict[str, list[Hashable]] = {}

    def add(self, action: str, names: Iterable[Hashable]) -> None:
        for name in names:
            self._columns.setdefault(action, []).append(name)

    def leave_out(self, reason: str, names: Iterable[Hashable]) -> None:
        self.add(f"Left out as {reason}", names)

    def sentences(self) -> tuple[str, ...]:
        return tuple(f"{k}: {listed(v, 'column')}." for k, v in self._columns.items())


def is_id_name(name: Hashable) -> bool:
    return isinstance(name, str) and bool(_ID_NAME.fullmatch(name.strip()))


def integer_kind(name: Hashable, values: NDArray[Any], alone: bool) -> str | None:
    """Why a column of whole numbers is no quantity, if it is none."""
    if (values != values.round()).any():
        return None
    if is_id_name(name):
        return IDS
    # 20240131, seconds since 1970, or a spreadsheet's days since 1900
    if _TIME_NAME.search(str(name)) and values.min() > 19e6:
        return DATES
    if _DATE_NAME.search(str(name)) and values.min() > 10_000:
        return DATES
    n, span = len(values), float(values.max()) - float(values.min()) + 1
    if alone or n < 10 or span < 0.9 * n:
        return None
    # Measurements in so narrow a range would repeat by chance; serial numbers do not.
    repeats = np.count_nonzero(np.diff(np.sort(values)) == 0)
    by_chance = n + span * np.expm1(-n / span)
    serial = (span == n and not repeats) or by_chance > 10 + 5 * repeats
    return IDS if serial else None


def repeats_label(values: NDArray[Any], codes: NDArray[np.uint32] | None) -> bool:
    """Whether the column has one value for each class, and another for each other."""
    if codes is None:
        return False
    known = codes != NO_LABEL
    values, codes = values[known], codes[known]
    of_class = np.zeros(codes.max() + 1, values.dtype)
    of_class[codes] = values
    same = (of_class[codes] == values).all()
    return bool(same and len(np.unique(of_class)) == len(of_class))


def read_vectors(name: Hashable, column: pd.Series) -> NDArray[Any] | None:
    """The matrix in a column that holds a list of numbers in each cell."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.StringDtype):
        return None
    first = next(iter(column.dropna()), None)
    if not isinstance(first, list | tuple | np.ndarray):
        return None
    if np.asarray(first).dtype.kind not in "biuf":
        return None
    try:
        return np.stack(column.tolist())
    except ValueError:
        raise ValueError(
            f"column {name!r} must hold equally long vectors, none of them missing; "
            "drop the rows that differ, or the column"
        ) from None


def read_numbers(name: Hashable, column: pd.Series) -> NDArray[np.float64] | None:
    """The values of a column of quantities, in whatever type they are stored."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        ranks = column.cat.codes.to_numpy(float)
        return np.where(ranks < 0, np.nan, ranks) if column.dtype.ordered else None
    if column.dtype.kind == "c":
        raise ValueError(f"column {name!r} is complex; split it into two real columns")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)

    positions, words = distinct_words(column)
    numbers = pd.to_numeric(words, errors="coerce").to_numpy(float, na_value=np.nan)
    is_filled = ~words.str.lower().isin(written.NA_MARKERS).to_numpy()
    if np.isnan(numbers[is_filled]).any() and written.mostly_numbers(_sample(words)):
        numbers = _formatted_numbers(words, numbers)
    bad = np.isnan(numbers) & is_filled
    if not bad.any():
        return np.append(numbers, np.nan)[positions]
    # A few words among many different numbers are slips; among few, as in 3, 4, 5+,
    # they are categories.
    if len(words) > 12 and bad.mean() <= 0.1:
        row = np.append(bad, False)[positions].argmax()
        raise ValueError(
            f"column {name!r} has {column.iloc[row]!r} at row {row}, which is not a "
            'number; correct or empty the cell, or use .astype("category")'
        )
    return None


def _formatted_numbers(
    words: "pd.Series[str]", plain: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Read 1,5 and 12% too, which pandas leaves as text, unless the mark is unclear."""
    mark = written.evident_mark(words)
    if mark is None and words.str.contains(",").any():
        return plain
    mark = mark or "."
    fitting = words[words.str.fullmatch(written.PATTERNS[mark])]
    return written.to_numbers(fitting, mark).reindex(words.index).to_numpy(float)


def _sample(words: "pd.Series[str]") -> "pd.Series[str]":
    return words[:: len(words) // 200 + 1]


def distinct_words(column: pd.Series) -> tuple[NDArray[np.intp], "pd.Series[str]"]:
    """The sorted distinct texts, and each cell's position there or -1 if missing."""
    cells = column.map(encodable) if column.dtype == object else column
    text = cells.astype(str).str.strip().where(column.notna())
    positions, words = pd.factorize(text, sort=True)
    return positions, pd.Series(words, dtype=str)


def is_date(column: pd.Series) -> bool:
    kinds = ("date", "datetime", "datetime64", "period", "time")
    return column.dtype.kind == "M" or infer_dtype(column) in kinds


def read_categories(
    name: Hashable, column: pd.Series, codes: NDArray[np.uint32] | None, notes: Notes
) -> NDArray[np.bool_] | None:
    """One indicator for each common category, or None if the column is left out."""
    positions, words = distinct_words(column)
    n_spellings = len(words)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        usual = usual_spellings(words.tolist(), np.bincount(positions + 1)[1:])
        positions, words = np.append(usual, -1)[positions], words[np.unique(usual)]
    counts = np.bincount(positions + 1)  # A missing value is a category too.
    common = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    common = common[counts[common] > 0]
    n_filled = len(column) - counts[0]
    n_covered = counts[common[common > 0]].sum()

    if len(common) < 2:
        reason = CONSTANT
    elif _sample(words).str.fullmatch(_DATE).mean() > 0.8:
        reason = DATES
    elif len(words) > max(n_filled / 2, 4) or n_covered < n_filled / 4:
        reason = TEXT
    elif repeats_label(positions, codes):
        reason = LABEL_COPY
    else:
        notes.add("One-hot encoded", [name])
        if len(words) < n_spellings:
            notes.add("Merged different spellings of a category", [name])
        if np.count_nonzero(counts) > MAX_CATEGORIES:
            notes.add(f"Pooled all but the {MAX_CATEGORIES} commonest values", [name])
        indicators: NDArray[np.bool_] = positions[:, None] + 1 == common
        return indicators
    notes.leave_out(reason, [name])
    return None
