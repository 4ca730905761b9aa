"""The first look at a chunk: whether its values are valid, and which are copies."""

import re
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gabriq import _core
from gabriq._inputs.points import Points, check_points

Mask = NDArray[np.bool_]

_ROW_NUMBER = re.compile(r"(?<=at row )\d+(?=, column)|(?<=^row )\d+")
# Values hashed at once, so that the temporary arrays stay in the cache.
_BATCH = 1 << 15


class Survey(NamedTuple):
    checksum: int
    largest: float
    fingerprints: NDArray[np.void]


def survey(chunk: Any, chosen: Mask, first_row: int, metric: str) -> Survey | str:
    """Describe the chosen rows, or what is wrong with them.

    A fault is returned, not raised, so that the caller can report the earliest.
    """
    try:
        points = _points(chunk, chosen)
        # The core checks whatever it reads, and this is its cheapest call.
        anywhere = np.ones((1, points.shape[1])), np.zeros(1, np.uint32)
        _core.cluster_distance_sums(points, anywhere, 1, metric, _core.Runner(1))
    except ValueError as error:
        rows = first_row + np.flatnonzero(chosen)
        return _ROW_NUMBER.sub(lambda row: str(rows[int(row[0])]), str(error))
    step = max(1, _BATCH // points.shape[1])
    batches = [points[row : row + step] for row in range(0, len(points), step)]
    return Survey(
        zlib.crc32(points.data),
        float(max(points.max(), -points.min())),
        np.concatenate([_fingerprints(batch, metric) for batch in batches]),
    )


def reread(chunk: Any, chosen: Mask | None, checksum: int, shift: int) -> Points:
    """The rows that were surveyed, times ``2**shift``."""
    points = _points(chunk, chosen)
    if zlib.crc32(points.data) != checksum:
        raise ValueError(
            "X gave other values when it was computed again; pass X.persist(), or "
            "store X and read it back"
        )
    return np.ldexp(points, shift, dtype=np.float64) if shift else points


def _points(chunk: Any, chosen: Mask | None) -> Points:
    return check_points(chunk if chosen is None or chosen.all() else chunk[chosen])


def _fingerprints(points: Points, metric: str) -> NDArray[np.void]:
    """128 bits for each row, equal where the core sees copies."""
    # Adding zero turns -0.0 into 0.0.
    values = points.astype(np.float64)
    words = ((_unit_rows(values) if metric == "cosine" else values) + 0.0).view("u8")
    salts = _mix(np.arange(1, 1 + 2 * words.shape[1], dtype=np.uint64)).reshape(2, -1)
    mixed = _mix(words)
    halves = [_mix(mixed + salt).sum(axis=1) for salt in salts]
    return np.column_stack(halves).view("V16").ravel()


def _unit_rows(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rounds exactly as ``src/rows.rs`` does; ``cumsum`` adds from left to right."""
    rows: NDArray[np.float64] = values / np.abs(values).max(axis=1, keepdims=True)
    rows *= 1 / np.sqrt(np.cumsum(rows * rows, axis=1)[:, -1:])
    return rows


def _mix(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The SplitMix64 finaliser: a bijection in which each bit moves all others."""
    words = words.copy()
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        words ^= words >> shift
        words *= np.uint64(factor)
    words ^= words >> 31
    return words
