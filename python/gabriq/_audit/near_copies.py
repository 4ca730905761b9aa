"""Finding rows that are the same record again, but for rounding or a slight change."""

import numpy as np

from gabriq._graph.neighbor_graph import NeighborGraph
from gabriq._inputs.labels import NO_LABEL
from gabriq._prepare.copies import first_of_each, were_labelled_apart
from gabriq._prepare.evidence import Rows, spread_over, squared_distances

from .poll import Codes, Floats

_WIDEST_RATIO = 1 / 3
_CHANCE_CLUMPS = 0.1  # expected in data without copies
_CROWD = 4  # distinct points
_SAMPLE_ROWS = 300


def near_originals(
    points: Floats,
    codes: Codes,
    order: Rows,
    exact: Rows,
    polled: Rows,
    graph: NeighborGraph,
) -> Rows:
    """For each row, the one that stands for it and its near copies.

    ``exact`` holds the originals of exact copies, and ``graph`` is of the ``polled``
    rows.
    """
    everyone = np.arange(len(codes))
    distinct = order[exact[order] == order]
    clumps = _clumps(
        graph, intrinsic_dimension(points[spread_over(distinct, _SAMPLE_ROWS)])
    )
    is_near = np.bincount(clumps, clumps != graph.point_of_row)[clumps] > 0
    if not is_near.any():
        return exact
    # Rows that match by chance show that the columns are coarse there.
    is_original = exact[polled] == polled
    is_coarse = np.bincount(graph.point_of_row, is_original)[graph.point_of_row] > 1
    is_near &= np.bincount(clumps, is_coarse)[clumps] == 0
    keys = everyone.copy()
    keys[polled[is_near]] = len(codes) + clumps[is_near]
    originals = first_of_each(keys[exact], order)

    # A clump that holds much of a class is that class, and no copy.
    known = codes != NO_LABEL
    labels = np.where(known, codes, 0)
    sizes, class_sizes = (
        np.bincount(originals, known, len(codes)),
        np.bincount(codes[known]),
    )
    is_class = (
        np.bincount(
            originals, known & (3 * sizes[originals] > class_sizes[labels]), len(codes)
        )
        > 0
    )
    originals = np.where(is_class[originals], exact, originals)
    is_joined = np.bincount(originals, originals != exact, len(codes))[originals] > 0
    return (
        exact
        if were_labelled_apart(np.where(is_joined, originals, everyone), codes)
        else originals
    )


def _clumps(graph: NeighborGraph, dimension: float) -> Codes:
    """Rows that lie closer to each other than to any other, by more than chance would.

    In D dimensions, a row's m nearest neighbours are all under r times as far as the
    next with the chance r^(m D) (compare Facco et al. 2017). That sets the ratio r for
    a pair, and a wider one for a crowd.
    """
    chance = _CHANCE_CLUMPS / len(graph.point_of_row)
    ratios = [
        min(_WIDEST_RATIO, chance ** (1 / (m * dimension))) for m in (1, _CROWD - 1)
    ]
    clumps = graph.clumps(ratios[1])
    points = np.zeros(len(clumps), np.uint32)
    points[graph.point_of_row] = clumps
    sizes = np.bincount(points[: graph.point_of_row.max() + 1])[clumps]
    if ratios[0] == ratios[1] or not ((sizes > 1) & (sizes < _CROWD)).any():
        return clumps
    return np.where(sizes >= _CROWD, clumps, graph.clumps(ratios[0]))


def intrinsic_dimension(sample: Floats) -> float:
    """D, as the 2k-th neighbour lies 2^(1/D) times as far as the k-th."""
    k = min(len(sample) // 8, 16)
    if k < 2:
        return 1
    squares = np.partition(squared_distances(sample), [k - 1, 2 * k - 1], axis=1)
    growth = np.median(
        np.log((squares[:, 2 * k - 1] + 1e-9) / (squares[:, k - 1] + 1e-9).clip(1e-9))
    )
    return float(np.clip(2 * np.log(2) / max(growth, 1e-9), 1, sample.shape[1]))
