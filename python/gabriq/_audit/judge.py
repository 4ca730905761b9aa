"""Pooling the votes, and telling wrong labels from hard rows.

Where the vote is surest, a label that disagrees can only be noise. Those rows give the
rate at which each class is mislabelled as each other, and Bayes' rule does the rest.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from gabriq._inputs.labels import NO_LABEL

from .voters import Array, Ballots

MIN_CLASS_SIZE = 4
"""A smaller class has too few witnesses for its rows to be called suspects."""

# The constants were set on the design half of benches/label_noise.py.
_PRIOR_ROWS = 50  # imagined rows that pull a class's noise rates to the overall rate
_MAX_NOISE = 0.2
_CUT = 0.6  # a suspect's label is right with less than this probability
_LANDSLIDE = 0.01, 0.15  # the quality that always convicts, in clean and noisy data
_FIT_ROWS = 20_000  # plenty for four weights


class Judgement(NamedTuple):
    probabilities: Array  # (candidate, row)
    suggested: Array
    quality: Array
    suspect: Array
    weights: Array  # of the voters
    informative: bool  # whether the vote follows the labels more than by chance


def judge(ballots: Ballots, codes: Array, n_classes: int) -> Judgement:
    known = codes != NO_LABEL
    rows = slice(None) if known.all() else known
    labels = codes[rows].astype(np.intp)
    candidates, support = ballots.candidates[:, rows], ballots.support[..., rows]
    own = candidates == labels

    sample = _even_sample(support, own)
    fitted = support[..., sample].astype(float)
    weights = _fit_weights(fitted, _even_noise(own[:, sample], n_classes, 0.1))
    noise, rate = _noise_rates(_pool(support, weights), candidates, labels, n_classes)
    weights = _fit_weights(fitted, noise[:, sample])

    probabilities = _pool(ballots.support, weights)
    suggested = _winners(probabilities, ballots.candidates)
    p = probabilities[:, rows]
    # A label that is not even a candidate gets the support of the weakest that is.
    listed = own.any(axis=0)
    mine = np.where(listed, p.sum(axis=0, where=own), p.min(axis=0))
    margin = mine / (mine + p.max(axis=0, where=~own, initial=0))
    right = mine * np.where(listed, noise.sum(axis=0, where=own), 1 - rate)
    belief = right / (right + (p * noise).sum(axis=0, where=~own))

    agrees, sizes = suggested[rows] == labels, np.bincount(labels)
    # The sure rows miss a lone error, and errors that gather along a border. So in a
    # class that the vote usually finds, a landslide convicts too.
    landslide = margin < np.clip(2 * rate, *_LANDSLIDE)
    blatant = landslide & (np.bincount(labels, agrees) > 0.6 * sizes)[labels]
    informative = _beats_chance(p, candidates, own, sizes)
    doubted = ~agrees & ((belief < _CUT) | blatant) & (sizes >= MIN_CLASS_SIZE)[labels]

    quality, suspect = np.full(len(codes), np.nan), np.zeros(len(codes), dtype=bool)
    quality[rows], suspect[rows] = margin, doubted & informative
    return Judgement(probabilities, suggested, quality, suspect, weights, informative)


def _pool(support: Array, weights: Array) -> Array:
    """The weighted geometric mean of the votes, as probabilities."""
    return _normalised(np.einsum("v,vcr->cr", weights, support))


def _normalised(log_odds: Array) -> Array:
    odds: Array = np.exp(log_odds, out=log_odds)
    odds /= odds.sum(axis=0)
    return odds


def _winners(probabilities: Array, candidates: Array) -> Array:
    best = probabilities.round(9).argmax(axis=0)  # Rounding must not break ties.
    winners: Array = candidates[best, np.arange(len(best))]
    return winners


def _even_sample(support: Array, own: Array) -> Array | slice:
    """Rows from the whole range of agreement, the same ones in any row order."""
    step = own.shape[1] // _FIT_ROWS
    if step < 2:
        return slice(None)
    agreement = support.sum(axis=0).sum(axis=0, where=own, dtype=float)
    fingerprint = np.einsum("vcr,c->r", support, np.sqrt(2 + np.arange(len(own))))
    return np.argsort(agreement + 1e-3 * fingerprint)[step // 2 :: step]


def _fit_weights(support: Array, noise: Array) -> Array:
    """The weights of the voters that make the given labels likeliest."""
    usual = np.full(len(support), 3 / len(support))
    flat = support.reshape(len(support), -1)

    def loss(weights: Array) -> tuple[float, Array]:
        p = _normalised((weights @ flat).reshape(noise.shape))
        joint = p * noise
        likelihood, shift = joint.sum(axis=0), weights - usual
        slope = 2 * shift + flat @ (p - joint / likelihood).ravel()
        return shift @ shift - np.log(likelihood).sum(), slope

    bounds = [(0, 20)] * len(usual)
    return minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x


def _even_noise(own: Array, n_classes: int, rate: float) -> Array:
    return np.where(own, 1 - rate, rate / (n_classes - 1))


def _noise_rates(
    p: Array, candidates: Array, labels: Array, n_classes: int
) -> tuple[Array, float]:
    """The chance of each row's label if each candidate is its class, and of any error.

    Both are counted on the surer half of the rows that are voted into each class.
    """
    voted = _winners(p, candidates)
    won = candidates == voted
    lead = np.log(p.max(axis=0) / p.max(axis=0, where=~won, initial=0)).round(5)
    counts = np.bincount(voted, minlength=n_classes)
    middle = (counts.cumsum() - counts + counts // 2)[voted]
    sure = lead >= lead[np.lexsort((lead, voted))][middle]
    # A class that the vote never finds is hard, and no evidence of noise.
    sure &= np.bincount(labels, voted == labels)[labels] > 0
    rate = min(_MAX_NOISE, (np.sum(sure & (voted != labels)) + 0.5) / (sure.sum() + 1))

    pairs = csr_array(
        (np.ones(sure.sum()), (voted[sure], labels[sure])), (n_classes, n_classes)
    )
    totals = pairs.sum(axis=1)
    table = pairs.toarray() if n_classes <= 1000 else pairs
    noise = _PRIOR_ROWS * _even_noise(candidates == labels, n_classes, rate)
    for chance, candidate, itself in zip(noise, candidates, won & sure, strict=True):
        # A row is no witness in its own case.
        chance += table[candidate, labels] - itself
        chance /= totals[candidate] - itself + _PRIOR_ROWS
    return noise, rate


def _beats_chance(p: Array, candidates: Array, own: Array, sizes: Array) -> bool:
    """Whether the labels get clearly more support than shuffled labels would."""
    shares = sizes / sizes.sum()
    usual = np.bincount(candidates.ravel(), p.ravel(), len(sizes)) / sizes.sum()
    gain = p.sum(where=own) - sizes @ usual
    variance = shares @ usual**2 * sizes.sum()
    for support, candidate in zip(p, candidates, strict=True):
        variance += shares[candidate] @ (support * (support - 2 * usual[candidate]))
    expected = np.einsum("cr,cr->r", p, shares[candidates]) - shares @ usual
    return bool(gain > 2.5 * np.sqrt(max(variance - expected @ expected, 1e-12)))
