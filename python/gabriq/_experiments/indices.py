"""The six indices, for each row and for a set of rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_chunked

from gabriq import metrics
from gabriq._graph.quality import quality_samples, quality_score
from gabriq._inputs.options import Method
from gabriq._inputs.points import Points

METHODS: tuple[Method, ...] = ("rank", "exp", "count")
CLASSIC = {
    "silhouette": metrics.silhouette_score,
    "davies_bouldin": metrics.davies_bouldin_score,
    "calinski_harabasz": metrics.calinski_harabasz_score,
}
ROW_INDICES = (*METHODS, "silhouette")
SET_INDICES = (*METHODS, *CLASSIC)

Codes = NDArray[np.uint32]


def score_rows(
    points: Points,
    codes: Codes,
    reference: tuple[Points, Codes] | None,
    *,
    power: float,
    n_jobs: int,
) -> dict[str, NDArray[Any]]:
    """Score each row against the others, or against the reference rows alone."""
    options: dict[str, Any] = {"power": power, "n_jobs": n_jobs}
    if reference is None:
        silhouette = metrics.silhouette_samples(points, codes, n_jobs=n_jobs)
    else:
        options["reference"] = reference
        silhouette = _silhouette_against(points, codes, *reference)
    quality: dict[str, NDArray[Any]] = {
        method: quality_samples(points, codes, method=method, **options)
        for method in METHODS
    }
    return quality | {"silhouette": silhouette}


def score_set(
    points: Points, codes: Codes, *, power: float, n_jobs: int
) -> dict[str, float]:
    """Score these rows alone. Where the classic indices are undefined, all are."""
    if not 1 < len(np.unique(codes)) < len(codes):
        return dict.fromkeys(SET_INDICES, np.nan)
    scores: dict[str, float] = {
        method: quality_score(points, codes, method=method, power=power, n_jobs=n_jobs)
        for method in METHODS
    }
    for name, index in CLASSIC.items():
        scores[name] = index(points, codes, n_jobs=n_jobs)
    return scores


def _silhouette_against(
    points: Points, codes: Codes, reference: Points, reference_codes: Codes
) -> NDArray[np.float64]:
    """The silhouette that each row would have if it alone joined the reference."""
    order = np.argsort(reference_codes, kind="stable")
    classes, starts, sizes = np.unique(
        reference_codes[order], return_index=True, return_counts=True
    )
    # scikit-learn expands the square, which cancels far from the origin.
    centre = np.median(reference, axis=0).astype(np.float64)
    chunks = pairwise_distances_chunked(
        points - centre,
        reference[order] - centre,
        reduce_func=lambda chunk, _: np.add.reduceat(chunk, starts, axis=1) / sizes,
        working_memory=64,
    )
    means = np.concatenate(list(chunks))
    is_own = codes[:, None] == classes
    own = np.where(is_own, means, np.inf).min(axis=1)
    rival = np.where(is_own, np.inf, means).min(axis=1)
    # As usual, a row that is alone in its class scores 0.
    span = np.maximum(own, rival)
    defined = np.isfinite(span) & (span > 0)
    silhouette = np.zeros(len(points))
    silhouette[defined] = (rival[defined] - own[defined]) / span[defined]
    return silhouette
