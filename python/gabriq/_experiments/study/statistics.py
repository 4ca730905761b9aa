"""Correlations and means with 95 % intervals. What is undefined is NaN, and counted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

_UPPER_QUANTILE = 0.975
# Values that differ by less than this share of their size differ only by rounding.
_ROUNDING = 1e-14


class Estimate(NamedTuple):
    """A value, its interval, and the numbers of folds used and left out."""

    value: float
    low: float
    high: float
    folds: int
    undefined: int


def pearson(x: ArrayLike, y: ArrayLike) -> float:
    """Pearson's r; NaN if a side is constant, or for two points, which must align."""
    pairs = np.array([x, y], dtype=float)
    if pairs.shape[1] < 3:
        return np.nan
    if (np.ptp(pairs, axis=1) <= _ROUNDING * np.abs(pairs).max(axis=1)).any():
        return np.nan
    return float(np.corrcoef(pairs)[0, 1])


def mean_over_folds(values: ArrayLike, *, lowest: float) -> Estimate:
    """The mean, with Student's interval cut to the range from ``lowest`` to 1."""
    every = np.asarray(values, dtype=float)
    defined = every[np.isfinite(every)]
    n = len(defined)
    mean = defined.mean() if n else np.nan
    margin = np.nan
    if n > 1:
        margin = stats.t.ppf(_UPPER_QUANTILE, n - 1) * defined.std(ddof=1) / np.sqrt(n)
    low, high = np.clip([mean - margin, mean + margin], lowest, 1)
    return Estimate(mean, low, high, n, len(every) - n)


def correlation_over_folds(index: ArrayLike, accuracy: ArrayLike) -> Estimate:
    """Pearson's r over the folds where the index is finite, with Fisher's interval."""
    pairs = np.array([index, accuracy], dtype=float)
    defined = pairs[:, np.isfinite(pairs[0])]
    n = defined.shape[1]
    r = pearson(defined[0], defined[1])
    if np.isnan(r):
        return Estimate(r, r, r, 0, pairs.shape[1])
    # tanh(atanh(r) ± margin), in a form that holds at r = ±1.
    low, high = -1.0, 1.0
    if n > 3:
        shift = np.tanh(stats.norm.ppf(_UPPER_QUANTILE) / np.sqrt(n - 3))
        low, high = (r - shift) / (1 - r * shift), (r + shift) / (1 + r * shift)
    return Estimate(r, low, high, n, pairs.shape[1] - n)
