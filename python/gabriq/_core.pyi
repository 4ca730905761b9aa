from typing import Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Runner",
    "__version__",
    "gabriel_graph",
    "n_cores",
    "n_simd_levels",
    "quality_samples",
    "quality_samples_on",
    "quality_score",
]
__version__: str

_Points: TypeAlias = NDArray[np.float32] | NDArray[np.float64]
_Labels: TypeAlias = NDArray[np.uint32]
_Floats: TypeAlias = NDArray[np.float64]
# metric, power, closed, max_neighbors, lengths
_Options: TypeAlias = tuple[str, float, bool, int | None, bool]
# indptr, indices, lengths
_Csr: TypeAlias = tuple[NDArray[np.uintp], NDArray[np.uint32], _Floats | None]

@final
class Runner:
    def __new__(
        cls,
        n_threads: int,
        *,
        search: str | None = None,
        simd_level: int = 0,
        working_memory: int | None = None,
    ) -> Self: ...

def n_cores() -> int: ...
def n_simd_levels() -> int: ...
def gabriel_graph(x: _Points, options: _Options, runner: Runner) -> _Csr: ...
def quality_samples(
    x: _Points, labels: _Labels, method: str, options: _Options, runner: Runner
) -> _Floats: ...
def quality_samples_on(
    graph: _Csr, labels: _Labels, method: str, runner: Runner
) -> _Floats: ...
def quality_score(samples: _Floats, method: str) -> float: ...
