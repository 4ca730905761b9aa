"""Giving a row its key, and finding the row of a key."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from gabriq._files import Table
from gabriq._prepare.findings import own_findings
from gabriq._text.names import listed

from .copies import Placed, share_out
from .digests import Digests, row_digests, word
from .file import Answer, Key
from .labels import LabelColumn

Positions = NDArray[np.intp]


class _Index:
    """The rows by their digests over some columns."""

    def __init__(self, digests: Digests) -> None:
        self.loose, self.exact = digests
        self._order = np.argsort(self.loose, kind="stable")
        self._sorted = self.loose[self._order]

    def alike(self, loose: int) -> Positions:
        start = self._sorted.searchsorted(np.uint64(loose), "left")
        return self._order[start : self._sorted.searchsorted(np.uint64(loose), "right")]

    def candidates(self, key: Key) -> list[int]:
        """No row, if one like the key's is gone: it may have been that very row."""
        rows = self.alike(key.loose)
        if len(rows) < key.n_alike:
            return []
        exact = self.exact[rows]
        same = rows[exact == np.uint64(key.exact)]
        is_respelt = not len(same) and (exact == exact[:1]).all()
        chosen: list[int] = (rows if is_respelt else same).tolist()
        return chosen


class RowFinder:
    def __init__(self, table: Table, labels: LabelColumn) -> None:
        self._labels = labels
        self._columns = dict(table.as_stored().columns)
        self._n_rows = len(table.frame)
        del self._columns[str(table.label)]
        cells = table.frame.drop(columns=table.label)
        findings = set(cells.columns[own_findings(cells)])
        self.key_columns = tuple(name for name in cells.columns if name not in findings)
        self._indexes: dict[Sequence[str], _Index] = {}
        self._own = self._index(self.key_columns)
        self._own_digest = names_digest(self.key_columns)

    def key(self, position: int) -> Key:
        loose, exact = self._own.loose[position], self._own.exact[position]
        alike, texts = self._own.alike(int(loose)), self._labels.texts
        is_copy = (self._own.exact[alike] == exact) & (texts[alike] == texts[position])
        copy = int(np.sum(alike[is_copy] <= position))
        counts = copy, int(is_copy.sum()), len(alike)
        return Key(self._own_digest, int(loose), int(exact), *counts)

    def place(
        self, answers: Iterable[Answer], names: Mapping[int, Sequence[str]]
    ) -> Placed:
        """`names` has the key columns behind each `Key.columns`."""
        names = {**names, self._own_digest: self.key_columns}
        by_rows: defaultdict[tuple[int, ...], list[Answer]] = defaultdict(list)
        placed = Placed()
        for answer in answers:
            key = answer.key
            if (columns := names.get(key.columns)) is None:
                placed.lost.append((answer, "the table has other columns now"))
            elif gone := [name for name in columns if name not in self._columns]:
                why = f"the table has lost the {listed(gone, 'column')}"
                placed.lost.append((answer, why))
            elif rows := self._index(columns).candidates(key):
                by_rows[tuple(rows)].append(answer)
            else:
                which = "it" if key.n_alike == 1 else "it or an identical row"
                placed.lost.append((answer, f"{which} has changed or is gone"))
        found: list[tuple[int, Answer]] = []
        for copies, group in by_rows.items():
            shared = share_out(group, copies, self._labels)
            found += shared.found.items()
            placed.lost += shared.lost
        placed.found = dict(sorted(found, key=lambda pair: pair[1].step))
        return placed

    def _index(self, names: Sequence[str]) -> _Index:
        if names not in self._indexes:
            columns = {name: self._columns[name] for name in names}
            self._indexes[names] = _Index(row_digests(columns, self._n_rows))
        return self._indexes[names]


def names_digest(names: Iterable[str]) -> int:
    return word("\n".join(sorted(names))) >> 32
