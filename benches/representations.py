"""Whether compare_representations ranks as a cross-validated SVM does.

python benches/representations.py     # data as for label_noise.py
"""

import warnings

import numpy as np
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

import gabriq
from label_noise import load_sets
from timing import print_header, print_row

MAX_ROWS = 1000


def variants(X, rng):
    """Twelve better and worse descriptions of the same rows, of different widths."""
    n, width = X.shape
    half, quarter, spread = max(2, width // 2), max(1, width // 4), X.std()
    components, shuffled = PCA().fit_transform(X), rng.permutation(width)
    return {
        "all": X,
        "one component": components[:, :1],
        "two components": components[:, :2],
        "first half of the components": components[:, :half],
        "last half of the components": components[:, -half:],
        "half of the columns": X[:, shuffled[:half]],
        "a quarter of the columns": X[:, shuffled[-quarter:]],
        "random projection": X @ rng.normal(size=(width, half)),
        "some noise": X + rng.normal(0, spread / 2, X.shape),
        "much noise": X + rng.normal(0, spread * 1.5, X.shape),
        "noise columns": np.hstack([X, rng.normal(0, spread, (n, 2 * width))]),
        "uneven units": X * rng.lognormal(0, 1.5, width),
    }


def svm_accuracy(X, y):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_score(SVC(), X, y, cv=folds).mean()


def neighbour_accuracy(X, y):
    nearest = NearestNeighbors(n_neighbors=10).fit(X).kneighbors()[1]
    votes = np.eye(y.max() + 1)[y][nearest].sum(axis=1)
    return np.mean(votes.argmax(axis=1) == y)


def print_agreement():
    print_header("Spearman with SVM accuracy", "gabriq", "Silhouette", "10-NN accuracy")
    results = []
    for name, X, y in load_sets():
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(X))[:MAX_ROWS]
        y, candidates = y[rows], variants(X[rows], rng)
        scores = [gabriq.compare_representations(candidates, y)["score"][[*candidates]]]
        for peer in (silhouette_score, neighbour_accuracy):
            scores.append([peer(V, y) for V in candidates.values()])
        truth = [svm_accuracy(V, y) for V in candidates.values()]
        if np.ptp(truth) < 0.01:
            print_row(name, *["SVM accuracy hardly varies"] * 3)
            continue
        results.append([spearmanr(truth, score).statistic for score in scores])
        print_row(name, *(f"{value:.2f}" for value in results[-1]))
    for summary in (np.mean, np.median):
        print_row(summary.__name__, *(f"{v:.2f}" for v in summary(results, axis=0)))


def print_coverage():
    """How often the interval holds the mean score of 400 fresh samples of 300 rows."""
    print_header("Gap between two Gaussian classes", "Mean score", "Coverage")
    rng = np.random.default_rng(0)
    for gap in (0, 1, 2, 4):
        y = np.arange(300) % 2
        samples = {
            i: rng.normal(size=(300, 4)) + gap / 2 * y[:, None] for i in range(400)
        }
        table = gabriq.compare_representations(samples, y)
        mean = table["score"].mean()
        covered = (table["low"] <= mean) & (mean <= table["high"])
        print_row(gap, f"{mean:.3f}", f"{covered.mean():.1%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn's, on classes of under five rows
    print_agreement()
    print_coverage()
