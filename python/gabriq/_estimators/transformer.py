"""The graph as a step of a pipeline."""

from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from gabriq import _core
from gabriq._graph.build import Mode, gabriel_graph, gabriel_neighbors
from gabriq._graph.threads import n_threads
from gabriq._inputs.options import check_choice, graph_options
from gabriq._inputs.points import check_points, refuse_dask

Metric = Literal["euclidean", "cosine"]


class GabrielTransformer(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    """Turn each row into its Gabriel neighbours among the training rows.

    The output suits estimators with ``metric="precomputed"``. As in scikit-learn's
    ``KNeighborsTransformer``, a training row is its own neighbour, distances are stored
    nearest first, and ``fit_transform(X)`` equals ``fit(X).transform(X)``.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Whether an edge holds its length, an explicit zero included, or 1.
    metric : {"euclidean", "cosine"}, default="euclidean"
        ``"cosine"`` is the Euclidean metric on rows scaled to unit length.
    power, closed, n_jobs
        As for `gabriel_graph`.
    max_neighbors : int or None, default=None
        Keep only the edges to a row's own ``max_neighbors`` nearest distinct points,
        ties included. The training graph is then not symmetric.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of training rows, and so of output columns.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> transformer = GabrielTransformer().fit([[0.0], [1.0], [4.0]])
    >>> transformer.transform([[2.0]]).toarray()
    array([[0., 1., 2.]])
    """

    def __init__(
        self,
        *,
        mode: Mode = "distance",
        metric: Metric = "euclidean",
        power: float = 2,
        closed: bool = False,
        max_neighbors: int | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.mode = mode
        self.metric = metric
        self.power = power
        self.closed = closed
        self.max_neighbors = max_neighbors
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Keep a copy of the training rows."""
        check_choice("metric", self.metric, get_args(Metric))
        refuse_dask(X)
        points = check_points(validate_data(self, X, order="C", copy=True))
        check_choice("mode", self.mode, get_args(Mode))
        options = graph_options(
            self.metric, self.power, self.closed, self.max_neighbors
        )
        _core.check_options(options, len(points))
        n_threads(self.n_jobs)
        self._points = points
        self.n_samples_fit_ = self._n_features_out = len(points)
        return self

    def transform(self, X: ArrayLike) -> "csr_array[np.float64]":
        """For each row, the training rows that it would join if added alone.

        Returns
        -------
        graph : scipy.sparse.csr_array of shape (n_queries, n_samples_fit)
        """
        check_is_fitted(self)
        refuse_dask(X)
        X = validate_data(self, X, reset=False)
        return self._arranged(gabriel_neighbors(X, self._points, **self.get_params()))

    def fit_transform(self, X: ArrayLike, y: object = None) -> "csr_array[np.float64]":
        """The graph of the training rows, with its diagonal stored."""
        self.fit(X)
        if self.max_neighbors is not None:
            return self.transform(X)
        # The same edges as transform finds, but each is decided once.
        graph = gabriel_graph(self._points, **self.get_params())
        rows, starts = np.arange(self.n_samples_fit_), graph.indptr[:-1]
        arrays = (
            np.insert(graph.data, starts, self.mode == "connectivity"),
            np.insert(graph.indices, starts, rows),
            graph.indptr + np.arange(len(rows) + 1, dtype=graph.indptr.dtype),
        )
        return self._arranged(csr_array(arrays, graph.shape))

    def _arranged(self, graph: "csr_array[Any]") -> "csr_array[np.float64]":
        if self.mode == "connectivity":
            arrays = (np.ones(graph.nnz), graph.indices, graph.indptr)
            return csr_array(arrays, graph.shape)
        # scikit-learn's sort_graph_by_row_values loops over the rows. Rows of one
        # degree form a matrix, which sorts in one call.
        degrees = np.diff(graph.indptr)
        for degree in np.unique(degrees):
            slots = graph.indptr[:-1][degrees == degree, None] + np.arange(degree)
            order = slots[:, :1] + graph.data[slots].argsort(kind="stable")
            graph.data[slots] = graph.data[order]
            graph.indices[slots] = graph.indices[order]
        # A new array, as the old one believes that its indices are sorted.
        return csr_array((graph.data, graph.indices, graph.indptr), graph.shape)
