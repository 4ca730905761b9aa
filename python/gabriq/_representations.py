"""Ranking embeddings or feature sets by how well they separate the classes."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._audit.inputs import split_inputs
from gabriq._labels import MISSING
from gabriq._points import check_points
from gabriq._prepare import as_frame, prepare
from gabriq._quality import quality_samples

# 95 %, with the variance raised by half because neighbours succeed and fail together.
# benches/representations.py measures the coverage.
_Z = 1.96 * np.sqrt(1.5)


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
    y : array-like of shape (n_samples,)
        Labels of any type. Rows without one are left out.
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
    wins, widths, notes = zip(*outcomes, strict=True)
    won = np.array(wins, dtype=np.int8)
    n, score = won.shape[1], won.mean(axis=1)

    # Wilson's interval for each score, and McNemar's test against the best.
    centre = (n * score + _Z**2 / 2) / (n + _Z**2)
    radius = _Z * np.sqrt(n * score * (1 - score) + _Z**2 / 4) / (n + _Z**2)
    gaps = won[score.argmax()] - won
    columns = {
        "score": score,
        "low": np.clip(centre - radius, 0, score),
        "high": np.clip(centre + radius, score, 1),
        "tied": gaps.sum(axis=1) <= _Z * np.sqrt(np.abs(gaps).sum(axis=1)),
        "width": widths,
        "notes": notes,
    }
    names = pd.Index(list(representations), name="name", tupleize_cols=False)
    ranking = pd.DataFrame(columns, index=names)
    return ranking.sort_values("score", ascending=False, kind="stable")


def _try_out(
    name: Hashable, X: Any, y: Any, n_jobs: int | None
) -> tuple[NDArray[np.bool_], int, str]:
    """Which labelled rows win their vote, the width, and the notes."""
    try:
        features, (codes, _), _, left_out = split_inputs(X, y)
        is_array = as_frame(X) is None
        points, notes = (check_points(X), ()) if is_array else prepare(features, codes)
        if not (known := codes != MISSING).all():
            points, codes = points[known], codes[known]
        quality = quality_samples(points, codes, n_jobs=n_jobs)
    except ValueError as error:
        raise ValueError(f"representation {name!r}: {error}") from None
    return quality > 0.5, points.shape[1], " ".join(left_out + notes)
