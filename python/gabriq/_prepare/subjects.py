"""Finding the column, if any, that says which rows belong to one subject."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .association import Association
from .evidence import Rows, likeness
from .features import Features
from .identifiers import is_id_name

# Kappas of the label within an ID. For two even classes, 1 - kappa is about four times
# the share of rows that differ from the rest of their ID.
_CONSTANT, _STEADY, _TELLING = 0.95, 0.75, 0.5
_FEWEST_SUBJECTS = 10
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
    """Look at the IDs, and at categories that may be IDs under another name."""
    groups, telling = [], []
    for position, cells in features.cells.items():
        column = features.columns[position]
        if cells.levels is None or (position in declared and column.kind != "id"):
            continue
        n_values = int(cells.levels.max()) + 1
        is_id = column.kind == "id"
        if n_values < _FEWEST_SUBJECTS and not is_id:
            continue
        labels = codes[rows].astype(np.intp)
        kappa = Association(
            (position,), rows, cells.levels[rows], labels, n_classes
        ).decides
        if kappa < _TELLING:
            continue
        others = features.without([position])
        alike = (
            likeness(others.points, rows, cells.levels, codes)[0] if others.used else 0
        )
        if is_id or is_id_name(column.name):
            is_group = (kappa >= _STEADY and alike > _RECOGNISABLE) or (
                is_id and kappa >= _CONSTANT
            )
        else:
            is_few = len(rows) <= _FEW_ROWS * n_values
            is_group = is_few and kappa >= _CONSTANT and alike > _NEARLY_REPEATED
        # An ID with a value or two for each class names the classes, not subjects.
        if is_group and others.used and n_values >= 3 * n_classes:
            groups.append((n_values, position))
        elif is_id and position not in declared:
            telling.append(position)
    # Of nested IDs, the coarsest keeps the most rows from vouching for each other.
    return Subjects(min(groups)[1], []) if groups else Subjects(None, telling)
