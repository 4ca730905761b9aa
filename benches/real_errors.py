"""The audit on real label errors and raw tables, beside cleanlab in the same run.

    python benches/real_errors.py [PART ...] [--cache FOLDER]

The parts are real, text, changed, shapes, unchanged, dropping, constants and speed; the
default is all. GABRIQ_TEST_DATA names a folder with real-noise/, mixed/ and tables/.
"""

import warnings
from functools import partial

import click
import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import scale

import gabriq
from gabriq._audit import doubt
from label_noise import add_noise, load_sets
from timing import (
    RACE_COLUMNS,
    cost_of,
    data_home,
    print_header,
    print_race,
    print_row,
    seconds,
)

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
MINILM = "Xenova/all-MiniLM-L6-v2"
MODELS = {
    "forest": RandomForestClassifier(random_state=0),
    "threaded forest": RandomForestClassifier(random_state=0, n_jobs=-1),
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


def peers(run, *models):
    return {f"cleanlab, {model}": partial(run, model) for model in models}


def real(run):
    compare(
        "Real errors", real_sets(), {"audit": audit} | peers(run, "forest", "logistic")
    )


def text(run):
    methods = {"audit": audit, "with MiniLM": partial(audit, embed=MINILM)}
    compare("Raw text", text_sets(), methods | peers(run, "logistic"))


def against_trees(title, tables, run):
    sets = (one for seed in range(2) for one in changed(tables(), seed))
    scores = compare(title, sets, {"audit": audit} | peers(run, "forest", "boosting"))
    leads = scores[:, 0] - scores[:, 1:].max(axis=1)
    for name, lead in [("Mean", leads.mean(axis=0)), ("Least", leads.min(axis=0))]:
        print(
            f"{name} lead over each table's better peer: {lead[0]:.3f} / {lead[1]:.3f}"
        )


def unchanged(run):
    """Flags on labels as published, and the stated accuracy beside boosting's."""
    print_header(
        "Table",
        "Flagged",
        "Near-certain",
        "In five 90 % samples",
        "Accuracy",
        "Boosting",
    )
    results = []
    for name, X, y in [*raw_tables(), *numeric_tables()]:
        result = gabriq.audit(X, y)
        samples = (
            np.random.default_rng(s).permutation(len(y)) < 0.9 * len(y)
            for s in range(5)
        )
        counts = [audit(X[kept], y[kept])[1].sum() for kept in samples]
        # Boosting's folds split a subject's rows, and so test it on known subjects.
        accuracy = result._findings["subjects"].figures.get(
            "accuracy_known", result.accuracy
        )
        shares = (
            result.rows["suspect"].mean(),
            (result.rows["doubt"] >= doubt.NEAR_CERTAIN).mean(),
        )
        boosting = run("boosting", X, y)[2]
        results.append(
            (*shares, accuracy - boosting, min(counts) >= max(counts) * 2 / 3)
        )
        cells = [f"{share:.1%}" for share in (*shares, accuracy, boosting)]
        print_row(name, *cells[:2], f"{min(counts)} to {max(counts)}", *cells[2:])
    flagged, sure, lead, is_steady = np.transpose(results)
    print(f"Flagged: mean {flagged.mean():.1%}, most {flagged.max():.1%}")
    print(f"Near-certain: mean {sure.mean():.2%}")
    print(f"Counts within a third: {is_steady.sum():.0f} of {len(results)}")
    print(f"Accuracy less boosting's: mean {lead.mean():+.1%}, least {lead.min():+.1%}")


def shapes(run):
    against_trees("Shaped classes", shaped_tables, run)
    print_header("Unchanged", "Accuracy", "Boosting")
    for name, X, y in shaped_tables():
        print_row(
            name,
            f"{gabriq.audit(X, y).accuracy:.1%}",
            f"{run('boosting', X, y)[2]:.1%}",
        )


def dropping(run):
    """Log loss and accuracy on the truth, with the training folds' suspects handled."""
    ways = "As given", "Dropped", "Changed"
    print_header("Log loss / accuracy", *ways)
    outcomes = ("credit_data", "mlc_churn", "titanicsurvival", "hpc_data")
    tables = [one for one in raw_tables() if one[0] in outcomes]
    cases = [(name, X, y, y, "boosting") for name, X, y in tables]
    for (name, X, y, _), clean in zip(changed(tables), tables, strict=True):
        cases.append((f"{name}, a tenth changed", X, y, clean[2], "boosting"))
    for name in ("agnews", "amazon-isbook", "cifar10n", "music"):
        data = np.load(data_home() / f"real-noise/{name}.npz")
        cases.append(
            (name, data["X"], codes(data["given"]), codes(data["truth"]), "logistic")
        )
    for name, X, y, truth, model in cases:
        features, p = for_peer(X, model), np.zeros((len(ways), len(y), y.max() + 1))
        raw, known = (getattr(table, "iloc", table) for table in (X, features))
        for train, test in FOLDS.split(features, y):
            rows = gabriq.audit(raw[train], y[train]).rows
            kept = train[~rows["suspect"].to_numpy()]
            mended = np.where(rows["suspect"], rows["suggested"], y[train])
            fits = (train, y[train]), (kept, y[kept]), (train, mended)
            for way, (used, labels) in enumerate(fits):
                fitted = clone(MODELS[model]).fit(known[used], labels)
                p[way][np.ix_(test, fitted.classes_)] = fitted.predict_proba(
                    known[test]
                )
        print_row(
            name,
            *(
                f"{log_loss(truth, q):.3f} / {np.mean(q.argmax(axis=1) == truth):.1%}"
                for q in p
            ),
        )


def constants(run):
    """F1 on each real set, with the allowance that is best on the other seven."""
    sets, tables, scores = list(real_sets()), [*raw_tables(), *numeric_tables()], {}
    shipped = doubt._USUAL_ERRORS, doubt._LEAST_ALLOWANCE
    for pair in [
        (usual, least) for usual in (0.12, 0.16, 0.2) for least in (0.1, 0.2, 0.4)
    ]:
        doubt._USUAL_ERRORS, doubt._LEAST_ALLOWANCE = pair
        flagged = [audit(X, y)[1].mean() for _, X, y in tables]
        if np.mean(flagged) <= 0.07 and max(flagged) <= 0.18:
            scores[pair] = [f1_score(wrong, audit(X, y)[1]) for _, X, y, wrong in sets]
    doubt._USUAL_ERRORS, doubt._LEAST_ALLOWANCE = shipped
    print_header("Left out", "Chosen", "F1")
    held_out = []
    for at, (name, *_) in enumerate(sets):
        best = max(scores, key=lambda pair: np.delete(scores[pair], at).mean())
        held_out.append(scores[best][at])
        print_row(name, best, f"{held_out[-1]:.3f}")
    print_row("mean", f"shipped: {shipped}", f"{np.mean(held_out):.3f}")


def speed(run):
    """Beside cleanlab with a forest, on its better number of threads."""
    print_header(*RACE_COLUMNS)
    ratios = []
    for name, X, y, _ in changed([*load_sets(), *raw_tables()]):
        ours = seconds(partial(audit, X, y))
        runs = (
            partial(cleanlab, model, X, y) for model in ("forest", "threaded forest")
        )
        theirs = min(seconds(one, patience=0.5) for one in runs)
        print_race(f"{name}, {len(X):,} x {X.shape[1]}", ours, "forest", theirs)
        ratios.append(theirs / ours)
    print(f"Median {np.median(ratios):.1f}x, least {min(ratios):.1f}x")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 5))
    y = (X[:, 0] + X[:, 1] ** 2 > 1) ^ (rng.random(len(X)) < 0.1)
    cost = cost_of(partial(audit, X, y))
    print(f"1,000,000 x 5: {cost.seconds:.1f} s, {cost.mebibytes:,.0f} MiB")


PARTS = {
    "real": real,
    "text": text,
    "changed": partial(against_trees, "A tenth changed", raw_tables),
    "shapes": shapes,
    "unchanged": unchanged,
    "dropping": dropping,
    "constants": constants,
    "speed": speed,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--cache", type=click.Path(), help="A folder for the peers' results.")
def main(parts, cache):
    if data_home() is None:
        raise click.UsageError("set GABRIQ_TEST_DATA to the folder of data sets")
    warnings.simplefilter("ignore")  # scikit-learn's, on classes of under five rows
    for part in parts or PARTS:
        PARTS[part](Memory(cache, verbose=0).cache(cleanlab))


if __name__ == "__main__":
    main()
