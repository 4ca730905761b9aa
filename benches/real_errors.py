"""The audit on real label errors and raw tables, beside cleanlab in the same run.

    python benches/real_errors.py [PART ...] [--cache FOLDER]

The parts are real, text, changed, unchanged, accuracy, shapes and dropping; the default
is all. GABRIQ_TEST_DATA names a folder with real-noise/, mixed/ and tables/.
"""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import scale

import gabriq
from label_noise import add_noise
from timing import data_home, print_header, print_row

TARGETS = {
    "caravan": "Purchase",
    "credit_data": "Status",
    "diamonds": "cut",
    "email": "spam",
    "hotel_rates": "customer_type",
    "hpc_data": "class",
    "lending_club": "Class",
    "mlc_churn": "churn",
    "nycflights": "origin",
    "pbcseq": "trt",
    "titanicsurvival": "survived",
    "weather": "city",
}
TEXTS = ("agnews", "amazon-isbook", "jira-issues")
MODELS = {
    "forest": RandomForestClassifier(random_state=0),
    "boosting": HistGradientBoostingClassifier(random_state=0),
    "logistic": LogisticRegression(max_iter=1000),
}
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def codes(labels):
    return np.unique(np.asarray(labels), return_inverse=True)[1]


def real_sets():
    """Name, features, the given labels, and which of them are wrong."""
    for path in sorted(data_home().glob("real-noise/*.npz")):
        data = np.load(path)
        yield path.stem, data["X"], codes(data["given"]), data["given"] != data["truth"]


def text_sets():
    for name in TEXTS:
        table = pd.read_csv(data_home() / f"real-noise/{name}.csv")
        wrong = (table["given"] != table["truth"]).to_numpy()
        yield name, table[["text"]], codes(table["given"]), wrong


def raw_tables():
    for name, target in TARGETS.items():
        table = pd.read_csv(data_home() / f"mixed/{name}.csv")
        yield name, table.drop(columns=target), codes(table[target])


def numeric_tables():
    for path in sorted(data_home().glob("tables/*.csv")):
        table = pd.read_csv(path)
        yield path.stem, table.drop(columns="label"), codes(table["label"])


def changed(tables, seed=0):
    for name, X, y in tables:
        yield name, X, *add_noise(name, None, y, "uniform", seed)


def shaped_tables(n=3000):
    """Classes that a rule sets, among columns that do not matter."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 10))
    radius = np.linalg.norm(X[:, :3], axis=1)
    yield "shells", X, codes(np.digitize(radius, np.quantile(radius, [1 / 3, 2 / 3])))
    X = rng.random((n, 12))
    yield "rule", X, codes((X[:, 0] > 0.6) & (X[:, 1] < 0.7) | (X[:, 2] > 0.8))
    X = rng.lognormal(sigma=1.5, size=(n, 10))
    yield "skewed ratio", X, codes(X[:, 0] * X[:, 1] > X[:, 2])
    yield "skewed parity", X, codes((X[:, 3] > 1) ^ (X[:, 4] > 1))


def for_peer(X, model):
    """The features as a careful user of scikit-learn would pass them."""
    if not isinstance(X, pd.DataFrame):
        is_unit = np.allclose(np.linalg.norm(X.astype(float), axis=1), 1, atol=0.01)
        return X.astype(float) if is_unit else scale(X.astype(float))
    if list(X) == ["text"]:
        return TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(X["text"])
    columns = {}
    for name, column in X.items():
        if column.dtype.kind in "biuf":
            columns[name] = column
        elif column.str.match(r"\d{4}-\d\d-\d\d").all():
            columns[name] = pd.to_datetime(column).astype("int64")
        else:
            common = column.value_counts().index[:254]
            columns[name] = column.where(column.isin(common)).astype("category")
    table = pd.DataFrame(columns)
    return table if model == "boosting" else pd.get_dummies(table, dtype=float)


def cleanlab(model, X, y):
    """The doubt, the flags and the cross-validated accuracy."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    features = for_peer(X, model)
    p = cross_val_predict(MODELS[model], features, y, cv=FOLDS, method="predict_proba")
    quality = get_label_quality_scores(y, p, method="normalized_margin")
    return -quality, find_label_issues(y, p, n_jobs=1), np.mean(p.argmax(axis=1) == y)


def audit(X, y, **options):
    rows = gabriq.audit(X, y, **options).rows
    return rows["doubt"].to_numpy(), rows["suspect"].to_numpy()


def compare(title, sets, methods):
    """Print average precision / F1 for each set and method, and their means."""
    print_header(f"{title}: AP / F1", "Wrong", "Flagged", *methods)
    results = []
    for name, X, y, wrong in sets:
        found = [method(X, y)[:2] for method in methods.values()]
        scores = [
            (average_precision_score(wrong, doubt), f1_score(wrong, flags))
            for doubt, flags in found
        ]
        results.append(scores)
        shares = f"{wrong.mean():.0%}", f"{found[0][1].mean():.1%}"
        print_row(name, *shares, *(f"{ap:.3f} / {f1:.3f}" for ap, f1 in scores))
    means = np.mean(results, axis=0)
    print_row("mean", "", "", *(f"{ap:.3f} / {f1:.3f}" for ap, f1 in means))
    return np.array(results)
