"""Numbers that are no measurements: codes for "missing", and wild slips."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Nines, as in -999 and 9999.9; the ends of 16-bit integers; and fill values like 1e36.
_CODE = re.compile(r"-9|-?9{2,}(\.(9+|25))?|-3276[78]|65535|-?[\d.]+e\+3[0-8]")
_WILD_RANGES = 10  # how many ranges of the other values away a wild one lies
_WILD_SHARE = 0.01
_FEWEST_VALUES = 10  # distinct values that show a column's range


class Bounds(NamedTuple):
    low: float = -np.inf
    high: float = np.inf


def is_code(value: float) -> bool:
    return (
        _CODE.fullmatch(f"{value:.7g}" if abs(value) > 1e15 else f"{value:.12g}")
        is not None
    )


def code_bounds(values: NDArray[np.floating]) -> Bounds:
    """Shut out codes such as -999 that stand apart from the sorted, distinct values."""
    first, last = 0, len(values) - 1
    while first < last and is_code(values[first]):
        first += 1
    while first < last and is_code(values[last]):
        last -= 1
    low, high = float(values[first]), float(values[last])
    # A few prices such as 249, 499 and 999 leave wide gaps too.
    reach = (high - low) * (1 if last - first + 1 >= _FEWEST_VALUES else _WILD_RANGES)
    if first == last:
        return Bounds()
    below = [v for v in values[:first] if low - v > reach or v < 0 <= low]
    above = [v for v in values[last + 1 :] if v - high > reach]
    return Bounds(max(below, default=-np.inf), min(above, default=np.inf))


def wild_limits(ordered: NDArray[np.floating]) -> Bounds:
    """Where to draw in the few sorted values that dwarf the range of all the others.

    The tail of a skewed column thins out by steps; a slipped unit leaves one leap.
    """
    n, most = len(ordered), max(1, int(_WILD_SHARE * len(ordered)))
    if n < 3 * _FEWEST_VALUES:
        return Bounds()
    with np.errstate(over="ignore"):
        high = _first_leap(ordered[n - most - 1 :], ordered[most])
        low = -_first_leap(-ordered[most::-1], -ordered[n - most - 1])
    if np.isinf([low, high]).all():
        return Bounds()
    # Among mostly equal values, as in a column of rare fees, any amount is a leap.
    is_spread = ordered[n // 4] < ordered[3 * n // 4]
    is_varied = np.count_nonzero(np.diff(ordered)) > _FEWEST_VALUES
    return Bounds(low, high) if is_spread and is_varied else Bounds()


def _first_leap(tail: NDArray[np.floating], start: float) -> float:
    """Two ranges past where a step in ``tail`` first dwarfs the range so far."""
    leaps = np.flatnonzero(np.diff(tail) > _WILD_RANGES * (tail[:-1] - start))
    return float(3 * tail[leaps[0]] - 2 * start) if len(leaps) else np.inf
