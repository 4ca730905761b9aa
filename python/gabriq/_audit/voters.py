"""Four votes on the class of each row, all cast by the other rows.

Arrays over candidate classes have the rows last, so that sums over the few
candidates run along contiguous memory.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import softmax

from gabriq import _core
from gabriq._graph.threads import runner
from gabriq._graph.votes import Votes, rank_votes
from gabriq._inputs.labels import NO_LABEL
from gabriq._inputs.neighbor_lists import Neighbors
from gabriq._inputs.points import Points

Array = NDArray[Any]

# The constants were set on the design half of benches/label_noise.py.
_CANDIDATES = 16  # classes weighed for each row, which keeps memory linear
_FLOOR = 0.1  # added to a share before its logarithm, so that no voter has a veto
_RIDGE = 0.01  # added to the variances before whitening
_CHUNK = 8192  # rows handled at once


class Ballots(NamedTuple):
    candidates: Array  # (candidate, row): class codes
    support: Array  # (voter, candidate, row): logarithms of the shares
    dissenters: tuple[Array, ...]  # of each view, as rank_votes gives them
    point: Array  # equal for identical rows


def collect_ballots(
    points: Points,
    codes: Array,
    n_classes: int,
    neighbors: Neighbors,
    n_jobs: int | None,
) -> Ballots:
    """Ask the neighbours in three views of the points, and the class centres."""
    known = np.flatnonzero(codes != NO_LABEL)
    sizes = np.bincount(codes[known])
    ones: Array = np.ones(len(known), points.dtype)
    members: csr_array[Any] = csr_array(
        (ones, (codes[known], known)),
        shape=(n_classes, len(points)),
    )
    ranks = _standard_ranks(points, n_jobs)
    ranks -= ranks[known].mean(axis=0, dtype=float)
    means = members @ ranks / sizes[:, None]

    def vote(view: Array) -> tuple["csr_array[Any]", Array, Array]:
        found = rank_votes(
            view, codes, n_classes=n_classes, neighbors=neighbors, n_jobs=n_jobs
        )
        return _compact(found), found.dissenters, found.point

    as_given = _, _, point = vote(points)
    # A matrix product may round two copies of a row differently, so one stands for all.
    copy_of = np.empty(point.max() + 1, np.intp)
    copy_of[point] = np.arange(len(point))
    views = (view[copy_of[point]] for view in _views(points, ranks, means, sizes))
    votes, dissenters, _ = zip(as_given, *map(vote, views), strict=True)

    centres = _Centres(ranks, codes, means, sizes)
    candidates = np.empty((min(n_classes, _CANDIDATES), len(points)), np.int32)
    support = np.empty((len(votes) + 1, *candidates.shape), np.float32)
    for start in range(0, len(points), _CHUNK):
        rows = slice(start, start + _CHUNK)
        candidates[:, rows], shares = _shortlist([v[rows] for v in votes], sizes)
        shares.append(centres.vote(rows, candidates[:, rows]))
        support[..., rows] = np.log(np.array(shares) + _FLOOR)
    return Ballots(candidates, support, dissenters, point)


def _compact(votes: Votes) -> "csr_array[Any]":
    """``votes.shares`` in half the memory, since three are held at once."""
    n, width = votes.classes.shape
    index_type: Any = np.int32 if n * width < 2**31 else np.int64
    starts = np.arange(0, n * width + 1, width, dtype=index_type)
    arrays = (
        votes.top_shares.astype(np.float32).ravel(),
        votes.classes.view(np.int32).ravel(),
        starts,
    )
    return csr_array(arrays, shape=(n, votes.n_classes))


def _standard_ranks(points: Points, n_jobs: int | None) -> Array:
    """Mean ranks with unit variance, on which skew and outliers have no hold."""
    ranks = _core.standard_ranks(points, runner(n_jobs, len(points)))
    return ranks.reshape(points.shape, order="F").astype(points.dtype, copy=False)


def _views(points: Points, ranks: Array, means: Array, sizes: Array) -> Iterator[Array]:
    """The points decorrelated, then their ranks weighted by relevance to the class."""
    centred = points - points.mean(axis=0, dtype=float)
    centred /= np.sqrt(np.vdot(centred, centred) / centred.size)
    yield _Whitener(centred)(centred).astype(points.dtype, copy=False)
    del centred
    n, width = sizes.sum(), points.shape[1]
    # Among many columns some are relevant by chance, through which a row's own label
    # would pull it towards its class. This much equal weight drowns that.
    floor = 200 * (len(sizes) - 1) * np.sqrt(width) / n**2
    yield ranks * np.sqrt(sizes @ means**2 / n + floor).astype(ranks.dtype)


class _Whitener:
    """Gives ``sample`` unit covariance, more cautiously the fewer rows it has."""

    def __init__(self, sample: Array) -> None:
        n, width = sample.shape
        if width <= n:
            variances, self._axes = np.linalg.eigh(sample.T @ sample / n)
        else:  # Only the span of the rows, as the covariance matrix would be huge.
            _, lengths, axes = np.linalg.svd(sample, full_matrices=False)
            variances, self._axes = lengths**2 / n, axes.T
        ridge = _RIDGE + width / n
        self._scales = (np.maximum(variances, 0) + ridge) ** -0.5
        self._rest = ridge**-0.5 if width > n else 0

    def __call__(self, rows: Array) -> Array:
        whitened: Array = rows @ (self._axes * (self._scales - self._rest))
        return whitened @ self._axes.T + self._rest * rows if self._rest else whitened


class _Centres:
    """A linear discriminant, with each row taken out of its own class."""

    def __init__(self, ranks: Array, codes: Array, means: Array, sizes: Array) -> None:
        self._known = codes != NO_LABEL
        self._codes = np.where(self._known, codes, 0)
        self._whiten = _Whitener(ranks[self._known] - means[codes[self._known]])
        self._ranks, self._means, self._sizes = ranks, self._whiten(means), sizes

    def vote(self, rows: slice, candidates: Array) -> Array:
        known, codes, sizes = self._known[rows], self._codes[rows], self._sizes
        points = self._whiten(self._ranks[rows])
        residuals = (points - self._means[codes]) * known[:, None]
        # Sherman-Morrison removes the row's residual from the covariance.
        gain = sizes[codes] / np.maximum(sizes[codes] - 1, 1) / sizes.sum()
        gain /= np.maximum(1 - gain * np.einsum("ij,ij->i", residuals, residuals), 1e-9)
        distances = np.empty(candidates.shape)
        for distance, candidate in zip(distances, candidates, strict=True):
            arms = points - self._means[candidate]
            distance[:] = np.einsum("ij,ij->i", arms, arms)
            distance += gain * np.einsum("ij,ij->i", arms, residuals) ** 2
        others = sizes[candidates] - ((candidates == codes) & known)
        m = np.maximum(others, 1)
        scores = np.log(m) - distances * sizes[candidates] ** 2 / (2 * m * (m + 1))
        shares: Array = softmax(np.where(others > 0, scores, -np.inf), axis=0)
        return shares


def _shortlist(
    shares: list["csr_array[Any]"], sizes: Array
) -> tuple[Array, list[Array]]:
    """The most voted classes of some rows, and each graph's shares for them."""
    n = shares[0].shape[0]
    if len(sizes) <= _CANDIDATES:
        return np.arange(len(sizes))[:, None], [part.toarray().T for part in shares]
    # The largest classes fill up short lists.
    largest = np.argsort(-sizes, kind="stable")[:_CANDIDATES]
    row_of = np.repeat(np.arange(n), _CANDIDATES)
    total = csr_array(
        (np.full(len(row_of), 1e-12), (row_of, np.tile(largest, n))), shares[0].shape
    )
    total = sum(shares, total)
    total.sort_indices()
    key = 4 * np.repeat(np.arange(n), np.diff(total.indptr)) - total.data.round(9)
    best = total.indptr[:-1, None] + np.arange(_CANDIDATES)
    chosen = total.indices[np.argsort(key, kind="stable")[best]]
    picked = [part[row_of, chosen.ravel()].reshape(chosen.shape).T for part in shares]
    return chosen.T, picked
