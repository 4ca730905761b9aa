"""From the pooled vote to the chance that each label is wrong.

A label y goes wrong at random, as `pooling` estimates, or because the row resembles
another class, as most real errors do. The second kind looks exactly like overlap, so
no estimate of it is possible, and it enters as an allowance k. By Bayes' rule,

    odds that y is wrong = (sum over c != y of p[c] T[c, y] + k p[rival]) / (p[y] T[y,
    y]).

The constants were set on the data of benches/real_errors.py, whose part "constants"
checks the two of the allowance by leaving one set out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .poll import Floats
from .pooling import Classes, Noise

SUSPECT, NEAR_CERTAIN = 0.5, 0.97
"""The doubt above which a row is a suspect, and from which it is near-certain."""
MIN_CLASS_SIZE = 4

_LEAST_ALLOWANCE = 0.2
_USUAL_ERRORS = 0.16  # the share of lost votes at which the allowance is greatest
_MOST_ADDED = 0.11  # the share of the rows that the allowance may make suspects
_COMMON, _RARE = 0.2, 0.1  # a class's share of the rows
# Shares of a class's rows that random noise brought there.
_MOSTLY_NOISE, _FILLED_BY_NOISE = 0.4, 0.3
_SKILLED = 0.2  # the mean recall, scaled so that chance is 0
_SELDOM_FOUND = 0.4  # a class's recall
# A class has a core if so many rows win it, and so many more for each that should not.
_CORE_ROWS, _CORE_ODDS = 10, 4
_CLEARLY = 4  # standard errors


class Standing(NamedTuple):
    """How each row's label stands in its vote."""

    own: Floats
    """p[y]"""
    rival: Floats
    """The largest p[c] of another class, which is ..."""
    rival_class: Classes
    at_random: Floats
    """The sum over c != y of p[c] T[c, y]."""
    is_lost: NDArray[np.bool_]


def winners(p: Floats, classes: Classes) -> Classes:
    best = p.round(9).argmax(axis=0)  # Rounding must not break ties.
    found: Classes = classes[best, np.arange(len(best))]
    return found


def standing(p: Floats, classes: Classes, labels: Classes, noise: Noise) -> Standing:
    """``p`` and ``classes`` are (candidate, row)."""
    is_own = classes == labels
    others = np.where(is_own, 0, p)
    # A label that is not even a candidate gets the share of the weakest that is.
    own = np.where(is_own.any(axis=0), p.sum(axis=0, where=is_own), p.min(axis=0))
    at_random = np.einsum("cr,cr->r", others, noise.table[noise.cells(classes, labels)])
    rivals = winners(np.where(is_own, -1, p), classes)
    return Standing(
        own, others.max(axis=0), rivals, at_random, winners(p, classes) != labels
    )


class DoubtModel:
    """What the rows that cast a vote say of the data as a whole."""

    def __init__(self, rows: Standing, labels: Classes, noise: Noise) -> None:
        sizes = np.bincount(labels, minlength=noise.n_classes)
        shares = np.maximum(sizes, 0.5) / sizes.sum()
        recalls = np.bincount(labels, ~rows.is_lost, len(sizes)) / sizes.clip(1)
        self._chance_right = np.broadcast_to(noise.chance_right, shares.shape)

        # A rare class that loses its votes may be full of noise, or real and hard. Only
        # a core that wins them, or noise among the other classes, speaks for the first.
        n_found = recalls * sizes
        n_mistaken = np.bincount(rows.rival_class, rows.is_lost, len(sizes))
        has_core = n_found >= _CORE_ROWS + _CORE_ODDS * n_mistaken
        is_hidden = (shares < _RARE) & (recalls < _SELDOM_FOUND) & ~has_core
        brought = _noise_among(~is_hidden, shares, noise) / shares
        is_small = sizes < MIN_CLASS_SIZE
        self.is_spared = is_small | (is_hidden & (brought < _MOSTLY_NOISE))
        """The classes whose rows are never suspects."""
        commonness = _saturating(shares / min(_COMMON, 0.5 / len(shares)))
        noisiness = _saturating(brought / _FILLED_BY_NOISE)
        self._weights = np.maximum(commonness, noisiness)

        # A vote that nearly always picks the largest class knows of no border. Noise
        # can make it do so, by filling a smaller class with the rows of others.
        counted = recalls[~is_small]
        skill = (counted.sum() - 1) / max(len(counted) - 1, 1)
        trust = max(skill / _SKILLED, noisiness[~is_hidden].max(initial=0))
        noise_rate = 1 - shares @ self._chance_right
        self._allowance = _allowance(rows.is_lost.mean(), noise_rate) * min(trust, 1)
        self._allowance = min(self._allowance, self._affordable(rows, labels))

    def _affordable(self, rows: Standing, labels: Classes) -> float:
        """The largest allowance that adds no more suspects than errors are usual."""
        lacking = rows.own * self._chance_right[labels] - rows.at_random
        is_open = rows.is_lost & (lacking > 0) & ~self.is_spared[labels]
        needed = np.sort(
            (lacking / (self._rarity(rows, labels) * rows.rival + 1e-300))[is_open]
        )
        most = int(_MOST_ADDED * len(labels))
        return (
            float(needed[most - 1 : most + 1].mean()) if 0 < most < len(needed) else 1
        )

    def _rarity(self, rows: Standing, labels: Classes) -> Floats:
        """Being outvoted by a common class says less against a rare label."""
        ratios: Floats = self._weights[labels] / self._weights[rows.rival_class]
        return ratios

    def doubt(self, rows: Standing, labels: Classes) -> Floats:
        allowances = np.minimum(self._allowance * self._rarity(rows, labels), 1)
        wrong = rows.at_random + allowances * rows.rival
        doubt: Floats = wrong / (wrong + rows.own * self._chance_right[labels])
        # A label that wins its vote has no better one to give way to.
        return np.where(rows.is_lost, doubt, np.minimum(doubt, SUSPECT))


def _saturating(ratios: Floats) -> Floats:
    """A soft step: next to nothing below a half, and whole from one on."""
    return np.minimum(ratios, 1) ** 4


def _allowance(lost: float, noise_rate: float) -> float:
    """k, from the share of labels that lose their vote and the rate of random noise.

    Where few votes are lost, the labels were evidently given with care. Where many are,
    the features are to blame for most, or else random noise explains them already.
    """
    rising = lost / _USUAL_ERRORS
    falling = (_USUAL_ERRORS / (lost + 2 * noise_rate)) ** 2
    return min(rising, max(falling, _LEAST_ALLOWANCE))


def _noise_among(is_counted: NDArray[np.bool_], shares: Floats, noise: Noise) -> float:
    """The mean chance that a row of one of these classes gets another one's label."""
    if len(noise.odds) == 1:
        return float(noise.table[0])
    weights = noise.n_pairs * (shares * is_counted)[:, None] * is_counted
    chances = noise.odds * noise.chance_right[:, None]
    return float(np.average(chances, weights=weights)) if weights.any() else 0


def beats_chance(
    p: Floats, classes: Classes, labels: Classes, n_classes: int, n_alike: float
) -> bool:
    """Whether the labels get clearly more of the vote than shuffled labels would.

    The statistic is the sum over rows of p[y]. Its mean and variance over all shuffles
    are those of Hoeffding (1951), with p centred by row and by class. ``n_alike``
    rows are worth one independent row, and the variance is so many times larger.
    """
    n = len(labels)
    shares = np.bincount(labels, minlength=n_classes) / n
    class_means = np.bincount(classes.ravel(), p.ravel(), n_classes) / n
    grand_mean = shares @ class_means
    gain = p.sum(where=classes == labels) - n * grand_mean
    row_means = np.einsum("cr,cr->r", p, shares[classes]) - grand_mean
    squares = np.sum(shares[classes] * p * (p - 2 * class_means[classes]))
    variance = squares + n * shares @ class_means**2 - row_means @ row_means
    # No vote can score more than the root of n times (classes - 1) standard errors.
    needed = min(_CLEARLY, 0.75 * np.sqrt(n / n_alike * (n_classes - 1)))
    return bool(gain > max(needed, 2.5) * np.sqrt(max(variance * n_alike, 1e-12)))
