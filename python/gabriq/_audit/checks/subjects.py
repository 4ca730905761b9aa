"""What it does to the accuracy that one subject has several rows."""

from dataclasses import replace

import numpy as np

from gabriq._audit.election import hold_vote
from gabriq._text.names import quoted

from .finding import Evidence, Finding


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
