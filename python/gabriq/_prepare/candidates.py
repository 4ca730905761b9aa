"""Finding the columns that go closely enough with the label to be made from it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from .association import Association
from .evidence import Rows, spread_over
from .features import Features

CLOSE = 0.7
"""The kappa from which a column is looked into: about 8 % of two classes disagree."""
NEARLY_EXACT = 0.97

_SCREENED_VALUES = 1 << 17  # sorted at once to rule out most columns
_INDICATOR_PURITY = 0.98


def close_columns(
    features: Features, rows: Rows, codes: NDArray[Any], n_classes: int
) -> list[Association]:
    """Those that decide or follow the class of ``rows``, alone or jointly."""
    found, indicators, labels = [], [], codes[rows].astype(np.intp)
    for position in _screened(features, rows, codes, n_classes):
        views = list(_views(features, position, rows, labels, n_classes))
        if not views:
            continue
        best = max(views, key=lambda view: view.decides + view.matches)
        if best.matches < NEARLY_EXACT and _is_indicator(views[0]):
            indicators.append(views[0])
        elif _is_close(best):
            found.append(best)
    # A real feature may mark a class too, so those that follow it are tried first.
    for least in (NEARLY_EXACT, -np.inf):
        chosen = [one for one in indicators if one.follows >= least]
        if len(chosen) > 1 and (together := _jointly(chosen)).decides >= CLOSE:
            return [*found, together]
    return found + [one for one in indicators if max(one.follows, one.decides) >= CLOSE]


def _is_close(column: Association) -> bool:
    if not column.is_discrete:
        return column.decides >= NEARLY_EXACT
    return column.decides >= CLOSE or column.follows >= NEARLY_EXACT


def _jointly(indicators: list[Association]) -> Association:
    levels = np.zeros(len(indicators[0].rows), np.intp)
    for indicator in indicators:
        is_set = indicator.levels == indicator.levels[0]
        levels = pd.factorize(2 * levels + is_set)[0]
    positions = tuple(indicator.positions[0] for indicator in indicators)
    return replace(indicators[0], positions=positions, levels=levels)


def _screened(
    features: Features, rows: Rows, codes: NDArray[Any], n_classes: int
) -> list[int]:
    """The columns that a look at a sample does not rule out."""
    positions, firsts = np.unique(features.owners, return_index=True)
    size = max(256, _SCREENED_VALUES // max(64, len(positions)), 8 * n_classes)
    sample = spread_over(rows, size)
    values, labels = features.points[np.ix_(sample, firsts)].T, codes[sample]
    order = np.argsort(values, axis=1, kind="stable")
    # Sorted by a column that decides the class, a row mostly has the class of the next.
    changes = np.count_nonzero(np.diff(labels[order]), axis=1)
    shares = np.bincount(labels) / len(sample)
    is_close = changes <= 0.4 * len(sample) * (1 - shares @ shares) + n_classes
    n_values = 1 + np.count_nonzero(
        np.diff(np.take_along_axis(values, order, 1)), axis=1
    )
    passed = set(positions[is_close | (n_values <= n_classes + 1)].tolist())
    return [at for at in positions.tolist() if at in passed or at in features.cells]


def _views(
    features: Features,
    position: int,
    rows: Rows,
    labels: NDArray[np.intp],
    n_classes: int,
) -> Iterator[Association]:
    """A column's values with its gaps, without them, and its gaps alone."""

    def view(levels: NDArray[Any], kept: Any = slice(None), **how: bool) -> Association:
        kept_levels = levels[kept].astype(np.intp)
        return Association(
            (position,), rows[kept], kept_levels, labels[kept], n_classes, **how
        )

    cells, coordinates = features.cells_of(position), features.coordinates(position)
    gaps = np.zeros(len(rows), bool) if cells.gaps is None else cells.gaps[rows]
    levels = None if cells.levels is None else cells.levels[rows]
    if levels is None and (
        len(coordinates) == 1 or features.columns[position].kind == "date"
    ):
        values = np.where(gaps, np.nan, features.points[rows, coordinates[0]])
        levels, distinct = pd.factorize(values, use_na_sentinel=False)
        if len(distinct) > max(len(rows) / 4, n_classes + 1):
            levels = None
            if (intervals := _intervals(values, labels, n_classes)) is not None:
                yield view(intervals, is_discrete=False)
    if levels is not None:
        yield view(levels)
        if 0 < gaps.mean() <= 0.5:
            yield view(levels, ~gaps)
    if gaps.any():
        yield view(gaps)


def _intervals(
    values: NDArray[np.float64], labels: NDArray[np.intp], n_classes: int
) -> NDArray[np.intp] | None:
    """Cuts that give each class about one interval, if the classes lie in runs."""
    sample = spread_over(np.arange(len(values)), max(2000, 8 * n_classes))
    if len(sample) < 4 * n_classes:
        return None
    changes = np.count_nonzero(
        np.diff(labels[sample][np.argsort(values[sample], kind="stable")])
    )
    if changes > n_classes + (1 - NEARLY_EXACT) * len(sample):
        return None
    tree = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=n_classes + 1, random_state=0
    )
    leaves: NDArray[np.intp] = tree.fit(values[sample, None], labels[sample]).apply(
        values[:, None]
    )
    return leaves


def _is_indicator(column: Association) -> bool:
    """Whether it has two values that follow the class, or one that marks a class."""
    sizes = np.bincount(column.levels)
    if (
        not column.is_discrete
        or np.count_nonzero(sizes) != 2
        or sizes[sizes > 0].min() < 3
    ):
        return False
    rarer = np.where(sizes > 0, sizes, np.inf).argmin()
    marked = np.bincount(column.codes[column.levels == rarer])
    return column.follows >= CLOSE or marked.max() >= _INDICATOR_PURITY * marked.sum()
