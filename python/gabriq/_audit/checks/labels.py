"""The labels that disagree with similar rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._audit.doubt import MIN_CLASS_SIZE, NEAR_CERTAIN
from gabriq._inputs.labels import NO_LABEL
from gabriq._text.names import listed

from .finding import Evidence, Finding

_IN_SAMPLE = 0.995  # of the labels, which a model seldom predicts unless it saw them


def check(evidence: Evidence) -> Finding:
    outcome, codes = evidence.outcome, evidence.question.codes
    is_outvoted = outcome.suggested != codes
    rows = {
        "quality": outcome.quality,
        "doubt": outcome.doubt,
        "suspect": outcome.is_suspect,
        "suggested": evidence.classes.index.array.take(outcome.suggested),
        "neighbors": _named(outcome.dissenters, is_outvoted, evidence.dataset.index),
    }
    n_labels, n_suspects = int(np.sum(codes != NO_LABEL)), int(outcome.is_suspect.sum())
    n_sure = int(np.sum(outcome.doubt >= NEAR_CERTAIN))
    sentences = [*_suspects(n_labels, n_suspects, n_sure)]
    if not outcome.is_informative and not n_suspects:
        sentences = [
            f"The features do not predict these {n_labels:,} labels better than "
            "chance, so no label can be checked."
        ]
    baseline = evidence.classes["size"].max() / n_labels
    scope = "these labels" if evidence.question.groups is None else "new subjects"
    sentences.append(
        f"A model can expect about {outcome.accuracy:.1%} accuracy on {scope}, against "
        f"{baseline:.1%} for always choosing the largest class."
    )
    figures = {"n_suspects": n_suspects, "n_near_certain": n_sure}
    return Finding(sentences, [*_limits(evidence)], rows, figures)


def _suspects(n_labels: int, n_suspects: int, n_sure: int) -> Iterator[str]:
    if not n_suspects:
        yield f"None of the {n_labels:,} labels clearly disagrees with similar rows."
        return
    verb = "disagrees" if n_suspects == 1 else "disagree"
    share = (
        "under 0.1%" if 1000 * n_suspects < n_labels else f"{n_suspects / n_labels:.1%}"
    )
    yield f"{n_suspects:,} of {n_labels:,} labels ({share}) {verb} with similar rows."
    if n_suspects == 1:
        yield f"The case is {'near-certain' if n_sure else 'doubtful'}."
    elif n_sure in (0, n_suspects):
        yield f"All of these cases are {'near-certain' if n_sure else 'doubtful'}."
    else:
        verb = "is" if n_sure == 1 else "are"
        rest = f"{n_suspects - n_sure:,} doubtful"
        yield f"Of these cases, {n_sure:,} {verb} near-certain and {rest}."
    yield "A recorded outcome can be surprising without being wrong."


def _limits(evidence: Evidence) -> Iterator[str]:
    outcome, question, classes = evidence.outcome, evidence.question, evidence.classes
    if n_unlabelled := np.sum(question.codes == NO_LABEL):
        yield f"Rows without a label, which get only a suggestion: {n_unlabelled:,}."
    if n_blank := question.features.is_blank.sum():
        yield f"Rows without any feature, which are never flagged: {n_blank:,}."
    if n_copies := np.sum(outcome.originals != np.arange(len(question.codes))):
        yield (
            "Rows taken for copies or near copies of another, which do not vote for "
            f"it: {n_copies:,}."
        )
    if question.pred_probs is not None:
        known = question.codes != NO_LABEL
        hits = np.mean(
            question.pred_probs.argmax(axis=1)[known] == question.codes[known]
        )
        if hits >= _IN_SAMPLE:
            yield (
                f"pred_probs agrees with {hits:.1%} of the labels. If its model was "
                "trained on these rows, it hides their errors; cross-validate it."
            )
    is_tiny = classes["size"].to_numpy() < MIN_CLASS_SIZE
    if outcome.is_informative and (
        hard := classes.index[outcome.is_spared & ~is_tiny].tolist()
    ):
        yield f"Never flagged, being rare and hard to tell: {listed(hard, 'label')}."
    if tiny := classes.index[is_tiny].tolist():
        yield (
            f"Never flagged, having fewer than {MIN_CLASS_SIZE} rows (check the "
            f"spelling): {listed(tiny, 'label')}."
        )


def _named(
    positions: NDArray[np.int32], wanted: NDArray[np.bool_], index: pd.Index
) -> NDArray[Any]:
    """For each wanted row, a tuple of the index values at its positions."""
    named = np.empty(len(positions), dtype=object)
    named.fill(())
    counts = np.where(wanted, (positions >= 0).sum(axis=1), 0)
    for count in range(1, counts.max() + 1):
        rows = np.flatnonzero(counts == count)
        flat = index.take(positions[rows, :count].ravel()).tolist()
        tuples = zip(*(flat[at::count] for at in range(count)), strict=True)
        named[rows] = np.fromiter(tuples, object, len(rows))
    return named
