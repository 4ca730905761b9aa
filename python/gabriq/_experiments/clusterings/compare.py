"""Running clusterers, and scoring their labels in one table."""

from time import perf_counter
from typing import Any, Literal, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import adjusted_rand_score

from gabriq import metrics
from gabriq._experiments.estimators import (
    by_name,
    collected_warnings,
    seeded,
    starts_with_columns,
)
from gabriq._experiments.indices import CLASSIC
from gabriq._experiments.inputs import experiment_inputs
from gabriq._graph.quality import quality_score
from gabriq._graph.threads import n_threads
from gabriq._inputs.labels import NO_LABEL, Labels, encode_labels
from gabriq._inputs.options import check_choice, is_integer
from gabriq._inputs.points import Points, check_finite, check_points

from .builtin import DEFAULTS, NAMES, Builtins, Clustering

_EXTERNAL: dict[str, Any] = {
    "purity": metrics.purity_score,
    "nmi": metrics.normalized_mutual_info_score,
    "adjusted_rand": adjusted_rand_score,
}
_INTERNAL: dict[str, Any] = {**CLASSIC, "quality": quality_score}


@overload
def compare_clusterings(
    X: Any,
    clusterers: Any = ...,
    y: ArrayLike | str | None = ...,
    *,
    n_clusters: int | None = ...,
    noise: Any = ...,
    return_labels: Literal[False] = ...,
    random_state: int | None = ...,
    n_jobs: int | None = ...,
) -> pd.DataFrame: ...
@overload
def compare_clusterings(
    X: Any,
    clusterers: Any = ...,
    y: ArrayLike | str | None = ...,
    *,
    n_clusters: int | None = ...,
    noise: Any = ...,
    return_labels: Literal[True],
    random_state: int | None = ...,
    n_jobs: int | None = ...,
) -> tuple[pd.DataFrame, pd.DataFrame]: ...
def compare_clusterings(
    X: Any,
    clusterers: Any = None,
    y: ArrayLike | str | None = None,
    *,
    n_clusters: int | None = None,
    noise: Any = None,
    return_labels: bool = False,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
    """Score several clusterings of the same rows, side by side.

    The table names no winner: each index favours its own shape of cluster, and quality
    rises as clusters merge.

    Parameters
    ----------
    X : array-like or table of shape (n_samples, n_features)
        Numbers are taken as they are: scale the columns first if their units differ. A
        table with text, categories, dates or gaps is prepared as in `audit`, and
        ``table.attrs["notes"]`` says how. Columns that give y away are left out.
    clusterers : list, dict or DataFrame of labels, optional
        Each is an estimator with ``fit_predict``, which is cloned; an array of labels;
        or one of ``"kmeans"``, ``"spectral"`` and ``"dbscan"`` (the default three) and
        ``"spectral-gabriel"``, whose settings are taken from the data.
    y : array-like of shape (n_samples,), or str, optional
        The true classes, or the name of their column. Rows without one are left out of
        the scores that use them.
    n_clusters : int, optional
        For the clusterers given by name. The default is the number of classes in
        ``y``, or else the number, up to 10, with K-Means' best silhouette.
    noise : label, optional
        The label that means noise in arrays of labels. From an estimator, it is -1.
    return_labels : bool, default=False
        Whether to return the labels too.
    random_state : int or None, default=0
        Seeds each clusterer that has no seed of its own.
    n_jobs : int or None, default=-1
        Number of threads for the indices and the neighbour searches.

    Returns
    -------
    table : DataFrame
        One row per clusterer: the number of ``clusters`` and the share of ``noise``;
        with ``y``, ``purity``, ``nmi`` and ``adjusted_rand``, for which noise is one
        more cluster; ``silhouette``, ``davies_bouldin``, ``calinski_harabasz`` and
        ``quality``, which leave the noise out; the ``seconds`` to choose the settings
        and fit; those ``settings``; and a ``note`` with any warning, or the reason for
        a NaN.
    labels : DataFrame
        With ``return_labels``: a column for each clusterer that did not fail.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(400, noise=0.05, random_state=0)
    >>> compare_clusterings(X, ["kmeans", "spectral"], y)["purity"].round(1)
    clusterer
    kmeans      0.8
    spectral    1.0
    Name: purity, dtype: float64
    """
    if isinstance(clusterers, str) and clusterers in getattr(X, "columns", ()):
        raise ValueError(
            f"{clusterers!r} is a column, not a clusterer; pass y={clusterers!r}"
        )
    X, dataset, is_raw = experiment_inputs(X, y)
    truth, points = dataset.labels, check_points(dataset.points if is_raw else X)
    check_finite(points)
    threads = n_threads(n_jobs)
    if _is_list_of_labels(clusterers, len(points)):
        clusterers = [clusterers]
    named = by_name(DEFAULTS if clusterers is None else clusterers, "clusterers")
    for name, clusterer in named.items():
        if isinstance(clusterer, str):
            check_choice("a clusterer's name", clusterer, NAMES)
        elif not hasattr(clusterer, "fit"):
            _encode(clusterer, f"clustering {name!r}", len(points))
    if n_clusters is None:
        n_clusters = None if truth is None else len(truth.classes)
    elif not is_integer(n_clusters) or not 2 <= n_clusters <= len(points):
        raise ValueError(
            f"n_clusters must be from 2 to the {len(points)} rows, got {n_clusters!r}"
        )

    builtins = Builtins(points, n_clusters, random_state, threads)
    records, found = [], {}
    for name, clusterer in named.items():
        if not isinstance(clusterer, str) and not hasattr(clusterer, "fit"):
            found[name] = np.ravel(clusterer)
            records.append(_score(points, clusterer, noise, truth, threads))
            continue
        start = perf_counter()
        try:
            with collected_warnings() as messages:
                labels, settings = _fit(clusterer, X, is_raw, builtins)
            seconds = perf_counter() - start
            record = _score(points, labels, -1, truth, threads)
        except Exception as error:
            records.append({"note": f"failed with {type(error).__name__}: {error}"})
            continue
        note = "; ".join(filter(None, [record.get("note"), *messages]))
        records.append(
            record | {"seconds": seconds, "settings": settings, "note": note}
        )
        found[name] = labels

    external = () if truth is None else _EXTERNAL
    columns = [
        "clusters",
        "noise",
        *external,
        *_INTERNAL,
        "seconds",
        "settings",
        "note",
    ]
    table = pd.DataFrame(records, pd.Index(list(named), name="clusterer"), columns)
    table = table.astype({"clusters": "Int64", "settings": object, "note": object})
    table = table.fillna({"settings": "", "note": ""})
    table.attrs["notes"] = dataset.notes if is_raw else ()
    if not return_labels:
        return table
    return table, pd.DataFrame(found, dataset.index)


def _is_list_of_labels(clusterers: Any, n_rows: int) -> bool:
    return (
        isinstance(clusterers, list | tuple)
        and len(clusterers) == n_rows
        and all(np.isscalar(entry) and entry not in NAMES for entry in clusterers)
    )


def _encode(labels: ArrayLike, name: str, n_rows: int) -> Labels:
    encoded = encode_labels(labels, name=name, allow_missing=True)
    if len(encoded.codes) != n_rows:
        raise ValueError(
            f"{name} has {len(encoded.codes)} labels, but X has {n_rows} rows; "
            "pass one label per row"
        )
    return encoded


def _fit(clusterer: Any, X: Any, is_raw: bool, builtins: Builtins) -> Clustering:
    if isinstance(clusterer, str):
        return builtins.run(clusterer)
    # A pipeline may pick a frame's columns by name.
    takes_table = starts_with_columns(clusterer) if is_raw else hasattr(X, "columns")
    data = X if takes_table else builtins.points.copy()
    return np.asarray(seeded(clusterer, builtins.seed).fit_predict(data)), ""


def _score(
    points: Points, labels: ArrayLike, noise: Any, truth: Labels | None, n_jobs: int
) -> dict[str, Any]:
    codes, classes = _encode(labels, "the clustering", len(points))
    noise_codes = [
        code for code, label in enumerate(classes.tolist()) if label == noise
    ]
    kept: NDArray[np.bool_] = ~np.isin(codes, [*noise_codes, NO_LABEL])
    count = len(classes) - len(noise_codes)
    record: dict[str, Any] = {"clusters": count, "noise": 1 - kept.mean()}
    if truth is not None:
        known = truth.codes != NO_LABEL
        pair = truth.codes[known], np.where(kept, codes, len(classes))[known]
        record |= {name: score(*pair) for name, score in _EXTERNAL.items()}

    if count == 0:
        return record | {"note": "every row is noise"}
    if count == 1:
        return record | {"note": "only one cluster"}
    if count == kept.sum():
        return record | {"note": "every cluster is a single row"}
    clustered = points[kept], codes[kept]
    record |= {
        name: score(*clustered, n_jobs=n_jobs) for name, score in _INTERNAL.items()
    }
    if np.isinf(record["davies_bouldin"]):
        record["note"] = "two clusters have the same centroid"
    return record
