"""The six indices, for each row and for a set of rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gabriq import _core, metrics
from gabriq._graph.quality import quality_samples, quality_score
from gabriq._graph.threads import runner
from gabriq._inputs.options import METHODS
from gabriq._inputs.points import Points, check_points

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
        silhouette = _silhouette_against(points, codes, *reference, n_jobs)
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
    points: Points, codes: Codes, reference: Points, reference_codes: Codes, n_jobs: int
) -> NDArray[np.float64]:
    """The silhouette that each row would have if it alone joined the reference."""
    n_classes = int(max(codes.max(), reference_codes.max())) + 1
    known = check_points(reference), np.ascontiguousarray(reference_codes)
    threads = runner(n_jobs, len(points) + len(reference))
    sums = _core.cluster_distance_sums(
        check_points(points), known, n_classes, "euclidean", threads
    )
    sizes = np.bincount(reference_codes, minlength=n_classes).astype(np.uintp)
    labels = np.ascontiguousarray(codes)
    return _core.silhouettes_from_sums(sums, labels, sizes, are_members=False)
