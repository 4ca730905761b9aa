"""Ranking embeddings or feature sets by how well they separate the classes."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import binomtest, norm

from gabriq._graph.quality import quality_samples
from gabriq._inputs.labels import NO_LABEL
from gabriq._inputs.points import check_finite, check_points
from gabriq._prepare import as_frame, prepare, split_inputs

# 95 %, with the variance raised by half because neighbours succeed and fail together.
# benches/representations.py measures the coverage.
_Z = 1.96 * np.sqrt(1.5)
_CONFIDENCE = float(2 * norm.cdf(_Z) - 1)


class _Outcome(NamedTuple):
    wins: NDArray[np.bool_]  # whether each labelled row wins its vote
    width: int
    notes: str
    codes: NDArray[np.uint32]


def compare_representations(
    representations: Mapping[Any, Any], y: Any, *, n_jobs: int | None = -1
) -> pd.DataFrame:
    """Rank descriptions of the same rows by how well neighbours predict the labels.

    Parameters
    ----------
    representations : mapping of name to array-like or DataFrame
        The same rows in the same order, in any number of columns. An array is taken
        as it is, since its geometry is what is being compared. A data frame is a raw
        table, and is prepared as in `audit`.
    y : array-like of shape (n_samples,), or str
        Labels of any type, or the name of their column in every frame. Rows without
        one are left out.
    n_jobs : int or None, default=-1
        Number of threads; -1 uses every core. It never changes the result.

    Returns
    -------
    DataFrame
        Indexed by name, best first.

        - ``score``: `quality_score`, the share of rows that win their neighbours' vote.
        - ``low``, ``high``: its 95 % interval.
        - ``tied``: whether, row by row, the gap to the best could be chance.
        - ``width``: the number of columns.
        - ``notes``: how a data frame was prepared.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ranking = compare_representations({"sepal": X[:, :2], "petal": X[:, 2:]}, y)
    >>> ranking["tied"].to_dict()
    {'petal': True, 'sepal': False}
    """
    if not isinstance(representations, Mapping) or not representations:
        raise ValueError('representations must be a dict such as {"name": X, ...}')
    outcomes = [_try_out(name, X, y, n_jobs) for name, X in representations.items()]
    wins, widths, notes, codes = zip(*outcomes, strict=True)
    _check_same_rows(representations, codes)
    won = np.array(wins, dtype=np.int8)
    n, score = won.shape[1], won.mean(axis=1)

    # Wilson's interval for each score, and McNemar's test against the best.
    tests = (binomtest(int(count), n) for count in won.sum(axis=1))
    low, high = np.array([t.proportion_ci(_CONFIDENCE, "wilson") for t in tests]).T
    gaps = won[score.argmax()] - won
    columns = {
        "score": score,
        "low": low,
        "high": high,
        "tied": gaps.sum(axis=1) <= _Z * np.sqrt(np.abs(gaps).sum(axis=1)),
        "width": widths,
        "notes": notes,
    }
    names = pd.Index(list(representations), name="name", tupleize_cols=False)
    ranking = pd.DataFrame(columns, index=names)
    return ranking.sort_values("score", ascending=False, kind="stable")


def _check_same_rows(
    representations: Mapping[Any, Any], codes: tuple[NDArray[np.uint32], ...]
) -> None:
    """Rows are paired by position, which labels or a frame's index may contradict."""
    names = list(representations)
    for name, own in zip(names, codes, strict=True):
        if not np.array_equal(own, codes[0]):
            raise ValueError(
                f"representations {names[0]!r} and {name!r} have different labels; "
                "pass the same rows in the same order"
            )
    frames = [
        item for item in representations.items() if isinstance(item[1], pd.DataFrame)
    ]
    for (first, A), (name, B) in pairwise(frames):
        if not A.index.equals(B.index) and B.index.isin(A.index).all():
            raise ValueError(
                f"representations {first!r} and {name!r} have the same index in "
                "different orders; align them with .loc, or match them by position "
                "with .reset_index(drop=True)"
            )


def _try_out(name: Hashable, X: Any, y: Any, n_jobs: int | None) -> _Outcome:
    try:
        features, (codes, _), _, left_out = split_inputs(X, y)
        is_array = as_frame(X) is None
        points, notes = (
            (check_points(X), ()) if is_array else prepare(features, codes)[:2]
        )
        if not (known := codes != NO_LABEL).all():
            check_finite(points)
            points = points[known]
        quality = quality_samples(points, codes[known], n_jobs=n_jobs)
    except ValueError as error:
        raise ValueError(f"representation {name!r}: {error}") from None
    return _Outcome(quality > 0.5, points.shape[1], " ".join(left_out + notes), codes)
