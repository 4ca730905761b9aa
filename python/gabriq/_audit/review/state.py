"""A set of answers, and all that follows from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import index as as_integer
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack
from scipy.special import expit, logit

from gabriq._audit.doubt import SUSPECT
from gabriq._audit.poll import Codes, Floats
from gabriq._audit.pooling import Classes
from gabriq._inputs.labels import NO_LABEL
from gabriq._inputs.points import Points
from gabriq._prepare.evidence import Rows

from .answers import Spellings, with_answers
from .learning import fit_effects, indicator
from .remaining import Draws, Remaining, draw, estimate_remaining, n_due

_SUREST = 1e-6  # No doubt is so near 0 or 1 that answers could not move it.


@dataclass(frozen=True, eq=False)
class Basis:
    """What the audit found before any answer. All of its reviews share it."""

    given: pd.Series
    classes: pd.Index
    codes: Codes
    doubt: Floats
    suggested: Classes
    is_spared: NDArray[np.bool_]
    """The rows that are never suspects."""
    probabilities: "csr_array[Any]"
    points: Points
    weights: "csr_array[np.float32]"
    point_of_row: NDArray[np.uint32]
    order: Rows
    seed: int = 0

    @cached_property
    def labelled(self) -> Rows:
        """In an order that the order of the input does not change."""
        rows: Rows = self.order[self.codes[self.order] != NO_LABEL]
        return rows

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.classes, self.given, self.codes)

    @cached_property
    def draws(self) -> Draws:
        return draw(self.doubt, self.labelled, self.seed)

    @cached_property
    def prior(self) -> Floats:
        """The log odds of the doubt."""
        odds: Floats = logit(np.nan_to_num(self.doubt).clip(_SUREST, 1 - _SUREST))
        return odds

    @cached_property
    def rivals(self) -> NDArray[np.intp]:
        """Each row's likeliest class other than its label."""
        shape = len(self.codes), -1  # Every row has equally many candidates.
        classes = self.probabilities.indices.reshape(shape)
        votes = self.probabilities.data.reshape(shape).round(9)
        best = np.where(classes == self.codes[:, None], -1, votes).argmax(axis=1)
        rivals: NDArray[np.intp] = classes[np.arange(len(best)), best].astype(np.intp)
        return rivals

    @cached_property
    def traits(self) -> "csr_array[Any]":
        k = len(self.classes) + 1
        labels = np.minimum(self.codes, k - 1).astype(np.intp)
        parts = [
            csr_array(np.column_stack([np.ones(len(labels)), 0.3 * self.prior])),
            indicator(labels, 1),
            indicator(labels * k + self.rivals, 0.7),
            indicator(self.point_of_row.astype(np.intp) * k + labels, 1),
        ]
        return csr_array(hstack(parts, format="csr"))


@dataclass(frozen=True, eq=False)
class Review:
    basis: Basis
    answers: Mapping[int, tuple[int, Any]] = field(default_factory=dict)
    """For each answered position, the code and the name of its class."""

    def with_answers(self, labels: Mapping[int, Any]) -> "Review":
        index, answers = self.basis.given.index, dict(self.answers)
        for position, label in labels.items():
            if not 0 <= position < len(index):
                raise ValueError(f"no row is at position {position} of {len(index):,}")
            row = index[position]
            row = row.item() if isinstance(row, np.generic) else row
            answers[as_integer(position)] = self.basis.spellings.read(label, row)
        return replace(self, answers=answers)

    @cached_property
    def is_answered(self) -> NDArray[np.bool_]:
        mask = np.zeros(len(self.basis.codes), bool)
        mask[list(self.answers)] = True
        return mask

    @cached_property
    def is_changed(self) -> NDArray[np.bool_]:
        """The rows that got another label, or their first."""
        codes = self.basis.codes.copy()
        codes[list(self.answers)] = [code for code, _ in self.answers.values()]
        mask: NDArray[np.bool_] = codes != self.basis.codes
        return mask

    @cached_property
    def is_wrong(self) -> NDArray[np.bool_]:
        mask: NDArray[np.bool_] = self.is_changed & (self.basis.codes != NO_LABEL)
        return mask

    @cached_property
    def log_odds(self) -> Floats:
        """That each label is wrong, by the audit and the answers together."""
        basis = self.basis
        rows = basis.labelled[self.is_answered[basis.labelled]]
        if not len(rows):
            return basis.prior
        effects = fit_effects(
            basis.traits[rows], basis.prior[rows], self.is_wrong[rows]
        )
        odds: Floats = basis.prior + basis.traits @ effects
        return odds

    @cached_property
    def doubt(self) -> Floats:
        """An answer is taken as true, so it leaves a doubt of 0 or 1."""
        doubt = np.minimum(
            expit(self.log_odds), np.where(self.basis.is_spared, SUSPECT, 1)
        )
        doubt = np.where(self.is_answered, self.is_wrong, doubt)
        return np.where(self.basis.codes == NO_LABEL, np.nan, doubt)

    @cached_property
    def remaining(self) -> Remaining:
        return estimate_remaining(
            self.basis.draws, self.log_odds, self.is_answered, self.is_wrong
        )

    def corrected(self) -> pd.Series:
        rows = np.flatnonzero(self.is_changed)
        labels = [self.answers[row][1] for row in rows.tolist()]
        corrected: pd.Series = with_answers(self.basis.given, rows, labels)
        return corrected

    def queue(self, n: int, skipped: Iterable[int] = ()) -> Rows:
        """The most doubtful rows, with the draws that fall due among them."""
        basis, is_open = self.basis, ~self.is_answered
        is_open[list(skipped)] = False
        n = min(n, int(is_open.sum()))
        candidates = basis.labelled[is_open[basis.labelled]]
        ranks = -self.log_odds[candidates].round(6)
        if 0 < n < len(candidates):
            is_near_top = ranks <= np.partition(ranks, n - 1)[n - 1]
            candidates, ranks = candidates[is_near_top], ranks[is_near_top]
        unlabelled = basis.order[basis.codes[basis.order] == NO_LABEL]
        ranked = np.append(candidates[np.argsort(ranks, kind="stable")], unlabelled)
        best = (row for row in ranked if is_open[row])

        queue = np.empty(n, np.intp)
        for place, turn in enumerate(range(len(self.answers), len(self.answers) + n)):
            due = basis.draws.sequence[: n_due(turn + 1)]
            due = due[is_open[due]]
            # Draws that are overdue take only every other turn.
            queue[place] = due[0] if len(due) and turn % 2 else next(best)
            is_open[queue[place]] = False
        return queue
