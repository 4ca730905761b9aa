"""A table's labels as text, which is how answers name them."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cache

import numpy as np
import pandas as pd

from gabriq._files.columns import from_pandas, text_array, to_pandas
from gabriq._files.spell import as_text
from gabriq._files.stored import with_labels

from .digests import cell_digests


def spelt_labels(labels: pd.Series) -> list[str]:
    """Empty for a gap."""
    texts: list[str] = as_text(from_pandas(labels)).fill_null("").to_pylist()
    return texts


class LabelColumn:
    def __init__(self, labels: pd.Series) -> None:
        self._labels = labels
        self.texts = np.array(spelt_labels(labels), dtype=object)
        firsts = pd.Series(self.texts).drop_duplicates()
        self._first_row = dict(zip(firsts.tolist(), firsts.index, strict=True))
        self._alike = defaultdict(list)
        self.spelling = cache(self._spelling)
        known = list(self._first_row)
        for text, digest in zip(known, _loose(known), strict=True):
            self._alike[digest].append(text)
        self._alike.pop(_loose([""])[0], None)  # The labels NA and None are not alike.

    def _spelling(self, text: str) -> str:
        """As the table has it now: another format may have turned 1.0 into 1."""
        if not text or text in self._first_row:
            return text
        alike = self._alike.get(_loose([text])[0], [])
        return alike[0] if len(alike) == 1 else text

    def has(self, text: str) -> bool:
        return self.spelling(text) in self._first_row

    def value(self, text: str) -> Hashable:
        """In the column's type. Raises ValueError if that cannot hold it."""
        if text in self._first_row:
            cell = self._labels.iloc[[self._first_row[text]]]
        else:
            some = from_pandas(self._labels.dropna().iloc[:1])
            cell = to_pandas(with_labels(some, {0: text}))
        value: Hashable = cell.tolist()[0]
        return value


def _loose(texts: list[str]) -> list[int]:
    digests: list[int] = cell_digests(text_array(texts)).loose.tolist()
    return digests
