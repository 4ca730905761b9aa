"""The fitted encoders of a whole table."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any, Protocol, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gabriq._inputs.points import Points
from gabriq._text.numbers import parse_numbers

from .columns import Block, Cells, Column, FoundKind, Kind, unused
from .encoders.categories import CategoryEncoder, ranked
from .encoders.dates import DateEncoder
from .encoders.numbers import NumberEncoder
from .encoders.text import SparseEncoder, TextEncoder
from .encoders.vectors import VectorEncoder
from .features import Features, fingerprints
from .frames import Table
from .identifiers import IDS, is_id_name
from .kinds import Guess, guess_kind, guess_number_kind
from .language_model import Embed
from .words import Words, words_of

_FIRST_ROWS = 64  # enough to show that most columns of fractions are no IDs
_WIDEST_DENSE = 256  # A sparse matrix up to this width is a table like any other.


class _Encoder(Protocol):
    def transform(self, column: pd.Series, /) -> NDArray[Any]: ...


class Encoding:
    """Guesses each column's kind, and turns rows into points. It sees no label."""

    def __init__(self, embed: Embed | None = None, n_threads: int = 1) -> None:
        self._embed, self._n_threads = embed, n_threads
        self._encoders: dict[int, _Encoder] = {}
        self._orders: dict[int, pd.Index] = {}
        self._decimal_marks: dict[int, str | None] = {}
        self._markers: dict[int, list[Any]] = {}
        self._numbers: NumberEncoder | None = None
        self._sparse: SparseEncoder | None = None

    def fit_transform(
        self,
        table: Table,
        left_out: Mapping[int, Column],
        kinds: Mapping[int, Kind],
        tie_breaks: NDArray[np.int64] | None = None,
    ) -> Features:
        """Encode all columns but those ``left_out``. Both mappings go by position.

        ``tie_breaks`` has a number for each row, and orders categories that nothing in
        the table tells apart.
        """
        if isinstance(table, csr_array):
            if table.shape[1] > _WIDEST_DENSE:
                self._sparse = SparseEncoder(list(left_out))
                return _assembled([self._sparse.fit_transform(table)])
            table = table.toarray()
        frame = pd.DataFrame(table, copy=False)
        names, n = frame.columns.tolist(), len(frame)
        wanted = [at for at in range(len(names)) if at not in left_out]
        guesses = self._guess(frame, wanted, kinds)
        numeric = [
            at for at in wanted if at not in guesses or guesses[at].kind == "number"
        ]
        of_kind = {at: guess for at, guess in guesses.items() if guess.kind != "number"}
        n_encoded = len(numeric) + sum(
            g.kind not in ("id", "other") for g in of_kind.values()
        )

        blocks = [Block(np.empty((n, 0), np.float32), dict(left_out))]
        if numeric:
            self._numbers = NumberEncoder(
                numeric,
                [names[at] for at in numeric],
                is_alone=len(numeric) == n_encoded,
            )
            matrix = self._matrix(frame, numeric, guesses)
            blocks.append(self._numbers.fit_transform(matrix, set(kinds)))
            for at in numeric:
                if at in guesses and guesses[at].text is not None:
                    blocks[-1].columns[at] = self._as_parsed(
                        at, blocks[-1].columns[at], guesses[at]
                    )
        counted = {at: g for at, g in of_kind.items() if g.kind in ("category", "id")}
        for at, (kind, values, _) in of_kind.items():
            if at not in counted:
                blocks.append(self._encode(at, names[at], kind, values, n_encoded, n))
        if counted:
            keys = [_row_keys(blocks, counted.values())]
            keys += [] if tie_breaks is None else [tie_breaks]
            for at, (kind, words, _) in counted.items():
                if kind == "id":
                    blocks.append(_id_block(at, names[at], words, keys))
                    continue
                is_exact = isinstance(frame.dtypes.iloc[at], pd.CategoricalDtype)
                encoder = CategoryEncoder(at, names[at], keeps_spellings=is_exact)
                self._encoders[at] = encoder
                blocks.append(encoder.fit_transform(words, keys))
        features = _assembled(blocks)
        self._owners = features.owners
        return features

    def transform(self, table: Table, used: Collection[int]) -> Points:
        """The points of new rows, whose ``used`` columns stand where they did."""
        if self._sparse is not None:
            return self._sparse.transform(csr_array(table))
        frame = pd.DataFrame(table.toarray() if isinstance(table, csr_array) else table)
        is_used = np.isin(self._owners, list(used))
        points = np.empty((len(frame), len(self._owners)))
        if self._numbers is not None:
            positions = list(self._numbers.positions)
            blank = Guess("number", pd.Series(np.nan, frame.index))
            blanks = {at: blank for at in positions if at not in used}
            matrix = self._matrix(frame, positions, blanks)
            points[:, np.isin(self._owners, positions)] = self._numbers.transform(
                matrix
            )
        for at in self._encoders.keys() & used:
            points[:, self._owners == at] = self._encoders[at].transform(
                frame.iloc[:, at]
            )
        return points.compress(is_used, axis=1)

    def _guess(
        self, frame: pd.DataFrame, wanted: list[int], kinds: Mapping[int, Kind]
    ) -> dict[int, Guess]:
        """The columns' kinds, except for quantities stored as plain numbers."""
        names, is_plain = frame.columns.tolist(), _is_plain(frame)
        plain = [at for at in wanted if is_plain[at] and at not in kinds]
        first = frame.iloc[:_FIRST_ROWS, plain].to_numpy(float)
        with np.errstate(invalid="ignore"):
            fractions = set(np.compress((first % 1 > 0).any(axis=0), plain).tolist())
        guesses = {}
        for at in (at for at in wanted if at not in fractions):
            column = frame.iloc[:, at]
            guess = (
                Guess(kinds[at], column)
                if at in kinds
                else guess_kind(names[at], column)
            )
            is_stored_number = (
                guess.kind == "number" and guess.values.dtype.kind in "iuf"
            )
            if is_stored_number and at not in kinds:
                numbers = guess.values.to_numpy(float, na_value=np.nan)
                filled = numbers[~np.isnan(numbers)]
                guess = guess._replace(kind=guess_number_kind(names[at], filled))
            if guess.kind != "number" or not is_plain[at]:
                guesses[at] = guess
        if all(at in guesses and guesses[at].kind in ("id", "other") for at in wanted):
            # With nothing else to go by, distinct words or numbers are what there is.
            for at, (kind, values, _) in guesses.items():
                if kind == "id" and at not in kinds and not is_id_name(names[at]):
                    guesses[at] = Guess(
                        "text" if isinstance(values, Words) else "number", values
                    )
        return {at: _with_words(guess) for at, guess in guesses.items()}

    def _as_parsed(self, position: int, record: Column, guess: Guess) -> Column:
        """Keep the decimal mark and the words for gaps, which new rows may not show."""
        assert guess.text is not None
        self._decimal_marks[position] = guess.values.attrs["decimal"]
        self._markers[position] = (
            guess.text[guess.values.isna().to_numpy()].unique().tolist()
        )
        return replace(record, notes=tuple(guess.values.attrs["notes"]))

    def _matrix(
        self, frame: pd.DataFrame, positions: list[int], read: Mapping[int, Guess]
    ) -> NDArray[np.floating]:
        """The columns as floats; not a copy, if they are stored so."""
        if _is_plain(frame)[positions].all() and read.keys().isdisjoint(positions):
            is_whole = len(positions) == frame.shape[1]
            matrix = (frame if is_whole else frame.iloc[:, positions]).to_numpy()
            is_single = matrix.dtype.char in "ef"
            return matrix.astype(np.float32 if is_single else float, copy=False)
        columns = (
            read[at].values if at in read else frame.iloc[:, at] for at in positions
        )
        return np.array([*map(self._floats, positions, columns)]).T

    def _floats(self, position: int, column: pd.Series) -> NDArray[np.float64]:
        if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
            self._orders.setdefault(position, column.cat.categories)
        if position in self._orders:
            ranks = self._orders[position].get_indexer(pd.Index(column, dtype=object))
            return np.where(ranks < 0, np.nan, ranks)
        if pd.api.types.infer_dtype(column) in ("timedelta", "timedelta64"):
            column = pd.to_timedelta(column).dt.total_seconds()
        elif pd.api.types.infer_dtype(column) == "boolean":
            column = column.astype("boolean")
        elif column.dtype.kind not in "iuf":
            cells = column.astype(object)
            cells = cells.mask(cells.isin(self._markers.get(position, ())))
            mark = self._decimal_marks.get(position)
            column = cast(pd.Series, parse_numbers(cells, decimal=mark, strict=True))
            self._decimal_marks.setdefault(position, column.attrs["decimal"])
        return column.to_numpy(float, na_value=np.nan)

    def _encode(
        self,
        at: int,
        name: Hashable,
        kind: FoundKind,
        values: Any,
        n_encoded: int,
        n: int,
    ) -> Block:
        encoder: DateEncoder | TextEncoder | VectorEncoder
        if kind == "date":
            encoder = DateEncoder(at, name)
        elif kind == "embedding":
            encoder = VectorEncoder(at, name, is_alone=n_encoded == 1)
        elif kind == "text":
            # A text may say all or nothing, so it weighs as much as half the others.
            weight = max(1, (n_encoded - 1) / 2)
            encoder = TextEncoder(at, name, self._embed, self._n_threads, weight)
        else:
            record = unused(name, kind, "neither numbers nor text")
            return Block(np.empty((n, 0), np.float32), {at: record})
        self._encoders[at] = encoder
        return encoder.fit_transform(values)


def _is_plain(frame: pd.DataFrame) -> NDArray[np.bool_]:
    return np.array(
        [isinstance(t, np.dtype) and t.kind in "biuf" for t in frame.dtypes]
    )


def _with_words(guess: Guess) -> Guess:
    if guess.kind in ("category", "text", "id") and not isinstance(guess.values, Words):
        if guess.kind == "id" and guess.values.dtype.kind in "iuf":
            # Spelling out a million numbers would cost more than all else.
            positions, values = pd.factorize(guess.values, sort=True)
            return guess._replace(values=Words(positions, pd.Series(values)))
        return guess._replace(values=words_of(guess.values))
    return guess


def _row_keys(blocks: list[Block], counted: Collection[Guess]) -> NDArray[np.int64]:
    """A whole number for each row, from all that it holds but its categories' names."""
    counts = [
        np.log(np.append(w.counts, 1)[w.positions].clip(1)) for _, w, _ in counted
    ]
    parts = [fingerprints(block.values) for block in blocks] + counts
    keys: NDArray[np.int64] = (
        (fingerprints(np.column_stack(parts)) * 1e4).round().astype(np.int64)
    )
    return keys


def _id_block(
    position: int, name: Hashable, words: Words, row_keys: list[NDArray[np.int64]]
) -> Block:
    """An ID has no coordinates. If its values repeat, it may yet group the rows."""
    n, cells = len(words.positions), {}
    if 0 < len(words.distinct) < words.counts.sum():
        gaps = words.positions < 0  # Each row without an ID stands alone.
        values = np.where(
            gaps, len(words.distinct) + np.cumsum(gaps) - 1, words.positions
        )
        cells[position] = Cells(levels=ranked(values, values.max() + 1, row_keys)[0])
    return Block(
        np.empty((n, 0), np.float32), {position: unused(name, "id", IDS)}, cells
    )


def _assembled(blocks: list[Block]) -> Features:
    """The blocks' coordinates, in the order of the table's columns."""
    columns = {at: c for block in blocks for at, c in block.columns.items()}
    cells = {at: c for block in blocks for at, c in block.cells.items()}
    owners = np.repeat(list(columns), [column.width for column in columns.values()])
    filled = [block.values for block in blocks if block.values.shape[1]]
    if len(filled) == 1:
        points = np.ascontiguousarray(filled[0])
    else:
        dtype = np.result_type(np.float32, *filled)
        points = np.empty((len(blocks[0].values), len(owners)), dtype)
        places = np.argsort(np.argsort(owners, kind="stable"))
        ends = np.cumsum([values.shape[1] for values in filled], dtype=int)
        for values, wanted in zip(filled, np.split(places, ends), strict=False):
            points[:, wanted] = values
    records = tuple(columns[at] for at in sorted(columns))
    return Features(points, records, np.sort(owners), cells)
