"""A voter's answer, in memory that does not grow with the number of classes."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gabriq._audit.poll import Floats, Poll, Split
from gabriq._prepare.evidence import Rows

TOP_CLASSES = 16
_CHUNK_VALUES = 1 << 20

Predictor = Callable[[Rows, NDArray[np.bool_]], Floats]
"""Gives some rows' shares of every class, told which of them it was fitted on."""


class Vote(NamedTuple):
    shares: NDArray[np.float32]
    """(row, class) or, beyond 16 classes, the shares of each row's `classes`."""
    classes: NDArray[np.int32] | None = None
    dissenters: NDArray[np.int32] | None = None
    """(row, 5): close rows with another label, padded with -1."""
    importances: NDArray[np.float64] | None = None
    """What each coordinate adds to the vote."""

    def put(self, rows: Rows | slice, shares: "Floats | csr_array[Any]") -> None:
        """Store the shares of some rows, given for every class."""
        if self.classes is None:
            self.shares[rows] = (
                shares.toarray() if isinstance(shares, csr_array) else shares
            )
        elif isinstance(shares, csr_array):
            self.classes[rows], self.shares[rows] = top_classes(shares)
        else:
            top = np.argpartition(-shares, TOP_CLASSES - 1, axis=1)[:, :TOP_CLASSES]
            self.classes[rows], self.shares[rows] = (
                top,
                np.take_along_axis(shares, top, 1),
            )


def blank_vote(poll: Poll) -> Vote:
    shape = len(poll.codes), min(poll.n_classes, TOP_CLASSES)
    classes = np.zeros(shape, np.int32) if poll.n_classes > TOP_CLASSES else None
    return Vote(np.zeros(shape, np.float32), classes)


def held_out_vote(
    poll: Poll, splits: Iterable[Split], fit: Callable[[Rows], Predictor], width: int
) -> Vote:
    """The vote of the model that ``fit`` makes, which takes ``width`` values a row."""
    vote = blank_vote(poll)
    for train, test, is_shared in splits:
        predict = fit(train)
        for part in chunks(len(test), max(width, poll.n_classes)):
            vote.put(test[part], predict(test[part], is_shared[part]))
    return vote


def chunks(n_rows: int, width: int) -> Iterator[slice]:
    step = max(64, _CHUNK_VALUES // width)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def top_classes(shares: "csr_array[Any]") -> tuple[NDArray[np.int32], NDArray[Any]]:
    """Each row's 16 largest shares and their classes, padded with shares of zero."""
    n = shares.shape[0]
    row = np.repeat(np.arange(n), np.diff(shares.indptr))
    falling = np.lexsort((shares.indices, -shares.data, row))
    place = np.arange(len(row)) - shares.indptr[row]
    kept = place < TOP_CLASSES
    classes, top = (
        np.zeros((n, TOP_CLASSES), np.int32),
        np.zeros((n, TOP_CLASSES), shares.dtype),
    )
    classes[row[kept], place[kept]] = shares.indices[falling[kept]]
    top[row[kept], place[kept]] = shares.data[falling[kept]]
    return classes, top
