"""Audit odd tables at random: each gets a sound result in any row order, or a message.

python fuzz/audit.py SECONDS [FIRST_SEED]
"""

import sys
import time
import traceback
import warnings

import numpy as np
import pandas as pd

import gabriq


def random_column(rng, y):
    n, k = len(y), rng.choice([1, 2, 3, 15, 60, 1000])
    level = (
        rng.integers(k, size=n)
        if rng.random() < 0.6
        else y * k + rng.integers(k, size=n)
    )
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        level * rng.choice([1, 24, 700]), "h"
    )
    makers = [
        lambda: rng.normal(size=n) * 10.0 ** rng.choice([-200, 0, 0, 0, 9, 200]),
        lambda: rng.normal(size=n) + 3 * y,
        lambda: level,
        lambda: np.where(rng.random(n) < 0.1, -999, level),
        lambda: np.arange(n),
        lambda: level % 2 == 0,
        lambda: [f"v{v}" for v in level],
        lambda: [" ".join(f"w{w}" for w in rng.integers(v + 3, size=9)) for v in level],
        lambda: pd.Categorical(level, ordered=rng.random() < 0.5),
        lambda: days,
        lambda: days.strftime(
            str(rng.choice(["%Y-%m-%d", "%d.%m.%Y", "%H:%M", "%B %Y"]))
        ),
        lambda: pd.to_timedelta(level, "s"),
        lambda: list(rng.normal(size=(n, rng.choice([1, 3, 80])))),
        lambda: [[1, "a", 2.5, b"x", None, True, {}][v % 7] for v in level],
    ]
    column = pd.Series(makers[rng.integers(len(makers))]())
    return column.mask(rng.random(n) < rng.choice([0, 0, 0, 0.05, 0.5, 1]))


def random_case(rng):
    n, n_classes = rng.choice([2, 3, 5, 12, 40, 150, 400]), rng.choice([2, 2, 3, 20])
    y = rng.choice(
        n_classes, n, p=rng.dirichlet(np.full(n_classes, rng.choice([0.3, 9])))
    )
    names = rng.choice(
        ["a", "b", "c", "e1", "e2", "e3", "id", "date", "quality", "user"],
        rng.integers(1, 6),
        replace=False,
    )
    table = pd.DataFrame({str(name): random_column(rng, y) for name in names})
    words = np.array(
        [
            *rng.permutation(["ash", "Ash", "NA", "-1", "elm", "oak", ""]),
            *map(str, range(20)),
        ]
    )
    table["label"] = pd.Series(words[y] if rng.random() < 0.5 else y).mask(
        rng.random(n) < rng.choice([0, 0, 0.3])
    )
    if rng.random() < 0.2:
        table["site"] = rng.integers(rng.choice([2, 9, n]), size=n)
    return table.iloc[
        rng.integers(n, size=2 * n) if rng.random() < 0.2 else slice(None)
    ].reset_index(drop=True)


def check(seed):
    rng = np.random.default_rng(seed)
    table = random_case(rng)
    options = {"groups": "site"} if "site" in table else {}
    try:
        result = gabriq.audit(table, "label", n_jobs=1, **options)
    except ValueError as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        if "gabriq" in frame.filename and frame.line.startswith("raise"):
            return
        raise
    scores = result.rows.dropna(subset="label")[["quality", "doubt"]].to_numpy()
    assert ((scores >= 0) & (scores <= 1)).all()
    assert np.isfinite(result.columns["importance"]).all()
    assert "nan" not in result.verdict
    repr(result)
    shuffled = gabriq.audit(table.sample(frac=1, random_state=0), "label", **options)
    np.testing.assert_allclose(
        shuffled.rows["doubt"].sort_index(), result.rows["doubt"], atol=1e-4
    )
    preparer = gabriq.Preparer()
    points = preparer.fit_transform(
        table.drop(columns="label").assign(x=rng.random(len(table)))
    )
    again = preparer.transform(table.assign(x=0.5)[:3])
    np.testing.assert_allclose(again[:, :-1], points[:3, :-1], atol=1e-4)


if __name__ == "__main__":
    warnings.simplefilter("error")
    end, seed, faults = (
        time.monotonic() + float(sys.argv[1]),
        int([*sys.argv, 0][2]),
        {},
    )
    while time.monotonic() < end:
        try:
            check(seed)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [f for f in frames if "site-packages" not in f.filename][-1]
            faults.setdefault((last.filename, last.lineno), []).append((seed, error))
        seed += 1
    for (path, line), found in faults.items():
        print(f"{path}:{line}, seeds {[s for s, _ in found][:8]}: {found[0][1]!r:.200}")
    print(f"Tried the seeds below {seed}.")
    sys.exit(bool(faults))
