"""scikit-learn's clusterers, with settings taken from the data."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from sklearn.cluster import DBSCAN, KMeans, SpectralClustering
from sklearn.neighbors import NearestNeighbors

from gabriq import _core
from gabriq._experiments.estimators import collected_warnings
from gabriq._graph.build import gabriel_graph
from gabriq._graph.neighbor_graph import distinct_rows, without_copies
from gabriq._graph.quality import rank_weights
from gabriq._inputs.points import Points, binary_unit
from gabriq.metrics import silhouette_score

NAMES = ("kmeans", "spectral", "dbscan", "spectral-gabriel")
DEFAULTS = NAMES[:3]

_MOST_CLUSTERS_TRIED = 10
_ROWS_TO_CHOOSE_K = 5_000
_SPECTRAL_NEIGHBORS = 10
# ARPACK factorises the Laplacian, which fills in on larger graphs.
_ROWS_FOR_ARPACK = 2_000
_UNFINISHED = "the eigenvectors did not fully converge"
# In many dimensions nearly every pair is an edge.
_ROWS_FOR_WHOLE_GRAPH = 5_000
_GABRIEL_NEIGHBORS = 100
_MOST_MIN_SAMPLES = 10
# DBSCAN tries the radii that make these shares of the rows core rows, after balls of
# so many times the widest one's volume, which bridge chance gaps in thin shapes.
_CORE_SHARES = (0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
_WIDER_VOLUMES = (4, 2)
_SMALLEST_CLUSTER_SHARE = 0.01
# DBSCAN stores every pair within its radius, in 8 bytes or more.
_MOST_PAIRS = 50_000_000
_NEIGHBORS_ALWAYS_ALLOWED = 100
_ROWS_TO_COUNT_PAIRS = 500

Clustering = tuple[NDArray[Any], str]
"""Labels, and the settings that gave them."""


@dataclass
class Builtins:
    """The clusterers that have names, on one data set."""

    points: Points
    n_clusters: int | None
    seed: int | None
    n_jobs: int

    def run(self, name: str) -> Clustering:
        labels, settings = getattr(self, "_" + name.replace("-", "_"))()
        return labels[np.argsort(self._order)], settings

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        return np.lexsort(self.points.T)

    @cached_property
    def _unit(self) -> float:
        return binary_unit(self.points)

    @cached_property
    def _rows(self) -> NDArray[np.float64]:
        """Sorted, to make their order moot, and centred, so distances keep digits."""
        rows = self.points[self._order].astype(np.float64, copy=False)
        rows /= self._unit
        rows -= np.quantile(rows, 0.5, axis=0, method="lower")
        return rows

    @cached_property
    def _k(self) -> int:
        """The number of clusters given, or that of K-Means' best silhouette."""
        if self.n_clusters is not None:
            return self.n_clusters
        sample = self._rows[:: -(-len(self._rows) // _ROWS_TO_CHOOSE_K)]
        n_distinct = int(distinct_rows(sample, self.n_jobs).max()) + 1
        most = min(_MOST_CLUSTERS_TRIED, n_distinct, len(sample) - 1)

        def silhouette(k: int) -> float:
            labels = KMeans(k, n_init=3, random_state=self.seed).fit_predict(sample)
            return silhouette_score(sample, labels, n_jobs=self.n_jobs)

        return max(range(2, most + 1), key=silhouette, default=1)

    def _kmeans(self) -> Clustering:
        model = KMeans(self._k, n_init=10, random_state=self.seed)
        return model.fit_predict(self._rows), f"k={self._k}"

    def _spectral(self) -> Clustering:
        # Unlike the RBF kernel, a neighbour graph is sparse and has no unit to set.
        neighbors = min(_SPECTRAL_NEIGHBORS, max(2, len(self._rows) // self._k))
        labels = self._cut(
            self._rows, affinity="nearest_neighbors", n_neighbors=neighbors
        )
        return labels, f"k={self._k}, n_neighbors={neighbors}"

    def _spectral_gabriel(self) -> Clustering:
        """Weight an edge by its rank at both ends, as the "rank" quality does."""
        bound = (
            None if len(self.points) <= _ROWS_FOR_WHOLE_GRAPH else _GABRIEL_NEIGHBORS
        )
        graph = gabriel_graph(
            self.points[self._order] / np.float64(self._unit),
            max_neighbors=bound,
            mode="distance",
            n_jobs=self.n_jobs,
        )
        # Unweighted, the nearly complete graph of an embedding has no structure.
        labels = self._cut(rank_weights(graph, self.n_jobs), affinity="precomputed")
        return labels, f"k={self._k}" + (f", max_neighbors={bound}" if bound else "")

    def _cut(self, data: Any, **affinity: Any) -> NDArray[Any]:
        solver = "arpack" if len(self._rows) <= _ROWS_FOR_ARPACK else "lobpcg"
        model = SpectralClustering(
            self._k, eigen_solver=solver, random_state=self.seed, n_jobs=self.n_jobs
        )
        with collected_warnings() as messages:
            labels = model.set_params(**affinity).fit_predict(data)
        for message in messages:
            # LOBPCG says so with the heading of a table of residuals.
            unfinished = message.startswith("Exited")
            warnings.warn(_UNFINISHED if unfinished else message, stacklevel=1)
        return np.asarray(labels)

    def _dbscan(self) -> Clustering:
        """Take the widest radius that finds enough clusters, or else the most."""
        n_rows, n_columns = self._rows.shape
        min_samples = min(max(4, 2 * n_columns), _MOST_MIN_SAMPLES, n_rows)
        # DBSCAN stores every neighbourhood, so copies would take quadratic memory.
        first_rows, copy_of = without_copies(self._rows, self.n_jobs)
        distinct, copies = self._rows[first_rows], np.bincount(copy_of)
        search = NearestNeighbors(n_neighbors=min_samples, n_jobs=self.n_jobs)
        reach = search.fit(self._rows).kneighbors(distinct)[0][copy_of, -1]
        # Rows with many copies are core rows at any radius.
        has_spread = reach.any()
        reach = reach[reach > 0] if has_spread else np.array([np.finfo(float).tiny])
        radii = np.quantile(reach, _CORE_SHARES)
        wider = radii[0] * np.power(_WIDER_VOLUMES, 1 / n_columns)
        # The margin keeps rows that tie at the radius inside it after rounding.
        radii = np.unique(np.append(wider, radii))[::-1] * (1 + _core.TIE)
        trials = []
        for eps in _affordable(radii, distinct):
            model = DBSCAN(eps, min_samples=min_samples, n_jobs=self.n_jobs)
            labels = model.fit_predict(distinct, sample_weight=copies)[copy_of]
            sizes = np.bincount(labels[labels >= 0])
            found = np.count_nonzero(sizes >= _SMALLEST_CLUSTER_SHARE * n_rows)
            trials.append((found, eps, labels))
            if found >= (self.n_clusters or 2):
                break
        _, eps, labels = max(trials, key=lambda trial: trial[0])
        radius = eps * self._unit if has_spread else 0
        return labels, f"eps={radius:.3g}, min_samples={min_samples}"


def _affordable(
    radii: NDArray[np.float64], rows: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The radii at which DBSCAN fits in memory, judged from a sample of the rows."""
    most = max(_MOST_PAIRS / len(rows), _NEIGHBORS_ALWAYS_ALLOWED)
    if len(rows) <= most:
        return radii
    sample = rows[:: len(rows) // _ROWS_TO_COUNT_PAIRS]
    pairs = KDTree(sample).count_neighbors(KDTree(rows), radii)
    fits = np.asarray(pairs) / len(sample) <= most
    cause = f"a row would have over {most:,.0f} neighbours on average"
    if not fits.any():
        raise MemoryError(f"at every radius {cause}; cluster a sample of the rows")
    if not fits.all():
        warnings.warn(
            f"skipped the {np.sum(~fits)} widest radii to save memory, as {cause}",
            stacklevel=1,
        )
    return radii[fits]
