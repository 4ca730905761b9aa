"""What the verdict says of the labels once some are reviewed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gabriq._audit.checks import Finding
from gabriq._audit.doubt import NEAR_CERTAIN

from .remaining import CONFIDENCE, answered_start
from .state import Review

_FEW = 0.05  # the mean doubt of the next rows, at which reading on is slow work
_DRAWS_TO_TELL = 5  # With fewer, the interval says next to nothing.
_DRAWS_TO_STOP = 30  # so that errors which the doubt misses had a chance to show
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
    count = f"{n_suspects:,}" if n_suspects else "none"
    yield f"Of the rest, {count} {'are' if n_suspects > 1 else 'is'} suspect."
    estimate, low, high = review.remaining
    n_draws = len(answered_start(basis.draws.sequence, review.is_answered))
    if n_draws < _DRAWS_TO_TELL:
        yield "It takes more answers from the queue to tell how many errors remain."
        return
    yield (
        f"The errors that remain are estimated at {estimate:,} ({CONFIDENCE:.0%} "
        f"interval: {low:,} to {high:,})."
    )
    if n_draws >= _DRAWS_TO_STOP and np.sort(review.doubt[left])[-_NEXT:].mean() < _FEW:
        yield (
            "No unreviewed row stands out any more, so it is reasonable to stop "
            "unless every error matters."
        )


def _were(n: int, of: str = "") -> str:
    return f"{n:,}{of} {'was' if n == 1 else 'were'}"
