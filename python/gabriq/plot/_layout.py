"""Placing rows of any width on a plane."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from gabriq._graph.build import gabriel_graph
from gabriq._graph.neighbor_graph import without_copies
from gabriq._inputs.points import binary_unit

Projection = Literal["layout", "pca"]

_NEIGHBORS = 6  # In many dimensions the whole graph would be a solid blot.
_STEPS = 200
_REPELLERS = 12


class Plane(NamedTuple):
    xy: NDArray[Any]  # (row, 2)
    segments: NDArray[Any]  # (edge, end, 2)
    names: tuple[str, str]  # of the axes


def flatten(points: NDArray[Any], projection: Projection) -> Plane:
    """Place the rows and their edges. The edges come from the full space."""
    # Copies would make a clique of edges without length.
    first_rows, point_of_row = without_copies(points)
    distinct = points[first_rows].astype(float)
    width = points.shape[1]
    graph = gabriel_graph(distinct, max_neighbors=_NEIGHBORS if width > 2 else None)
    edges = np.column_stack(graph.nonzero())
    edges = edges[edges[:, 0] < edges[:, 1]]
    if width <= 2:
        xy = np.pad(distinct, [(0, 0), (0, 2 - width)])
        names = "Feature 1", "Feature 2" if width == 2 else ""
    else:
        xy, shares = principal_plane(distinct)
        names = (
            f"Principal component 1 of {width:,} ({shares[0]:.0%} of the variance)",
            f"Principal component 2 ({shares[1]:.0%})",
        )
        if projection == "layout":
            xy = _spring_layout(xy, edges)
            names = f"{width:,} dimensions laid out in 2: only closeness counts", ""
    return Plane(xy[point_of_row], xy[edges], names)


def principal_plane(points: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Two principal components of distinct rows, and their shares of the variance."""
    if len(points) == 1:
        return np.zeros((1, 2)), np.zeros(2)
    # PCA sums squares, which must neither overflow nor underflow.
    offsets = points / 2 - points[0] / 2
    unit = binary_unit(offsets)
    model = PCA(2, svd_solver="randomized", random_state=0)
    xy = model.fit_transform(offsets / unit)
    return xy * unit * 2, model.explained_variance_ratio_


def _spring_layout(start: NDArray[Any], edges: NDArray[Any]) -> NDArray[Any]:
    """Let edges pull and random pairs push, with the heavy tails of t-SNE and UMAP.

    It never sees the labels, so it cannot make classes look more separate than they
    are. scikit-learn's t-SNE would take many times as long as the audit itself.
    """
    if not len(edges):
        return start
    n, rng = len(start), np.random.default_rng(0)
    z = (start / np.abs(start).max()) @ [1, 1j]
    z *= 4 / z.std()
    ends, others = np.concatenate([edges, edges[:, ::-1]]).T
    degree = np.bincount(ends)
    for rate in np.linspace(1, 0, _STEPS, endpoint=False):
        along = z[others] - z[ends]
        along /= 1 + np.abs(along) ** 2 / 4
        pull = np.bincount(ends, along.real) + 1j * np.bincount(ends, along.imag)
        away = z - z[rng.integers(n, size=(_REPELLERS, n))]
        squared = away.real**2 + away.imag**2
        push = (away / ((0.05 + squared) * (1 + squared))).sum(axis=0)
        # Clusters gather best while the push is still weak.
        z += rate * (pull / degree + (0.6 if rate < 0.7 else 0.1) * push)
    return np.column_stack([z.real, z.imag])
