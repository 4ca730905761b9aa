"""Tables 2 to 8 of Fernandes, Coelho and Braga. docs/papers.md gives the protocol."""

from collections.abc import Mapping
from importlib.resources import files

import pandas as pd
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from tqdm.auto import tqdm

from gabriq import correlation_study, quality_samples
from gabriq._experiments.study.statistics import correlation_over_folds, pearson
from gabriq.datasets import StudySet

TOLERANCE = 0.006
"""The paper rounds to two decimals, which alone moves a value by up to 0.005."""

MLP_COLUMNS = [
    "t2_mlp_accuracy",
    "t4_micro",
    "t4_macro",
    "t7_silhouette",
    "t7_db",
    "t7_ch",
    "t8_mlp",
]
"""The columns that depend on the MLP's seed, which the paper does not give."""

# The tables match Eq. 1 with delta as the squared distance, not the Gabriel graph.
_PAPER_POWER = 4
_CLASSIC = {
    "silhouette": "silhouette",
    "db": "davies_bouldin",
    "ch": "calinski_harabasz",
}
_VARIANTS = {
    "paper": "Eq. 3, power=4 (the paper)",
    "exp": "Eq. 3, Gabriel graph",
    "count": "Eq. 2, Gabriel graph",
    "rank": "rank, Gabriel graph",
    "silhouette": "silhouette",
}


def published() -> pd.DataFrame:
    """The paper's values, a row per data set. For comparison only."""
    with files(__package__).joinpath("published.csv").open() as file:
        return pd.read_csv(file, index_col="dataset")


def reproduce(
    sets: Mapping[str, StudySet], *, seed: int = 0, n_jobs: int = -1
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The paper's tables, and its correlations for other scores on the same folds."""
    cells, variants = {}, {}
    for name, data in tqdm(sets.items(), "Data sets", leave=False, disable=None):
        cells[name], variants[name] = _run(data, seed, n_jobs)
    tables = pd.DataFrame.from_dict(cells, orient="index").rename_axis("dataset")
    others = pd.concat(variants, names=["dataset"]).rename(_VARIANTS, level="score")
    return tables[published().columns], others


def _run(
    data: StudySet, seed: int, n_jobs: int
) -> tuple[dict[str, float], pd.DataFrame]:
    X, y, cv = data
    # The files are scaled already. The slow model is first, to keep the workers busy.
    models = {"mlp": MLPClassifier(max_iter=1000), "svm": SVC()}
    study = correlation_study(
        X, y, models, cv, points=X, random_state=seed, n_jobs=n_jobs, progress=False
    )
    q = quality_samples(X, y, method="exp", power=_PAPER_POWER, n_jobs=n_jobs)
    rows = study.rows.assign(paper=q[study.rows["row"]])
    # The paper leaves out the folds without an error, even from accuracy and mean q.
    rows = rows[rows.groupby(["model", "fold"])["error"].transform("any")]
    alone = study.folds[study.folds["level"] == "macro_alone"]
    macro_alone = study.correlations[study.correlations["level"] == "macro_alone"]

    cells, variants = {}, {}
    for model, own_table, classic_table in (("svm", 3, 6), ("mlp", 4, 7)):
        folds = rows[rows["model"] == model].groupby("fold")
        accuracy = 1 - folds["error"].mean()
        for score in _VARIANTS:
            micro = pd.Series(
                [pearson(fold[score], fold["error"]) for _, fold in folds]
            )
            macro = correlation_over_folds(folds[score].mean(), accuracy)
            variants[model, score] = {"micro": micro.mean(), "macro": macro.value}
        cells[f"t2_{model}_accuracy"] = accuracy.mean()
        if model == "svm":
            cells["t2_mean_q"] = folds["paper"].mean().mean()
        for level, value in variants[model, "paper"].items():
            cells[f"t{own_table}_{level}"] = value
        cells[f"t8_{model}"] = variants[model, "silhouette"]["micro"]
        r = macro_alone[macro_alone["model"] == model].set_index("index")["r"]
        for short, index in _CLASSIC.items():
            cells[f"t{classic_table}_{short}"] = r[index]
    for short, index in _CLASSIC.items():
        cells[f"t5_{short}"] = alone.loc[alone["index"] == index, "value"].mean()
    table = pd.DataFrame.from_dict(variants, orient="index")
    return cells, table.rename_axis(["model", "score"])
