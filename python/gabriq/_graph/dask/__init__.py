"""The bounded graph, its scores and the silhouette of a Dask array.

Work goes in rounds: one run of rows meets every block, and only its results are kept.
A round is a task graph of its own, so the scheduler never sees all pairs of blocks,
no block stays in memory, and a lost worker costs part of one round.

Importing this package imports Dask.
"""

from importlib.util import find_spec

if find_spec("distributed") is None:
    raise ModuleNotFoundError(
        "the package distributed is needed to work on a Dask array; "
        'in gabriq\'s source folder, run: pip install ".[dask]"'
    )

from .graph import gabriel_graph, quality_samples
from .silhouette import silhouette_samples

__all__ = ["gabriel_graph", "quality_samples", "silhouette_samples"]
