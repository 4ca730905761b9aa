"""The figures of docs/estimators.md.

    GABRIQ_TEST_DATA=FOLDER python benches/estimators.py [--quick]

The folder holds tables/*.csv and embeddings/banking77.npz.
"""

import warnings
from functools import partial

import click
import numpy as np
from imblearn.under_sampling import EditedNearestNeighbours, TomekLinks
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
CLASSIFIERS = {
    "Default": SupportEdgeClassifier(),
    "As published": SupportEdgeClassifier(
        rule="class_mean", max_neighbors=None, width=1.0
    ),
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
TIMED = ("australian", "phoneme", "penbased", "banking77")
EMBEDDINGS = "banking77"


def load(name):
    if name == EMBEDDINGS:
        file = np.load(data_home() / "embeddings" / f"{name}.npz")
        return file["X"], file["y"]
    X, y = load_table(data_home() / "tables" / f"{name}.csv")
    return X, np.unique(y, return_inverse=True)[1]


def folds(n):
    return StratifiedKFold(n, shuffle=True, random_state=0)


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
    tables = [load(path.stem) for path in sorted(data_home().glob("tables/*.csv"))]
    print_header("Filter", "1-NN, noisy", "Tree, noisy", "1-NN, clean")
    for name, sampler in ({"None": None} | FILTERS).items():
        scores = np.mean([downstream(sampler, scale(X), y) for X, y in tables], axis=0)
        print_row(name, *(f"{100 * score:.1f}" for score in scores))


def cross_validated(name, scoring, n_folds):
    """Each classifier's mean score, with repeated rows dropped."""
    X, y = load(name)
    distinct = np.sort(np.unique(X, axis=0, return_index=True)[1])
    scaler = "passthrough" if name == EMBEDDINGS else MinMaxScaler()
    rows = {"X": X[distinct], "y": y[distinct], "cv": folds(n_folds)}
    return [
        cross_val_score(make_pipeline(scaler, model), scoring=scoring, **rows).mean()
        for model in CLASSIFIERS.values()
    ]


def print_scores(title, columns, scores):
    print_header(title, *columns)
    for name, row in (scores | {"mean": np.mean([*scores.values()], axis=0)}).items():
        print_row(name, *(f"{score:.3f}" for score in row))


def classifier_accuracy():
    auc = {n: [s, *cross_validated(n, "roc_auc", 10)] for n, s in STORED_AUC.items()}
    print_scores("AUC", ["Stored", *CLASSIFIERS], auc)
    names = [*STORED_AUC, *MANY_CLASSES, EMBEDDINGS]
    accuracy = {name: cross_validated(name, "accuracy", 5) for name in names}
    print_scores("Accuracy", CLASSIFIERS, accuracy)


def milliseconds(call, *arguments):
    return f"{1e3 * seconds(partial(call, *arguments), patience=0.5):,.0f}"


def times():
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


@click.command(help=__doc__)
@click.option("--quick", is_flag=True, help="Measure only the times.")
def main(quick):
    if not data_home():
        raise click.UsageError("set GABRIQ_TEST_DATA to the folder of data sets")
    warnings.filterwarnings("ignore", "The least populated class")
    times()
    if not quick:
        classifier_accuracy()
        filter_accuracy()


if __name__ == "__main__":
    main()
