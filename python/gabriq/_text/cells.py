"""Columns of text in Arrow, which works on them without a Python call per cell."""

from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gabriq._text.names import quoted

Cells: TypeAlias = Any
"""An Arrow array, chunked or not. pyarrow has no type annotations."""
Locate: TypeAlias = Callable[[int], str]
"""Names the place of a row, such as "line 7", from its position."""

_SAMPLE_SIZE = 500


def row_number(position: int) -> str:
    return f"row {position}"


def cell_error(
    name: Hashable, cells: Any, locate: Locate
) -> Callable[[int, str], ValueError]:
    """A function from a position and a problem to an error that shows the cell."""

    def error(position: int, problem: str) -> ValueError:
        cell = cells[position]
        shown = quoted(str(cell.as_py() if isinstance(cell, pa.Scalar) else cell))
        return ValueError(f"{locate(position)}, column {name!r}: {shown} {problem}")

    return error


def sample(n_cells: int) -> NDArray[np.intp]:
    """Some positions. Even steps could fall in with a pattern of the rows."""
    if n_cells <= _SAMPLE_SIZE:
        return np.arange(n_cells)
    return np.sort(np.random.default_rng(0).integers(n_cells, size=_SAMPLE_SIZE))


def matches(cells: Cells, pattern: str) -> NDArray[np.bool_]:
    """Which cells match the regular expression as a whole. A null does not."""
    found = pc.match_substring_regex(cells, f"^(?:{pattern})$")
    return np.asarray(found.fill_null(False), dtype=bool)


def trimmed(cells: Cells) -> Cells:
    """Text without stray spaces, and a null where a cell is empty."""
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def joined(*parts: Cells | str, separator: str = "") -> Cells:
    """Each row's parts as one text, which is null if a part is."""
    texts = (_large(part) if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*texts, _large(separator))


def _large(text: str) -> Any:
    return pa.scalar(text, pa.large_string())


def contiguous(cells: Cells) -> Cells:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def concatenated(cells: Cells, separator: str = "") -> memoryview:
    """The UTF-8 of all the cells, none of them null, one after the other."""
    whole = pa.LargeListArray.from_arrays([0, len(cells)], contiguous(cells))
    return memoryview(pc.binary_join(whole, _large(separator))[0].as_buffer())
