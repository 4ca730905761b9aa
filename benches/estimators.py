"""The figures of docs/estimators.md.

    GABRIQ_TEST_DATA=FOLDER python benches/estimators.py {filter,auc,accuracy,speed}

The folder holds tables/*.csv and embeddings/banking77.npz.
"""

import warnings
from functools import partial

import click
import numpy as np
import pandas as pd
from imblearn.under_sampling import EditedNearestNeighbours, TomekLinks
from scipy.spatial.distance import cdist
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, minmax_scale, scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from gabriq import OverlapFilter, SupportEdgeClassifier
from timing import data_home, load_table, print_header, print_row, seconds

FILTERS = {
    "Suspects (default)": OverlapFilter(),
    "Class mean": OverlapFilter(rule="class_mean"),
    "ENN": EditedNearestNeighbours(),
    "ENN, all classes, by majority": EditedNearestNeighbours(
        sampling_strategy="all", kind_sel="mode"
    ),
    "Tomek links, all classes": TomekLinks(sampling_strategy="all"),
}
PUBLISHED = {"rule": "class_mean", "max_neighbors": None, "width": 1.0}
CLASSIFIERS = {
    "Published": SupportEdgeClassifier(**PUBLISHED),
    "Default": SupportEdgeClassifier(),
    "SVC": SVC(),
    "5-NN": KNeighborsClassifier(),
}
# Hanriot's stored AUC for the tanh weight.
STORED_AUC = {
    "australian": 0.912,
    "breastcancer": 0.933,
    "climate": 0.940,
    "haberman": 0.694,
    "heart": 0.872,
    "ILPD": 0.673,
    "parkinsons": 0.736,
}
MANY_CLASSES = ("ecoli", "glass", "penbased", "segment", "vehicle", "vowel", "yeast")
EMBEDDINGS = "banking77"
TIMED = ("australian", "penbased", EMBEDDINGS)


def load(name):
    if name == EMBEDDINGS:
        file = np.load(data_home() / "embeddings" / f"{name}.npz")
        return file["X"], file["y"]
    X, y = load_table(data_home() / "tables" / f"{name}.csv")
    return X, np.unique(y, return_inverse=True)[1]


def folds(n, seed=0):
    return StratifiedKFold(n, shuffle=True, random_state=seed)


def change_a_tenth(y, rng):
    rows, k = rng.choice(len(y), len(y) // 10, replace=False), y.max() + 1
    noisy = y.copy()
    noisy[rows] = (y[rows] + rng.integers(1, k, len(rows))) % k
    return noisy


def downstream(sampler, X, y):
    """Accuracy of 1-NN and a tree on changed labels, then of 1-NN on true ones."""
    rng, scores = np.random.default_rng(0), []
    nearest, tree = KNeighborsClassifier(1), DecisionTreeClassifier(random_state=0)
    for train, test in folds(5).split(X, y):
        noisy, clean = (
            sampler.fit_resample(X[train], labels) if sampler else (X[train], labels)
            for labels in (change_a_tenth(y[train], rng), y[train])
        )
        cases = [(nearest, noisy), (tree, noisy), (nearest, clean)]
        scores.append([m.fit(*rows).score(X[test], y[test]) for m, rows in cases])
    return np.mean(scores, axis=0)


def filter_accuracy():
    names = [path.stem for path in sorted(data_home().glob("tables/*.csv"))]
    tables = [(scale(X), y) for X, y in map(load, names)]
    print_header(
        "Filter", "1-NN, noisy", "Tree, noisy", "1-NN, clean", "Worst change, clean"
    )
    unfiltered = 100 * np.array([downstream(None, *table) for table in tables])
    print_row("None", *(f"{mean:.1f}" for mean in unfiltered.mean(axis=0)), "")
    for name, sampler in FILTERS.items():
        scores = 100 * np.array([downstream(sampler, *table) for table in tables])
        change = (scores - unfiltered)[:, -1]
        worst = f"{change.min():.1f} ({names[change.argmin()]})"
        print_row(name, *(f"{mean:.1f}" for mean in scores.mean(axis=0)), worst)


def cross_validated(models, X, y, scaler, **options):
    pipelines = (make_pipeline(scaler, model) for model in models)
    return [cross_val_score(p, X, y, **options).mean() for p in pipelines]


def print_scores(title, columns, scores):
    print_header(title, *columns)
    for name, row in (scores | {"Mean": np.mean([*scores.values()], axis=0)}).items():
        print_row(name, *(f"{score:.3f}" for score in row))


class VoteDifference(SupportEdgeClassifier):
    """Ranks rows as Hanriot's code does: by the votes' difference, not their share."""

    def fit(self, X, y):
        edges = super().fit(X, y).support_edges_
        self.ends_, self.signs_ = X[edges], 2 * y[edges] - 1
        return self

    def decision_function(self, X):
        weights = 1 - np.tanh(cdist(X, self.ends_.mean(axis=1)))
        first_is_nearer = cdist(X, self.ends_[:, 0]) < cdist(X, self.ends_[:, 1])
        return (weights * np.where(first_is_nearer, *self.signs_.T)).sum(axis=1)


def classifier_auc():
    """With Hanriot's folds, and without repeated rows or rows with two labels."""
    models = {"Difference": VoteDifference(**PUBLISHED)} | CLASSIFIERS
    options = {"scoring": "roc_auc", "cv": folds(10, seed=21)}
    scores = {}
    for name, stored in STORED_AUC.items():
        X, y = load(name)
        rows = pd.DataFrame(X).assign(label=y).drop_duplicates()
        kept = rows.drop(columns="label").drop_duplicates(keep=False).index
        data = X[kept], y[kept], MinMaxScaler()
        scores[name] = [stored, *cross_validated(models.values(), *data, **options)]
    print_scores("AUC", ["Stored", *models], scores)


def classifier_accuracy():
    scores = {}
    for name in [*STORED_AUC, *MANY_CLASSES, EMBEDDINGS]:
        X, y = load(name)
        kept = np.sort(np.unique(X, axis=0, return_index=True)[1])
        data = X[kept], y[kept], "passthrough" if name == EMBEDDINGS else MinMaxScaler()
        scores[name] = cross_validated(CLASSIFIERS.values(), *data, cv=folds(5))
    print_scores("Accuracy", CLASSIFIERS, scores)


def milliseconds(call, *arguments):
    return f"{1e3 * seconds(partial(call, *arguments), patience=0.5):,.0f}"


def speed():
    sets = {}
    for name in TIMED:
        X, y = load(name)
        title = f"{name}, {len(X):,} x {X.shape[1]}"
        sets[title] = X if name == EMBEDDINGS else minmax_scale(X), y
    print_header("Filter, ms", *sets)
    for name, sampler in FILTERS.items():
        print_row(
            name, *(milliseconds(sampler.fit_resample, *s) for s in sets.values())
        )
    print_header("Fit / predict, ms", *sets)
    for name, model in CLASSIFIERS.items():
        cells = []
        for X, y in sets.values():
            train, test, y, _ = train_test_split(X, y, test_size=0.2, random_state=0)
            fit = milliseconds(model.fit, train, y)
            cells.append(f"{fit} / {milliseconds(model.predict, test)}")
        print_row(name, *cells)


PARTS = {
    "filter": filter_accuracy,
    "auc": classifier_auc,
    "accuracy": classifier_accuracy,
    "speed": speed,
}


@click.command(help=__doc__)
@click.argument("part", type=click.Choice(list(PARTS)))
def main(part):
    if not data_home():
        raise click.UsageError("set GABRIQ_TEST_DATA to the folder of data sets")
    warnings.filterwarnings("ignore", "The least populated class")
    PARTS[part]()


if __name__ == "__main__":
    main()
