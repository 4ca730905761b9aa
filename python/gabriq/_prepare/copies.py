"""Telling copies of a row from rows that merely match."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.util import hash_array

from gabriq._inputs.labels import NO_LABEL

from .evidence import Rows, spread_over
from .features import Features, fingerprints

_CHANCE_MATCHES = 0.05  # the expected number, below which a match is taken for a copy
_COMPARED_COLUMNS = 64
# If so many sets, and such a share of them, hold two labels, each row was labelled
# anew. Rows that differ in a column are given less benefit of the doubt.
_FEWEST_MIXED, _MIXED_SHARE, _MIXED_SHARE_IF_UNEQUAL = 5, 0.2, 0.05


def first_of_each(keys: NDArray[Any], order: Rows) -> Rows:
    """For each row, the first in ``order`` of those with its key."""
    sets = pd.factorize(keys)[0]
    first = np.empty(sets.max() + 1, np.intp)
    first[sets[order[::-1]]] = order[::-1]
    return first[sets]


def find_originals(features: Features, codes: NDArray[np.uint32], order: Rows) -> Rows:
    """For each row, the one that stands for it and its copies; mostly itself.

    Copies are equal, or equal but for one column such as the time of their loading.
    """
    originals = rows = np.arange(len(codes))
    if not np.diff(features.fingerprints[order]).all():
        first = first_of_each(features.fingerprints, order)
        is_copy = _is_no_chance(features, first, features.used) & ~features.is_blank
        originals = np.where(is_copy, first, rows)
        if were_labelled_apart(originals, codes):
            return rows
    if (match := _best_match_but_for_one(features, order)) is None:
        return originals
    position, first = match
    others = [at for at in features.used if at != position]
    loose = np.where(_is_no_chance(features, first, others), first, rows)
    if were_labelled_apart(loose, codes, _MIXED_SHARE_IF_UNEQUAL):
        return originals
    # Where the labels differ, the one column may be just what decides them.
    is_mixed = np.bincount(loose, has_rival_label(loose, codes), len(rows))[loose] > 0
    return np.where(is_mixed | features.is_blank, originals, loose[originals])


def _best_match_but_for_one(features: Features, order: Rows) -> tuple[int, Rows] | None:
    """The column without which the most rows are equal, and their first rows."""
    used, n = features.used, len(order)
    if len(used) < 3:
        return None
    # Such rows are equal in the first half of the columns, or in the second.
    n_distinct = len(np.unique(features.fingerprints))
    middle = np.searchsorted(features.owners, used[len(used) // 2])
    halves = [fingerprints(half) for half in np.hsplit(features.points, [middle])]
    if all(len(np.unique(half)) >= n_distinct for half in halves):
        return None
    odd = (
        np.random.default_rng(0).integers(
            2**62, size=len(features.columns), dtype=np.uint64
        )
        * 2
        + 1
    )

    def hashes(position: int) -> NDArray[np.uint64]:
        found: NDArray[np.uint64] = (
            hash_array(features.values(position) + 0.0) * odd[position]
        )
        return found

    total = sum(map(hashes, used), np.zeros(n, np.uint64))
    tried = [at for at in used if features.columns[at].kind != "embedding"][
        :_COMPARED_COLUMNS
    ]
    counts = [
        np.count_nonzero(np.diff(np.sort(total - hashes(at)))) + 1 for at in tried
    ]
    if not tried or min(counts) >= n_distinct:
        return None
    position = tried[int(np.argmin(counts))]
    return position, first_of_each(total - hashes(position), order)


def were_labelled_apart(
    originals: Rows, codes: NDArray[np.uint32], share: float = _MIXED_SHARE
) -> bool:
    """Whether like rows differ in their labels too often to be copies of one record."""
    known = codes != NO_LABEL
    n_sets = np.count_nonzero(np.bincount(originals[known]) > 1)
    n_mixed = len(np.unique(originals[has_rival_label(originals, codes)]))
    return bool(n_mixed >= max(_FEWEST_MIXED, share * n_sets))


def has_rival_label(sets: Rows, codes: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """Whether a labelled row's set holds another label too."""
    known = codes != NO_LABEL
    some_label = np.zeros(sets.max() + 1, codes.dtype)
    some_label[sets[known]] = codes[known]
    is_mixed = np.bincount(sets, known & (some_label[sets] != codes)) > 0
    rivalled: NDArray[np.bool_] = known & is_mixed[sets]
    return rivalled


def _is_no_chance(
    features: Features, first: Rows, positions: list[int]
) -> NDArray[np.bool_]:
    """Whether a row's match in some columns would be rare if they were independent.

    The matches expected are n times the product, over the columns, of the share of rows
    with its value. A set of equal rows counts for itself as much as an average set
    does.
    """
    n, sizes = len(first), np.bincount(first)[first]
    usual_size = n / np.count_nonzero(first == np.arange(n))
    matches = np.full(n, float(n))
    for position in spread_over(np.array(positions), _COMPARED_COLUMNS).tolist():
        column, gaps = features.columns[position], features.cells_of(position).gaps
        if column.kind in ("text", "embedding") and column.width > 1:
            # No two texts or vectors are equal by chance, unless both are missing.
            matches *= 0 if gaps is None else gaps
        else:
            levels = features.levels(position)
            matches *= (np.bincount(levels)[levels] - sizes + usual_size) / n
    return matches < _CHANCE_MATCHES
