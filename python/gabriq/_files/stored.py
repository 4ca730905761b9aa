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

from gabriq._text.cells import Cells, contiguous, trimmed

from .columns import Column, Columns, from_pandas, is_text, plain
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
