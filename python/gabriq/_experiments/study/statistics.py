"""Correlations and means with 95 % intervals. What is undefined is NaN, and counted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

_CONFIDENCE = 0.95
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
    if any(map(_is_constant, pairs)):
        return np.nan
    return float(np.corrcoef(pairs)[0, 1])


def mean_over_folds(values: ArrayLike, *, lowest: float) -> Estimate:
    """The mean, with Student's interval cut to the range from ``lowest`` to 1."""
    every = np.asarray(values, dtype=float)
    defined = every[np.isfinite(every)]
    n = len(defined)
    mean = defined.mean() if n else np.nan
    low = high = mean if n > 1 else np.nan
    if n > 1 and not _is_constant(defined):
        low, high = stats.t.interval(_CONFIDENCE, n - 1, mean, stats.sem(defined))
    low, high = np.clip([low, high], lowest, 1)
    return Estimate(mean, low, high, n, len(every) - n)


def correlation_over_folds(index: ArrayLike, accuracy: ArrayLike) -> Estimate:
    """Pearson's r over the folds where the index is finite, with Fisher's interval."""
    pairs = np.array([index, accuracy], dtype=float)
    defined = pairs[:, np.isfinite(pairs[0])]
    n = defined.shape[1]
    r = pearson(defined[0], defined[1])
    if np.isnan(r):
        return Estimate(r, r, r, 0, pairs.shape[1])
    if n == 3:
        return Estimate(r, -1.0, 1.0, n, pairs.shape[1] - n)
    # SciPy warns of values that are nearly constant, unless they are centred.
    x, y = defined - defined.mean(axis=1, keepdims=True)
    low, high = stats.pearsonr(x, y).confidence_interval(_CONFIDENCE)
    return Estimate(r, low, high, n, pairs.shape[1] - n)


def _is_constant(values: NDArray[np.float64]) -> bool:
    return bool(np.ptp(values) <= _ROUNDING * np.abs(values).max())
