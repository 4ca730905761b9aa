"""Assembling and scaling the columns."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._inputs.points import Points, check_points

from . import columns
from .columns import Notes
from .frames import as_table

Codes = NDArray[np.uint32] | None


class Prepared(NamedTuple):
    """Finite coordinates, a row for each input row, and how they were made."""

    points: Points
    notes: tuple[str, ...]
    filled: NDArray[np.bool_] | None
    """The cells that took their column's median, if any did."""


def prepare(X: Any, codes: Codes = None) -> Prepared:
    """Turn an array, a data frame or embeddings into points. ``X`` is not changed.

    With the ``codes`` of the labels, a column that merely repeats them is left out,
    unless no other is usable.
    """
    table, notes = as_table(X), Notes()
    if isinstance(table, pd.DataFrame):
        blocks = _frame_blocks(table, codes, notes)
    else:
        blocks = _number_blocks(table, list(range(table.shape[1])), codes, notes)
    if not blocks and codes is not None:
        return prepare(table)
    if not blocks:
        raise ValueError(
            f"X has no usable feature. {' '.join(notes.sentences())} "
            "Add measurements or categories, or embed the text"
        )
    points = np.hstack([*map(_balanced, blocks)]) if blocks[1:] else blocks[0].values
    filled = None
    if any(np.any(block.filled) for block in blocks):
        filled = np.hstack([np.broadcast_to(b.filled, b.values.shape) for b in blocks])
    return Prepared(check_points(points), notes.sentences(), filled)


class _Block(NamedTuple):
    values: NDArray[Any]
    filled: NDArray[np.bool_] | bool = False
    is_embedding: bool = False


def _balanced(block: _Block) -> NDArray[Any]:
    """Beside other columns, an embedding gets one factor, which keeps its geometry."""
    if not block.is_embedding:
        return block.values
    spread = math.sqrt(np.mean(_spread(block.values) ** 2))
    return np.asarray(block.values / spread)


def _frame_blocks(frame: pd.DataFrame, codes: Codes, notes: Notes) -> list[_Block]:
    if all(isinstance(t, np.dtype) and t.kind in "iuf" for t in frame.dtypes):
        return _number_blocks(frame.to_numpy(), frame.columns.tolist(), codes, notes)
    blocks, names, numbers = [], [], []
    for name, column in frame.items():
        if columns.is_date(column):
            notes.leave_out(columns.DATES, [name])
        elif column.dtype.kind not in "biuf" and columns.is_id_name(name):
            notes.leave_out(columns.IDS, [name])
        elif (vectors := columns.read_vectors(name, column)) is not None:
            parts = [f"{name}[{i}]" for i in range(vectors.shape[1])]
            blocks += _number_blocks(check_points(vectors), parts, None, notes)
        elif (values := columns.read_numbers(name, column)) is not None:
            names.append(name)
            numbers.append(values)
        elif (flags := columns.read_categories(name, column, codes, notes)) is not None:
            # Unscaled, two categories lie as far apart as two typical standard scores.
            blocks.append(_Block(flags))
    if numbers:
        matrix = np.array(numbers).T
        blocks += _number_blocks(matrix, names, codes, notes, alone=frame.shape[1] == 1)
    return blocks


def _number_blocks(
    values: NDArray[Any],
    names: Sequence[Hashable],
    codes: Codes,
    notes: Notes,
    alone: bool = True,
) -> list[_Block]:
    """The usable columns of a matrix: its embeddings as they are, the rest scaled."""
    if values.dtype.char not in "fd":
        values = values.astype(np.float32 if values.dtype.char == "e" else float)
    values = _with_ticks(values, names, notes)
    usable = _usable(values, names, codes, notes, alone and len(names) == 1)
    values, names = _take(values, usable), list(compress(names, usable))
    gaps = np.isnan(values)
    if (has_gaps := gaps.any(axis=0)).any():
        notes.add("Filled missing values with the median", compress(names, has_gaps))
        values = np.where(gaps, np.nanmedian(values, axis=0), values)

    # The columns of an embedding are numbered: 0, 1, ... or emb_0, emb_1, ...
    families = defaultdict(list)
    for position, name in enumerate(names):
        families[re.sub(r"\d+", "", str(name))].append(position)
    blocks, plain = [], np.ones(len(names), dtype=bool)
    for family in (f for f in families.values() if len(f) > 2):
        members = np.isin(np.arange(len(names)), family)
        if _is_embedding(block := _take(values, members)):
            notes.add("Taken as an embedding, unscaled", compress(names, members))
            blocks.append(_Block(block, _take(gaps, members), is_embedding=True))
            plain &= ~members
    if plain.any():
        notes.add("Scaled to unit variance", compress(names, plain))
        block = _take(values, plain).astype(float)
        block /= np.abs(block).max(axis=0)  # Squares must not overflow.
        block -= block.mean(axis=0)
        block /= block.std(axis=0)
        blocks.append(_Block(block, _take(gaps, plain)))
    return blocks


def _take(values: NDArray[Any], wanted: NDArray[np.bool_]) -> NDArray[Any]:
    return values if wanted.all() else values[:, wanted]


def _with_ticks(
    values: NDArray[Any], names: Sequence[Hashable], notes: Notes
) -> NDArray[Any]:
    """Read a column of one value and gaps, as a tick box leaves, as 1 and 0."""
    if not np.isnan(values.min()):
        return values
    gaps = np.isnan(values)
    ticks = gaps.any(axis=0) & (np.fmin.reduce(values) == np.fmax.reduce(values))
    notes.add("Read as present or missing", compress(names, ticks))
    return np.where(ticks, ~gaps, values)


def _usable(
    values: NDArray[Any],
    names: Sequence[Hashable],
    codes: Codes,
    notes: Notes,
    alone: bool,
) -> NDArray[np.bool_]:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isinf([low, high]).any():
        row, at = np.argwhere(np.isinf(values))[0]
        raise ValueError(
            f"X has {values[row, at]} at row {row}, column {names[at]!r}; replace it "
            "with a number, or with NaN if it is missing"
        )
    usable: NDArray[np.bool_] = low < high
    notes.leave_out(columns.CONSTANT, compress(names, ~usable))
    # The first rows rule out most columns, which spares an embedding the loop.
    first = np.sort(values[:256], axis=0)
    whole, repeats = ~(first % 1 > 0).any(axis=0), (first[1:] == first[:-1]).sum(axis=0)
    for at in np.flatnonzero(usable & (whole | (repeats > len(first) / 4))).tolist():
        column = np.ascontiguousarray(values[:, at])
        reason = columns.integer_kind(names[at], column[~np.isnan(column)], alone)
        if not reason and columns.repeats_label(column, codes):
            reason = columns.LABEL_COPY
        if reason:
            notes.leave_out(reason, [names[at]])
            usable[at] = False
    return usable


def _spread(values: NDArray[Any]) -> NDArray[np.float64]:
    """Standard deviations, in slices so that a large matrix is not copied whole."""
    slices = np.array_split(values, values.shape[1] // 64 + 1, axis=1)
    return np.concatenate([part.std(axis=0, dtype=float) for part in slices])


def _is_embedding(values: NDArray[Any]) -> bool:
    """Whether the columns share one unit, so that their unequal spread is meant."""
    low, high, width = values.min(axis=0), values.max(axis=0), values.shape[1]
    if not 1e-15 < max(high.max(), -low.min()) < 1e15:
        return False
    if np.allclose(np.einsum("ij,ij->i", values, values), 1, atol=0.01):
        return True
    spread, signed = _spread(values), np.mean((low < 0) & (high > 0)) > 0.9
    if width >= 8 and signed and (np.diff(spread) < 0).all():
        return True  # principal components
    alike = spread.max() < 10 * np.median(spread)
    return bool(alike and width >= (16 if signed else 64))
