"""The classic clustering indices, with scikit-learn's names and arguments.

They stay right under large offsets and tiny units, and run on every core. The label -1
is an ordinary label, unless ``noise=-1`` says that it marks rows outside any cluster.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, issparse
from sklearn import metrics as sklearn_metrics
from sklearn.metrics import normalized_mutual_info_score
from sklearn.utils import check_random_state

from gabriq import _core
from gabriq._graph.threads import runner
from gabriq._inputs.labels import encode_labels
from gabriq._inputs.options import check_choice, is_integer
from gabriq._inputs.points import (
    Points,
    check_finite,
    check_one_per_row,
    check_points,
    is_dask,
)

__all__ = [
    "calinski_harabasz_score",
    "davies_bouldin_score",
    "normalized_mutual_info_score",
    "purity_score",
    "silhouette_samples",
    "silhouette_score",
]

_CORE_METRICS = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "cosine": "cosine",
    "precomputed": "precomputed",
}


def silhouette_samples(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str | Callable[..., float] = "euclidean",
    noise: Hashable = None,
    n_jobs: int | None = -1,
    **kwds: Any,
) -> NDArray[np.float64]:
    """How much nearer each row is to its own cluster than to the next, from -1 to 1.

    Memory is linear in the rows. A cluster of one row scores 0.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Coordinates, or with ``metric="precomputed"`` a square matrix of distances.
        A Dask array is read block by block, under the Euclidean or cosine metric.
    labels : array-like of shape (n_samples,)
        Labels of any type: at least two clusters, and fewer clusters than rows.
    metric : str or callable, default="euclidean"
        ``"euclidean"``, ``"cosine"`` and ``"precomputed"`` run in the core. Any other
        metric, and a sparse ``X``, are passed to scikit-learn with ``kwds``.
    noise : label, optional
        The label of rows outside any cluster, such as DBSCAN's -1. They are left out,
        and their values are NaN.
    n_jobs : int or None, default=-1
        Number of threads; -1 uses every core. It never changes the result.
    **kwds
        Arguments of the metric, such as Minkowski's ``p``.

    Returns
    -------
    silhouettes : ndarray of shape (n_samples,)
        The value of each row.

    Examples
    --------
    >>> silhouette_samples([[0], [2], [10]], ["a", "a", "b"])
    array([0.8 , 0.75, 0.  ])
    """
    rows, codes = _rows_and_codes(X, labels)
    clustered = _clustered(labels, noise)
    silhouettes = np.full(len(codes), np.nan)
    silhouettes[clustered] = _silhouettes(rows, codes, clustered, metric, n_jobs, kwds)
    return silhouettes


def silhouette_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str | Callable[..., float] = "euclidean",
    sample_size: int | None = None,
    random_state: int | np.random.RandomState | None = None,
    noise: Hashable = None,
    n_jobs: int | None = -1,
    **kwds: Any,
) -> float:
    """The mean of `silhouette_samples`. Higher is better.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Coordinates, or with ``metric="precomputed"`` a square matrix of distances.
    labels : array-like of shape (n_samples,)
        Labels of any type: at least two clusters, and fewer clusters than rows.
    metric : str or callable, default="euclidean"
        As for `silhouette_samples`.
    sample_size : int, optional
        Score only this many rows, the same that scikit-learn draws.
    random_state : int or RandomState, optional
        Seeds that sample.
    noise : label, optional
        The label of rows to leave out, such as DBSCAN's -1.
    n_jobs : int or None, default=-1
        Number of threads; -1 uses every core. It never changes the result.
    **kwds
        Arguments of the metric, such as Minkowski's ``p``.

    Returns
    -------
    float
        From -1 to 1.

    Examples
    --------
    >>> X, labels = [[0], [1], [10], [11], [-50], [60]], [0, 0, 1, 1, -1, -1]
    >>> silhouette_score(X, labels), silhouette_score(X, labels, noise=-1)
    (0.418..., 0.899...)
    """
    rows, codes = _rows_and_codes(X, labels)
    chosen = _clustered(labels, noise)
    if sample_size is not None:
        if not is_integer(sample_size) or sample_size < 1:
            raise ValueError(
                f"sample_size must be a positive integer, got {sample_size!r}"
            )
        clustered = np.arange(len(codes))[chosen]
        chosen = check_random_state(random_state).permutation(clustered)[:sample_size]
    silhouettes = _silhouettes(rows, codes, chosen, metric, n_jobs, kwds)
    return math.fsum(silhouettes) / len(silhouettes)


def davies_bouldin_score(
    X: ArrayLike, labels: ArrayLike, *, noise: Hashable = None, n_jobs: int | None = -1
) -> float:
    """Each cluster's worst ratio of spread to separation, averaged. Lower is better.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Finite coordinates.
    labels : array-like of shape (n_samples,)
        Labels of any type: at least two clusters, and fewer clusters than rows.
    noise : label, optional
        The label of rows to leave out, such as DBSCAN's -1.
    n_jobs : int or None, default=-1
        Number of threads; -1 uses every core. It never changes the result.

    Returns
    -------
    float
        0 or more. It is infinite if two centroids coincide, where scikit-learn gives 0,
        the best score; but 0 if all rows are equal.

    Examples
    --------
    >>> davies_bouldin_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.2
    """
    return _centroid_index(_core.davies_bouldin_score, X, labels, noise, n_jobs)


def calinski_harabasz_score(
    X: ArrayLike, labels: ArrayLike, *, noise: Hashable = None, n_jobs: int | None = -1
) -> float:
    """The variance between clusters over that within them. Higher is better.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Finite coordinates.
    labels : array-like of shape (n_samples,)
        Labels of any type: at least two clusters, and fewer clusters than rows.
    noise : label, optional
        The label of rows to leave out, such as DBSCAN's -1.
    n_jobs : int or None, default=-1
        Number of threads; -1 uses every core. It never changes the result.

    Returns
    -------
    float
        0 or more. It is infinite if each cluster is a single point, where scikit-learn
        gives 1; but 1 if all rows are equal.

    Examples
    --------
    >>> calinski_harabasz_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    50.0
    """
    return _centroid_index(_core.calinski_harabasz_score, X, labels, noise, n_jobs)


def purity_score(
    labels_true: ArrayLike,
    labels_pred: ArrayLike,
    *,
    average: Literal["weighted", "macro"] = "weighted",
    noise: Hashable = None,
) -> float:
    """The share of a cluster's rows that have its most common class.

    Parameters
    ----------
    labels_true, labels_pred : array-like of shape (n_samples,)
        The classes and the clusters.
    average : {"weighted", "macro"}, default="weighted"
        Whether clusters count by their size, or equally.
    noise : label, optional
        A label of ``labels_pred`` whose rows are left out.

    Returns
    -------
    float
        Above 0, and 1 if no cluster mixes classes.

    Examples
    --------
    >>> y, clusters = list("aaabb"), [0, 0, 0, 0, 1]
    >>> purity_score(y, clusters), purity_score(y, clusters, average="macro")
    (0.8, 0.875)
    """
    check_choice("average", average, ("weighted", "macro"))
    classes = encode_labels(labels_true, name="labels_true").codes
    clusters = encode_labels(labels_pred, name="labels_pred").codes
    check_one_per_row("labels_pred", len(clusters), len(classes), of="labels_true")
    clustered = _clustered(labels_pred, noise)
    classes, clusters = classes[clustered], clusters[clustered]
    if not len(clusters):
        raise ValueError("purity needs at least one row in a cluster")
    counts = csr_array((np.ones(len(clusters)), (clusters, classes)))
    sizes, largest = np.bincount(clusters), counts.max(axis=1).toarray().ravel()
    if average == "weighted":
        return float(largest.sum() / sizes.sum())
    return float(np.mean(largest[sizes > 0] / sizes[sizes > 0]))


def _rows_and_codes(X: Any, labels: ArrayLike) -> tuple[Any, NDArray[np.uint32]]:
    codes = encode_labels(labels, name="labels").codes
    if is_dask(X):  # Its rows may not be counted yet.
        return X, codes
    is_sparse = issparse(X)
    rows = csr_array(X).astype(np.float64) if is_sparse else check_points(X)
    check_one_per_row("labels", len(codes), rows.shape[0])
    return rows, codes


def _clustered(labels: ArrayLike, noise: Hashable) -> NDArray[np.intp] | slice:
    """The rows that are not noise; a slice, which copies nothing, if that is all."""
    if noise is None:
        return slice(None)
    codes, classes = encode_labels(labels, name="labels")
    is_cluster = np.array([label != noise for label in classes.tolist()], dtype=bool)
    return np.flatnonzero(is_cluster[codes])


def _select(rows: Any, chosen: NDArray[np.intp] | slice) -> Any:
    if (
        isinstance(rows, np.ndarray)
        and rows.ndim == 2
        and not isinstance(chosen, slice)
    ):
        check_finite(rows)  # Later, a row would be named by its place in the selection.
    selected = rows[chosen]
    if not selected.shape[0]:
        raise ValueError("every row is noise, so there are no clusters to score")
    return selected


def _silhouettes(
    rows: Any,
    codes: NDArray[np.uint32],
    chosen: NDArray[np.intp] | slice,
    metric: Any,
    n_jobs: int | None,
    kwds: dict[str, Any],
) -> NDArray[np.float64]:
    if is_dask(rows):
        if kwds or metric not in ("euclidean", "l2", "cosine"):
            raise ValueError(
                'a Dask array takes metric="euclidean" or "cosine", with no further '
                "arguments; for any other, pass X.compute() if it fits in memory"
            )
        from gabriq._graph import dask

        _select(codes, chosen)
        return dask.silhouette_samples(rows, codes, chosen, _CORE_METRICS[metric])
    is_square = metric == "precomputed" and rows.shape[0] == rows.shape[1]
    if is_square and issparse(rows):
        _check_complete(csr_array(cast(Any, rows)))
    elif is_square:
        _check_diagonal(rows)
    rows, codes = _select(rows, chosen), codes[chosen]
    if is_square:
        rows = rows[:, chosen]
    if issparse(rows) or kwds or metric not in _CORE_METRICS:
        values = sklearn_metrics.silhouette_samples(rows, codes, metric=metric, **kwds)
        return np.asarray(values, dtype=np.float64)
    threads = runner(n_jobs, len(codes), "silhouette_score takes a sample_size")
    return _core.silhouette_samples(
        check_points(rows), codes, _CORE_METRICS[metric], threads
    )


def _check_complete(distances: "csr_array[Any]") -> None:
    """Refuse a neighbour graph, whose missing pairs would count as distances of 0.

    A whole matrix in sparse form lacks only the pairs of copies, whose rows are alike.
    """
    is_apart = distances.astype(bool)
    is_apart.sum_duplicates()
    n_rows = distances.shape[0]
    if is_apart.nnz - np.count_nonzero(is_apart.diagonal()) >= n_rows * (n_rows - 1):
        return
    is_apart.eliminate_zeros()
    lists = np.split(is_apart.indices, is_apart.indptr[1:-1])
    n_alike = Counter(others.tobytes() for others in lists)
    for row, others in enumerate(lists):
        if len(others) + n_alike[others.tobytes()] < n_rows:
            raise ValueError(
                f"row {row} of the sparse X lacks its distances to some rows, as in a "
                "neighbour graph; pass all the distances, or the coordinates"
            )


def _check_diagonal(distances: Points) -> None:
    """scikit-learn's rule, which is stricter than the core's, eased for large units."""
    rounding = 100 * np.finfo(distances.dtype).eps * max(1, distances[0].max())
    if len(rows := np.flatnonzero(np.abs(distances.diagonal()) > rounding)):
        raise ValueError(
            "a precomputed X contains non-zero elements on its diagonal, first at row "
            f"{rows[0]}; pass distances, not similarities, or np.fill_diagonal(X, 0)"
        )


def _centroid_index(
    index: Callable[..., float],
    X: ArrayLike,
    labels: ArrayLike,
    noise: Hashable,
    n_jobs: int | None,
) -> float:
    rows, codes = _rows_and_codes(check_points(X), labels)
    clustered = _clustered(labels, noise)
    # The work is linear, so it takes far more rows than usual to repay a thread.
    return index(
        _select(rows, clustered), codes[clustered], runner(n_jobs, rows.size // 256)
    )
