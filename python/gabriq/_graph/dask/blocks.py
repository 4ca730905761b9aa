"""A Dask array as lazy blocks of whole rows, and the rounds that run over them."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from operator import getitem
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed, delayed
from dask.utils import parse_bytes
from numpy.typing import NDArray

from gabriq._graph.progress import Watcher
from gabriq._inputs.points import check_one_per_row, check_shape, float_type

from .survey import Mask, reread, survey

SMALL_BYTES = 4 << 20
"""A task on less data than this costs more to schedule than to run."""

# Small chunks are joined, but never into more than this share of the rows.
_LARGEST_SHARE = 1 / 8
_FAN_IN = 4
# Beyond this power of two either way, lengths could overflow or lose digits.
_SAFE_EXPONENT = 400


def check_array(X: Any, n_labels: int | None = None) -> Any:
    """Return ``X`` in chunks of whole rows, of known and bounded size."""
    if not isinstance(X, da.Array):
        raise ValueError(
            f"X is a lazy {type(X).__name__}, not a Dask array; pass X.to_dask_array() "
            "for a frame, or X.data for an xarray"
        )
    array: Any = X
    if math.isnan(array.size):
        array = array.copy().compute_chunk_sizes()  # It works in place.
    check_shape(array.shape)
    if n_labels is not None:
        check_one_per_row("labels", n_labels, len(array))
    # Counted after conversion, which makes a chunk of bytes eight times as large.
    itemsize = float_type(array.dtype).itemsize
    chunk_bytes = max(math.prod(array.chunksize) * itemsize, SMALL_BYTES)
    limit = min(chunk_bytes, parse_bytes(dask.config.get("array.chunk-size")))
    most = max(1, limit // (array.shape[1] * itemsize))
    heights = [len(run) for height in array.chunks[0] for run in _runs(height, most)]
    return array.rechunk((tuple(heights), -1), method="tasks")


class Blocks:
    """The chosen rows of an array, checked and numbered from 0.

    Attributes
    ----------
    parts, starts
        Each block, and the number of its first row followed by the total.
    point_of_row
        For each chosen row, its number here. With ``distinct``, copies share one.
    shift
        The blocks hold the values times ``2**shift``.
    budget
        The bytes of the largest block as the kernels hold it, in float64.
    """

    def __init__(
        self, X: Any, metric: str, chosen: Mask | None = None, *, distinct: bool = False
    ) -> None:
        chosen = np.ones(len(X), dtype=bool) if chosen is None else chosen
        spans = pairwise(np.cumsum((0, *X.chunks[0])))
        chunks = [
            (chunk, chosen[start:end], start)
            for chunk, (start, end) in zip(X.to_delayed().ravel(), spans, strict=True)
            if chosen[start:end].any()
        ]
        surveys = compute([delayed(survey)(*chunk, metric) for chunk in chunks])
        for found in surveys:
            if isinstance(found, str):
                raise ValueError(found)

        _, exponent = math.frexp(max(found.largest for found in surveys))
        is_extreme = metric == "euclidean" and abs(exponent) > _SAFE_EXPONENT
        self.shift = _SAFE_EXPONENT - exponent if is_extreme else 0
        self.row_bytes: int = 8 * X.shape[1]

        fingerprints = [found.fingerprints for found in surveys]
        ends = np.cumsum([len(part) for part in fingerprints])
        self.point_of_row, kept = np.arange(ends[-1]), np.ones(ends[-1], dtype=bool)
        if distinct:
            self.point_of_row, kept = _first_copies(np.concatenate(fingerprints))

        pieces = []
        for (chunk, mask, _), found, keep in zip(
            chunks, surveys, np.split(kept, ends[:-1]), strict=True
        ):
            rows = None if mask.all() else mask
            piece = delayed(reread)(chunk, rows, found.checksum, self.shift)
            if keep.any():
                pieces.append((piece if keep.all() else piece[keep], int(keep.sum())))
        enough = min(SMALL_BYTES / self.row_bytes, _LARGEST_SHARE * kept.sum())
        self.parts, heights = zip(*_joined(pieces, enough), strict=True)
        self.starts: NDArray[np.intp] = np.cumsum((0, *heights))
        self.budget: int = max(max(heights) * self.row_bytes, SMALL_BYTES)

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __iter__(self) -> Iterator[tuple[slice, Delayed]]:
        for (start, end), part in zip(pairwise(self.starts), self.parts, strict=True):
            yield slice(int(start), int(end)), part

    def rounds(self, result_bytes: int, advice: str) -> Iterator[tuple[slice, Delayed]]:
        """Runs of rows whose results, of so many bytes a row, fit in the budget."""
        watcher = Watcher(advice)
        try:
            for rows, part in self:
                height = rows.stop - rows.start
                for run in _runs(height, max(1, self.budget // result_bytes)):
                    watcher((rows.start + run.start, len(self)))
                    some = delayed(getitem)(part, slice(run.start, run.stop))
                    queries = part if len(run) == height else some
                    yield slice(rows.start + run.start, rows.start + run.stop), queries
        finally:
            watcher(None)

    def take(self, rows: NDArray[np.integer]) -> list[Delayed]:
        """The given rows, which must be sorted, in a piece from each block."""
        groups = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        return [
            delayed(getitem)(part, group - span.start)
            for (span, part), group in zip(self, groups, strict=True)
            if len(group)
        ]


def fold(combine: Callable[[list[Any]], Any], results: list[Delayed]) -> Delayed:
    """Combine results a few at a time, in a fixed order."""
    while len(results) > 1:
        runs = _runs(len(results), _FAN_IN)
        results = [delayed(combine)(results[run.start : run.stop]) for run in runs]
    return results[0]


def compute(tasks: Delayed | list[Delayed]) -> Any:
    """Run one task graph on the current scheduler."""
    # The graph carries labels or row numbers, and the caller cannot make them fewer.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        return delayed(tasks).compute()


def _runs(count: int, most: int) -> list[range]:
    """Split ``range(count)`` evenly into as few runs as have at most ``most``."""
    n_runs = -(-count // most)
    return [
        range(count * i // n_runs, count * (i + 1) // n_runs) for i in range(n_runs)
    ]


def _first_copies(fingerprints: NDArray[np.void]) -> tuple[NDArray[np.intp], Mask]:
    """Each row's point, numbered by first appearance, and which rows are the first."""
    _, firsts, groups = np.unique(fingerprints, return_index=True, return_inverse=True)
    is_first = np.zeros(len(fingerprints), dtype=bool)
    is_first[firsts] = True
    return (np.cumsum(is_first) - 1)[firsts][groups], is_first


def _joined(
    pieces: list[tuple[Delayed, int]], enough: float
) -> Iterator[tuple[Delayed, int]]:
    """Join consecutive pieces, given with their heights, up to ``enough`` rows."""
    groups: list[list[Delayed]] = []
    heights: list[int] = []
    for piece, height in pieces:
        if not groups or heights[-1] + height > enough:
            groups.append([])
            heights.append(0)
        groups[-1].append(piece)
        heights[-1] += height
    for group, height in zip(groups, heights, strict=True):
        yield delayed(np.concatenate)(group) if group[1:] else group[0], height
