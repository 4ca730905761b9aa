"""Tables 1 and 2 of Chen, Jin, Wang, Huang and Liang."""

from typing import Literal, NamedTuple

import pandas as pd
from sklearn.cluster import DBSCAN, KMeans, SpectralClustering
from sklearn.datasets import load_breast_cancer, load_iris

from gabriq import compare_clusterings
from gabriq.metrics import purity_score

TOLERANCE = 0.01
"""The paper sometimes cuts its second decimal instead of rounding it."""

# Purity and NMI. The paper has no run on the Gabriel graph.
_PUBLISHED = {
    ("iris", "DBSCAN"): (0.68, 0.69),
    ("iris", "K-Means"): (0.89, 0.76),
    ("iris", "Spectral"): (0.90, 0.79),
    ("breast_cancer", "DBSCAN"): (0.89, 0.57),
    ("breast_cancer", "K-Means"): (0.90, 0.46),
    ("breast_cancer", "Spectral"): (0.83, 0.42),
}
# Its first table weights purity by the clusters' sizes, and its second does not.
_PURITY: dict[str, Literal["weighted", "macro"]] = {
    "iris": "weighted",
    "breast_cancer": "macro",
}


class Run(NamedTuple):
    """One data set, with its classes by name and a column of labels per clusterer."""

    X: pd.DataFrame
    classes: "pd.Series[str]"
    labels: pd.DataFrame


def reproduce(
    *, seed: int = 0, n_jobs: int = -1
) -> tuple[pd.DataFrame, dict[str, Run]]:
    """Both tables as one, with the published values, and the runs behind them."""
    experiments = {
        "iris": (load_iris, DBSCAN(0.4, min_samples=4), "rbf"),
        "breast_cancer": (
            load_breast_cancer,
            DBSCAN(40, min_samples=5),
            "nearest_neighbors",
        ),
    }
    tables, runs = {}, {}
    for name, (load, dbscan, affinity) in experiments.items():
        data = load(as_frame=True)
        k = len(data.target_names)
        clusterers = {
            "DBSCAN": dbscan,
            "K-Means": KMeans(k, n_init=10),
            "Spectral": SpectralClustering(k, affinity=affinity),
            "Spectral, Gabriel graph": "spectral-gabriel",
        }
        table, labels = compare_clusterings(
            data.data,
            clusterers,
            data.target,
            return_labels=True,
            random_state=seed,
            n_jobs=n_jobs,
        )
        table["purity_average"] = average = _PURITY[name]
        table["purity"] = pd.Series(
            {c: purity_score(data.target, labels[c], average=average) for c in labels}
        )
        tables[name] = table
        runs[name] = Run(data.data, pd.Series(data.target_names[data.target]), labels)

    published = pd.DataFrame(
        list(_PUBLISHED.values()),
        pd.MultiIndex.from_tuples(_PUBLISHED, names=["dataset", "clusterer"]),
        ["published_purity", "published_nmi"],
    )
    both = pd.concat(tables, names=["dataset"]).join(published)
    first = ["purity", "published_purity", "nmi", "published_nmi", "purity_average"]
    rest = both.columns.drop([*first, "seconds", "settings", "note"])
    return both[[*first, *rest]], runs
