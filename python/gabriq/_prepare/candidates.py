"""Finding the columns that go closely enough with the label to be made from it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.tree import DecisionTreeClassifier

from .association import Association
from .evidence import Rows, members, spread_over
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
        whole = (view for view in views if len(view.rows) == len(rows))
        indicator = next(filter(_is_indicator, whole), None)
        is_binary = indicator is not None and len(views) == 1
        is_marker = (
            indicator is not None and indicator.follows >= NEARLY_EXACT > best.decides
        )
        if (
            indicator is not None
            and best.matches < NEARLY_EXACT
            and (is_binary or is_marker)
        ):
            indicators.append(indicator)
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
    # An amount may be zero, its least value, for just some classes.
    sizes = np.bincount(labels, minlength=n_classes).clip(1)[:, None]
    zeros = (
        members(labels, n_classes) @ (values == values.min(axis=1)[:, None]).T / sizes
    )
    is_parted = ((zeros < 0.05) | (zeros > 0.95)).all(axis=0) & (zeros > 0.95).any(
        axis=0
    )
    passed = set(positions[is_close | is_parted | (n_values <= n_classes + 1)].tolist())
    return [at for at in positions.tolist() if at in passed or at in features.cells]


def _views(
    features: Features,
    position: int,
    rows: Rows,
    labels: NDArray[np.intp],
    n_classes: int,
) -> Iterator[Association]:
    """A column's values, with its gaps and without; its zeros, gaps or terms alone."""

    def view(levels: NDArray[Any], kept: Any = slice(None), **how: bool) -> Association:
        kept_levels = levels[kept].astype(np.intp)
        return Association(
            (position,), rows[kept], kept_levels, labels[kept], n_classes, **how
        )

    cells, kind = features.cells_of(position), features.columns[position].kind
    gaps = np.zeros(len(rows), bool) if cells.gaps is None else cells.gaps[rows]
    levels = None if cells.levels is None else cells.levels[rows]
    if levels is None:
        first = features.points[rows, features.coordinates(position)[0]]
        values = np.where(
            gaps, np.nan, first if kind == "date" else features.values(position)[rows]
        )
        levels, distinct = pd.factorize(values, use_na_sentinel=False)
        if kind == "number" and len(distinct) > 2 and not gaps.all():
            yield view(values > np.nanmin(values))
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
    if cells.terms is not None:
        yield view(_telling_terms(cells.terms[rows], labels, n_classes))


def _telling_terms(
    terms: "csr_array[Any]", labels: NDArray[np.intp], n_classes: int
) -> NDArray[np.intp]:
    """For each text, the class whose most telling term, such as its name, it holds."""
    holds = csr_array(terms > 0).astype(np.float32)
    counts = csr_array(members(labels, n_classes) @ holds).tocoo()
    sizes, totals = np.bincount(labels, minlength=n_classes), np.bincount(holds.indices)
    overlaps = counts.data / (sizes[counts.row] + totals[counts.col] - counts.data)
    rising, best = np.argsort(overlaps, kind="stable"), np.zeros(n_classes, np.intp)
    best[counts.row[rising]] = counts.col[rising]
    found = holds[:, best].tocoo()
    levels = np.full(len(labels), n_classes)
    levels[found.row] = found.col
    return levels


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
