"""Scores of how well labels agree with the graph."""

from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, issparse, sparray

from gabriq import _core
from gabriq._graph.sparse import as_csr
from gabriq._graph.threads import faster_graph, runner
from gabriq._inputs.labels import encode_labels, encode_together
from gabriq._inputs.neighbor_lists import Neighbors
from gabriq._inputs.options import Method, Metric, graph_options
from gabriq._inputs.points import check_points, check_same_columns, is_dask

RANK_NEIGHBORS = 30
"""The bound on the graph that the "rank" score is defined on."""


def quality_samples(
    X: "ArrayLike | sparray[Any]",
    y: ArrayLike,
    *,
    method: Method = "rank",
    metric: Metric = "euclidean",
    power: float = 2,
    closed: bool = False,
    max_neighbors: int | Literal["auto"] | None = "auto",
    neighbors: Neighbors = None,
    reference: tuple[ArrayLike, ArrayLike] | None = None,
    n_jobs: int | None = -1,
) -> NDArray[np.float64]:
    """Score each row's label against its neighbours in the Gabriel graph.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features), or a sparse graph
        Features as for `gabriel_graph`, or a graph that it built, so that many
        labelings share one build. ``"rank"`` and ``"exp"`` need ``mode="distance"``,
        and ``"rank"`` is meant for ``max_neighbors=30``. A Dask array is searched
        block by block; ``"exp"`` and ``"count"`` then need ``max_neighbors``.
    y : array-like of shape (n_samples,)
        Labels of any type and number of classes; none may be missing.
    method : {"rank", "exp", "count"}, default="rank"
        - ``"rank"``: the vote for the row's label against its strongest rival, from
          neighbours up to two steps away, weighted by their rank in distance. Below
          0.5, another label wins. It does not depend on units or dimension.
        - ``"exp"``: one less the mean over neighbours of ``exp(-distance)`` where the
          label differs (Fernandes, Coelho and Braga, Eq. 3).
        - ``"count"``: the share of neighbours with the row's label (their Eq. 2).
    metric, power, closed
        As for `gabriel_graph`.
    max_neighbors : int, "auto" or None, default="auto"
        As for `gabriel_graph`. ``"auto"`` is 30 for ``"rank"`` and None for the
        other methods, which never store the graph.
    neighbors : array, pair of arrays or sparse matrix, optional
        Each row's nearest rows from an index that you already have, as faiss,
        pynndescent, scanpy or scikit-learn return them. Only these are searched, so the
        scores are as approximate as the lists. The index's distances are not used.
    reference : tuple of (X, y), optional
        Score each row against these labelled rows alone, as if it were the only
        newcomer. No other row of ``X`` then affects it.
    n_jobs : int or None, default=-1
        Number of threads; -1 uses every core. It never changes the result.

    Returns
    -------
    quality : ndarray of shape (n_samples,)
        From 0 (surrounded by other labels) to 1.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0]]
    >>> quality_samples(X, ["a", "a", "a", "b"], method="count")
    array([1. , 1. , 0.5, 0. ])
    """
    if issparse(X):
        is_plain = (power, closed, max_neighbors) == (2, False, "auto")
        if not (is_plain and metric != "cosine" and neighbors is reference is None):
            raise ValueError(
                "X is a graph that is already built, so it takes no graph options, "
                "neighbors or reference; give the options to gabriel_graph instead"
            )
        codes = encode_labels(y).codes
        threads = runner(n_jobs, len(codes))
        return _core.quality_samples_on(_graph_arrays(X), codes, method, threads)

    if max_neighbors == "auto":
        max_neighbors = RANK_NEIGHBORS if method == "rank" else None
    options = graph_options(metric, power, closed, max_neighbors, neighbors=neighbors)
    if is_dask(X):
        if reference is not None:
            raise ValueError(
                "reference cannot be used with a Dask array; rows are then scored one "
                "by one, so call this on each block of X, or pass X.compute()"
            )
        from gabriq._graph import dask

        codes = encode_labels(y).codes
        threads = runner(n_jobs, len(codes))
        return dask.quality_samples(X, codes, method, options, threads)
    points = check_points(cast(ArrayLike, X))
    if reference is None:
        codes, known = encode_labels(y).codes, None
    elif isinstance(reference, tuple | list) and len(reference) == 2:
        check_same_columns(X, reference[0])
        codes, known_codes = encode_together(y, reference[1])
        known = (check_points(reference[0]), known_codes)
    else:
        raise ValueError("reference must be a pair (X, y) of rows and their labels")
    n_rows = len(points) + (len(known[0]) if known else 0)
    threads = runner(n_jobs, n_rows, faster_graph(max_neighbors))
    return _core.quality_samples(points, codes, known, method, options, threads)


def quality_score(
    X: "ArrayLike | sparray[Any]",
    y: ArrayLike,
    *,
    method: Method = "rank",
    metric: Metric = "euclidean",
    power: float = 2,
    closed: bool = False,
    max_neighbors: int | Literal["auto"] | None = "auto",
    neighbors: Neighbors = None,
    reference: tuple[ArrayLike, ArrayLike] | None = None,
    n_jobs: int | None = -1,
) -> float:
    """Score how well a labeling agrees with the features, from 0 to 1.

    For ``"rank"`` it is the share of rows whose label wins their neighbours' vote,
    which tracks the accuracy that a classifier can reach. For the other methods it is
    the mean of `quality_samples`, whose parameters it takes.

    Examples
    --------
    >>> quality_score([[0.0], [1.0], [2.0], [3.0]], [0, 0, 0, 1], method="count")
    0.625
    """
    samples = quality_samples(
        X,
        y,
        method=method,
        metric=metric,
        power=power,
        closed=closed,
        max_neighbors=max_neighbors,
        neighbors=neighbors,
        reference=reference,
        n_jobs=n_jobs,
    )
    return _core.quality_score(samples, method)


def rank_weights(graph: "csr_array[Any]", n_jobs: int | None) -> "csr_array[Any]":
    """Weigh each edge of a graph with lengths by ``1 / sqrt(r_ij * r_ji)``.

    ``r_ij`` is the rank of ``j`` by distance among the neighbours of ``i``.
    """
    indptr, indices, _ = arrays = _graph_arrays(graph)
    weights = _core.rank_weights(arrays, runner(n_jobs, graph.shape[0]))
    return as_csr(indptr, indices, weights, n_columns=graph.shape[1])


def _graph_arrays(
    sparse: Any,
) -> tuple[NDArray[np.uintp], NDArray[np.uint32], NDArray[np.float64] | None]:
    """The CSR arrays of a graph. Only floats are lengths, and only they can be zero."""
    if sparse.ndim != 2 or sparse.shape[0] != sparse.shape[1]:
        raise ValueError(
            f"a sparse X is read as a graph, so it must be square, not {sparse.shape}; "
            "pass sparse features as X.toarray()"
        )
    graph = csr_array(sparse)
    has_lengths = graph.dtype.kind == "f"
    if not graph.has_canonical_format or not (has_lengths or graph.data.all()):
        graph = graph.copy()
        graph.sum_duplicates()
        if not has_lengths:
            graph.eliminate_zeros()
    lengths = np.require(graph.data, np.float64, ["C", "A"]) if has_lengths else None
    return graph.indptr.astype(np.uintp), graph.indices.astype(np.uint32), lengths
