"""The silhouette of a Dask array, from each row's sums of distances to the clusters."""

from typing import Any

import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray

from gabriq import _core
from gabriq._inputs.points import Points, check_points

from .blocks import Blocks, check_array, compute, fold


def silhouette_samples(
    X: Any, codes: NDArray[np.uint32], chosen: NDArray[np.intp] | slice, metric: str
) -> NDArray[np.float64]:
    """The silhouettes of the chosen rows among themselves."""
    array = check_array(X, len(codes))
    is_chosen = np.zeros(len(codes), dtype=bool)
    is_chosen[chosen] = True
    _, labels, sizes = np.unique(
        codes[is_chosen], return_inverse=True, return_counts=True
    )
    if not 1 < len(sizes) < len(labels):
        raise ValueError(
            f"Number of labels is {len(sizes)}. Valid values are 2 to n_samples - 1 "
            "(inclusive): the index is undefined for one cluster, or one per row"
        )
    blocks = Blocks(array, metric, is_chosen)
    clusters, found = labels.astype(np.uint32), []
    advice = "add workers, or give silhouette_score a sample_size"
    for rows, queries in blocks.rounds(8 * len(sizes), advice):
        sums = [
            delayed(distance_sums)(queries, block, clusters[span], len(sizes), metric)
            for span, block in blocks
        ]
        found.append(compute(delayed(_finish)(fold(sum, sums), clusters[rows], sizes)))
    silhouettes = np.empty(len(codes))
    silhouettes[is_chosen] = np.concatenate(found)
    return silhouettes[chosen]


def distance_sums(
    queries: Points,
    block: Points,
    clusters: NDArray[np.uint32],
    n_clusters: int,
    metric: str,
) -> NDArray[np.float64]:
    # An array that came from another process may be misaligned.
    reference = check_points(block), clusters.copy()
    sums = _core.cluster_distance_sums(
        check_points(queries), reference, n_clusters, metric, _core.Runner(1)
    )
    return sums.reshape(len(queries), n_clusters)


def _finish(
    sums: NDArray[np.float64], clusters: NDArray[np.uint32], sizes: NDArray[np.intp]
) -> NDArray[np.float64]:
    # An array that came from another process may be misaligned, unlike a copy.
    return _core.silhouettes_from_sums(
        sums.flatten(), clusters.copy(), sizes.astype(np.uintp), are_members=True
    )
