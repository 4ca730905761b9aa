"""Writing columns in any format, and never as spreadsheet formulas."""

import json
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from gabriq._text.cells import Cells, concatenated, joined, matches, trimmed
from gabriq._text.names import unique_names
from gabriq._text.numbers import ANY_NUMBER

from .columns import Column, Columns, as_floats, from_pandas, is_numeric, text_array
from .formats import output_format
from .output import StrPath, atomic_output
from .spell import as_json, as_text, dumps
from .xlsx_writer import write_xlsx

_BATCH_BYTES = 2**22


@dataclass(frozen=True)
class Style:
    """The conventions of a text file, which a CSV written from it follows."""

    separator: str = ","
    decimal: str = "."
    bom: bool = False
    newline: str = "\n"


def write_table(frame: pd.DataFrame, path: StrPath) -> None:
    """Write `frame`, without its index, in the format that the suffix names."""
    write_columns(frame_columns(frame), Path(path), spellings={}, style=Style())


def frame_columns(frame: pd.DataFrame) -> Columns:
    names = unique_names(map(str, frame.columns))
    return dict(zip(names, (from_pandas(c) for _, c in frame.items()), strict=True))


def write_columns(
    columns: Columns, path: Path, *, spellings: Mapping[str, str] | None, style: Style
) -> None:
    """Text and sheets get the header cells of `spellings`, or no header for None."""
    header = None if spellings is None else [spellings.get(n, n) for n in columns]
    file_format = output_format(path)
    with atomic_output(path) as draft:
        if file_format == "parquet":
            write_parquet(arrow_table(columns.items()), draft)
        elif file_format == "excel":
            write_xlsx(columns, header, draft)
        elif file_format == "json":
            write_json_lines(columns, draft)
        else:
            _write_delimited(columns, header, draft, style)


def arrow_table(columns: Iterable[tuple[str, Column]]) -> Any:
    """Parquet has no place for a sheet's mix of numbers and words, except as text."""
    names, arrays = [], []
    for name, column in columns:
        if isinstance(column, list):
            floats = as_floats(column)
            column = as_text(column) if floats is None else floats
        names.append(name)
        arrays.append(column)
    return pa.table(arrays, names=names)


def write_parquet(table: Any, path: Path) -> None:
    """With the hints that make pandas keep integers and booleans that have gaps."""
    from pyarrow import parquet

    metadata = table.schema.metadata or {}
    hints = json.loads(metadata.get(b"pandas", '{"index_columns": [], "columns": []}'))
    described = {c.get("field_name", c["name"]): c for c in hints["columns"]}
    for name, column in zip(table.column_names, table.columns, strict=True):
        hint = described.get(name, {"name": name, "field_name": name, "metadata": None})
        kind = column.type
        is_exact = types.is_integer(kind) or types.is_boolean(kind)
        if is_exact and column.null_count and not hint.get("metadata"):
            nullable = str(kind).replace("u", "U").replace("int", "Int")
            numpy_type = nullable.replace("bool", "boolean")
            described[name] = hint | {
                "pandas_type": str(kind),
                "numpy_type": numpy_type,
            }
        elif name in described and not _pandas_knows(hint.get("numpy_type", "")):
            described[name] = hint | {"numpy_type": "object"}
    # The old column names may have been numbers, which the new ones are not.
    hints |= {"columns": list(described.values()), "column_indexes": []}
    metadata |= {b"pandas": json.dumps(hints).encode()}
    parquet.write_table(table.replace_schema_metadata(metadata), path)


def _pandas_knows(dtype: str) -> bool:
    """pandas writes names of Arrow's nested types that it cannot read back."""
    try:
        pd.api.types.pandas_dtype(dtype)
    except (TypeError, ValueError, NotImplementedError):
        return False
    return True


def write_json_lines(columns: Columns, path: Path, starts: Cells | None = None) -> None:
    """`starts` has each record's own text, up to where `columns` continue it."""

    def lines(rows: slice) -> Cells:
        parts = ["{" if starts is None else starts[rows]]
        for at, (name, column) in enumerate(columns.items()):
            parts += [f"{', ' if at else ''}{dumps(name)}: ", as_json(column[rows])]
        return joined(*parts, "}")

    with path.open("wb") as file:
        sized = [*columns.values()] + ([] if starts is None else [starts])
        _write_batches(file, lines, sized, "\n")


def _write_delimited(
    columns: Columns, header: list[str] | None, path: Path, style: Style
) -> None:
    separator = "\t" if path.suffix.lower() == ".tsv" else style.separator

    def fields(column: Column) -> Cells:
        text = as_text(column, style.decimal)
        if isinstance(column, list) or not is_numeric(column.type):
            text = protected(text, separator)
        elif style.decimal == separator and types.is_floating(column.type):
            text = joined('"', text, '"')
        return text.fill_null('""' if len(columns) == 1 else "")

    def lines(rows: slice) -> Cells:
        parts = [fields(column[rows]) for column in columns.values()]
        return joined(*parts, separator=separator)

    with path.open("wb") as file:
        file.write("\ufeff".encode() * style.bom)
        if header is not None:
            names = protected(text_array(header), separator).to_pylist()
            file.write((separator.join(names) + style.newline).encode())
        _write_batches(file, lines, list(columns.values()), style.newline)


def protected(text: Cells, separator: str, spared: Cells | None = None) -> Cells:
    """Quoted where CSV needs it, and with an apostrophe before a formula.

    The texts in `spared` get no apostrophe.
    """
    if _are_plain_numbers(text):
        return text
    is_formula = matches(text, r"(?s)\s*[-+=@].*")
    if is_formula.any():
        is_formula &= ~matches(text, rf"\s*(?:{ANY_NUMBER.pattern}|-nan|[-+]+)\s*")
        if spared is not None:
            is_formula &= ~np.asarray(pc.is_in(text, pc.unique(trimmed(spared))))
        text = pc.if_else(is_formula, joined("'", text), text)
    # A spreadsheet may split at another separator than ours.
    risky = rf'["\r\n{separator}]|[,;\t]\s*[=+@]'
    if pc.any(needs_quotes := pc.match_substring_regex(text, risky)).as_py():
        quoted = joined('"', pc.replace_substring(text, '"', '""'), '"')
        text = pc.if_else(needs_quotes, quoted, text)
    return text


def _are_plain_numbers(text: Cells) -> bool:
    """A test that is far quicker than the regular expressions which it spares."""
    try:
        for some in (text[:20], text):
            pc.cast(some, pa.float64())
    except pa.ArrowInvalid:
        return False
    return not pc.any(pc.ends_with(text, ")")).as_py()  # Arrow reads -nan(A1).


def _write_batches(
    file: BinaryIO, lines: Callable[[slice], Cells], columns: list[Column], newline: str
) -> None:
    n_rows = len(columns[0]) if columns else 0
    size = sum(
        8 * n_rows if isinstance(c, list) else c.get_total_buffer_size()
        for c in columns
    )
    step = max(4096, _BATCH_BYTES * n_rows // max(size, 1))
    batches = (slice(start, start + step) for start in range(0, n_rows, step))
    pool = ThreadPoolExecutor(pa.cpu_count())
    try:
        for block in pool.map(lambda rows: concatenated(lines(rows), newline), batches):
            file.writelines([block, newline.encode()])
    finally:
        pool.shutdown(cancel_futures=True)
