"""What the verdict says of the labels once some are reviewed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gabriq._audit.checks import Finding
from gabriq._audit.doubt import NEAR_CERTAIN

from .remaining import CONFIDENCE, answered_start
from .state import Review

_FEW = 0.05  # a share of wrong labels at which reading on is slow work
_ENOUGH_DRAWS = 5  # With fewer, the interval says next to nothing.
_NEXT = 20  # rows


def revised(finding: Finding, review: Review, is_suspect: NDArray[np.bool_]) -> Finding:
    """The finding on the labels. Its last sentence, on the accuracy, still holds."""
    figures = {
        "n_suspects": int(is_suspect.sum()),
        "n_near_certain": int(np.sum(review.doubt[is_suspect] >= NEAR_CERTAIN)),
        "n_reviewed": len(review.answers),
        "n_changed": int(review.is_changed.sum()),
        "remaining": review.remaining._asdict(),
    }
    sentences = [*_progress(review, int(is_suspect.sum())), finding.sentences[-1]]
    return replace(finding, sentences=sentences, figures={**finding.figures, **figures})


def _progress(review: Review, n_suspects: int) -> Iterator[str]:
    basis, n_wrong = review.basis, int(review.is_wrong.sum())
    left = basis.labelled[~review.is_answered[basis.labelled]]
    n_labels = len(basis.labelled)
    yield (
        f"{_were(n_labels - len(left), f' of {n_labels:,} labels')} reviewed, and "
        f"{_were(n_wrong)} changed."
    )
    if n_filled := review.is_changed.sum() - n_wrong:
        yield f"Of the rows without a label, {_were(int(n_filled))} given one."
    if not len(left):
        return
    yield f"Of the rest, {n_suspects:,} {'is' if n_suspects == 1 else 'are'} suspect."
    estimate, low, high = review.remaining
    if len(answered_start(basis.draws.sequence, review.is_answered)) < _ENOUGH_DRAWS:
        yield "It takes more answers from the queue to tell how many errors remain."
        return
    yield (
        f"The errors that remain are estimated at {estimate:,} ({CONFIDENCE:.0%} "
        f"interval: {low:,} to {high:,})."
    )
    if np.sort(review.doubt[left])[-_NEXT:].mean() < _FEW:
        yield (
            f"Even of the most doubtful rows, fewer than 1 in {1 / _FEW:.0f} is "
            "expected to be wrong, so it is reasonable to stop."
        )


def _were(n: int, of: str = "") -> str:
    return f"{n:,}{of} {'was' if n == 1 else 'were'}"
