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

_FLOOR = 0.05  # added to the doubt, so that every row may be drawn
_GAP = 4  # answered rows that it takes to bridge an unanswered one
_STEP = 0.2  # of the log odds, to which they are rounded for speed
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
    by_doubt: Rows
    """The same rows, the most doubtful first."""


def draw(doubt: Floats, rows: Rows, seed: int) -> Draws:
    """Sort by exponential variates over the weights (Efraimidis and Spirakis 2006)."""
    weights = doubt.round(6) + _FLOOR
    keys = np.random.default_rng(seed).exponential(size=len(rows)) / weights[rows]
    by_doubt = rows[np.argsort(-weights[rows], kind="stable")]
    return Draws(rows[np.argsort(keys)], weights, by_doubt)


def n_due(n_answers: int) -> int:
    """How many of so many answers should be draws: a tenth, and past 100 fewer."""
    return min(n_answers // 10, isqrt(n_answers))


def answered_start(rows: Rows, is_answered: NDArray[np.bool_]) -> Rows:
    """The first rows, as far as nearly all of them are answered."""
    lead = np.cumsum(np.where(is_answered[rows], 1, -_GAP))
    return rows[: np.argmax(np.append(0, lead))]


def estimate_remaining(
    draws: Draws,
    log_odds: Floats,
    is_answered: NDArray[np.bool_],
    is_wrong: NDArray[np.bool_],
) -> Remaining:
    # Draws among the rows that were read anyway would only add noise.
    top = answered_start(draws.by_doubt, is_answered)
    is_below = np.ones(len(log_odds), bool)
    is_below[top] = False
    passed_over = top[~is_answered[top]]
    sequence = draws.sequence[is_below[draws.sequence]]
    left = sequence[~is_answered[sequence]]

    estimate = low = high = 0.0
    if len(left):
        bounds = weight_of_errors(sequence, draws.weights, is_answered, is_wrong)
        found = draws.weights[is_wrong & is_below].sum()
        low, high = as_counts(bounds - found, log_odds[left], draws.weights[left])
        estimate = np.clip(expit(log_odds[left]).sum(), low, high)
    estimate += expit(log_odds[passed_over]).sum()
    return Remaining(round(estimate), round(low), round(high) + len(passed_over))


def weight_of_errors(
    sequence: Rows,
    weights: Floats,
    is_answered: NDArray[np.bool_],
    is_wrong: NDArray[np.bool_],
) -> Floats:
    """Bounds on M, the total weight of the wrong rows, found or not.

    Draw j is wrong with the chance (M - m_j) / W_j, where m_j is the weight of the
    errors drawn before it and W_j that of the rows not yet drawn (Des Raj 1956). The
    mean of these chances gets a binomial interval, which is then solved for M. A draw
    without an answer counts as right for the lower bound, and as wrong for the upper.
    """
    drawn = answered_start(sequence, is_answered)
    if not len(drawn):
        return np.array([0, np.inf])
    n = len(drawn)
    hits = np.array([is_wrong[drawn], is_wrong[drawn] | ~is_answered[drawn]])
    fewest, most = hits.sum(axis=1)
    shares = [_least_chance(fewest, n), 1 - _least_chance(n - most, n)]
    undrawn = np.cumsum(weights[sequence[::-1]])[::-1][:n]
    hit_weights = hits * weights[drawn]
    before = np.cumsum(hit_weights, axis=1) - hit_weights
    bounds: Floats = (shares + np.mean(before / undrawn, axis=1)) / np.mean(1 / undrawn)
    return bounds


def _least_chance(hits: int, n: int) -> float:
    """The lower end of the exact binomial interval (Clopper and Pearson 1934)."""
    return float(betaincinv(hits, n - hits + 1, (1 - CONFIDENCE) / 2)) if hits else 0


def as_counts(totals: Floats, log_odds: Floats, weights: Floats) -> Floats:
    """How many errors have each total weight, if they lie where the doubt puts them.

    All log odds are shifted alike, until the expected weight of the errors is right.
    """
    steps = (log_odds.clip(-15, 15) / _STEP).round().astype(np.intp)
    chances = expit(_SHIFTS[:, None] + np.arange(steps.min(), steps.max() + 1) * _STEP)
    steps -= steps.min()
    expected = chances @ np.bincount(steps, weights)
    counts: Floats = np.interp(totals, expected, chances @ np.bincount(steps))
    return counts
