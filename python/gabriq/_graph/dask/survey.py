"""The first look at a chunk: whether its values are valid, and which are copies."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gabriq import _core
from gabriq._inputs.points import Points, check_points

Mask = NDArray[np.bool_]


class Survey(NamedTuple):
    checksum: int
    largest: float
    fingerprints: NDArray[np.void]
    """128 bits for each row, equal where the core sees copies."""


def survey(chunk: Any, chosen: Mask, first_row: int, metric: str) -> Survey | str:
    """Describe the chosen rows, or what is wrong with them.

    A fault is returned, not raised, so that the caller can report the earliest.
    """
    numbers = (first_row + np.flatnonzero(chosen)).astype(np.uintp)
    try:
        points = _points(chunk, chosen)
    except ValueError as error:
        return f"in the chunk that starts at row {first_row}, {error}"
    try:
        words = _core.fingerprints(points, numbers, metric, _core.Runner(1))
    except ValueError as error:
        return str(error)
    largest = float(max(points.max(), -points.min()))
    return Survey(zlib.crc32(points.data), largest, words.view("V16"))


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
