from collections.abc import Callable
from typing import Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "TIE",
    "NeighborGraph",
    "Runner",
    "__version__",
    "calinski_harabasz_score",
    "check_finite",
    "check_options",
    "cluster_distance_sums",
    "davies_bouldin_score",
    "distinct_rows",
    "fingerprints",
    "gabriel_graph",
    "gabriel_neighbors",
    "join_lists",
    "n_cores",
    "n_simd_levels",
    "nearest_neighbors",
    "quality_samples",
    "quality_samples_on",
    "quality_score",
    "rank_weights",
    "silhouette_samples",
    "silhouettes_from_sums",
    "standard_ranks",
    "support_votes",
]
__version__: str
TIE: float

_Points: TypeAlias = NDArray[np.float32] | NDArray[np.float64]
_Labels: TypeAlias = NDArray[np.uint32]
_Floats: TypeAlias = NDArray[np.float64]
_NeighborLists: TypeAlias = tuple[NDArray[np.uintp], NDArray[np.int32]]
# metric, power, closed, max_neighbors, neighbor_lists, lengths
_Options: TypeAlias = tuple[str, float, bool, int | None, _NeighborLists | None, bool]
# indptr, indices, lengths
_Csr: TypeAlias = tuple[NDArray[np.uintp], NDArray[np.uint32], _Floats | None]
# indptr, indices, values
_Shares: TypeAlias = tuple[NDArray[np.uintp], NDArray[np.uint32], NDArray[np.float32]]
# The shares, and the dissenters row after row.
_Votes: TypeAlias = tuple[_Shares, NDArray[np.int32]]

@final
class Runner:
    def __new__(
        cls,
        n_threads: int,
        observer: Callable[[tuple[int, int] | None], None] | None = None,
        *,
        search: str | None = None,
        simd_level: int = 0,
        working_memory: int | None = None,
    ) -> Self: ...

@final
class NeighborGraph:
    def __new__(cls, x: _Points, options: _Options, runner: Runner) -> Self: ...
    def point_of_row(self, runner: Runner) -> _Labels: ...
    def nearest_distances(self, runner: Runner) -> _Floats: ...
    def vote(self, codes: _Labels, n_classes: int, runner: Runner) -> _Votes: ...
    def vote_on(
        self,
        new: tuple[_Points, _Labels],
        known: tuple[_Points, _Labels],
        n_classes: int,
        runner: Runner,
    ) -> _Votes: ...
    def weights(self, runner: Runner) -> _Shares: ...
    def average(self, values: _Floats, runner: Runner) -> _Floats: ...
    def clumps(self, ratio: float, max_size: int, runner: Runner) -> _Labels: ...

def distinct_rows(x: _Points, runner: Runner) -> _Labels: ...
def n_cores() -> int: ...
def n_simd_levels() -> int: ...
def check_finite(x: _Points, runner: Runner) -> None: ...
def check_options(options: _Options, n_rows: int) -> None: ...
def gabriel_graph(x: _Points, options: _Options, runner: Runner) -> _Csr: ...
def quality_samples(
    x: _Points,
    labels: _Labels,
    reference: tuple[_Points, _Labels] | None,
    method: str,
    options: _Options,
    runner: Runner,
) -> _Floats: ...
def quality_samples_on(
    graph: _Csr,
    labels: _Labels,
    method: str,
    runner: Runner,
    points: _Labels | None = None,
) -> _Floats: ...
def quality_score(samples: _Floats, method: str) -> float: ...
def gabriel_neighbors(
    x: _Points, reference: _Points, options: _Options, runner: Runner
) -> _Csr: ...
def rank_weights(graph: _Csr, runner: Runner) -> _Floats: ...
def standard_ranks(x: _Points, runner: Runner) -> NDArray[np.float64]: ...
def support_votes(
    x: _Points,
    vertices: tuple[_Points, _Labels],
    edges: _Labels,
    n_classes: int,
    width: float,
    runner: Runner,
) -> _Floats: ...
def silhouette_samples(
    x: _Points, labels: _Labels, metric: str, runner: Runner
) -> _Floats: ...
def davies_bouldin_score(x: _Points, labels: _Labels, runner: Runner) -> float: ...
def calinski_harabasz_score(x: _Points, labels: _Labels, runner: Runner) -> float: ...
def nearest_neighbors(
    x: _Points, reference: _Points, k: int, metric: str, runner: Runner
) -> _Csr: ...
def cluster_distance_sums(
    x: _Points,
    reference: tuple[_Points, _Labels],
    n_clusters: int,
    metric: str,
    runner: Runner,
) -> _Floats: ...
def fingerprints(
    x: _Points, numbers: NDArray[np.uintp], metric: str, runner: Runner
) -> NDArray[np.uint64]: ...
def join_lists(
    lists: _Csr, point_of_row: _Labels, has_lengths: bool, runner: Runner
) -> _Csr: ...
def silhouettes_from_sums(
    sums: _Floats, labels: _Labels, sizes: NDArray[np.uintp], are_members: bool
) -> _Floats: ...
