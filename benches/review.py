"""What a review finds, and how well it tells what is left.

    python benches/review.py [PART ...]

The parts are found, interval, unseen, constants and speed; the default is the first
two. GABRIQ_TEST_DATA names a folder with real-noise/ and mixed/.
"""

import sys
import time
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

import gabriq
from gabriq._audit.review import Review
from gabriq._audit.review.learning import Variances
from real_errors import changed, cleanlab, raw_tables, real_sets
from timing import print_header, print_row


class Case(NamedTuple):
    name: str
    X: object
    y: np.ndarray
    wrong: np.ndarray
    audit: gabriq.Audit


def audited(sets):
    return [Case(*one, gabriq.audit(one[1], one[2])) for one in sets]


@cache
def real_cases():
    return audited(real_sets())


def one_sided(tables):
    """A fifth of the second class takes the largest one's label, mostly at one end."""
    rng = np.random.default_rng(0)
    for name, X, y in tables:
        largest, second = np.argsort(-np.bincount(y))[:2]
        numbers = X.select_dtypes("number")
        rows = np.flatnonzero(y == second)
        ranks = numbers[numbers.nunique().idxmax()].iloc[rows].rank().fillna(1)
        chances = ranks**2 / np.sum(ranks**2)
        noisy = y.copy()
        noisy[rng.choice(rows, len(rows) // 5, replace=False, p=chances)] = largest
        yield name, X, noisy, noisy != y


def reviewed(case, n_answers, **settings):
    """The audit after so many true answers, ten at a time, and the rows asked."""
    basis = replace(case.audit._review.basis, **settings)
    audit, asked = replace(case.audit, _review=Review(basis)), []
    # Only whether a label was changed is learnt from, so any other class will do.
    answers = np.where(case.wrong, (case.y + 1) % (case.y.max() + 1), case.y)
    while len(asked) < n_answers:
        rows = audit.queue(min(10, n_answers - len(asked))).index
        audit = audit.review(dict(zip(rows, answers[rows], strict=True)))
        asked += list(rows)
    return audit, asked


def share_found(case, n_seeds, **settings):
    runs = (
        reviewed(case, case.wrong.sum(), seed=seed, **settings)[1]
        for seed in range(n_seeds)
    )
    return np.mean([case.wrong[asked].mean() for asked in runs])


def share_on_top(case, doubt):
    return case.wrong[np.argsort(-doubt, kind="stable")[: case.wrong.sum()]].mean()


def print_found(title, cases, n_seeds, peers=()):
    names = (f"cleanlab, {model}" for model in peers)
    print_header(title, "Errors", *names, "Fixed order", "Queue")
    table = []
    for case in cases:
        doubts = [cleanlab(model, case.X, case.y)[0] for model in peers]
        doubts.append(case.audit.rows["doubt"].to_numpy())
        shares = [share_on_top(case, doubt) for doubt in doubts]
        table.append([*shares, share_found(case, n_seeds)])
        print_row(case.name, case.wrong.sum(), *(f"{s:.3f}" for s in table[-1]))
    print_row("mean", "", *(f"{s:.3f}" for s in np.mean(table, axis=0)))


def print_intervals(title, cases, n_seeds, n_answers=100):
    """The figures are medians over the seeds."""
    print_header(
        f"{title}, after {n_answers} answers",
        *("Rows", "Errors left", "Estimate", "Interval", "Width / rows", "Held"),
    )
    table = []
    for case in cases:
        runs = [reviewed(case, n_answers, seed=seed) for seed in range(n_seeds)]
        left = [case.wrong.sum() - case.wrong[asked].sum() for _, asked in runs]
        estimate, low, high = np.transpose([audit.remaining for audit, _ in runs])
        width = np.median(high - low) / len(case.y)
        table.append([width, np.mean((low <= left) & (left <= high))])
        print_row(
            case.name,
            len(case.y),
            *(f"{np.median(values):.0f}" for values in (left, estimate)),
            f"{np.median(low):.0f} to {np.median(high):.0f}",
            *(f"{share:.0%}" for share in table[-1]),
        )
    print_row("mean", *[""] * 4, *(f"{s:.0%}" for s in np.mean(table, axis=0)))


def found():
    print_found("Errors found", real_cases(), 5, ("forest", "logistic"))


def interval():
    print_intervals("Real errors", real_cases(), 40)


def unseen():
    """Tables that no constant was chosen on."""
    for title, noise in (("Changed at random", changed), ("One-sided", one_sided)):
        cases = audited(noise(raw_tables()))
        print_found(title, cases, 1)
        print_intervals(title, cases, 10)


def constants():
    """Each set is scored with the variances that do best on the other sets."""
    cases = real_cases()
    grid = [Variances(*values) for values in product((0.3, 1), (0.05,), (2, 4, 8))]
    table = np.array([[share_found(c, 1, variances=v) for c in cases] for v in grid])
    print_header("Left out", "Best on the others", "Found")
    scores = []
    for at, case in enumerate(cases):
        best = np.delete(table, at, axis=1).mean(axis=1).argmax()
        scores.append(table[best, at])
        print_row(case.name, grid[best], f"{scores[-1]:.3f}")
    print_row("mean", "", f"{np.mean(scores):.3f}")


def speed(n_rows=100_000):
    """One answer and the next row."""
    print_header("Columns", "Classes", "Answers so far", "Median, ms")
    rng = np.random.default_rng(0)
    for n_columns, n_classes in ((10, 2), (384, 50)):
        truth = rng.integers(n_classes, size=n_rows)
        X = rng.normal(size=(n_classes, 10))[truth] + rng.normal(size=(n_rows, 10))
        X = (X @ rng.normal(size=(10, n_columns))).astype(np.float32)
        y = np.where(rng.random(n_rows) < 0.05, rng.permutation(truth), truth)
        start = gabriq.audit(X, y)
        for n_answers in (10, 2000, 20_000):
            audit = start.review({r: truth[r] for r in start.queue(n_answers).index})
            row, times = audit.queue(1).index[0], []
            for _ in range(9):
                began = time.perf_counter()
                audit = audit.review({row: truth[row]})
                row = audit.queue(1).index[0]
                times.append(time.perf_counter() - began)
            print_row(n_columns, n_classes, n_answers, f"{1e3 * np.median(times):.0f}")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (found, interval, unseen, constants, speed)}
    for name in sys.argv[1:] or ("found", "interval"):
        parts[name]()
