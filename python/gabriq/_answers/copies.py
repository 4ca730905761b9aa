"""Sharing out identical rows among their answers, by the labels that they have now.

A row without copies is the simplest case: it has the label that its answer found on
it, or the answer itself, or else someone has changed its label since.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from .file import Answer
from .labels import LabelColumn


@dataclass
class Placed:
    found: dict[int, Answer] = field(default_factory=dict)
    """By position."""
    lost: list[tuple[Answer, str]] = field(default_factory=list)
    """With the reason."""


def share_out(
    answers: list[Answer], rows: tuple[int, ...], labels: LabelColumn
) -> Placed:
    """`answers` are oldest first."""
    placed, spelt = Placed(), labels.spelling
    labelled: defaultdict[str, list[int]] = defaultdict(list)
    for row in rows:
        labelled[labels.texts[row]].append(row)

    def put(answer: Answer, candidates: Iterable[int]) -> bool:
        row = next((row for row in candidates if row not in placed.found), None)
        if row is not None:
            placed.found[row] = answer
        return row is not None

    wanted = Counter(spelt(answer.label) for answer in answers)
    gains = wanted.copy()
    gains.subtract(spelt(answer.given) for answer in answers)
    are_applied = any(gains.values()) and all(
        len(labelled[spelt(a.given)]) == a.key.n_copies + gains[spelt(a.given)]
        and len(labelled[spelt(a.label)]) >= wanted[spelt(a.label)]
        for a in answers
    )
    groups: defaultdict[tuple[str, int], list[Answer]] = defaultdict(list)
    for answer in answers:
        if are_applied:
            put(answer, labelled[spelt(answer.label)])
        else:
            groups[spelt(answer.given), answer.key.n_copies].append(answer)

    relabelled = []
    for (given, n_copies), group in groups.items():
        unchanged = labelled[given]
        if len(unchanged) >= n_copies:
            for answer in group:
                own = unchanged[answer.key.copy - 1]
                if not put(answer, [own, *unchanged]):
                    placed.found[own] = max(placed.found[own], answer, key=_step)
            continue
        # Some copies have another label now. Unless that is an answer which was
        # applied, nothing tells which copy each of the other answers was about.
        waiting = [
            answer
            for answer in group
            if spelt(answer.label) == given
            or not put(answer, labelled[spelt(answer.label)])
        ]
        are_explained = len(unchanged) + len(group) - len(waiting) >= n_copies
        relabelled += [a for a in waiting if not (are_explained and put(a, unchanged))]
    if len(placed.found) < len(rows):  # Otherwise each has been answered anew.
        placed.lost = [(a, "its label has been changed since") for a in relabelled]
    return placed


def _step(answer: Answer) -> int:
    return answer.step
