"""Quick questions to the features, put to a sample of the rows.

Rows come as positions, in an order that their values set.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gabriq._inputs.blas import quiet_blas

Rows = NDArray[np.intp]

N_NEIGHBORS = 15
_MOST_VALUES = 1 << 22


def spread_over(rows: Rows, most: int) -> Rows:
    """At most so many of the rows, evenly spaced."""
    if len(rows) <= most:
        return rows
    return rows[(np.arange(most) * len(rows)) // most]


def squared_distances(points: NDArray[Any]) -> NDArray[np.float64]:
    """Between all pairs of a few rows, with infinity from a row to itself."""
    centred = points - points.mean(axis=0, dtype=float)
    lengths = np.einsum("ij,ij->i", centred, centred)
    centred /= np.sqrt(lengths.mean() or 1)
    lengths /= lengths.mean() or 1
    with quiet_blas(centred.size):
        squares: NDArray[np.float64] = centred @ (-2 * centred.T)
    squares += lengths
    squares += lengths[:, None]
    squares.round(9, out=squares)  # Ties must stay ties on any CPU.
    np.fill_diagonal(squares, np.inf)
    return squares


def neighbor_shares(
    points: NDArray[Any], classes: NDArray[Any], n_classes: int, k: int = N_NEIGHBORS
) -> NDArray[np.float64]:
    """The classes' shares among each row's ``k`` nearest other rows, and their ties."""
    squares = squared_distances(points)
    k = min(k, len(points) - 1)
    is_near = squares <= np.partition(squares, k - 1, axis=1)[:, k - 1, None]
    counts = (members(classes, n_classes) @ is_near.T.astype(np.float32)).T
    shares: NDArray[np.float64] = counts / counts.sum(axis=1, keepdims=True)
    return shares


def members(values: NDArray[Any], n_values: int) -> "csr_array[np.float64]":
    """A matrix of ones, values by rows, whose product sums the rows of each value."""
    rows = np.arange(len(values))
    return csr_array((np.ones(len(values)), (values, rows)), (n_values, len(values)))


def cohesion(points: NDArray[Any], inside: Rows, outside: Rows) -> tuple[float, float]:
    """How far some rows keep to themselves among others, and its z-score.

    With s the share of their neighbours that are inside too, and c the share that
    chance would give, it is (s - c) / (1 - c): 0 if they are scattered, 1 if apart.
    """
    inside, outside = spread_over(inside, 300), spread_over(outside, 900)
    if len(inside) < 2 or not len(outside):
        return 0, 0
    rows = np.concatenate([inside, outside])
    k = min(N_NEIGHBORS, len(inside) - 1)
    is_inside = np.arange(len(rows)) < len(inside)
    share = neighbor_shares(points[rows], is_inside, 2, k)[is_inside, 1].mean()
    chance = (len(inside) - 1) / (len(rows) - 1)
    # Neighbours are mostly mutual, which halves the number of independent pairs.
    error = np.sqrt(chance * (1 - chance) / (len(inside) * k / 2))
    return (share - chance) / (1 - chance), (share - chance) / error


def separation(points: NDArray[Any], rows: Rows, codes: NDArray[Any]) -> float:
    """The mean `cohesion` of the classes of some rows."""
    rows = spread_over(rows, 1000)
    present, classes, sizes = np.unique(
        codes[rows], return_inverse=True, return_counts=True
    )
    if len(present) < 2:
        return 0
    own = neighbor_shares(points[rows], classes, len(present))[
        np.arange(len(rows)), classes
    ]
    chance = (sizes - 1) / (len(rows) - 1)
    return float(np.mean((np.bincount(classes, own) / sizes - chance) / (1 - chance)))


def likeness(
    points: NDArray[Any], rows: Rows, levels: NDArray[Any], codes: NDArray[Any]
) -> float:
    """How much more alike the rows of one level are than the rows of one class.

    It is one less the ratio of the variances within them, an intraclass correlation: 0
    if the level says nothing more of a row, and 1 if it says all.
    """
    # Whole levels are sampled, so that each keeps its rows.
    rows = rows[levels[rows] % (1 + len(rows) * points.shape[1] // _MOST_VALUES) == 0]
    sample = points[rows] - points[rows].mean(axis=0, dtype=float)

    def variance_within(keys: NDArray[Any]) -> float:
        _, sets, sizes = np.unique(keys[rows], return_inverse=True, return_counts=True)
        sums = members(sets, len(sizes)) @ sample
        squares = np.vdot(sample, sample) - np.vdot(sums / sizes[:, None], sums)
        return (
            float(squares / (len(rows) - len(sizes)))
            if len(rows) > len(sizes)
            else np.inf
        )

    near, usual = variance_within(levels), variance_within(codes)
    return 1 - near / usual if 0 < usual < np.inf and near < np.inf else 0
