"""Parquet, with the index and the types that pandas keeps in its metadata."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from gabriq._text.cells import row_number
from gabriq._text.names import find_column, unique_names

from .columns import Columns
from .formats import output_format
from .limits import NO_ROWS, check_width, unreadable_as
from .output import atomic_output
from .parse import parse_columns
from .request import Request
from .stored import Stored
from .table import Table
from .write import arrow_table, write_parquet


@dataclass(frozen=True, eq=False)
class _StoredParquet(Stored):
    table: Any = None
    positions: dict[str, int | None] = field(default_factory=dict)
    """Each column's place in `table`; None for an index that only the metadata hold."""

    def write(self, path: Path, changed: Columns, added: Columns) -> None:
        if output_format(path) != "parquet":
            return super().write(path, changed, added)
        table, columns = self.table, {**self.columns, **changed, **added}
        for name in changed:
            if (at := self.positions.get(name)) is not None:
                typed = (
                    table.field(at).with_type(columns[name].type).with_nullable(True)
                )
                table = table.set_column(at, typed, columns[name])
        new = arrow_table(
            item for item in columns.items() if item[0] not in self.positions
        )
        for typed, column in zip(new.schema, new.columns, strict=True):
            table = table.append_column(typed, column)
        with atomic_output(path) as draft:
            return write_parquet(table, draft)


def read_parquet(file: BinaryIO, request: Request) -> Table:
    from pyarrow import parquet

    # This makes Arrow know pandas' own types.
    pa.array(pd.PeriodIndex([], freq="D").array)
    with unreadable_as("Parquet"):
        table = parquet.ParquetFile(pa.BufferReader(file.read())).read()
        table.validate(full=True)
        hints = table.schema.pandas_metadata or {"index_columns": [], "columns": []}
        described = {c.get("field_name", c["name"]): c for c in hints["columns"]}
        found = _named_columns(table, hints["index_columns"], described)
        ordered = {
            name: bool(hint["metadata"]["ordered"])
            for name, hint in described.items()
            if hint["pandas_type"] == "categorical"
        }
    check_width(table.num_columns)
    names = unique_names((name or "index").strip() for name, _, _ in found)
    columns = {name: cells for name, (_, _, cells) in zip(names, found, strict=True)}
    # pandas' row numbers, left over from sampling or sorting, are no column of data.
    shown = {
        name: cells
        for name, (title, _, cells) in zip(names, found, strict=True)
        if title is not None or not pa.types.is_integer(cells.type)
    }
    if not shown or not table.num_rows:
        raise ValueError(NO_ROWS)
    label = find_column(list(shown), request.label)
    parsed = parse_columns(
        shown, label, request, row_number, finds_numbers=request.decimal is not None
    )
    frame = parsed.frame
    for name in ordered.keys() & shown.keys():  # Parquet keeps only those of text.
        if frame[name].dtype != "category":
            frame[name] = frame[name].astype(pd.CategoricalDtype(ordered=ordered[name]))
    positions = {name: at for name, (_, at, _) in zip(names, found, strict=True)}
    stored = _StoredParquet(columns, table=table, positions=positions)
    return Table.of(frame, label, stored, parsed.notes)


def _named_columns(
    table: Any, levels: list[Any], described: dict[str, Any]
) -> list[tuple[str | None, int | None, Any]]:
    """Each column's name, position and cells, with the levels of the index first."""
    names = table.column_names
    found: list[tuple[str | None, int | None, Any]] = []
    for level in levels:
        if isinstance(level, dict):
            numbers = range(level["start"], level["stop"], level["step"])
            is_default = numbers == range(table.num_rows) and level["name"] is None
            if len(numbers) == table.num_rows and not is_default:
                cells = pa.array(np.arange(numbers.start, numbers.stop, numbers.step))
                found.append((_title(level["name"]), None, cells))
        elif level in names:
            at = names.index(level)
            found.append((_title(described[level]["name"]), at, table[at]))
    return found + [(n, at, table[at]) for at, n in enumerate(names) if n not in levels]


def _title(name: object) -> str | None:
    return None if name is None else str(name)
