"""Formats whose cells have types: Excel, Parquet and NumPy."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from gabriq._text.names import find_column, unique_names
from gabriq._text.numbers import NA_MARKERS, as_text, evident_mark, typed

from .header import HEAD_ROWS, NO_ROWS, find_header, numbered_names
from .limits import TooLargeError, check_archive, check_width
from .margins import count_footer, footer_notes, refuse_sums
from .table import Table


def read_excel(path: Path, label: str | None, decimal: str | None) -> Table:
    # pandas calls calamine in a deprecated way, which our callers cannot change.
    quiet = warnings.catch_warnings(action="ignore", category=DeprecationWarning)
    with _unreadable_as("a spreadsheet"), quiet:
        check_archive(path)
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    # Cover sheets and notes are smaller than the data they accompany.
    title = max(sheets, key=lambda title: sheets[title].size)
    notes = [f"Read the largest sheet, {title!r}."] if len(sheets) > 1 else []
    # A stray cell far to the right would cost a pass over each empty column.
    is_used = (sheets[title].to_numpy() != "").any(axis=0)
    sheet: pd.DataFrame = sheets[title].loc[:, is_used]
    text = sheet.apply(as_text).dropna(how="all").dropna(how="all", axis=1)
    tail = text.tail(HEAD_ROWS).fillna("").to_numpy().tolist()
    n_footer = count_footer(tail)
    footer = footer_notes(tail[len(tail) - n_footer :])
    text = text.iloc[: len(text) - n_footer]
    header = find_header(text.head(HEAD_ROWS).fillna("").to_numpy().tolist(), label)

    text = text.iloc[header.first_data_row :]
    cells = sheet.loc[text.index, text.columns].where(text.notna())
    text.columns = cells.columns = pd.Index(header.names)
    empty = [name for name in header.unnamed if text[name].isna().all()]
    text, cells = text.drop(columns=empty), cells.drop(columns=empty)

    head = cells.head(HEAD_ROWS).to_numpy().ravel()
    mark = evident_mark(pd.Series([c for c in head if isinstance(c, str)], dtype=str))

    def column(name: str) -> pd.Series:
        if name == header.label:
            return text[name]
        stored = cells[name].map(type).isin([int, float]) & text[name].notna()
        written = text[name][~stored].dropna()
        if written.isin(NA_MARKERS).all():
            return pd.to_numeric(cells[name].where(stored))
        # Stored numbers take part, so that a lone word among them is a bad cell,
        # but as integer codes, which say nothing about the decimal mark.
        codes = pd.Series(text[name].factorize()[0], index=text.index).astype(str)
        parsed = typed(
            text[name].mask(stored, codes),
            decimal=decimal,
            usual_mark=mark,
            locate=lambda row: f"sheet {title!r}, row {row + 1}",
        )
        if parsed.dtype.kind not in "iuf":
            return text[name]
        return pd.to_numeric(cells[name].where(stored, parsed))

    frame = pd.DataFrame({name: column(name) for name in text.columns})
    refuse_sums(frame)
    return Table(
        frame.reset_index(drop=True),
        header.label,
        lambda: cells.reset_index(drop=True),
        (*notes, *header.notes, *footer),
    )


def read_parquet(path: Path, label: str | None) -> Table:
    with _unreadable_as("Parquet"):
        # Arrow types keep a column of integers exact when it has gaps.
        stored = pd.read_parquet(path, dtype_backend="pyarrow")
    has_own_index = any(stored.index.names) or stored.index.dtype.kind != "i"
    stored = stored.reset_index(drop=not has_own_index, allow_duplicates=True)
    stored.columns = pd.Index(unique_names(str(name).strip() for name in stored))
    label = find_column(list(stored.columns), label)
    parts = [_from_arrow(stored[name], name == label) for name in stored.columns]
    return _assemble(parts, label, stored)


def read_numpy(path: Path, label: str | None) -> Table:
    expected = "NumPy arrays of numbers or text (pickles are never loaded)"
    with _unreadable_as(expected), path.open("rb") as file:
        check_archive(path)
        loaded = np.load(file, allow_pickle=False)
        arrays = {"X": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    shapes = ", ".join(f"{name} {np.shape(array)}" for name, array in arrays.items())
    X = np.asarray(arrays.pop("X", None))
    if X.ndim != 2 or not X.size or X.dtype.kind not in "biuf":
        raise ValueError(
            f"expected a 2-D array of numbers (X in an .npz), but found {shapes}; "
            "save one with numpy.save(path, X) or numpy.savez(path, X=X, y=y)"
        )
    parts: list[pd.DataFrame | pd.Series] = [_from_matrix(X, "column")]
    notes = []
    for name, array in arrays.items():
        if np.shape(array) != (len(X),):
            notes.append(f"Left out {name!r}: it is not one value per row of X.")
        elif array.dtype.kind in "iuf":
            parts.append(pd.Series(_native(array), name=name))
        elif array.dtype.kind in "SU":
            with _unreadable_as(expected):  # NumPy does not check its code points.
                raw = array if array.dtype.kind == "S" else np.char.encode(array)
                parts.append(as_text(pd.Series(np.char.decode(raw), name=name)))
        else:
            parts.append(as_text(pd.Series(array, name=name)))
    return _assemble(parts, label, None, tuple(notes))


def _assemble(
    parts: list[pd.DataFrame | pd.Series],
    label: str | None,
    stored: pd.DataFrame | None,
    notes: tuple[str, ...] = (),
) -> Table:
    if not parts or not len(parts[0]):
        raise ValueError(NO_ROWS)
    frame = pd.concat(parts, axis=1)
    names = unique_names(frame.columns)
    frame.columns = pd.Index(names)
    original = frame.copy(deep=False) if stored is None else stored
    return Table(frame, find_column(names, label), lambda: original, notes)


def _from_arrow(column: pd.Series, is_label: bool) -> pd.DataFrame | pd.Series:
    """A NumPy-backed column, or one per dimension for a column of embeddings."""
    kind = column.dtype.kind
    # Gaps would turn the integer label 1 into 1.0.
    if kind in "iuf" and not (is_label and kind != "f" and column.hasnans):
        return pd.Series(column.to_numpy(na_value=np.nan), name=column.name)
    values = column.astype(object)
    present = values.dropna()
    if not is_label and infer_dtype(present) == "decimal":
        return present.astype(float).reindex(column.index)
    if not is_label and len(present) and np.ndim(present.iloc[0]) == 1:
        vectors = column.dropna().to_numpy()
        if len(set(map(len, vectors))) == 1 and vectors[0].dtype.kind in "iuf":
            matrix = _from_matrix(np.stack(list(vectors)), str(column.name))
            return matrix.set_axis(present.index).reindex(column.index)
    return as_text(values)


def _from_matrix(matrix: NDArray[np.generic], stem: str) -> pd.DataFrame:
    check_width(matrix.shape[1])
    names = numbered_names(matrix.shape[1], stem)
    return pd.DataFrame(_native(matrix), columns=names, copy=False)


def _native(array: NDArray[np.generic]) -> NDArray[np.generic]:
    """The nearest type that pandas fully supports: native byte order, no float16."""
    smallest = np.float32 if array.dtype.kind == "f" else np.uint8
    return array.astype(np.promote_types(array.dtype, smallest), copy=False)


@contextmanager
def _unreadable_as(expected: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, PermissionError, TooLargeError):
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise ValueError(
            f"cannot be read as {expected}; check that the suffix matches the "
            "contents, or export the file again"
        ) from error
