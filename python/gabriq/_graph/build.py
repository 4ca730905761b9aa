"""The Gabriel graph."""

from typing import Any, Literal, get_args

from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from gabriq import _core
from gabriq._graph.sparse import as_csr
from gabriq._graph.sphere import arcs, unit_vectors
from gabriq._graph.threads import faster_graph, runner
from gabriq._inputs.options import Metric, check_choice, graph_options
from gabriq._inputs.points import check_points, is_dask

Mode = Literal["connectivity", "distance"]


def gabriel_graph(
    X: ArrayLike,
    *,
    metric: Metric | Literal["haversine"] = "euclidean",
    power: float = 2,
    closed: bool = False,
    max_neighbors: int | None = None,
    mode: Mode = "connectivity",
    n_jobs: int | None = -1,
) -> "csr_array[Any]":
    """Join two rows when no other lies inside the ball that has them as its diameter.

    The graph is exact in any dimension. Ties are read as ties even after rounding, and
    copies of a row are joined to each other and share their neighbours.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Finite coordinates, taken as they are: scale the columns first if their units
        differ. With ``metric="precomputed"``, a square matrix of dissimilarities.
        A Dask array is searched block by block, and needs ``max_neighbors``.
    metric : {"euclidean", "cosine", "haversine", "precomputed"}, default="euclidean"
        ``"cosine"`` is the Euclidean metric on rows scaled to unit length.
        ``"haversine"`` is for places on a sphere: ``X`` is latitude and longitude in
        radians, the ball is a cap, and a length is the great-circle angle. ``power``
        then applies to the chords.
    power : float, default=2
        Row k also blocks the pair (i, j) when ``d_ik**power + d_jk**power`` is less
        than ``d_ij**power``. At least 2; ``np.inf`` gives the relative neighbourhood
        graph.
    closed : bool, default=False
        Whether a row exactly on the sphere blocks too. A copy of an end never does.
    max_neighbors : int or None, default=None
        Keep only the edges for which one end is among the other's ``max_neighbors``
        nearest distinct points, ties included. Use it in many dimensions, where the
        whole graph is nearly complete.
    mode : {"connectivity", "distance"}, default="connectivity"
        Whether an edge holds ``True`` or its length. An edge between copies is stored
        as an explicit zero length.
    n_jobs : int or None, default=-1
        Number of threads; -1 uses every core. It never changes the result.

    Returns
    -------
    graph : scipy.sparse.csr_array of shape (n_samples, n_samples)
        Symmetric, with sorted indices and an empty diagonal.

    Raises
    ------
    ValueError
        If an argument is malformed. The message names the row and column.
    MemoryError
        If the graph would not fit in memory.

    Examples
    --------
    >>> gabriel_graph([[0.0], [1.0], [3.0]], mode="distance").toarray()
    array([[0., 1., 0.],
           [1., 0., 2.],
           [0., 2., 0.]])
    """
    check_choice("metric", metric, (*get_args(Metric), "haversine"))
    if metric == "haversine":
        if is_dask(X):
            raise ValueError('metric="haversine" takes no Dask array; pass X.compute()')
        graph = gabriel_graph(
            unit_vectors(check_points(X)),
            power=power,
            closed=closed,
            max_neighbors=max_neighbors,
            mode=mode,
            n_jobs=n_jobs,
        )
        if mode == "distance":
            graph.data = arcs(graph.data)
        return graph
    options = graph_options(
        metric, power, closed, max_neighbors, lengths=_has_lengths(mode)
    )
    if is_dask(X):
        from gabriq._graph import dask

        arrays = dask.gabriel_graph(X, options)
        return as_csr(*arrays, n_columns=len(arrays[0]) - 1)
    points = check_points(X)
    threads = runner(n_jobs, len(points), faster_graph(max_neighbors))
    arrays = _core.gabriel_graph(points, options, threads)
    return as_csr(*arrays, n_columns=len(points))


def gabriel_neighbors(
    X: ArrayLike,
    reference: ArrayLike,
    *,
    metric: Metric = "euclidean",
    power: float = 2,
    closed: bool = False,
    max_neighbors: int | None = None,
    mode: Mode = "connectivity",
    n_jobs: int | None = -1,
) -> "csr_array[Any]":
    """For each row of ``X``, the ``reference`` rows it would join if added alone.

    A row that equals a reference row is joined to it. ``max_neighbors`` keeps the edges
    to the new row's own nearest distinct points.
    """
    points, known = check_points(X), check_points(reference)
    options = graph_options(
        metric, power, closed, max_neighbors, lengths=_has_lengths(mode)
    )
    threads = runner(n_jobs, len(points) + len(known), faster_graph(max_neighbors))
    return as_csr(
        *_core.gabriel_neighbors(points, known, options, threads), n_columns=len(known)
    )


def _has_lengths(mode: Mode) -> bool:
    check_choice("mode", mode, get_args(Mode))
    return mode == "distance"
