"""Quantities: gaps filled, and scaled to unit variance unless they are an embedding."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gabriq._prepare.columns import CONSTANT, Block, Cells, Column, unused

from .embeddings import common_spread, is_embedding
from .gaps import Bounds, code_bounds, is_code, wild_limits

_RARE_SHARE = 0.01  # A code in more cells than this is routine, not an oddity.


class NumberEncoder:
    """Encodes a whole matrix at once, so that an embedding is never copied.

    With ``is_alone``, the matrix has all of the table's features. Otherwise an
    embedding gets one factor, which keeps its geometry and gives it unit variance.
    """

    def __init__(
        self, positions: Sequence[int], names: Sequence[Hashable], *, is_alone: bool
    ) -> None:
        self.positions, self._names, self._is_alone = positions, names, is_alone

    def fit_transform(self, values: NDArray[np.floating], declared: set[int]) -> Block:
        """A column at a ``declared`` position is scaled, and no value is doubted."""
        width = values.shape[1]
        self._remarks: defaultdict[int, list[str]] = defaultdict(list)
        self._bounds: dict[int, Bounds] = {}
        self._limits: dict[int, Bounds] = {}
        low, high = self._extremes(values)
        for at in np.flatnonzero((low <= -9) | (high >= 99)).tolist():
            if self.positions[at] not in declared and (
                is_code(low[at]) or is_code(high[at])
            ):
                self._shut_out_codes(at, values[:, at])
        raw, values = values, self._cleaned(values)
        if self._bounds:
            low, high = self._extremes(values)
        has_gaps = (
            np.isnan(values).any(axis=0) if np.isnan(values.min()) else low > high
        )

        is_tick = has_gaps & (low == high)  # A tick box leaves one value and gaps.
        self._kept = (low < high) | is_tick
        self._fill, self._centre = np.zeros(width), np.zeros(width)
        self._unit, self._spread = np.ones(width), np.ones(width)
        embeddings = self._embeddings(values, low < high, has_gaps, declared)
        is_embedded = np.zeros(width, dtype=bool)
        for members in embeddings:
            is_embedded[members] = True
        for at in np.flatnonzero(self._kept & ~is_embedded).tolist():
            self._fit_scale(
                at, values[:, at], is_tick[at], self.positions[at] in declared
            )
        if (
            not self._is_alone
            or len(embeddings) > 1
            or (self._kept > is_embedded).any()
        ):
            for members in embeddings:
                self._spread[members] = common_spread(self._filled(values, members))

        points, cells = self.transform(raw), {}
        for at in np.flatnonzero(self._kept & ~is_tick).tolist():
            if has_gaps[at] or at in self._bounds or at in self._limits:
                cells[self.positions[at]] = self._describe_gaps(at, raw[:, at])
        columns = {
            position: self._column(at, is_embedded[at])
            for at, position in enumerate(self.positions)
        }
        return Block(points, columns, cells)

    def transform(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        self._extremes(values)
        values = self._filled(self._cleaned(values), self._kept)
        unit, centre, spread = (
            part[self._kept] for part in (self._unit, self._centre, self._spread)
        )
        if (unit == 1).all() and (spread == 1).all() and not centre.any():
            return values
        points: NDArray[np.floating] = values / unit
        points -= centre
        points /= spread
        return points

    def _extremes(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        if np.isinf([low, high]).any():
            row, at = np.argwhere(np.isinf(values))[0]
            raise ValueError(
                f"X has {values[row, at]} at row {row}, column {self._names[at]!r}; "
                "replace it with a number, or with NaN if it is missing"
            )
        return low, high

    def _shut_out_codes(self, at: int, column: NDArray[Any]) -> None:
        if (bounds := code_bounds(np.unique(column[~np.isnan(column)]))) != Bounds():
            self._bounds[at] = bounds

    def _cleaned(self, values: NDArray[Any]) -> NDArray[Any]:
        values = values.copy() if self._bounds or self._limits else values
        for at, (low, high) in self._bounds.items():
            values[(values[:, at] <= low) | (values[:, at] >= high), at] = np.nan
        for at, limits in self._limits.items():
            values[:, at] = values[:, at].clip(*limits)
        return values

    def _filled(self, values: NDArray[Any], wanted: NDArray[Any]) -> NDArray[Any]:
        fill = self._fill[wanted].astype(values.dtype)
        values = values if len(fill) == values.shape[1] else values[:, wanted]
        has_gaps = values.size and np.isnan(values.min())
        return np.where(np.isnan(values), fill, values) if has_gaps else values

    def _embeddings(
        self,
        values: NDArray[Any],
        varies: NDArray[np.bool_],
        has_gaps: NDArray[np.bool_],
        declared: set[int],
    ) -> list[NDArray[np.intp]]:
        """The columns of an embedding are numbered: 0, 1, ... or emb_0, emb_1, ..."""
        families = defaultdict(list)
        for at in np.flatnonzero(varies).tolist():
            if self.positions[at] not in declared:
                families[re.sub(r"\d+", "", str(self._names[at]))].append(at)
        found = []
        for members in (np.array(f) for f in families.values() if len(f) > 2):
            if len(gappy := members[has_gaps[members]]):
                self._fill[gappy] = np.nanmedian(values[:, gappy], axis=0)
            if is_embedding(self._filled(values, members)):
                found.append(members)
        return found

    def _fit_scale(
        self, at: int, column: NDArray[Any], is_tick: bool, is_declared: bool
    ) -> None:
        # Sums over sorted values do not depend on the order of the rows.
        ordered = np.sort(column[~np.isnan(column)]).astype(float, copy=False)
        if not is_declared and (limits := wild_limits(ordered)) != Bounds():
            self._limits[at], ordered = limits, ordered.clip(*limits)
        n = len(ordered)
        fill = ordered[(n - 1) // 2] / 2 + ordered[n // 2] / 2
        if is_tick:
            fill = 0 if fill > 0 else 2 * fill - 1
            self._remarks[at].append("read as present or missing")
        filled = np.append(ordered, np.full(len(column) - n, fill))
        unit = max(-ordered[0], ordered[-1], -fill)  # Squares must not overflow.
        filled /= unit
        self._fill[at], self._unit[at] = fill, unit
        self._centre[at], self._spread[at] = filled.mean(), filled.std()

    def _describe_gaps(self, at: int, raw: NDArray[Any]) -> Cells:
        low, high = self._bounds.get(at, Bounds())
        is_coded = (raw <= low) | (raw >= high)
        low, high = self._limits.get(at, Bounds())
        is_wild = ((raw < low) | (raw > high)) & ~is_coded
        is_rare = is_coded.sum() <= max(1, _RARE_SHARE * len(raw))
        remarks, far = self._remarks[at], "being far from all other values"
        if is_wild.any():
            remarks.append(f"drawn in towards the rest, {far} ({_cells(raw, is_wild)})")
        if is_coded.any() and is_rare:
            remarks.append(f"read as missing, {far} ({_cells(raw, is_coded)})")
        elif is_coded.any():
            codes = " and ".join(
                f"{code:.12g}" for code in np.unique(raw[is_coded])[:3]
            )
            remarks.append(f"read {codes} as missing")
        gaps, odd = np.isnan(raw) | is_coded, is_wild | (is_coded & is_rare)
        if gaps.any():
            remarks.append("filled missing values with the median")
        return Cells(gaps if gaps.any() else None, odd if odd.any() else None)

    def _column(self, at: int, is_embedded: bool) -> Column:
        name, remarks = self._names[at], tuple(self._remarks.get(at, ()))
        if not self._kept[at]:
            return unused(name, "number", CONSTANT)
        if is_embedded:
            reason = "taken as an embedding, unscaled"
            return Column(name, "embedding", reason, remarks=remarks)
        return Column(name, "number", "scaled to unit variance", remarks=remarks)


def _cells(values: NDArray[Any], is_named: NDArray[np.bool_]) -> str:
    rows = np.flatnonzero(is_named)
    named = ", ".join(f"{values[row]:,.12g} in row {row}" for row in rows[:3])
    return named + (f" and {len(rows) - 3:,} more" if len(rows) > 3 else "")
