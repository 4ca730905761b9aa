"""The distinct words of a column."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._text.spelling import encodable


class Words(NamedTuple):
    positions: NDArray[np.intp]
    """Each cell's place in `distinct`, or -1 if it is missing or blank."""
    distinct: "pd.Series[str]"
    """Sorted, and without stray spaces."""

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.positions + 1, minlength=len(self.distinct) + 1)[1:]

    @property
    def sample(self) -> "pd.Series[str]":
        """A spread of the distinct words, enough to tell what they are."""
        return self.distinct[:: len(self.distinct) // 200 + 1]


def words_of(column: pd.Series) -> Words:
    """Read any values as text. The whole number 7 is "7", also if stored as 7.0."""
    cells = column.map(encodable) if column.dtype == object else column
    positions, values = pd.factorize(cells)
    values = pd.Index(np.asarray(values, dtype=object)).infer_objects()
    text = pd.Series(values.astype(str), dtype=str).str.strip()
    if values.dtype.kind == "f":
        text = text.str.removesuffix(".0")
    merged, distinct = pd.factorize(text.where(text != ""), sort=True)
    return Words(np.append(merged, -1)[positions], pd.Series(distinct, dtype=str))
