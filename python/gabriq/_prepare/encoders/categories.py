"""Categories: about equally far apart, however many and whatever their names."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._prepare.columns import CONSTANT, Block, Cells, Column, Levels, unused
from gabriq._prepare.words import Words, words_of
from gabriq._text.spelling import category_keys

MAX_WIDTH = 32
"""Coordinates for one column, which bounds the memory that it can take."""


class CategoryEncoder:
    """Gives each of the commonest values an axis, and each other a random direction.

    Two values then lie about as far apart as two typical standard scores, since random
    directions are nearly at right angles. A missing value is a value too. Among many
    values, one that occurs once is like one never seen, and lies at the origin.
    """

    def __init__(self, position: int, name: Hashable, *, keeps_spellings: bool) -> None:
        self._position, self._name = position, name
        self._keeps_spellings = keeps_spellings

    def fit_transform(self, words: Words, row_keys: list[NDArray[np.int64]]) -> Block:
        """``row_keys`` stand in for names, to rank values that are equally common."""
        keys = words.distinct.tolist()
        keys = keys if self._keeps_spellings else category_keys(keys)
        merged, distinct = pd.factorize(pd.Series(keys, dtype=object), sort=True)
        values = np.append(merged, len(distinct))[words.positions]
        levels, ranks = ranked(values, len(distinct) + 1, row_keys)
        counts = np.bincount(levels)
        self._level_of_word = dict(zip(words.distinct, ranks[merged], strict=True))
        self._level_of_key = dict(zip(distinct, ranks, strict=False))
        self._level_of_gap = ranks[-1]
        self._codes = _codes(counts)

        record = Column(self._name, "category", "one-hot encoded", width=len(counts))
        if len(counts) > MAX_WIDTH:
            reason = f"encoded in {MAX_WIDTH} coordinates, having more values than that"
            record = Column(self._name, "category", reason, width=MAX_WIDTH)
        if len(distinct) < len(keys):
            record = record.after("merged different spellings of a category")
        if len(counts) < 2:
            self._codes = self._codes[:, :0]
            record = unused(self._name, "category", CONSTANT)
        gaps = words.positions < 0
        cells = Cells(gaps if gaps.any() else None, levels=levels)
        return Block(
            self._codes[levels], {self._position: record}, {self._position: cells}
        )

    def transform(self, column: pd.Series) -> NDArray[Any]:
        words, unseen = words_of(column), len(self._codes) - 1
        texts = words.distinct.tolist()
        keys = texts if self._keeps_spellings else category_keys(texts)
        levels = [
            self._level_of_word.get(word, self._level_of_key.get(key, unseen))
            for word, key in zip(texts, keys, strict=True)
        ]
        return self._codes.take(
            np.array([*levels, self._level_of_gap])[words.positions], axis=0
        )


def ranked(
    values: NDArray[np.intp], n_values: int, row_keys: list[NDArray[np.int64]]
) -> tuple[Levels, NDArray[np.intp]]:
    """Each row's value and each value as a rank, commonest first.

    Ties go by the sums of ``row_keys`` over a value's rows, which are exact.
    """
    sums = np.zeros((len(row_keys), n_values), np.int64)
    for total, keys in zip(sums, row_keys, strict=True):
        np.add.at(total, values, keys)
    order = np.lexsort((*sums[::-1], -np.bincount(values, minlength=n_values)))
    ranks = np.argsort(order)
    return ranks[values], ranks


def _codes(counts: NDArray[np.intp]) -> NDArray[np.float32]:
    """The coordinates of each level, and last those of a value never seen."""
    width = min(len(counts), MAX_WIDTH)
    codes = np.zeros((len(counts) + 1, width), np.float32)
    codes[:width] = np.eye(width)
    if (n_repeated := np.count_nonzero(counts > 1)) > width:
        directions = np.random.default_rng(0).normal(size=(n_repeated - width, width))
        codes[width:n_repeated] = (
            directions / np.linalg.norm(directions, axis=1)[:, None]
        )
    return codes
