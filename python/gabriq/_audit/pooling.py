"""Pooling the votes, under a model of how labels go wrong at random.

A row's true class is c with the chance

    p[c] = softmax over c of (sum over voters v of w[v] * log(share[v, c] + 0.1 /
    classes)),

a logarithmic opinion pool (Genest and Zidek 1986) in which the classes' usual shares
are one more voter. A row of class c is then labelled y with the chance T[c, y]. The
weights w and the noise T together maximise the likelihood of the given labels,

    product over rows of (sum over c of p[c] * T[c, y])    (Bootkrajang and Kaban 2012).

Arrays have the rows last, so that sums over the few classes run along memory.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array

from gabriq._prepare.evidence import Rows

from .poll import Floats
from .voters import Vote
from .voters.vote import TOP_CLASSES, top_classes

Classes = NDArray[np.integer]

_FLOOR = 0.1  # spread over the classes, so that no voter has a veto
# The priors. The voters' weights are about equal and sum to about 2 ...
_TOTAL_WEIGHT, _WEIGHT_PENALTY, _PRIOR_WEIGHT_PENALTY = 2, 8, 30
# ... the odds of a wrong label follow a gamma law with its mode at a tenth ...
_ODDS_SHAPE, _ODDS_RATE = 3, 30
# ... and each pair of classes departs from them by a factor with this log-normal
# spread.
_PAIR_SPREAD = 0.7
_MOST_PAIRED_CLASSES = 100  # Beyond this, all pairs share one rate.


class Ballots(NamedTuple):
    """The votes on some rows, for the classes that are worth weighing for each."""

    classes: Classes
    """(candidate, row)"""
    log_shares: Floats
    """(voter, candidate, row), with the usual shares last."""


def ballots(votes: Sequence[Vote], priors: Floats, rows: Rows | slice) -> Ballots:
    shares = [vote.shares[rows] for vote in votes]
    n, n_classes = len(shares[0]), len(priors)
    classes: Classes = np.broadcast_to(np.arange(n_classes), (n, n_classes))
    if n_classes > TOP_CLASSES:
        starts = np.arange(0, n * TOP_CLASSES + 1, TOP_CLASSES)
        tables = [
            csr_array(
                (part.ravel(), vote.classes[rows].ravel(), starts),
                (n, n_classes),
                copy=True,
            )
            for vote, part in zip(votes, shares, strict=True)
            if vote.classes is not None
        ]
        # The largest classes fill up short lists.
        largest = np.tile(np.argsort(-priors, kind="stable")[:TOP_CLASSES], n)
        filler = csr_array(
            (np.full(len(largest), 1e-12), largest, starts), (n, n_classes)
        )
        classes = top_classes(sum(tables, filler))[0]
        cells = np.repeat(np.arange(n), TOP_CLASSES), classes.ravel()
        shares = [table[cells].reshape(classes.shape) for table in tables]
    log_shares = [np.log(part.T + _FLOOR / n_classes, dtype=float) for part in shares]
    return Ballots(classes.T, np.array([*log_shares, np.log(priors)[classes.T]]))


class Noise(NamedTuple):
    """T, as the odds of each wrong label against the right one."""

    odds: Floats
    """(true class, label); or (1, 1) if all pairs of classes share them."""
    n_classes: int

    @property
    def n_pairs(self) -> Floats:
        """How many pairs of different classes each cell of `odds` stands for."""
        is_shared = len(self.odds) == 1
        return (
            np.full((1, 1), self.n_classes - 1.0)
            if is_shared
            else 1 - np.eye(self.n_classes)
        )

    @property
    def chance_right(self) -> Floats:
        """T[c, c]"""
        chances: Floats = 1 / (1 + (self.odds * self.n_pairs).sum(axis=1))
        return chances

    def cells(self, classes: Classes, labels: Classes) -> NDArray[np.intp]:
        """The flat place of T[class, label] in `table`: the odds, then the diagonal."""
        size = len(self.odds)
        true, given = classes.astype(np.intp) % size, labels.astype(np.intp) % size
        return np.where(classes == labels, size * size + true, true * size + given)

    @property
    def table(self) -> Floats:
        return np.append(self.odds * self.chance_right[:, None], self.chance_right)


class Pool(NamedTuple):
    weights: Floats
    noise: Noise

    def probabilities(self, log_shares: Floats) -> Floats:
        """p, as (candidate, row)."""
        odds: Floats = np.einsum("v,vcr->cr", self.weights, log_shares)
        odds -= odds.max(axis=0)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=0)
        return odds


class PoolLoss:
    """Minus the log of the likelihood and the priors, with its gradient.

    The parameters are w, the log odds of any wrong label, and each pair's departure.
    """

    def __init__(self, sample: Ballots, labels: Classes, n_classes: int) -> None:
        self._log_shares, self._n_classes = sample.log_shares, n_classes
        self._n_weights = n = len(sample.log_shares)
        self._size = size = n_classes if n_classes <= _MOST_PAIRED_CLASSES else 1
        self._usual = np.append(np.full(n - 1, _TOTAL_WEIGHT / (n - 1)), 0)
        self._penalties = np.append(
            np.full(n - 1, _WEIGHT_PENALTY), _PRIOR_WEIGHT_PENALTY
        )
        self.start = np.r_[self._usual, np.log(0.05), np.zeros(size * size)]
        self.bounds = [(0, 20)] * (n - 1) + [(-3, 1), (-12, 0)] + [(-20, 20)] * size**2
        noise = self.pool(self.start).noise
        self._cells, self._n_pairs = noise.cells(sample.classes, labels), noise.n_pairs

    def pool(self, parameters: Floats) -> Pool:
        n = self._n_weights
        departures = parameters[n + 1 :].reshape(self._size, -1)
        odds = np.exp(parameters[n] + _PAIR_SPREAD * departures) / (self._n_classes - 1)
        return Pool(parameters[:n], Noise(odds, self._n_classes))

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        pool, n, size = self.pool(parameters), self._n_weights, self._size
        p, table = pool.probabilities(self._log_shares), pool.noise.table
        posterior = p * table[self._cells]
        likelihoods = posterior.sum(axis=0)
        posterior /= likelihoods

        # For the log odds of a pair, the slope is its expected count less its
        # posterior.
        counts = np.bincount(self._cells.ravel(), posterior.ravel(), len(table))
        wrong = counts[:-size].reshape(size, size)
        class_sizes = wrong.sum(axis=1) + counts[-size:]
        expected = (
            class_sizes[:, None] * table[:-size].reshape(size, size) * self._n_pairs
        )
        by_pair = (expected - wrong).ravel()
        by_weight = np.einsum("vcr,cr->v", self._log_shares, p - posterior)

        shift, log_odds, departures = (
            pool.weights - self._usual,
            parameters[n],
            parameters[n + 1 :],
        )
        penalty = (
            self._penalties @ shift**2
            + _ODDS_RATE * np.exp(log_odds)
            - _ODDS_SHAPE * log_odds
            + departures @ departures / 2
        )
        slopes = (
            by_weight + 2 * self._penalties * shift,
            [by_pair.sum() + _ODDS_RATE * np.exp(log_odds) - _ODDS_SHAPE],
            _PAIR_SPREAD * by_pair + departures,
        )
        return penalty - np.log(likelihoods).sum(), np.concatenate(slopes)


def fit_pool(sample: Ballots, labels: Classes, n_classes: int) -> Pool:
    loss = PoolLoss(sample, labels, n_classes)
    found = minimize(
        loss, loss.start, jac=True, method="L-BFGS-B", bounds=loss.bounds, tol=1e-7
    )
    return loss.pool(found.x)
