"""One row's cells beside those of the neighbours that disagree with it."""

import re
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gabriq._audit import Audit
from gabriq._inputs.labels import NO_LABEL
from gabriq._prepare.columns import ASKED
from gabriq._prepare.findings import FINDINGS
from gabriq._text.names import shortened
from gabriq._text.spelling import encodable

_CELL_WIDTH = 120
_COPIES = 2
_SAMPLE = 2000  # rows, on which a column's spread is measured
_FAR = 0.5  # standard deviations
_NEARLY_THE_SAME = 0.6  # of two texts' words
_COMPARED_WORDS = 300
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class Limits(NamedTuple):
    columns: int
    text: int
    """The characters of the row's own text. A neighbour gets a third as many."""


class Cell(NamedTuple):
    text: str
    differs: bool = False
    is_far: bool = False
    """Whether it differs by more than neighbouring numbers usually do."""


class Field(NamedTuple):
    name: Hashable
    is_used: bool
    cells: list[Cell]
    """The row's, and then each neighbour's."""


class Passage(NamedTuple):
    column: Hashable
    pieces: list[Cell]


class Member(NamedTuple):
    position: int
    name: Hashable
    label: Any
    passages: list[Passage]


@dataclass(frozen=True)
class Contents:
    row: Member
    neighbors: list[Member]
    fields: list[Field]
    """The most important first."""
    n_left_out: int
    """The columns that are not shown."""


class RowContents:
    """With `table`, cells are shown as it spells them, and ignored columns too."""

    def __init__(
        self,
        audit: Audit,
        limits: Limits,
        table: pd.DataFrame | None = None,
        pictured: Collection[int] = (),
    ) -> None:
        self._values, self._limits = audit._table, limits
        self._table = audit._table if table is None else table
        columns = audit.columns.reset_index(names="name")
        reasons = columns["reason"]
        is_shown = (columns["kind"] != "embedding") & ~reasons.str.endswith(FINDINGS)
        if table is None:
            is_shown &= ~reasons.str.endswith(ASKED)
        shown = columns[is_shown].sort_values(["used", "importance"], ascending=False)
        shown = shown.head(limits.columns)
        is_text = (shown["kind"] == "text") & shown["used"]
        self._columns = shown.assign(is_prose=is_text & ~shown.index.isin(pictured))
        self._n_left_out = len(columns) - len(shown)
        self._spreads = self._numbers(
            np.unique(np.linspace(0, len(audit.rows) - 1, _SAMPLE).astype(int))
        ).std()

    def of(self, audit: Audit, position: int, labels: pd.Series) -> Contents:
        """`labels` are the audit's, with any answers put in."""
        rows = np.append(position, _disagreeing(audit, position, labels))
        cells, numbers = self._taken(self._table, rows), self._numbers(rows)
        is_close = (numbers - numbers.iloc[0]).abs() <= _FAR * self._spreads
        fields: list[Field] = []
        passages: list[list[Passage]] = [[] for _ in rows]
        about = self._columns[["name", "used", "is_prose"]].itertuples(index=False)
        for at, (name, is_used, is_prose) in enumerate(about):
            if is_prose:
                own, *others = (_spelt(cell) for cell in cells[at])
                own = shortened(own, self._limits.text, " […] ")
                passages[0].append(Passage(name, [Cell(own)]))
                for theirs, other in zip(passages[1:], others, strict=True):
                    pieces = _compared(other, own, self._limits.text // 3)
                    theirs.append(Passage(name, pieces))
                continue
            texts = [_spelt(cell) for cell in cells[at].array]
            close = is_close[at] if at in is_close else [False] * len(rows)
            marked = [
                Cell(shortened(t, _CELL_WIDTH, "…"), t != texts[0], not is_near)
                for t, is_near in zip(texts, close, strict=True)
            ]
            fields.append(Field(name, is_used, marked))
        names = audit.rows.index[rows].tolist()
        shown = [
            None if pd.isna(label) is True else label for label in labels.iloc[rows]
        ]
        row, *neighbors = map(Member, rows.tolist(), names, shown, passages)
        return Contents(row, neighbors, fields, self._n_left_out)

    def _taken(self, table: Any, rows: Any) -> pd.DataFrame:
        """The shown columns, numbered from 0."""
        places = self._columns.index.to_numpy()
        part = table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]
        if isinstance(part, pd.DataFrame):
            return part.iloc[:, places].set_axis(range(len(places)), axis=1)
        part = part[:, places]
        return pd.DataFrame(part.toarray() if isinstance(part, csr_array) else part)

    def _numbers(self, rows: Any) -> pd.DataFrame:
        values = self._taken(self._values, rows)
        kinds = zip(self._columns["kind"], values.dtypes, strict=True)
        is_number = [kind == "number" and t.kind in "iuf" for kind, t in kinds]
        numbers = values.loc[:, is_number].astype(float)
        return numbers.where(numbers.abs() < 1e150)  # Larger ones cannot be squared.


def _disagreeing(audit: Audit, position: int, labels: pd.Series) -> NDArray[np.intp]:
    """Copies come first. They have no vote, but a person will want to see them."""
    codes, points = audit._review.basis.codes, audit._review.basis.point_of_row
    copies = np.flatnonzero(points == points[position])
    copies = copies[(codes[copies] != codes[position]) & (codes[copies] != NO_LABEL)]
    voters = audit.neighbor_positions[position]
    near = pd.unique(np.append(copies[:_COPIES], voters[voters >= 0]))
    is_corrected = labels.iloc[near].isin(labels.iloc[[position]]).to_numpy()
    shown: NDArray[np.intp] = near[~is_corrected][: len(voters)]
    return shown


def _spelt(cell: Any) -> str:
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float | np.floating):
        return f"{cell:.{6 if isinstance(cell, np.float32) else 10}g}"
    text = str(cell).strip()
    if isinstance(cell, pd.Timestamp):
        text = text.removesuffix(" 00:00:00")
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], encodable(text))


def _compared(text: str, own: str, width: int) -> list[Cell]:
    """Differing words are marked only in a near copy. Elsewhere nearly all would be."""
    words, others = (
        re.findall(r"\S+\s*", t) for t in (shortened(text, width, " […] "), own)
    )
    matcher = SequenceMatcher(
        None,
        [word.strip() for word in others[:_COMPARED_WORDS]],
        [word.strip() for word in words[:_COMPARED_WORDS]],
        autojunk=False,
    )
    if matcher.quick_ratio() < _NEARLY_THE_SAME:
        return [Cell("".join(words))]
    pieces = [
        Cell("".join(words[start:end]), change != "equal", is_far=True)
        for change, _, _, start, end in matcher.get_opcodes()
        if start < end
    ]
    return [*pieces, Cell("".join(words[_COMPARED_WORDS:]))]
