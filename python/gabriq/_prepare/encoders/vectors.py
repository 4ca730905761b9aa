"""A column with a vector in each cell."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from gabriq._prepare.columns import CONSTANT, Block, Cells, Column, unused
from gabriq._text.cells import cell_error, row_number
from gabriq._text.numbers import spelt
from gabriq._text.vectors import read_vectors

from .numbers import NumberEncoder


def parse_vectors(column: pd.Series) -> pd.Series | None:
    """The vectors in a column of text such as "[0.1, 0.2]", if it has any."""
    some = column.iloc[:: len(column) // 100 + 1].dropna()
    if not some.astype(str).str.contains(r"\d[\s,;]+[-+.\d]").any():
        return None
    lists = read_vectors(
        spelt(column), cell_error(column.name, column.array, row_number)
    )
    return None if lists is None else pd.Series(lists.to_numpy(zero_copy_only=False))


class VectorEncoder:
    """Encodes the vectors' elements as numbered columns would be."""

    def __init__(self, position: int, name: Hashable, *, is_alone: bool) -> None:
        self._position, self._name, self._is_alone = position, name, is_alone
        self._width: int | None = None

    def fit_transform(self, column: pd.Series) -> Block:
        matrix = self._matrix(column)
        self._width = matrix.shape[1]
        parts = [f"{self._name}[{at}]" for at in range(self._width)]
        self._numbers = NumberEncoder(
            range(self._width), parts, is_alone=self._is_alone
        )
        block = self._numbers.fit_transform(matrix, set())
        record = unused(self._name, "embedding", CONSTANT)
        if used := [part for part in block.columns.values() if part.used]:
            record = Column(self._name, "embedding", used[0].reason, width=len(used))
        gaps = column.isna().to_numpy()
        cells = {self._position: Cells(gaps)} if gaps.any() else {}
        return Block(block.values, {self._position: record}, cells)

    def transform(self, column: pd.Series) -> NDArray[Any]:
        vectors = parse_vectors(column) if infer_dtype(column) == "string" else None
        return self._numbers.transform(
            self._matrix(column if vectors is None else vectors)
        )

    def _matrix(self, column: pd.Series) -> NDArray[Any]:
        is_filled = column.notna().to_numpy()
        if self._width and not is_filled.any():
            return np.full((len(column), self._width), np.nan)
        try:
            vectors = np.stack(column[is_filled].tolist())
            vectors = vectors.astype(np.result_type(vectors, np.float32), copy=False)
        except (ValueError, TypeError):
            vectors = np.empty(0)
        is_matrix = vectors.ndim == 2 and vectors.dtype.kind == "f" and vectors.size
        if not is_matrix or self._width not in (None, vectors.shape[1]):
            raise ValueError(
                f"column {self._name!r} must hold equally long vectors of numbers; "
                "drop the rows that differ, or ignore the column"
            )
        if is_filled.all():
            return vectors
        matrix = np.full((len(column), vectors.shape[1]), np.nan, vectors.dtype)
        matrix[is_filled] = vectors
        return matrix
