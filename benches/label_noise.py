"""How well the audit finds changed labels, beside cleanlab and nearest neighbours.

    python benches/label_noise.py accuracy [--half design] [--cache FOLDER]
    python benches/label_noise.py rare

GABRIQ_TEST_DATA names a folder with tables/*.csv and embeddings/*.npz; without it,
only scikit-learn's four sets are used.
"""

import contextlib
import io
import warnings
import zlib
from functools import partial

import click
import numpy as np
import pandas as pd
from joblib import Memory
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

import gabriq
from timing import (
    data_home,
    load_table,
    print_header,
    print_row,
)

MAX_ROWS = 3000
NOISES = ("uniform", "nearest", "rowwise")
# Every other set in alphabetical order. The method's constants were chosen on these.
DESIGN = {"australian", "breast_cancer", "bupa", "diabetes", "ecoli", "glass", "heart"}
DESIGN |= {"iris", "penbased", "segment", "spambase", "vowel", "wine"}


def load_sets(half="all"):
    """Name, features and class numbers; tables are standardised, for the peers."""
    sets = {
        name: getattr(datasets, f"load_{name}")(return_X_y=True)
        for name in ("iris", "wine", "breast_cancer", "digits")
    }
    embeddings = {}
    if home := data_home():
        sets |= {path.stem: load_table(path) for path in home.glob("tables/*.csv")}
        embeddings = {p.stem: np.load(p) for p in home.glob("embeddings/*.npz")}
        sets |= {name: (file["X"], file["y"]) for name, file in embeddings.items()}
    for name in sorted(sets, key=str.lower):
        if half != "all" and (name in DESIGN) != (half == "design"):
            continue
        X, y = sets[name]
        if len(X) > MAX_ROWS:
            kept = np.random.default_rng(0).choice(len(X), MAX_ROWS, replace=False)
            X, y = X[np.sort(kept)], y[np.sort(kept)]
        if name not in embeddings:
            X = scale(X[:, np.ptp(X, axis=0) > 0])
        yield name, X, np.unique(y, return_inverse=True)[1]


def add_noise(name, X, y, noise, seed):
    """Change a tenth of the labels, and say which.

    "nearest" moves a label to the class whose centre is nearest to its class's, and
    "rowwise" to the class of the nearest row that has another label.
    """
    rng = np.random.default_rng([seed, zlib.crc32((name + noise).encode())])
    rows = rng.choice(len(y), round(0.1 * len(y)), replace=False)
    k, noisy = y.max() + 1, y.copy()
    if noise == "uniform":
        noisy[rows] = (y[rows] + rng.integers(1, k, len(rows))) % k
    elif noise == "nearest":
        centres = [X[y == label].mean(axis=0) for label in range(k)]
        gaps = cdist(centres, centres) + np.diag([np.inf] * k)
        noisy[rows] = gaps.argmin(axis=1)[y[rows]]
    else:
        gaps = np.where(y[rows, None] == y, np.inf, cdist(X[rows], X))
        noisy[rows] = y[gaps.argmin(axis=1)]
    return np.unique(noisy, return_inverse=True)[1], noisy != y


def audit(X, y):
    rows = gabriq.audit(X, y).rows
    return -rows["doubt"].to_numpy(), rows["suspect"].to_numpy()


def cleanlab(model, X, y):
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    p = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    quality = get_label_quality_scores(y, p, method="normalized_margin")
    return quality, find_label_issues(y, p, n_jobs=1)


def datalab(X, y):
    from cleanlab import Datalab

    settings = {"clean_learning_kwargs": {"find_label_issues_kwargs": {"n_jobs": 1}}}
    with contextlib.redirect_stdout(io.StringIO()):
        lab = Datalab({"y": y}, label_name="y", verbosity=0)
        lab.find_issues(features=X, issue_types={"label": settings})
    if lab.issues.empty:  # It gives up on some tables with many identical rows.
        return None
    issues = lab.get_issues("label")
    return issues["label_score"].to_numpy(), issues["is_label_issue"].to_numpy()


def ten_neighbours(X, y):
    nearest = NearestNeighbors(n_neighbors=10).fit(X).kneighbors()[1]
    agreement = (y[nearest] == y[:, None]).mean(axis=1)
    return agreement, agreement < 0.5


PEERS = {
    "forest": partial(cleanlab, RandomForestClassifier(random_state=0)),
    "boosting": partial(cleanlab, HistGradientBoostingClassifier(random_state=0)),
    "Datalab": datalab,
    "10-NN": ten_neighbours,
}


def run_peer(peer, X, y):
    """None where the peer fails or is too slow, as boosting on 77 classes is."""
    return None if peer == "boosting" and y.max() > 50 else PEERS[peer](X, y)


def print_means(results, by):
    table = results.pivot_table(["AP", "F1"], by, "method", sort=False)
    methods = results["method"].unique()
    print_header(f"{by}: AP / F1", *methods)
    for key, row in table.iterrows():
        print_row(key, *(f"{row['AP', m]:.3f} / {row['F1', m]:.3f}" for m in methods))


@click.group()
def main():
    warnings.simplefilter("ignore")  # scikit-learn's, on classes of under five rows


@main.command()
@click.option("--half", type=click.Choice(["held-out", "design"]), default="held-out")
@click.option("--seeds", default=2)
@click.option("--cache", type=click.Path(), help="A folder for the peers' results.")
def accuracy(half, seeds, cache):
    """Average precision of the scores, and F1 of the flags."""
    cached, results = Memory(cache, verbose=0).cache(run_peer), []
    for name, X, clean in load_sets(half):
        for noise, seed in ((n, s) for n in NOISES for s in range(seeds)):
            y, wrong = add_noise(name, X, clean, noise, seed)
            found = {"audit": audit(X, y)} | {p: cached(p, X, y) for p in PEERS}
            for method, result in found.items():
                if result is None:
                    print(f"{method} gets the forest's result: {name}, {noise}, {seed}")
                quality, flags = result or found["forest"]
                precision = average_precision_score(wrong, -quality)
                results.append((name, noise, method, precision, f1_score(wrong, flags)))
    table = pd.DataFrame(results, columns=["set", "noise", "method", "AP", "F1"])
    print_means(table, "set")
    print_means(table, "noise")


@main.command()
def rare():
    """The share flagged in clean data, with the second class thinned or as it is."""
    print_header("Set", "All rows", "Smallest class", "Thinned to 1 %", "2 %", "5 %")
    rng, results = np.random.default_rng(0), []
    for name, X, y in load_sets():
        sizes, flags = np.bincount(y), audit(X, y)[1]
        shares = [flags.mean(), flags[y == sizes.argmin()].mean()]
        thinned = y == np.argsort(-sizes, kind="stable")[1]
        for share in (0.01, 0.02, 0.05):
            # Fewer than four rows are never flagged, which would flatter the result.
            size = max(4, round(share / (1 - share) * (~thinned).sum()))
            kept = ~thinned
            kept[rng.permutation(np.flatnonzero(thinned))[:size]] = True
            shares.append(audit(X[kept], y[kept])[1][thinned[kept]].mean())
        results.append(shares)
        print_row(name, *(f"{share:.1%}" for share in shares))
    print_row("mean", *(f"{share:.1%}" for share in np.mean(results, axis=0)))


if __name__ == "__main__":
    main()
