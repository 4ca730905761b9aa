"""Finding the column, if any, that says which rows belong to one subject."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .association import Association
from .columns import Levels
from .evidence import Rows, likeness
from .features import Features
from .identifiers import is_id_name, is_swept_name

# Kappas of the label within an ID. For two even classes, 1 - kappa is about four times
# the share of rows that differ from the rest of their ID.
_CONSTANT, _STEADY, _TELLING = 0.95, 0.75, 0.5
_FEWEST_SUBJECTS = 10
_MOST_COLUMNS = 500
_FEW_ROWS = 20  # of a subject whose column is not named as an ID
_RECOGNISABLE, _NEARLY_REPEATED = 0.2, 0.5  # likeness


class Subjects(NamedTuple):
    group: int | None
    """The position of the column whose rows must not vote for each other."""
    telling: list[int]
    """IDs that are no group, but say much of the class, as a product's number may."""


def find_subjects(
    features: Features,
    rows: Rows,
    codes: NDArray[Any],
    n_classes: int,
    declared: set[int],
) -> Subjects:
    """Look at the IDs, and at other columns that may be IDs under another name."""
    groups, telling, labels = [], [], codes[rows].astype(np.intp)
    for position, levels in _repeating(features, declared, len(rows)):
        column = features.columns[position]
        table = Association((position,), rows, levels[rows], labels, n_classes)
        if table.decides < _TELLING:
            continue
        others = features.without([position])
        alike = likeness(others.points, rows, levels, codes) if others.used else 0
        is_constant = table.decides >= _CONSTANT
        if column.kind == "id" or is_id_name(column.name):
            is_steady = table.decides >= _STEADY and alike > _RECOGNISABLE
            is_group = is_steady or (is_constant and column.kind == "id")
        elif column.kind == "category":
            is_group = is_constant and alike > _NEARLY_REPEATED
        else:
            values = features.values(position)[rows]
            is_group = is_constant and _numbers_subjects(
                column.name, values, labels, alike
            )
        # An ID with a value or two for each class names the classes, not subjects.
        n_values = int(levels.max()) + 1
        if is_group and others.used and n_values >= 3 * n_classes:
            groups.append((n_values, position))
        elif column.kind == "id" and position not in declared:
            telling.append(position)
    # Of nested IDs, the coarsest keeps the most rows from vouching for each other.
    return Subjects(min(groups)[1], []) if groups else Subjects(None, telling)


def _repeating(
    features: Features, declared: set[int], n_rows: int
) -> Iterator[tuple[int, Levels]]:
    """The IDs whose values repeat, and the columns with a few rows for each value."""
    for position, column in enumerate(features.columns[:_MOST_COLUMNS]):
        levels = features.cells_of(position).levels
        if column.kind == "id" and levels is not None:
            yield position, levels
        elif (
            column.used
            and column.kind in ("category", "number")
            and position not in declared
        ):
            n_values = len(
                np.unique(features.values(position) if levels is None else levels)
            )
            has_few_rows = n_rows / _FEW_ROWS <= n_values <= n_rows / 2
            if n_values >= _FEWEST_SUBJECTS and (
                has_few_rows or is_id_name(column.name)
            ):
                yield position, features.levels(position)


def _numbers_subjects(
    name: Hashable, values: NDArray[Any], labels: NDArray[np.intp], alike: float
) -> bool:
    """Whether a number that fixes the class is a subject's, and no measurement.

    A measurement sorts the classes into a few runs. Subjects may be numbered class by
    class too, but then without a gap, and each has about as many rows as the next.
    """
    distinct, first, counts = np.unique(values, return_index=True, return_counts=True)
    n_runs = 1 + np.count_nonzero(np.diff(labels[first]))
    is_shuffled = n_runs > max(len(distinct) / 4, 2 * (labels.max() + 1))
    steps = np.diff(distinct)
    is_roster = (
        np.allclose(steps, steps[0], rtol=1e-3) and counts.var() < counts.mean() / 2
    )
    if is_roster and len(distinct) >= 2 * _FEWEST_SUBJECTS and not is_swept_name(name):
        return True
    return bool(is_shuffled and alike > _NEARLY_REPEATED)
