"""The entry point for reading a file of any supported format."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gabriq._text.cells import row_number
from gabriq._text.names import folded

from .arff import read_arff
from .arrays import read_arrays, read_label_array
from .columns import Column, text_array
from .delimited import read_delimited
from .formats import input_format
from .json_records import read_json
from .output import StrPath
from .parquet import read_parquet
from .parse import parse_columns
from .request import Request
from .sheets import read_workbook
from .source import STANDARD_INPUT, decoded, opened
from .stored_text import StoredText
from .table import Table

# Text that has no suffix of its own, as on standard input, tells these by its start.
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_ARFF_START = re.compile(r"(?i)(\s*+%.*+)*+\s*@relation\s")
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def read_table(
    path: StrPath,
    *,
    label: str | None = None,
    as_text: Collection[str] = (),
    only: Collection[str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | None = None,
    quotes: bool | None = None,
    sheet: str | None = None,
    label_file: StrPath | None = None,
) -> Table:
    """Read delimited text, JSON, ARFF, Parquet, a workbook or NumPy arrays.

    Parameters
    ----------
    path : path-like
        The file, or "-" for standard input. Its suffix gives the format.
    label : str, optional
        The column of labels, in any letter case. Its text is never parsed.
    as_text : collection of str
        Further columns whose text is not parsed, in any letter case.
    only : collection of str, optional
        The only columns whose text is parsed.
    decimal : {".", ","}, optional
        The decimal mark of numbers written as text, if the file leaves it in doubt.
    encoding : str, optional
        Of text; UTF-8 by default.
    separator : str, optional
        One character, "tab" or "space".
    header : int, optional
        The line or row of the column names, counted from 1; 0 if there are none.
    quotes : bool, optional
        Whether quotes enclose cells. By default they do, but a cell whose lines look
        like rows is refused.
    sheet : str, optional
        The sheet of a workbook, or the array of features in an .npz file.
    label_file : path-like, optional
        A second file with one label for each row, which becomes the column `label`.

    Raises
    ------
    ValueError, OSError
        With a message for the user that names the file, the cause and the remedy.
    """
    separator = _SEPARATORS.get(separator or "", separator)
    request = Request(
        label, as_text, only, decimal, encoding, separator, header, quotes, sheet
    )
    paths = tuple(Path(p) for p in (path, label_file) if p is not None)
    with _blaming(paths[0]):
        table = _read(paths[0], replace(request, label=None) if label_file else request)
    if label_file is not None:
        with _blaming(paths[1]):
            name = label or "label"
            labels = _read_labels(paths[1], name, encoding)
            table = _with_labels(table, name, labels)
    return replace(table, sources=paths)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    name = "standard input" if path == STANDARD_INPUT else path
    if path != STANDARD_INPUT and not path.exists():
        raise FileNotFoundError(f"{path}: there is no such file; check the path")
    if path != STANDARD_INPUT and path.is_dir():
        raise IsADirectoryError(f"{path}: this is a folder; name a file in it")
    try:
        yield
    except MemoryError as error:
        problem = "the table does not fit in memory, or the file is damaged"
        raise ValueError(f"{name}: {problem}; try fewer rows") from error
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error


def _read(path: Path, request: Request) -> Table:
    with opened(path) as (name, file):
        match file_format := input_format(name):
            case "excel":
                return read_workbook(file, request)
            case "parquet":
                return read_parquet(file, request)
            case "numpy":
                return read_arrays(file, request)
        data = file.read()
    text, encoding = decoded(data, request.encoding)
    del data
    if file_format == "json" or _JSON_START.match(text):
        return read_json(text, request)
    if file_format == "arff" or _ARFF_START.match(text):
        return read_arff(text, request)
    utf8 = text.encode()
    del text
    return read_delimited(utf8, encoding, request)


def _read_labels(path: Path, label: str, encoding: str | None) -> Column:
    """An array, a table that has the column, or else one label on each line."""
    with opened(path) as (name, file):
        if input_format(name) == "numpy":
            return read_label_array(file, label)
        is_text = input_format(name) == "text"
        text = decoded(file.read(), encoding)[0].rstrip() if is_text else ""
    lines = [line or None for line in re.split(r"\r\n?|\n", text)]
    titles = re.split(r"[,;|\t]", lines[0] or "")
    if is_text and folded(label) not in (folded(t).strip('"') for t in titles):
        if len(titles) == 1 or len(set(lines)) < len(lines):
            return text_array(lines)
    elif is_text and len(titles) == 1 and '"' not in text:
        return text_array(lines[1:])
    table = _read(path, Request(label, only=(), encoding=encoding))
    return table.as_stored().columns[str(table.label)]


def _with_labels(table: Table, name: str, labels: Column) -> Table:
    stored = table.as_stored()
    if len(labels) != len(table.frame):
        raise ValueError(
            f"there are {len(labels):,} labels for {len(table.frame):,} rows; give one "
            "for each row, in the same order, and name any header with --label"
        )
    if name in stored.taken_names():
        problem = f"the table has a column {name!r} too"
        raise ValueError(f"{problem}; give --label a new name, or drop --label-file")
    parsed = parse_columns({name: labels}, name, Request(), row_number)
    stored = replace(stored, columns={**stored.columns, name: labels})
    if isinstance(stored, StoredText):
        stored = replace(stored, label=name, edit=None)
    frame = pd.concat([table.frame, parsed.frame], axis=1)
    return Table.of(frame, name, stored, table.notes)
