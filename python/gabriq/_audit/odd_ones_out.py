"""Rows whose label differs from that of all their copies, or of their subject."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from gabriq._inputs.labels import NO_LABEL
from gabriq._prepare.copies import has_rival_label
from gabriq._prepare.evidence import Rows, members

from .election import Outcome
from .electorate import Question

_FEWEST_OTHERS = 2
_AGREED = 0.8  # of a set's other rows


def with_odd_ones_out(outcome: Outcome, question: Question, sets: Rows) -> Outcome:
    """Let the rest of a set speak against a row's label, though never for it.

    This is for sets whose rows should share their label: copies, and guessed groups.
    """
    codes = question.codes
    if not has_rival_label(sets, codes).any():
        return outcome
    rows = np.flatnonzero(codes != NO_LABEL)
    counts = csr_array(
        members(sets[rows], sets.max() + 1) @ members(codes[rows], question.n_classes).T
    )
    usual, most = counts.argmax(axis=1)[sets], counts.max(axis=1).toarray()[sets]
    sizes = np.bincount(sets[rows], minlength=sets.max() + 1)[sets]
    is_odd = (
        (codes != NO_LABEL)
        & (codes != usual)
        & (most >= np.maximum(_FEWEST_OTHERS, _AGREED * (sizes - 1)))
    )
    if not is_odd.any():
        return outcome
    # Laplace's rule of succession gives the chance of the set's usual label.
    chance = (most + 1) / (sizes + 1)
    some_row = np.zeros(sets.max() + 1, np.int32)
    agreeing = question.order[codes[question.order] == usual[question.order]]
    some_row[sets[agreeing]] = agreeing
    dissenters = np.where(is_odd[:, None], -1, outcome.dissenters)
    dissenters[is_odd, 0] = some_row[sets[is_odd]]
    return replace(
        outcome,
        doubt=np.where(is_odd, np.fmax(chance, outcome.doubt), outcome.doubt),
        quality=np.where(is_odd, 1 - chance, outcome.quality),
        suggested=np.where(is_odd, usual, outcome.suggested),
        dissenters=dissenters,
    )
