"""Vectors written as text in a cell, as in "[0.1, 0.2]"."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gabriq._text.cells import Cells, contiguous, matches, sample
from gabriq._text.numbers import without_markers

_NUMBER = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:nan|inf))"
_FRACTION = r"[-+]?[0-9]+(?:\.[0-9]+(?:[eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)"
_SCALAR_TYPE = r"np\.(?:float|int)[0-9]+\("  # How NumPy 2 prints the items of a list
_ITEM = rf"(?:{_NUMBER}|{_SCALAR_TYPE}{_NUMBER}\))"
_GAP = r"(?:\s*[,;]\s*|\s+)"
_BRACKETED = rf"[\[{{]\s*{_ITEM}(?:{_GAP}{_ITEM})+\s*[\]}}]"
_VECTOR = "|".join(
    [
        _BRACKETED,
        rf"(?:array|tensor)\({_BRACKETED}(?:,\s*dtype=[a-z0-9.]+)?\)",
        rf"\({_ITEM}(?:, {_ITEM})+\)",
        rf"{_FRACTION}(?:{_GAP}{_FRACTION}){{2,}}",  # Whole numbers may be a phone's.
    ]
)
_SHORTENED = rf"(?s)(?:array\(|tensor\()?\[\s*{_ITEM}{_GAP}.*\.\.\..*"
_WRAPPING = rf"{_SCALAR_TYPE}|^array|^tensor|dtype=.*"
_COULD_START = re.compile(r"[-+\[{(0-9]|array|tensor")


def read_vectors(cells: Cells, fault: Callable[[int, str], ValueError]) -> Cells | None:
    """An Arrow array of lists, if the cells spell equally long vectors.

    Lists of many lengths, such as a text's tokens, are no vectors.
    """
    some = without_markers(cells.take(sample(len(cells)))).drop_null()
    if not any(map(_COULD_START.match, some[:20].to_pylist())):
        return None
    if matches(some, f"{_VECTOR}|{_SHORTENED}").mean() < 0.5:
        return None
    cells = contiguous(without_markers(cells))
    cells = pc.if_else(pc.equal(cells, "[]"), None, cells)
    is_filled, is_vector = np.asarray(cells.is_valid()), matches(cells, _VECTOR)
    if (is_cut := matches(pc.if_else(is_vector, None, cells), _SHORTENED)).any():
        problem = "was shortened when it was saved; save each vector as a list"
        raise fault(int(is_cut.argmax()), problem)

    items = _items(pc.if_else(is_vector, cells, None))
    lengths = np.asarray(pc.list_value_length(items).fill_null(0))
    usual = int(np.bincount(lengths[is_vector]).argmax())
    is_odd = is_filled & (lengths != usual)
    if is_odd.sum() > max(1, is_filled.sum() / 10):
        return None
    if is_odd.any():
        problem = f"is no vector of {usual} numbers, unlike the rest of the column"
        raise fault(int(is_odd.argmax()), f"{problem}; correct or empty the cell")
    return pc.cast(items, pa.large_list(pa.float64()))


def _items(vectors: Cells) -> Cells:
    if pc.any(pc.match_substring(vectors, "(")).as_py():
        vectors = pc.replace_substring_regex(vectors, _WRAPPING, "")
        vectors = pc.replace_substring(vectors, ")", " ")
    for gap in ",;":
        vectors = pc.replace_substring(vectors, gap, " ")
    return pc.ascii_split_whitespace(pc.ascii_trim(vectors, "[]{}( \t\r\n\f"))
