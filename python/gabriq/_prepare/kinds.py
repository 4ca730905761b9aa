"""Telling what a column holds."""

import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from gabriq._text.numbers import parse_numbers

from .columns import FoundKind, Kind
from .encoders.dates import is_date_number, looks_like_dates
from .encoders.text import count_tokens
from .encoders.vectors import parse_vectors
from .identifiers import has_few_values, is_id_name, is_serial
from .words import Words, words_of

_STORED_DATES = ("date", "datetime", "datetime64", "period", "time")
_SENTENCE_WORDS = 4
_MOST_SENTENCE_CATEGORIES = 32
_NEARLY_ALL = 0.8
_PATH = re.compile(r"\S+[/\\]\S+|[^.]{1,200}\.[A-Za-z]\w{1,3}")


class Guess(NamedTuple):
    kind: FoundKind
    values: Any
    """The column as its encoder takes it: `Words`, or a Series."""
    text: pd.Series | None = None
    """The cells as written, if numbers were read from them."""


def guess_kind(name: Hashable, column: pd.Series) -> Guess:
    """The kind of a column that is not stored as plain numbers."""
    if column.dtype.kind == "c":
        raise ValueError(f"column {name!r} is complex; split it into two real columns")
    if column.dtype.kind == "M" or infer_dtype(column) in _STORED_DATES:
        return Guess("date", column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.dtype.ordered:
            return Guess("number", column)
    elif column.dtype == object and (nested := _nested_kind(column)):
        return Guess(nested, column)
    elif column.dtype.kind in "biufm" or infer_dtype(column) in (
        "boolean",
        "timedelta",
    ):
        return Guess("number", column)
    elif not is_id_name(name):
        if (numbers := parse_numbers(column)) is not None:
            return Guess("number", numbers, column)
        if (vectors := parse_vectors(column)) is not None:
            return Guess("embedding", vectors)
    words = words_of(column)
    return Guess(_kind_of_words(name, words), words)


def guess_number_kind(name: Hashable, values: "np.ndarray[Any, Any]") -> Kind:
    """The kind of a column of numbers, given without its gaps."""
    if not len(values) or (values != values.round()).any() or np.isinf(values).any():
        return "number"
    if is_id_name(name):
        few = has_few_values(len(pd.unique(values)), len(values))
        return "category" if few else "id"
    if is_date_number(name, values):
        return "date"
    return "id" if is_serial(name, values) else "number"


def _nested_kind(column: pd.Series) -> FoundKind | None:
    if infer_dtype(column) not in ("mixed", "mixed-integer", "bytes"):
        return None
    cells = column.dropna()
    nested = (list, tuple, np.ndarray, Mapping, set, bytes)
    if not any(isinstance(cell, nested) for cell in cells):
        return None
    first = next((c for c in cells if not isinstance(c, nested) or len(c)), ())
    is_vector = isinstance(first, list | tuple | np.ndarray) and all(
        isinstance(value, int | float | np.number) for value in first
    )
    return "embedding" if is_vector else "other"


def _kind_of_words(name: Hashable, words: Words) -> Kind:
    n_values, n_filled = len(words.distinct), words.counts.sum()
    if n_values < 2:
        return "category"
    if looks_like_dates(words.sample):
        return "date"
    is_mostly_distinct = n_values > max(n_filled / 2, 4)
    names_files = words.sample.str.fullmatch(_PATH).mean() > 0.8
    length = 1 if names_files else count_tokens(words.sample).mean()
    # The subject of a message is text, and the subject of a trial is an ID.
    is_prose = length >= _SENTENCE_WORDS and words.sample.str.contains(" ").mean() > 0.5
    is_prose |= str(name).lower() == "subject" and is_mostly_distinct and length >= 2
    if is_id_name(name) and not is_prose:
        return "category" if has_few_values(n_values, n_filled) else "id"
    if is_mostly_distinct and length >= 1.5:
        return "text"
    if n_values > max(_NEARLY_ALL * n_filled, 4):
        # Codes such as SHELL*8372 share a few stems, which say something of a row.
        n_stems = words.sample.str.replace(r"[\d\W_]+", "", regex=True).nunique()
        has_stems = not names_files and 2 <= n_stems <= len(words.sample) / 5
        return "text" if has_stems else "id"
    is_many = n_values > _MOST_SENTENCE_CATEGORIES
    seldom_repeats = is_prose and n_values > n_filled / 10
    is_text = is_many and (seldom_repeats or length >= 2 * _SENTENCE_WORDS)
    return "text" if is_text else "category"
