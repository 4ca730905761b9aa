"""NumPy's .npy and .npz files."""

from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from gabriq._text.cells import row_number
from gabriq._text.names import find_column, folded, unique_names

from .columns import Column, text_array
from .header import numbered_names
from .limits import check_archive, check_width, unreadable_as
from .parse import parse_columns
from .request import Request
from .stored import Stored
from .table import Table

_EXPECTED = (
    "NumPy arrays of numbers or text (pickles are never loaded, so save text with "
    "array.astype(str))"
)


def _load(file: BinaryIO) -> dict[str, NDArray[Any]]:
    """The arrays by name; the one of an .npy file is X."""
    with unreadable_as(_EXPECTED):
        check_archive(file)
        loaded = np.load(file, allow_pickle=False)
        arrays = {"X": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        return {name: np.asarray(array) for name, array in arrays.items()}


def read_arrays(file: BinaryIO, request: Request) -> Table:
    arrays = _load(file)
    X = _native(arrays.pop(_matrix_name(arrays, request)))
    check_width(X.shape[1])
    others, notes = {}, []
    for name, array in arrays.items():
        if array.shape in ((len(X),), (len(X), 1)):
            others[name] = _column(array.ravel())
        else:
            notes.append(f"Left out {name!r}: it is not one value per row.")
    names = unique_names([*numbered_names(X.shape[1]), *others])
    label = find_column(names, request.label)
    frame = pd.DataFrame(X, columns=names[: X.shape[1]], copy=False)
    columns = dict(zip(names[X.shape[1] :], others.values(), strict=True))
    if columns:
        parsed = parse_columns(columns, label, request, row_number, finds_numbers=False)
        frame = pd.concat([frame, parsed.frame], axis=1)
    return Table.of(frame, label, Stored(_Columns(X, names, columns)), notes)


def read_label_array(file: BinaryIO, label: str) -> Column:
    arrays = _load(file)
    named = [array for name, array in arrays.items() if folded(name) == folded(label)]
    found = named or list(arrays.values())
    if len(found) != 1 or found[0].shape[1:] not in ((), (1,)):
        shapes = ", ".join(str(array.shape) for array in found)
        raise ValueError(
            f"expected one label for each row, but found {shapes}; save a 1-D array, "
            "or name one of several with --label"
        )
    return _column(found[0].ravel())


class _Columns(Mapping[str, Column]):
    """Arrow copies a matrix's columns, so that waits until they are written."""

    def __init__(
        self, X: NDArray[Any], names: list[str], others: dict[str, Column]
    ) -> None:
        self._X, self._others = X, others
        self._positions = {name: at for at, name in enumerate(names)}

    def __getitem__(self, name: str) -> Column:
        if name in self._others:
            return self._others[name]
        return pa.array(self._X[:, self._positions[name]])

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


def _matrix_name(arrays: dict[str, NDArray[Any]], request: Request) -> str:
    """The array that was asked for, or X, or else the only matrix."""
    matrices = [
        name
        for name, array in arrays.items()
        if array.ndim == 2 and array.size and array.dtype.kind in "biuf"
    ]
    named = [name for name in matrices if folded(name) == folded(request.sheet or "X")]
    wide = [name for name in matrices if arrays[name].shape[1] > 1] or matrices
    if named or (len(wide) == 1 and request.sheet is None):
        return (named or wide)[0]
    shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
    if matrices:
        raise ValueError(f"found {shapes}; name the array of features with --sheet")
    raise ValueError(
        f"expected a 2-D array of numbers, but found {shapes}; save one with "
        "numpy.save(path, X.reshape(len(X), -1)) or numpy.savez(path, X=X, y=y)"
    )


def _column(array: NDArray[Any]) -> Column:
    with unreadable_as(_EXPECTED):
        if array.dtype.kind in "biufmM":
            return pa.array(_native(array), from_pandas=True)
        if array.dtype.kind == "U":  # NumPy does not check its code points.
            array = np.char.encode(array)
        if array.dtype.kind == "S":
            return pa.array(array.tolist(), pa.large_binary()).cast(pa.large_string())
        return text_array([str(value) for value in array])


def _native(array: NDArray[Any]) -> NDArray[Any]:
    """The nearest type that pandas and Arrow fully support."""
    kind = array.dtype.newbyteorder("=")
    if kind.kind == "f":
        kind = np.dtype(np.float32 if kind.itemsize <= 4 else np.float64)
    return array.astype(kind, copy=False)
