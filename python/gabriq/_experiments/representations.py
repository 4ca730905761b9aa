"""Ranking embeddings or feature sets by how well they separate the classes."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._audit.near_copies import near_originals
from gabriq._audit.poll import N_FOLDS
from gabriq._graph.neighbor_graph import NeighborGraph, Votes
from gabriq._inputs.labels import NO_LABEL, Labels
from gabriq._inputs.points import Points, check_finite, check_points
from gabriq._prepare.copies import find_originals
from gabriq._prepare.dataset import Dataset, load_dataset
from gabriq._prepare.evidence import Rows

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
        as it is, since its geometry is what is being compared. A table or a list
        of texts is prepared as in `audit`.
    y : array-like of shape (n_samples,), or str
        Labels of any type, or the name of their column in every frame. Rows without
        one are left out.
    n_jobs : int or None, default=-1
        Number of threads; -1 uses every core. It never changes the result.

    Returns
    -------
    DataFrame
        Indexed by name, best first.

        - ``score``: the share of each class's rows that win their neighbours' vote,
          averaged over the classes. A vote counts in inverse proportion to its class's
          size, so a rare class matters as much as a common one.
        - ``low``, ``high``: its 95 % interval.
        - ``chance``: the score of features that say nothing.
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
    datasets = {}
    for name, X in representations.items():
        with _naming(name):
            datasets[name] = load_dataset(X, y)
    labels = _common_labels(datasets)
    _check_same_index(representations)
    known = labels.codes != NO_LABEL
    groups = next((one.groups.codes for one in datasets.values() if one.groups), None)
    wins, widths, notes = [], [], []
    for (name, dataset), X in zip(
        datasets.items(), representations.values(), strict=True
    ):
        is_raw = (
            isinstance(dataset.table, pd.DataFrame)
            or dataset.features.cells_of(0).terms is not None
        )
        with _naming(name):
            points = (
                dataset.points
                if is_raw
                else check_points(X.toarray() if hasattr(X, "toarray") else X)
            )
            check_finite(points)
            wins.append(_wins(points, dataset, labels, groups, n_jobs)[known])
        widths.append(points.shape[1])
        notes.append(" ".join(dataset.notes if is_raw else dataset.label_notes))

    # Each class weighs the same, and so each row 1 / (classes * its class's size).
    sizes, won = np.bincount(labels.codes[known]), np.array(wins, dtype=float)
    weights = 1 / (len(sizes) * sizes[labels.codes[known]])
    score = (won @ weights).round(12)
    low, high = _wilson(score, 1 / (weights @ weights))
    gaps = (won[score.argmax()] - won) * weights
    columns = {
        "score": score,
        "low": low,
        "high": high,
        "chance": 1 / len(sizes),
        "tied": gaps.sum(axis=1) <= _Z * np.linalg.norm(gaps, axis=1),  # McNemar's test
        "width": widths,
        "notes": notes,
    }
    names = pd.Index(list(representations), name="name", tupleize_cols=False)
    ranking = pd.DataFrame(columns, index=names)
    return ranking.sort_values("score", ascending=False, kind="stable")


def _wins(
    points: Points,
    dataset: Dataset,
    labels: Labels,
    groups: Rows | None,
    n_jobs: int | None,
) -> NDArray[np.bool_]:
    """Whether each label wins a vote in which its copies and group have no say."""
    codes, n_classes = labels.codes, len(labels.classes)
    everyone, known = np.arange(len(codes)), codes != NO_LABEL
    originals = find_originals(dataset.features, codes, dataset.order)
    voters = np.flatnonzero((originals == everyone) & known)
    if len(voters) < 2:
        originals, voters = everyone, np.flatnonzero(known)
    graph = NeighborGraph(
        points if len(voters) == len(points) else points[voters], n_jobs=n_jobs
    )
    originals = near_originals(points, codes, dataset.order, originals, voters, graph)
    kept = voters[originals[voters] == voters]
    voted = np.full(len(codes), -1)
    if groups is None:
        if 2 <= len(kept) < len(voters):
            voters, graph = kept, NeighborGraph(points[kept], n_jobs=n_jobs)
        sizes = np.bincount(codes[voters], minlength=n_classes)
        voted[voters] = _winners(
            graph.vote(codes[voters], n_classes), sizes, codes[voters]
        )
    for fold in range(N_FOLDS if groups is not None else 0):
        assert groups is not None
        test, train = (
            kept[(groups[kept] % N_FOLDS == fold) == side] for side in (True, False)
        )
        if len(test) and len(train) > 1:
            graph = NeighborGraph(points[train], n_jobs=n_jobs)
            votes = graph.vote_on(points[test], codes[test], codes[train], n_classes)
            sizes = np.bincount(codes[train], minlength=n_classes)
            voted[test] = _winners(votes, sizes, np.full(len(test), NO_LABEL))
    wins: NDArray[np.bool_] = voted[originals] == codes
    return wins


def _winners(
    votes: Votes, sizes: NDArray[np.intp], own: NDArray[Any]
) -> NDArray[np.intp]:
    """The class with the most votes for each of its other rows, or -1 in a tie."""
    shares = votes.shares.tocoo()
    n_others = sizes[shares.col] - (shares.col == own[shares.row])
    strengths, best = shares.data / n_others.clip(1), np.zeros(len(own))
    np.maximum.at(best, shares.row, strengths)
    is_top = strengths >= best[shares.row] * (1 - 1e-6)
    is_top &= np.bincount(shares.row, is_top)[shares.row] == 1
    winners = np.full(len(own), -1)
    winners[shares.row[is_top]] = shares.col[is_top]
    return winners


def _wilson(shares: NDArray[np.float64], n: float) -> tuple[NDArray[np.float64], ...]:
    """Wilson's interval, for an effective number of rows that need not be whole."""
    middle = shares + _Z**2 / (2 * n)
    margin = _Z * np.sqrt(shares * (1 - shares) / n + (_Z / (2 * n)) ** 2)
    return tuple(
        ((middle + side * margin) / (1 + _Z**2 / n)).clip(0, 1) for side in (-1, 1)
    )


def _common_labels(datasets: Mapping[Any, Dataset]) -> Labels:
    """The fewest classes: only some features may show two spellings to be one."""
    found = {
        name: one.labels for name, one in datasets.items() if one.labels is not None
    }
    first, common = min(found.items(), key=lambda item: len(item[1].classes))
    for name, (codes, classes) in found.items():
        is_same = len(codes) == len(common.codes)
        if is_same and len(classes) > len(common.classes):
            is_same = pd.Series(common.codes).groupby(codes).nunique().max() == 1
        elif is_same:
            is_same = np.array_equal(codes, common.codes)
        if not is_same:
            raise ValueError(
                f"representations {first!r} and {name!r} have different labels; "
                "pass the same rows in the same order"
            )
    return common


def _check_same_index(representations: Mapping[Any, Any]) -> None:
    """Rows are paired by position, which a frame's index may contradict."""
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


@contextmanager
def _naming(name: Hashable) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"representation {name!r}: {error}") from None
