"""Classifying by the vote of the edges that cross the margin."""

from numbers import Real
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gabriq import _core
from gabriq._graph.neighbor_graph import distinct_rows
from gabriq._graph.threads import runner
from gabriq._inputs.points import Points, check_points, refuse_dask

from .filter import OverlapFilter, Rule, check_classes, keep_every_class
from .support import Positions, support_edges

_BATCH = 4096  # edges measured at once


class SupportEdgeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classify by the vote of the Gabriel edges that join two labels.

    The training rows are filtered, and the graph is built on the rest. Each edge that
    joins two labels votes for the label of its end nearer to the query, with weight
    ``1 - tanh(distance to its midpoint / width)``. Distances are Euclidean, so scale
    the columns first if their units differ. The defaults need no tuning.

    Parameters
    ----------
    rule : {"suspect", "class_mean"} or None, default="suspect"
        The rule of the `OverlapFilter`; None filters nothing.
    max_neighbors : int or None, default=10
        Each point offers the edges to its ``max_neighbors`` nearest points of other
        labels, and accepts as many of the shortest from each class. None keeps every
        support edge: on embeddings, nearly every pair of rows with two labels.
    width : float or "auto", default="auto"
        The reach of a vote, in the units of ``X``. ``"auto"`` is the median length of
        the support edges over ``sqrt(n_classes - 1)``.
    n_jobs : int or None, default=-1
        Number of threads; -1 uses every core. It never changes the result.

    Attributes
    ----------
    support_ : ndarray of shape (n_support,)
        Positions of the training rows that end a support edge.
    support_vectors_ : ndarray of shape (n_support, n_features)
        Those rows.
    support_edges_ : ndarray of shape (n_edges, 2)
        The ends of each support edge, as positions of training rows.
    width_ : float
        The width in use.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [4.0], [5.0]], ["a", "a", "b", "b"]
    >>> model = SupportEdgeClassifier().fit(X, y)
    >>> model.support_edges_
    array([[1, 2]])
    >>> model.predict([[2.4], [2.6]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        *,
        rule: Rule | None = "suspect",
        max_neighbors: int | None = 10,
        width: float | Literal["auto"] = "auto",
        n_jobs: int | None = -1,
    ) -> None:
        self.rule = rule
        self.max_neighbors = max_neighbors
        self.width = width
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Filter the rows and find the support edges."""
        self._check_parameters()
        refuse_dask(X)
        X, y = validate_data(self, X, y)
        points, (codes, classes) = check_points(X), check_classes(y)
        rows = np.arange(len(points))
        if self.rule is not None:
            sampler = OverlapFilter(rule=self.rule, n_jobs=self.n_jobs)
            rows = sampler.fit(points, codes).sample_indices_
        rows = rows[_representatives(points[rows], codes[rows], self.n_jobs)]
        edges = support_edges(
            points[rows], codes[rows], self.max_neighbors, self.n_jobs
        )
        ends, pairs = np.unique(edges.ravel(), return_inverse=True)

        self.classes_ = classes
        self.support_ = rows[ends]
        self.support_vectors_ = points[self.support_]
        self.support_edges_ = np.sort(rows[edges])
        self._support_codes = codes[self.support_]
        self._pairs = pairs.astype(np.uint32)
        if self.width == "auto":
            # The more classes, the more of the edges around a query are between two
            # wrong ones, so the nearest must count for more (benches/estimators.py).
            spacing = _median_length(points, self.support_edges_)
            self.width_ = spacing / (len(classes) - 1) ** 0.5
        else:
            self.width_ = float(self.width)
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each class's share of the votes, in the order of ``classes_``."""
        check_is_fitted(self)
        refuse_dask(X)
        points = check_points(validate_data(self, X, reset=False))
        shares = _core.support_votes(
            points,
            (self.support_vectors_, self._support_codes),
            self._pairs,
            len(self.classes_),
            self.width_,
            # A query costs as much here as many rows do in a graph.
            runner(self.n_jobs, len(points) * (1 + len(self._pairs) // 1024)),
        )
        return shares.reshape(len(points), -1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The most voted class of each row; in a tie, the first in ``classes_``."""
        winners = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[winners]
        return labels

    def _check_parameters(self) -> None:
        if self.rule not in (rules := (*get_args(Rule), None)):
            raise ValueError(f"rule must be one of {rules}, got {self.rule!r}")
        width: object = self.width
        is_length = isinstance(width, Real) and 0 < float(width) < np.inf
        if not is_length and width != "auto":
            raise ValueError(f'width must be "auto" or above 0, got {width!r}')


def _representatives(
    points: Points, codes: NDArray[np.uint32], n_jobs: int | None
) -> Positions:
    """One row for each distinct point, or more if labels tie as its commonest.

    Their order depends on the values alone, so sums over them ignore the row order.
    """
    point = distinct_rows(points, n_jobs).astype(np.intp)
    keys = point * (int(codes.max()) + 1) + codes
    _, rows, counts = np.unique(keys, return_index=True, return_counts=True)
    most = np.zeros(len(points), counts.dtype)
    np.maximum.at(most, point[rows], counts)
    shares = counts / most[point[rows]]
    return rows[keep_every_class(shares == 1, shares, codes[rows])]


def _median_length(points: Points, edges: Positions) -> float:
    batches = np.array_split(edges, 1 + len(edges) // _BATCH)
    arms = (np.subtract(*points[batch.T], dtype=float) for batch in batches)
    # Unlike a sum of squares, hypot neither overflows nor underflows.
    lengths = np.concatenate([np.hypot.reduce(a, axis=1, initial=0) for a in arms])
    return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0
