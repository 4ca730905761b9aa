"""Small tables with known errors, for the audit's tests."""

import numpy as np
import pandas as pd

KINDS = np.array(["ash", "elm", "oak"])


def trees(seed=0, n=300, n_wrong=15, gap=6.0):
    """Three kinds that lie apart, some wrong labels, and which those are."""
    rng = np.random.default_rng(seed)
    true = rng.integers(3, size=n)
    values = gap * np.eye(3, 4)[true] + rng.normal(size=(n, 4))
    wrong = rng.permutation(n) < n_wrong
    given = (true + wrong * rng.integers(1, 3, n)) % 3
    frame = pd.DataFrame(values.round(3), columns=["girth", "height", "bark", "age"])
    return frame.assign(kind=KINDS[given]), wrong


def assert_finds(result, wrong, false_alarms=2):
    flags = result.rows["suspect"].to_numpy()
    assert flags[wrong].mean() >= 0.9
    assert flags[~wrong].sum() <= false_alarms
