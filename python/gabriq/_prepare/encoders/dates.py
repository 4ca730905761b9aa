"""Dates and times: a trend, and circles for the season, the weekday and the hour."""

import re
import warnings
from collections.abc import Hashable
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from gabriq._prepare.columns import CONSTANT, Block, Cells, Column, unused
from gabriq._prepare.words import Words, words_of
from gabriq._text.numbers import NA_MARKERS

_TIME_NAME = re.compile(r"(?<![a-zA-Z])(?i:(date)?time(stamp)?)(?![a-z])|Time|_at$")
_DATE_NAME = re.compile(r"(?<![a-zA-Z])(?<!(?i:to)[_ ])(date|DATE)|(?<!To)Date")
_DATE = re.compile(
    r"(?i)(\d{4}[-/]\d\d?([-/]\d\d?)?|\d{1,4}([-/.])\d\d?\3\d{2,4}|\d\d?:\d\d"
    r"|(\w+,? )?(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
    r"[ -](\d\d?,? )?\d{2,4})"
    r"([ T:,][-+\d:., ]*([ap]\.?m\.?)? ?([a-z]{1,4})?[-+\d:]*)?"
)
_PERIODS = {"season": 365.2425, "weekday": 7.0, "hour": 1.0}  # in days
_READABLE = 0.9  # the share of the cells that must be dates
_SPREADSHEET_1970 = 25_569  # A spreadsheet counts days from 30 December 1899.

# How text is read: a format of `pandas.to_datetime`, and whether the day comes first.
_Format = tuple[str, bool]


def looks_like_dates(words: "pd.Series[str]") -> bool:
    filled = words[~words.isin(NA_MARKERS)]
    return bool(len(filled)) and bool(filled.map(_DATE.fullmatch).notna().mean() > 0.8)


def is_date_number(name: Hashable, values: NDArray[Any]) -> bool:
    """Whether whole numbers are as 20240131, seconds since 1970 or days since 1900."""
    if _DATE_NAME.search(str(name)):
        return bool(values.min() > 10_000)
    is_written_out = values.min() > 19e6 and values.max() < 21e6
    return bool(_TIME_NAME.search(str(name)) and (is_written_out or values.min() > 3e8))


class DateEncoder:
    """Each part has about unit variance, and a gap lies at the origin.

    A cycle is used if the dates go round it more than once and differ along it.
    """

    def __init__(self, position: int, name: Hashable) -> None:
        self._position, self._name = position, name
        self._format: _Format | None = None
        self._ticks_per_day: float | None = None

    def fit_transform(self, column: pd.Series | Words) -> Block:
        nothing = np.empty(
            (len(column.positions if isinstance(column, Words) else column), 0)
        )
        try:
            days = self._days(column)
        except _UnreadableError as error:
            return Block(
                nothing, {self._position: unused(self._name, "date", str(error))}
            )
        ordered = np.sort(days[~np.isnan(days)])
        if not len(ordered) or ordered[0] == ordered[-1]:
            return Block(
                nothing, {self._position: unused(self._name, "date", CONSTANT)}
            )
        # A placeholder such as 1900-01-01 or 9999-12-31 must not flatten the trend.
        early, late = np.quantile(ordered, [0.25, 0.75])
        reach = 3 * (late - early) or np.inf
        self._range = early - reach, late + reach
        trend = ordered.clip(*self._range)
        self._centre, self._spread = trend.mean(), trend.std()
        self._cycles = [
            cycle for cycle, length in _PERIODS.items() if _goes_round(ordered, length)
        ]
        reason = f"read as dates ({', '.join(['trend', *self._cycles])})"
        record = Column(self._name, "date", reason, width=1 + 2 * len(self._cycles))
        gaps = np.isnan(days)
        cells = {self._position: Cells(gaps)} if gaps.any() else {}
        return Block(self._coordinates(days), {self._position: record}, cells)

    def transform(self, column: pd.Series) -> NDArray[np.float64]:
        # A copy, so that how these rows are written says nothing of later ones.
        days = copy(self)._days(column)
        is_lost = np.isnan(days) & column.notna().to_numpy()
        if is_lost.any() and self._format is not None:  # They may be written otherwise.
            days[is_lost] = DateEncoder(self._position, self._name)._days(
                column[is_lost]
            )
        return self._coordinates(days)

    def _coordinates(self, days: NDArray[np.float64]) -> NDArray[np.float64]:
        parts = [(days.clip(*self._range) - self._centre) / self._spread]
        for cycle in self._cycles:
            angles = 2 * np.pi * _phases(days, _PERIODS[cycle])
            # The rounding lets equal weekdays tie on any CPU.
            parts += [np.cos(angles).round(9), np.sin(angles).round(9)]
        return np.asarray(np.nan_to_num(np.column_stack(parts)))

    def _days(self, column: pd.Series | Words) -> NDArray[np.float64]:
        """Days since 1970 by the local clock."""
        if isinstance(column, pd.Series):
            if isinstance(column.dtype, pd.PeriodDtype):
                column = column.dt.to_timestamp()
            if column.dtype.kind == "M":
                return _since_1970(column)
            if column.isna().all():
                return np.full(len(column), np.nan)
            if column.dtype.kind in "iuf":
                return self._from_numbers(column.to_numpy(float, na_value=np.nan))
            column = words_of(column)
        text = column.distinct.where(~column.distinct.isin(NA_MARKERS))
        # A time's zone is dropped, as the hour that matters is the local one.
        text = text.str.replace(
            r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[-+]\d\d:?\d\d)$", r"\1", regex=True
        )
        self._format = self._format or _format_of(text.dropna())
        return np.append(_since_1970(_parsed(text, self._format)), np.nan)[
            column.positions
        ]

    def _from_numbers(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if self._ticks_per_day is None:
            usual = np.nanmedian(values)
            powers = max(0, (np.log10(max(usual, 1)) - 8) // 3)  # s, ms, us or ns
            self._ticks_per_day = 1 if usual < 1e5 else 86_400 * 1000**powers
            for digits, layout in ((6, "%Y%m"), (8, "%Y%m%d"), (14, "%Y%m%d%H%M%S")):
                if 19 <= usual / 10 ** (digits - 2) < 21:
                    self._format = layout, False
            if usual < 3000:
                self._format = "%Y", False
        if self._format is not None:
            return self._days(words_of(pd.Series(values)))
        start = _SPREADSHEET_1970 if self._ticks_per_day == 1 else 0
        return values / self._ticks_per_day - start


class _UnreadableError(ValueError):
    """Its text says what the column holds, and the remedy."""


def _format_of(words: "pd.Series[str]") -> _Format:
    """The one way to read the most of these distinct texts."""
    sample = words[:: len(words) // 500 + 1]
    if (
        not len(sample)
        or _parsed(sample, ("ISO8601", False)).notna().mean() > _READABLE
    ):
        return "ISO8601", False
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        guesses = [
            guess_datetime_format(sample.iloc[0], first) for first in (False, True)
        ]
    for layouts in (guesses, ["mixed"] * 2):
        formats = [(layout or "mixed", bool(at)) for at, layout in enumerate(layouts)]
        month_first, day_first = (_parsed(sample, way) for way in formats)
        if max(month_first.notna().mean(), day_first.notna().mean()) > _READABLE:
            return formats[_is_day_first(words, month_first.equals(day_first))]
    raise _UnreadableError(
        "dates that cannot be read; convert them with pandas.to_datetime"
    )


def _is_day_first(words: "pd.Series[str]", is_moot: bool) -> bool:
    fields = words.str.extract(r"^(\d\d?)([-/.])(\d\d?)\b").dropna()
    if fields.empty:
        return False
    first, second = (fields[at].astype(int).max() for at in (0, 2))
    if first > 12 or second > 12 or is_moot:
        return bool(first > 12)
    if (fields[1] == ".").all():
        return True
    raise _UnreadableError(
        "dates in which day and month could be swapped; write them as 2024-01-31"
    )


def _parsed(text: "pd.Series[str]", way: _Format) -> pd.Series:
    layout, day_first = way
    # A time alone would otherwise be given today's date.
    text = text.str.replace(r"^(\d\d?:\d\d)", r"1970-01-01 \1", regex=True)
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(
            text, format=layout, dayfirst=day_first, errors="coerce", utc=True
        )


def _since_1970(moments: pd.Series) -> NDArray[np.float64]:
    local = moments.dt.tz_localize(None).to_numpy().astype("datetime64[ms]")
    days: NDArray[np.float64] = (local - np.datetime64(0, "ms")) / np.timedelta64(
        1, "D"
    )
    return days


def _phases(days: NDArray[np.float64], period: float) -> NDArray[np.float64]:
    return (days if period == 1 else np.floor(days)) % period / period


def _goes_round(ordered: NDArray[np.float64], period: float) -> bool:
    """Whether sorted dates trace a cycle, as the firsts of months do not the week."""
    steps = np.diff(ordered)
    is_traced = steps[steps > 0].min() < period < ordered[-1] - ordered[0]
    is_spread = abs(np.exp(2j * np.pi * _phases(ordered, period)).mean()) < 0.99
    return bool(is_traced and is_spread)
