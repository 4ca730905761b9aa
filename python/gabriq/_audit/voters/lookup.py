"""The vote of the rows that share a value, such as a product, a postcode or a fare."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gabriq._audit.poll import Floats, Poll
from gabriq._prepare.columns import Levels
from gabriq._prepare.evidence import Rows, spread_over

from .vote import Vote, held_out_vote

_FEWEST_LEVELS = 13  # The other voters can tell fewer values apart.
_MOST_COLUMNS = 200
_TELLING = 0.9  # of the Brier score of the classes' usual shares
_SCORED_ROWS = 20_000


def vote(poll: Poll) -> Vote | None:
    """By the many-valued column that predicts held-out labels best, if any does."""
    best, least = None, _TELLING * (1 - poll.priors @ poll.priors)
    splits = list(poll.splits(len(poll.codes)))
    for levels in _many_valued(poll) if splits else ():
        train, test, is_shared = splits[0]
        places = np.flatnonzero(poll.codes[test] < poll.n_classes)
        places = spread_over(places, max(100, _SCORED_ROWS // poll.n_classes))
        shares = Lookup(poll, levels, train)(test[places], is_shared[places])
        shares[np.arange(len(places)), poll.codes[test[places]]] -= 1
        if len(places) and (brier := np.vdot(shares, shares) / len(places)) < least:
            best, least = levels, brier
    if best is None:
        return None
    return held_out_vote(poll, splits, partial(Lookup, poll, best), poll.n_classes)


def _many_valued(poll: Poll) -> Iterator[Levels]:
    features = poll.features
    positions = [
        at
        for at in features.used
        if features.columns[at].kind in ("number", "category")
    ]
    for position in positions[:_MOST_COLUMNS]:
        levels = features.levels(position)
        if _FEWEST_LEVELS <= levels.max() + 1 <= 0.7 * len(levels):
            yield levels


class Lookup:
    """The classes' shares among a level's other rows, and one imagined usual row."""

    def __init__(self, poll: Poll, levels: Levels, train: Rows) -> None:
        self._poll, self._levels = poll, levels
        shape, cells = (
            (levels.max() + 1, poll.n_classes),
            (levels[train], poll.codes[train]),
        )
        self._counts: NDArray[Any] | csr_array[Any]
        if shape[0] * shape[1] <= 16 * len(levels):
            flat = np.ravel_multi_index(cells, shape)
            self._counts = np.bincount(flat, minlength=shape[0] * shape[1]).reshape(
                shape
            )
        else:
            self._counts = csr_array((np.ones(len(train)), cells), shape)

    def __call__(self, rows: Rows, is_fitted: NDArray[np.bool_]) -> Floats:
        found = self._counts[self._levels[rows]]
        counts = (
            found.toarray() if isinstance(found, csr_array) else found
        ) + self._poll.priors
        counts[is_fitted, self._poll.codes[rows[is_fitted]]] -= 1
        shares: Floats = counts / counts.sum(axis=1, keepdims=True)
        return shares
