"""Writing files: whole or not at all, and never as spreadsheet formulas."""

import errno
import io
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import pandas as pd
from pandas.api.types import infer_dtype

from gabriq._text.numbers import ANY_NUMBER

from .formats import output_format

StrPath = str | os.PathLike[str]


def check_output(path: StrPath, *, source: StrPath | None, table: bool = False) -> None:
    """Refuse, before any long work, a path that cannot or must not be written.

    `source` is the input file. With `table`, the suffix must suit `write_table`.
    """
    path = Path(path)
    folder = path.resolve().parent
    if path.is_dir():
        raise IsADirectoryError(f"{path}: this is a folder; name a file to write")
    if not folder.is_dir():
        raise FileNotFoundError(f"{path}: there is no folder {folder}; create it first")
    if path.exists():
        if source is not None and Path(source).exists() and path.samefile(source):
            raise ValueError(f"{path}: this is the input file; choose another name")
        if not path.is_file():
            raise ValueError(f"{path}: this is not a regular file; name one to write")
    if not all(os.access(p, os.W_OK) for p in (folder, path) if p.exists()):
        raise PermissionError(f"{path}: no permission to write; choose another place")
    if table:
        output_format(path)


@contextmanager
def atomic_output(path: StrPath) -> Iterator[Path]:
    """Give a temporary path, of the same name, that replaces `path` on success."""
    check_output(path, source=None)
    target = Path(path).resolve()
    # A file in one of tempfile's folders would be private to its owner on Windows.
    draft = target.parent / f".gabriq-{uuid4().hex}" / Path(path).name
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, draft.parent, ignore_errors=True)
        draft.parent.mkdir()
        try:
            yield draft
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            cause = os.strerror(error.errno)
            remedy = "free some space, or choose another place"
            raise OSError(f"{path}: not written ({cause}); {remedy}") from error
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def write_table(
    frame: pd.DataFrame,
    path: StrPath,
    *,
    separator: str = ",",
    decimal: str = ".",
    encoding: str = "utf-8",
) -> None:
    """Write `frame`, without its index, as CSV, TSV, Parquet or Excel by suffix.

    `separator` applies to CSV, and `decimal` and `encoding` to CSV and TSV.
    """
    path = Path(path)
    file_format = output_format(path)
    frame = frame.rename(columns=str)
    with atomic_output(path) as draft:
        if file_format == "parquet":
            frame.apply(_of_one_type).to_parquet(draft, index=False)
        elif file_format == "excel":
            _write_excel(frame, draft)
        else:
            frame.apply(_defused).to_csv(
                draft,
                sep="\t" if path.suffix.lower() == ".tsv" else separator,
                decimal=decimal,
                encoding=encoding,
                header=_defused(pd.Series(frame.columns)).tolist(),
                index=False,
            )


def _text(column: pd.Series) -> "pd.Series[str]":
    return column.astype(object).astype(str).where(column.notna())


def _defused(column: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if column.dtype.kind in "biufmM" or not column.notna().any():
        return column
    if isinstance(column.dtype, pd.ArrowDtype) and "list" in column.dtype.name:
        column = pd.Series(column.tolist(), index=column.index)  # Not NumPy's repr.
    text = column if isinstance(column.dtype, pd.StringDtype) else _text(column)
    formulas = text.str.match(r"\s*[-+=@]", na=False)
    if formulas.any():
        harmless = rf"\s*(?:{ANY_NUMBER.pattern}|[-+]+)\s*"
        formulas &= ~text.str.fullmatch(harmless, na=False)
    return text.mask(formulas, "'" + text) if formulas.any() else text


def _of_one_type(column: pd.Series) -> pd.Series:
    """Parquet has no place for a spreadsheet's mix of numbers and words."""
    mixed = column.dtype == object and infer_dtype(column) in ("mixed", "mixed-integer")
    return _text(column) if mixed else column


def _fit_for_excel(column: pd.Series) -> pd.Series:
    """Excel keeps 15 digits of a number, and has no time zones."""
    too_long = column.dtype.kind in "iu" and (column.abs() >= 10**15).any()
    has_zone = column.dtype.kind == "M" and any(
        getattr(moment, "tzinfo", None) for moment in column.dropna().head(1)
    )
    return _text(column) if too_long or has_zone else column


def _write_excel(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl.utils.exceptions import (  # type: ignore[import-untyped]
        IllegalCharacterError,
    )

    remedy = "write .csv or .parquet instead"
    if len(frame) >= 2**20 or frame.shape[1] > 2**14:
        raise ValueError(f"{path.name}: the table is too large for Excel; {remedy}")
    frame = frame.apply(_fit_for_excel)
    for name, column in frame.items():
        if column.dtype.kind in "OU" and (_text(column).str.len() >= 2**15).any():
            problem = f"column {name!r} has text too long for a cell in Excel"
            raise ValueError(f"{path.name}: {problem}; {remedy}")
    # No `with`: it would save the workbook after an error or Ctrl-C too.
    writer = pd.ExcelWriter(book := io.BytesIO(), engine="openpyxl")
    try:
        frame.to_excel(writer, index=False)
    except IllegalCharacterError as error:
        problem = "Excel cannot store the control characters in this table"
        raise ValueError(f"{path.name}: {problem}; {remedy}") from error
    for row in writer.sheets["Sheet1"].iter_rows():
        for cell in row:
            if cell.data_type in ("f", "e"):  # Text taken for a formula or error.
                cell.data_type = "s"
    writer.close()
    path.write_bytes(book.getbuffer())
