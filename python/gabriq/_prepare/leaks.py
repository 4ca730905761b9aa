"""Telling a copy of the label from a feature that decides the class.

Both agree with the label. But a copy agrees with it even where it is wrong, and a
feature disagrees with it just there. The other columns are the judge of that.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .association import Association
from .candidates import CLOSE, NEARLY_EXACT, close_columns
from .evidence import N_NEIGHBORS, Rows, likeness, neighbor_shares, spread_over
from .features import Features

_EXACT, _NEAR_COPY = 1 - 1e-9, 0.85  # kappas
_JUDGED_ROWS = 2000
_RELIABLE = 0.6  # the skill from which the other columns can show a label to be wrong
_VERY_RELIABLE = 0.8
_INFORMATIVE = 0.05
_STRONG_EVIDENCE = 3  # as the logarithm of a likelihood ratio
_FEWEST_HIDDEN = 3
_SUBCLASSES = 10  # values for each class, up to which a column may be a finer label
_UNRELATED = 0.05  # likeness


class Leaks(NamedTuple):
    copies: dict[int, str]
    """The columns to leave out, by position, with what they are."""
    disputed: list[int]
    """Columns, left out or not, for which the data do not settle what they are."""


def exact_copies(close: list[Association]) -> dict[int, str]:
    """The columns that have one value for each class, and another for each other."""
    return {
        position: "a copy of the label"
        for column in close
        if column.matches > _EXACT
        for position in column.positions
    }


def find_leaks(
    features: Features,
    rows: Rows,
    codes: NDArray[Any],
    n_classes: int,
    declared: set[int],
    groups: NDArray[np.intp] | None,
) -> Leaks:
    """Judge the columns on the labelled ``rows``. No guess drops a declared one."""
    close = close_columns(features, rows, codes, n_classes)
    copies = exact_copies(close)
    disputed: list[int] = []
    if groups is not None:  # A subject's age fixes its label, but only as its ID does.
        close = [
            c for c in close if c.positions[0] in copies or not _names_groups(c, groups)
        ]
    distant = features.without([at for column in close for at in column.positions])
    if set(copies) == set(features.used):
        return Leaks({}, list(copies))  # They are all there is.
    for column in (c for c in close if c.positions[0] not in copies):
        # One word may well fix a text's class, so only an exact match counts there.
        is_text = features.columns[column.positions[0]].kind == "text"
        is_near_copy = column.matches >= (NEARLY_EXACT if is_text else _NEAR_COPY)
        others = (
            distant if distant.used else features.without([*copies, *column.positions])
        )
        if not others.used and column.matches >= NEARLY_EXACT:
            disputed += column.positions
        if not others.used or not (distant.used or is_near_copy):
            continue
        vote = _OtherColumns(others, column)
        # Measurements that each fix the class vouch for each other.
        is_alone = column.is_discrete or sum(not one.is_discrete for one in close) == 1
        hides_errors = is_alone and vote.finds_errors_hidden()
        if vote.sides_with_column() > _STRONG_EVIDENCE:
            # A copy made before some labels were changed would show only those.
            disputed += column.positions if hides_errors else ()
            continue
        if hides_errors:
            is_copy = True
        elif is_near_copy or column.decides >= NEARLY_EXACT:
            is_copy = is_near_copy or (
                vote.skill > _INFORMATIVE and _is_finer_label(others, column, codes)
            )
            if not is_copy and vote.skill >= NEARLY_EXACT:
                continue  # The other columns say the same.
        elif column.follows > _EXACT:  # It marks some classes, as milk does mammals.
            is_copy = False
        else:
            continue
        disputed += column.positions
        if is_copy and declared.isdisjoint(column.positions):
            what = (
                "a near copy of the label"
                if is_near_copy
                else "probably made from the label"
            )
            copies |= dict.fromkeys(column.positions, what)
    return Leaks(copies, disputed)


def _names_groups(column: Association, groups: NDArray[np.intp]) -> bool:
    own = groups[column.rows]
    return replace(column, codes=own, n_classes=own.max() + 1).decides >= CLOSE


class _OtherColumns:
    """The vote of the nearest rows by the other columns, on a sample of the rows."""

    def __init__(self, others: Features, column: Association) -> None:
        differs = column.usual_class != column.codes
        dissent = np.flatnonzero(differs & (column.decides >= column.follows))
        sample = spread_over(np.arange(len(column.rows)), _JUDGED_ROWS)
        self._sample = np.union1d(sample, spread_over(dissent, _JUDGED_ROWS // 20))
        self._column, self._labels = column, column.codes[self._sample]
        points = others.points[column.rows[self._sample]]
        self._shares = neighbor_shares(points, self._labels, column.n_classes)
        self._voted = self._shares.argmax(axis=1)
        sizes = np.bincount(self._labels, minlength=column.n_classes)
        self._priors = (sizes + 1) / (sizes + 1).sum()
        hits = np.bincount(self._labels, self._voted == self._labels, column.n_classes)
        recalls = hits[sizes > 0] / sizes[sizes > 0]
        self.skill = (recalls.sum() - 1) / max(len(recalls) - 1, 1)
        """The mean recall of the classes, scaled so that chance is 0."""

    def finds_errors_hidden(self) -> bool:
        """Whether the column vouches for labels that the surest votes reject.

        Where classes merely overlap, lost votes gather at the borders, among the
        closest votes. Wrong labels are about as common among the surest.
        """
        counts, levels = self._column.counts, self._column.levels[self._sample]
        given, voted = (
            counts[levels, c] / self._priors[c] for c in (self._labels, self._voted)
        )
        is_vouched_for = (self._voted != self._labels) & (given > 2 * voted)
        lead = self._shares.max(axis=1)
        hidden = is_vouched_for[lead >= np.median(lead)]
        # The less the classes overlap, the fewer of the surest votes are lost by it.
        least = is_vouched_for.mean() / (3 if self.skill >= _VERY_RELIABLE else 2)
        return bool(
            self.skill >= _RELIABLE
            and hidden.sum() >= _FEWEST_HIDDEN
            and hidden.sum() - np.sqrt(hidden.sum()) >= least * len(hidden)
        )

    def sides_with_column(self) -> float:
        """Where column and label disagree, the log odds that the column is right."""
        theirs = self._column.usual_class[self._sample]
        rows = np.flatnonzero(theirs != self._labels)
        # P(x | c) is in proportion to P(c | x) / P(c); two imagined votes smooth it.
        evidence = np.log(N_NEIGHBORS * self._shares[rows] / self._priors + 2)
        at = np.arange(len(rows))
        return float(
            np.sum(evidence[at, theirs[rows]] - evidence[at, self._labels[rows]])
        )


def _is_finer_label(others: Features, column: Association, codes: NDArray[Any]) -> bool:
    """Whether a few values split each class, and say nothing else of their rows.

    A reason for leaving is such a column. A zone is not: its trips are alike.
    """
    n_values = np.count_nonzero(np.bincount(column.levels))
    if not column.is_discrete or n_values > _SUBCLASSES * column.n_classes:
        return False
    levels = np.zeros(len(codes), np.intp)
    levels[column.rows] = column.levels
    return likeness(others.points, column.rows, levels, codes) < _UNRELATED
