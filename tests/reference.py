"""Slow, obvious definitions that share no code with the package.

``exact_edges`` reads each float as the rational number it stores and works in Python
integers, so it never rounds, overflows or underflows.
"""

import math

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

TIE_DENOMINATOR = 10**9


def _as_integers(X):
    """Return ``X`` times one positive factor that makes every entry an integer."""
    ratios = [[value.as_integer_ratio() for value in row] for row in X.tolist()]
    unit = math.lcm(*{den for row in ratios for _, den in row})
    whole = [[num * (unit // den) for num, den in row] for row in ratios]
    return np.array(whole, dtype=object).reshape(X.shape)


def exact_edges(X, *, closed=False):
    """Return the Gabriel edges ``(i, j)``, ``i < j``, of finite rows ``X``.

    With ``closed=True`` a tie blocks as well, unless ``k`` is a copy of an end.
    """
    whole = _as_integers(X)
    gram = whole @ whole.T
    squared = (gram.diagonal()[:, None] + gram.diagonal() - 2 * gram).tolist()

    def blocks(i, j, k):
        ik, jk = squared[i][k], squared[j][k]
        twice_dot = ik + jk - squared[i][j]
        if ik == 0 or jk == 0 or twice_dot * TIE_DENOMINATOR > ik + jk:
            return False
        terms = (whole[i] - whole[k]) * (whole[j] - whole[k])
        dot, band = terms.sum() * TIE_DENOMINATOR, abs(terms).sum()
        return bool(dot <= band if closed else dot < -band)

    n = len(squared)
    edges = set()
    for i in range(n):
        nearest_first = sorted(range(n), key=squared[i].__getitem__)
        for j in range(i + 1, n):
            if not any(blocks(i, j, k) for k in nearest_first):
                edges.add((i, j))
    return edges


def edges_of(graph):
    """The pairs ``(i, j)``, ``i < j``, that a sparse or dense graph holds."""
    if isinstance(graph, np.ndarray):
        rows, columns = graph.nonzero()
    else:
        rows, columns = graph.tocoo().coords
    return {
        (i, j) for i, j in zip(rows.tolist(), columns.tolist(), strict=True) if i < j
    }


def adjacency(squared, *, power=2, closed=False):
    """The paper's Eq. 1 on squared distances that are integers or free of ties."""
    lifted = squared if np.isinf(power) else squared ** (power / 2)
    combine = np.maximum if np.isinf(power) else np.add
    arms = np.where(squared == 0, np.inf, lifted)
    detours = np.array([combine(row, arms).min(axis=1) for row in arms])
    joined = detours > lifted if closed else detours >= lifted
    np.fill_diagonal(joined, False)
    return joined


def bounded(joined, X, k):
    """The edges with one end among the other's ``k`` nearest distinct points."""
    to_distinct = np.sort(cdist(X, np.unique(X, axis=0), "sqeuclidean"), axis=1)
    cut = to_distinct[:, min(k, to_distinct.shape[1] - 1)]
    near = cdist(X, X, "sqeuclidean") <= cut[:, None] * (1 + 1e-12)
    return joined & (near | near.T)


def rank_weights(joined, distances):
    ranks = np.full(joined.shape, np.inf)
    for row, neighbors in enumerate(joined):
        ranks[row, neighbors] = rankdata(distances[row, neighbors])
    weights = 1 / np.sqrt(ranks * ranks.T)
    return weights / weights.sum(axis=1, keepdims=True)


def votes(joined, distances, y):
    """Each row's votes by class under the "rank" method."""
    weights = rank_weights(joined, distances)
    walk = weights + weights @ weights
    np.fill_diagonal(walk, 0)
    return walk @ (y[:, None] == np.unique(y))


def quality(joined, distances, y, method):
    differs = joined & (y[:, None] != y)
    if method != "rank":
        weights = np.exp(-distances) if method == "exp" else 1
        return 1 - (differs * weights).sum(axis=1) / joined.sum(axis=1)
    counted, own = votes(joined, distances, y), y[:, None] == np.unique(y)
    return counted[own] / (counted[own] + np.where(own, 0, counted).max(axis=1))
