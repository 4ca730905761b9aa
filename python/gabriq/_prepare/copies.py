"""Telling copies of a row from rows that merely match."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._inputs.labels import NO_LABEL

from .evidence import Rows, spread_over
from .features import Features

_CHANCE_MATCHES = 0.05  # the expected number, below which a match is taken for a copy
_COMPARED_COLUMNS = 64
# If so many sets, and such a share of them, hold two labels, each row was labelled
# anew.
_FEWEST_MIXED, _MIXED_SHARE = 5, 0.05


def first_of_each(keys: NDArray[Any], order: Rows) -> Rows:
    """For each row, the first in ``order`` of those with its key."""
    sets = pd.factorize(keys)[0]
    first = np.empty(sets.max() + 1, np.intp)
    first[sets[order[::-1]]] = order[::-1]
    return first[sets]


def exact_originals(features: Features, codes: NDArray[np.uint32], order: Rows) -> Rows:
    """For each row, the one that stands for it and its copies; mostly itself."""
    rows = np.arange(len(codes))
    if np.diff(features.fingerprints[order]).all():
        return rows
    first = first_of_each(features.fingerprints, order)
    is_copy = (_chance_matches(features, first) < _CHANCE_MATCHES) & ~features.is_blank
    originals = np.where(is_copy, first, rows)
    return rows if were_labelled_apart(originals, codes) else originals


def were_labelled_apart(originals: Rows, codes: NDArray[np.uint32]) -> bool:
    """Whether like rows differ in their labels too often to be copies of one record."""
    known = codes != NO_LABEL
    n_sets = np.count_nonzero(np.bincount(originals[known]) > 1)
    n_mixed = len(np.unique(originals[has_rival_label(originals, codes)]))
    return bool(n_mixed >= max(_FEWEST_MIXED, _MIXED_SHARE * n_sets))


def has_rival_label(sets: Rows, codes: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """Whether a labelled row's set holds another label too."""
    known = codes != NO_LABEL
    some_label = np.zeros(sets.max() + 1, codes.dtype)
    some_label[sets[known]] = codes[known]
    is_mixed = np.bincount(sets, known & (some_label[sets] != codes)) > 0
    rivalled: NDArray[np.bool_] = known & is_mixed[sets]
    return rivalled


def _chance_matches(features: Features, first: Rows) -> NDArray[np.float64]:
    """How many other rows would equal each row if the columns were independent.

    It is n times the product, over the columns, of the share of rows with its value.
    A set of equal rows counts for itself only as much as an average set does.
    """
    n, sizes = len(first), np.bincount(first)[first]
    usual_size, matches = (
        n / np.count_nonzero(first == np.arange(n)),
        np.full(n, float(n)),
    )
    for position in spread_over(np.array(features.used), _COMPARED_COLUMNS).tolist():
        cells, coordinates = features.cells_of(position), features.coordinates(position)
        levels = cells.levels
        if (
            levels is None
            and len(coordinates) > 1
            and features.columns[position].kind != "date"
        ):
            # No two texts or vectors are equal by chance, unless both are missing.
            matches *= 0 if cells.gaps is None else cells.gaps
            continue
        if levels is None:
            levels = pd.factorize(features.points[:, coordinates[0]])[0]
        matches *= (np.bincount(levels)[levels] - sizes + usual_size) / n
    return matches
