"""Free text and sparse matrices: their main directions, and the terms themselves."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from gabriq._inputs.blas import quiet_blas
from gabriq._prepare.columns import Block, Cells, Column, unused
from gabriq._prepare.language_model import Embed, embed_texts
from gabriq._prepare.words import Words, words_of

# Thai, Lao, Burmese, Khmer, Japanese and Chinese leave no spaces between words, so each
# of their characters is a token, and pairs of tokens stand in for words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0900-\u0dff"  # accents and Indic vowels, which \w leaves out
_TOKEN = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_MARKS}])+"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_SHORT_TEXT = 4  # words, below which pieces of words say more than words do
_LONGEST_TEXT = 10_000  # characters that are read
_MOST_TERMS = 100_000
_FIT_ROWS = 20_000
_COMPONENTS = 128


def count_tokens(texts: "pd.Series[str]") -> NDArray[np.intp]:
    return np.array([len(_WORD.findall(text[:_LONGEST_TEXT])) for text in texts])


class _Components:
    """Latent semantic analysis (Deerwester et al. 1990), with rows of unit length."""

    def __init__(self, terms: "csr_array[Any]") -> None:
        """The order of the rows must be set by their values."""
        sample = terms[:: -(-terms.shape[0] // _FIT_ROWS)]
        self._used = np.unique(sample.indices)
        width = min(_COMPONENTS, sample.shape[0], len(self._used))
        with quiet_blas(sample.nnz):
            axes = randomized_svd(
                sample[:, self._used], width, n_iter=2, random_state=0
            )[2]
        self._axes = np.ascontiguousarray(axes.T, np.float32)

    def __call__(self, terms: "csr_array[Any]") -> NDArray[np.float32]:
        points: NDArray[np.float32] = normalize(terms[:, self._used] @ self._axes)
        return points


class TextEncoder:
    """Encodes a text by its TF-IDF terms, and by a language model if one is named.

    Its coordinates have a squared length of ``weight``, and an empty text has none.
    """

    def __init__(
        self,
        position: int,
        name: Hashable,
        embed: Embed | None,
        n_threads: int,
        weight: float,
    ) -> None:
        self._position, self._name = position, name
        self._embed, self._n_threads, self._weight = embed, n_threads, weight

    def fit_transform(self, words: Words) -> Block:
        is_short = count_tokens(words.sample).mean() < _SHORT_TEXT
        pieces = {"analyzer": "char_wb", "ngram_range": (2, 4)}
        whole = {"token_pattern": _TOKEN, "ngram_range": (1, 2)}
        self._vectorizer = TfidfVectorizer(
            min_df=2,
            max_features=_MOST_TERMS,
            sublinear_tf=True,
            dtype=np.float32,
            **(pieces if is_short else whole),
        )
        texts, self._components = _cut(words), None
        try:
            if len(texts) <= 5 * _FIT_ROWS:
                terms = csr_array(self._vectorizer.fit_transform(texts))
            else:  # The vocabulary of all the texts would fill the memory.
                self._vectorizer.fit(texts[:: len(texts) // (5 * _FIT_ROWS) + 1])
                terms = csr_array(self._vectorizer.transform(texts))
            self._components = _Components(terms)
        except ValueError:  # No term occurs twice.
            terms = None
        if terms is None and (self._embed is None or not texts):
            record = unused(self._name, "text", "texts that share no words")
            return Block(np.empty((len(words.positions), 0)), {self._position: record})

        points = self._points(words, terms)
        gaps = np.all(
            points == 0, axis=1
        ).ravel()  # A text of unknown words says as little as none.
        if not np.ptp(points, axis=0).any():
            record = unused(self._name, "text", "texts that differ only in rare words")
            return Block(points[:, :0], {self._position: record})
        reason = "read as text, by its words" + " and a model" * (
            self._embed is not None
        )
        record = Column(self._name, "text", reason, width=points.shape[1])
        if terms is not None:
            empty = csr_array((1, terms.shape[1]), dtype=np.float32)
            terms = csr_array(vstack([terms, empty]))[words.positions]
        cells = Cells(gaps if gaps.any() else None, terms=terms)
        return Block(points, {self._position: record}, {self._position: cells})

    def transform(self, column: pd.Series) -> NDArray[np.float32]:
        words, terms = words_of(column), None
        if words.distinct.empty:
            return np.zeros((len(column), self._width), np.float32)
        if self._components is not None:
            terms = csr_array(self._vectorizer.transform(_cut(words)))
        return self._points(words, terms)

    def _points(
        self, words: Words, terms: "csr_array[Any] | None"
    ) -> NDArray[np.float32]:
        parts = []
        if self._components is not None and terms is not None:
            parts.append(self._components(terms))
        if self._embed is not None:
            vectors = embed_texts(
                words.distinct.tolist(), self._embed, n_threads=self._n_threads
            )
            parts.append(normalize(vectors))
        points = np.hstack(parts) * np.float32(np.sqrt(self._weight / len(parts)))
        self._width = points.shape[1]
        return np.pad(points, [(0, 1), (0, 0)])[words.positions]


def _cut(words: Words) -> list[str]:
    return words.distinct.str.slice(stop=_LONGEST_TEXT).tolist()


class SparseEncoder:
    """Encodes a sparse matrix as a text's terms are. Counts get TF-IDF weights."""

    def __init__(self, ignored: list[int]) -> None:
        self._ignored = ignored

    def fit_transform(self, matrix: "csr_array[Any]") -> Block:
        matrix = _checked(matrix, self._ignored)
        are_counts = (matrix.data >= 0).all() and (matrix.data % 1 == 0).all()
        self._weights = (
            TfidfTransformer(sublinear_tf=True).fit(matrix) if are_counts else None
        )
        terms = self._terms(matrix)
        if not terms.nnz:
            raise ValueError("X is a sparse matrix of zeros; pass rows with features")
        direction = np.random.default_rng(0).random(terms.shape[1])
        self._components = _Components(terms[np.argsort(np.asarray(terms @ direction))])
        points, gaps = self._components(terms), np.diff(terms.indptr) == 0
        reason = "reduced to its main directions, as a sparse matrix"
        record = Column("X", "embedding", reason, width=points.shape[1])
        return Block(
            points, {0: record}, {0: Cells(gaps if gaps.any() else None, terms=terms)}
        )

    def transform(self, matrix: "csr_array[Any]") -> NDArray[np.float32]:
        return self._components(self._terms(_checked(matrix, self._ignored)))

    def _terms(self, matrix: "csr_array[Any]") -> "csr_array[np.float32]":
        weigh = normalize if self._weights is None else self._weights.transform
        return csr_array(weigh(matrix), dtype=np.float32)


def _checked(given: "csr_array[Any]", ignored: list[int]) -> "csr_array[np.float64]":
    matrix: csr_array[np.float64] = given.astype(np.float64)
    matrix.sum_duplicates()
    matrix.data[np.isin(matrix.indices, ignored)] = 0
    matrix.eliminate_zeros()
    if len(bad := np.flatnonzero(~np.isfinite(matrix.data))):
        row = np.searchsorted(matrix.indptr, bad[0], side="right") - 1
        raise ValueError(
            f"X has {matrix.data[bad[0]]} at row {row}, column "
            f"{matrix.indices[bad[0]]}; replace it with a number"
        )
    return matrix
