"""The columns that give the label away or may do so, and those that were not used."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gabriq._audit.election import Outcome, hold_vote
from gabriq._inputs.labels import NO_LABEL
from gabriq._prepare.association import Association
from gabriq._prepare.columns import ASKED, CONSTANT, GROUP
from gabriq._prepare.findings import FINDINGS
from gabriq._prepare.identifiers import is_id_name
from gabriq._text.names import listed

from .finding import Evidence, Finding

_SAME_ACCURACY = 0.01
_TELLING = 0.1  # the kappa from which a repeated ID says something of the class


def check(evidence: Evidence) -> Finding:
    dataset, columns = evidence.dataset, evidence.dataset.features.columns
    sentences, figures = [], {}
    leaks = [
        column.name
        for at, column in enumerate(columns)
        if column.leak
        and at not in dataset.disputed
        and not column.reason.endswith(FINDINGS)
    ]
    if leaks:
        sentences.append(
            f"Left out for giving the label away: {listed(leaks, 'column')}."
        )
    if dataset.other_reading is not None and dataset.other_reading.used:
        names = [columns[at].name for at in dataset.disputed]
        other = hold_vote(replace(evidence.question, features=dataset.other_reading))
        is_used = columns[dataset.disputed[0]].used
        with_it, without_it = (evidence.outcome, other)[:: 1 if is_used else -1]
        subject, it = listed(names, "column"), "it" if len(names) == 1 else "them"
        is_moot = (
            with_it.is_suspect.sum() == without_it.is_suspect.sum()
            and abs(with_it.accuracy - without_it.accuracy) < _SAME_ACCURACY
        )
        sentences += (
            []
            if is_moot and is_used
            else [
                f"The {subject} nearly always "
                f"{'matches' if len(names) == 1 else 'match'} the label, and may "
                "either decide the class or be made from it.",
                f"With {it}{', as here' * is_used}, {_result(with_it)}; "
                f"without {it}{', as here' * (not is_used)}, {_result(without_it)}.",
            ]
        )
        figures = {
            "disputed": [str(name) for name in names],
            "with": _figures(with_it),
            "without": _figures(without_it),
        }
    elif dataset.disputed:
        only = listed([columns[at].name for at in dataset.disputed], "column")
        sentences.append(
            f"There is only the {only} to go by. If that was made from the label, "
            "which it matches, no error can show."
        )
    if missed := [*_might_matter(evidence)]:
        sentences.append(
            f"Not used, though it might matter: {listed(missed, 'column')}."
        )
    return Finding(sentences, figures=figures)


def _result(outcome: Outcome) -> str:
    n = outcome.is_suspect.sum()
    labels = "1 label disagrees" if n == 1 else f"{n:,} labels disagree"
    return f"{labels} and the accuracy is {outcome.accuracy:.1%}"


def _figures(outcome: Outcome) -> dict[str, float]:
    return {"n_suspects": int(outcome.is_suspect.sum()), "accuracy": outcome.accuracy}


def _might_matter(evidence: Evidence) -> Iterator[object]:
    """The columns that a guess left out, unless they plainly just name rows."""
    features, codes = evidence.dataset.features, evidence.question.codes
    rows = np.flatnonzero(codes != NO_LABEL)
    for at, column in enumerate(features.columns):
        if (
            column.used
            or column.leak
            or column.reason.endswith((ASKED, CONSTANT, GROUP))
        ):
            continue
        if at in evidence.dataset.declared:
            continue
        levels = features.cells_of(at).levels
        if column.kind != "id" or not is_id_name(column.name):
            yield column.name
        elif levels is not None and evidence.question.groups is None:
            labels = codes[rows].astype(np.intp)
            table = Association(
                (at,), rows, levels[rows], labels, evidence.question.n_classes
            )
            if table.decides > _TELLING:
                yield column.name
