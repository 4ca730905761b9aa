"""A set of answers, and all that follows from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import index as as_integer
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit, logit

from gabriq._audit.doubt import SUSPECT, winners
from gabriq._audit.poll import Codes, Floats
from gabriq._audit.pooling import Classes
from gabriq._inputs.blas import quiet_blas
from gabriq._inputs.labels import NO_LABEL
from gabriq._inputs.points import Points
from gabriq._prepare.evidence import Rows

from .answers import Spellings, with_answers
from .learning import Learner, Variances, leanings_of, places_of, traits_of
from .remaining import Draws, Remaining, draw, estimate_remaining, n_due

_SUREST = 1e-6  # No doubt is so near 0 or 1 that answers could not move it.
_MOST_LEARNT = 4000  # answers; beyond it a fixed sample counts, to bound the time
_SLOW = 0.15  # a doubt below which the top of the queue is little better than a draw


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
    point_of_row: NDArray[np.uint32]
    order: Rows
    seed: int = 0
    variances: Variances = field(default_factory=Variances)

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

    def _rival_votes(self) -> "csr_array[Any]":
        votes = self.probabilities.copy()
        votes.data[votes.indices == np.repeat(self.codes, np.diff(votes.indptr))] = 0
        return votes

    @cached_property
    def rivals(self) -> NDArray[np.intp]:
        """Each row's likeliest class other than its label."""
        shape = len(self.codes), -1  # Every row has equally many candidates.
        classes = self.probabilities.indices.reshape(shape).T
        votes = self.probabilities.data.reshape(shape).T
        others = np.where(classes == self.codes, -1, votes)
        return winners(others, classes).astype(np.intp)

    @cached_property
    def learner(self) -> Learner:
        labels = np.where(self.codes == NO_LABEL, 0, self.codes).astype(np.intp)
        prior, variances = self.prior, self.variances
        leanings = leanings_of(self._rival_votes(), labels, variances.field)
        return Learner(
            prior,
            traits_of(prior, labels, self.rivals, self.point_of_row, variances),
            places_of(self.points, self.draws.sequence, leanings.shape[1]),
            leanings,
        )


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
        # The learner is built for the first queue, so that no answer waits for it.
        basis, learner = self.basis, self.basis.learner
        sequence = basis.draws.sequence
        rows = sequence[self.is_answered[sequence]][:_MOST_LEARNT]
        if not len(rows):
            return basis.prior
        with quiet_blas(0):  # The products are small, and many.
            return learner.log_odds(rows, self.is_wrong[rows])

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
        sequence = basis.draws.sequence
        numbers = np.flatnonzero(is_open[sequence])[:n]

        # The next row of each kind is at the end of its list.
        best, draws = ranked[::-1].tolist(), numbers[::-1].tolist()
        queue = np.empty(n, np.intp)
        for place in range(n):
            while not is_open[best[-1]]:
                best.pop()
            while draws and not is_open[sequence[draws[-1]]]:
                draws.pop()
            row, turn = best[-1], len(self.answers) + place
            # Draws take every other turn at most, however many are overdue.
            if turn % 2 and draws:
                is_slow = self.log_odds[row] < logit(_SLOW)
                if is_slow or draws[-1] < n_due(turn + 1):
                    row = sequence[draws[-1]]
            queue[place], is_open[row] = row, False
        return queue
