"""Digests of a row's cells, which its place and its file's format do not change.

Answers files store them, so nothing here may change without a new format version.
That is why the spellings are this module's own, and not the reader's, and why a cell
is judged without a look at the rest of its column.
"""

import re
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import types

from gabriq._files.columns import Column, is_numeric, is_vector, plain
from gabriq._files.spell import as_text
from gabriq._text.cells import Cells, contiguous, matches

Words = NDArray[np.uint64]

_NUMBER = r"[-+]?([0-9]{1,15}([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]{1,3})?"
_LONG = 10**15
_BITS = 24  # of a float32: about seven digits
_GAPS = {"", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "#N/A", "<NA>"}
_MOMENT = re.compile(
    r"(?:(\d{4})[-/](\d\d?)[-/](\d\d?)|(\d\d?)[-/.](\d\d?)[-/.](\d{4}))"
    r"(?:[T ](\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)?(?: ?([AP]M))?)?(?:Z|\+00:?00)?"
)


class Digests(NamedTuple):
    loose: Words
    """Equal for cells that a program may have saved in another way."""
    exact: Words
    """Tells apart the rows that are only loosely equal."""


def row_digests(columns: Mapping[str, Column], n_rows: int) -> Digests:
    """Sums over the columns, so that their order does not matter."""
    sums = Digests(np.zeros(n_rows, np.uint64), np.zeros(n_rows, np.uint64))
    for name, column in columns.items():
        salt = np.uint64(word(name))
        for total, cells in zip(sums, cell_digests(column), strict=True):
            total += _mixed(_mixed(cells) ^ salt)
    return sums


def cell_digests(column: Column) -> Digests:
    if not isinstance(column, list):
        column = contiguous(plain(column))
        if is_vector(column.type):
            return _of_vectors(column)
        if is_numeric(column.type):
            values = column.to_numpy(zero_copy_only=False).astype(np.float64)
            is_long = types.is_integer(column.type) and (abs(values) >= _LONG).any()
            if not is_long and not np.isinf(values).any():
                return _of_numbers(values)
    return _of_text(contiguous(pc.utf8_trim_whitespace(as_text(column)).fill_null("")))


def word(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


def _words(texts: Iterable[str]) -> Words:
    return np.fromiter(map(word, texts), np.uint64)


def _of_numbers(values: NDArray[np.float64]) -> Digests:
    """Spreadsheets and some CSV readers lose the last digits of a fraction."""
    mantissa, exponent = np.frexp(values)
    with np.errstate(over="ignore"):  # The largest floats round to infinity.
        rounded = np.ldexp(np.round(mantissa * 2**_BITS), exponent - _BITS)
    is_whole = (values == np.trunc(values)) & (abs(values) < _LONG)
    loose, exact = (
        # Adding zero turns -0.0 into 0.0.
        np.where(np.isnan(values), np.uint64(word("")), (v + 0.0).view(np.uint64))
        for v in (np.where(is_whole, values, rounded), values)
    )
    return Digests(loose, exact)


def _of_vectors(vectors: Cells) -> Digests:
    items = vectors.flatten().to_numpy(zero_copy_only=False).astype("<f8")
    lengths = np.asarray(pc.list_value_length(vectors).fill_null(0), np.int64)
    digests = _words(
        blake2b(vector.tobytes()).hexdigest()
        for vector in np.split(items, np.cumsum(lengths)[:-1])
    )
    return Digests(digests, digests)


def _of_text(cells: Cells) -> Digests:
    encoded = cells.dictionary_encode()
    distinct = encoded.dictionary
    is_number = matches(distinct, _NUMBER)
    numbers = pc.replace_substring(distinct.filter(is_number), ",", ".")
    loose, exact = np.empty((2, len(distinct)), np.uint64)
    loose[is_number], exact[is_number] = _of_numbers(
        pc.cast(numbers, pa.float64()).to_numpy()
    )
    loose[~is_number] = _words(map(_loosely, distinct.filter(~is_number).to_pylist()))
    is_code = ~is_number | matches(distinct, r"(0[0-9]|\+).*|.*[eE][0-9]+")
    exact[is_code] = _words(distinct.filter(is_code).to_pylist())
    places = encoded.indices.to_numpy()
    return Digests(loose[places], exact[places])


def _loosely(text: str) -> str:
    # An apostrophe is what keeps a spreadsheet from running a cell.
    text = " ".join(text.removeprefix("'").split())
    if text in _GAPS:
        return ""
    if moment := _MOMENT.fullmatch(text):
        *date, hour, minute, second, fraction, half = moment.groups("")
        year, *rest = date[:3] if date[0] else date[:2:-1]
        hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour or 0)
        # A cell alone does not tell whether its day or its month comes first.
        parts = [year, *sorted(map(int, rest)), hours, minute or 0, second or 0]
        return " ".join(str(int(part)) for part in parts) + fraction.rstrip("0.")
    return text.lower() if text.lower() in ("true", "false") else text


def _mixed(words: Words) -> Words:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    words = (words ^ words >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return words ^ words >> np.uint64(31)
