"""The number of wrong labels that are left, from rows that were drawn at random.

The order of the draws is fixed before any answer. So the answers alone tell which rows
count as drawn, and rows that were chosen for another reason cannot pass for a sample.
"""

from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, expit

from gabriq._audit.poll import Floats
from gabriq._prepare.evidence import Rows

CONFIDENCE = 0.9

_FLOOR = 0.1  # added to the doubt, so that every row may be drawn
_GAP = 4  # answered draws that it takes to bridge an unanswered one
_STEP = 0.1  # of the log odds, to which they are rounded for speed
_SHIFTS = np.linspace(-30, 30, 301)


class Remaining(NamedTuple):
    """The wrong labels among the rows not yet reviewed, with a 90% interval."""

    estimate: int
    low: int
    high: int


class Draws(NamedTuple):
    sequence: Rows
    """Each is drawn from the rows not yet drawn, with a chance in proportion to ..."""
    weights: Floats


def draw(doubt: Floats, rows: Rows, seed: int) -> Draws:
    """Sort by exponential variates over the weights (Efraimidis and Spirakis 2006)."""
    weights = np.nan_to_num(doubt.round(3) + _FLOOR)
    keys = np.random.default_rng(seed).exponential(size=len(rows)) / weights[rows]
    return Draws(rows[np.argsort(keys)], weights)


def n_due(n_answers: int) -> int:
    """How many of so many answers should be draws."""
    return min(n_answers // 8, isqrt(2 * n_answers))


def answered_draws(sequence: Rows, is_answered: NDArray[np.bool_]) -> Rows:
    """The start of the sequence, as far as nearly all of it is answered."""
    lead = np.cumsum(np.where(is_answered[sequence], 1, -_GAP))
    return sequence[: np.argmax(np.append(0, lead))]


def estimate_remaining(
    draws: Draws,
    log_odds: Floats,
    is_answered: NDArray[np.bool_],
    is_wrong: NDArray[np.bool_],
) -> Remaining:
    sequence, weights = draws
    left = sequence[~is_answered[sequence]]
    if not len(left):
        return Remaining(0, 0, 0)
    drawn = answered_draws(sequence, is_answered)
    n, hits, gaps = len(drawn), is_wrong[drawn].sum(), np.sum(~is_answered[drawn])
    tail = (1 - CONFIDENCE) / 2
    least = betaincinv(hits, n - hits + 1, tail) if hits else 0
    most = (
        betaincinv(hits + gaps + 1, n - hits - gaps, 1 - tail) if hits + gaps < n else 1
    )
    masses = np.array([least, most]) * weights.sum() - weights[is_wrong].sum()

    steps = (log_odds[left].clip(-15, 15) / _STEP).round().astype(np.intp)
    levels = np.arange(steps.min(), steps.max() + 1) * _STEP
    steps -= steps.min()
    chances = expit(_SHIFTS[:, None] + levels)
    counts = chances @ np.bincount(steps)
    low, high = np.interp(masses, chances @ np.bincount(steps, weights[left]), counts)
    estimate = np.clip(expit(log_odds[left]).sum(), low, high)
    return Remaining(round(estimate), round(low), round(high))
