"""What it does to the accuracy that one subject has several rows."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from gabriq._audit.election import Outcome, hold_vote
from gabriq._audit.electorate import Question
from gabriq._inputs.labels import NO_LABEL
from gabriq._prepare.evidence import members
from gabriq._text.names import quoted

from .finding import Evidence, Finding

_FEWEST_OTHERS = 2
_AGREED = 0.8  # of a subject's other rows


def check(evidence: Evidence) -> Finding:
    groups = evidence.dataset.groups
    if groups is None:
        return Finding()
    known = hold_vote(replace(evidence.question, groups=None)).accuracy
    n_groups = len(np.unique(groups.codes))
    sentence = (
        f"The rows of each of the {n_groups:,} groups do not vote for each other."
    )
    if groups.is_guess:
        sentence = (
            f"The label hardly varies within column {quoted(groups.name)}, so each of "
            f"its {n_groups:,} values is taken as a group, one subject whose rows do "
            "not vote for each other."
        )
    figures = {
        "group": None if groups.name is None else str(groups.name),
        "accuracy_known": known,
        "accuracy_new": evidence.outcome.accuracy,
    }
    further = f"On further rows of known subjects, the accuracy is about {known:.1%}."
    return Finding([sentence, further], figures=figures)


def with_odd_ones_out(outcome: Outcome, question: Question) -> Outcome:
    """Let a subject's rows speak against a row's label, though never for it.

    This is for a group that was guessed because its rows mostly share their label.
    """
    assert question.groups is not None
    codes, groups = question.codes, question.groups
    rows = np.flatnonzero(codes != NO_LABEL)
    counts = csr_array(
        members(groups[rows], groups.max() + 1)
        @ members(codes[rows], question.n_classes).T
    )
    usual, most = counts.argmax(axis=1)[groups], counts.max(axis=1).toarray()[groups]
    sizes = np.bincount(groups[rows], minlength=groups.max() + 1)[groups]
    is_odd = (
        (codes != NO_LABEL)
        & (codes != usual)
        & (most >= np.maximum(_FEWEST_OTHERS, _AGREED * (sizes - 1)))
    )
    if not is_odd.any():
        return outcome
    # Laplace's rule of succession gives the chance of the subject's usual label.
    chance = (most + 1) / (sizes + 1)
    some_row = np.zeros(groups.max() + 1, np.int32)
    agreeing = question.order[codes[question.order] == usual[question.order]]
    some_row[groups[agreeing]] = agreeing
    dissenters = np.where(is_odd[:, None], -1, outcome.dissenters)
    dissenters[is_odd, 0] = some_row[groups[is_odd]]
    return replace(
        outcome,
        doubt=np.where(is_odd, np.fmax(chance, outcome.doubt), outcome.doubt),
        quality=np.where(is_odd, 1 - chance, outcome.quality),
        suggested=np.where(is_odd, usual, outcome.suggested),
        dissenters=dissenters,
    )
