"""The user's own out-of-sample probabilities."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gabriq._audit.poll import Floats, Poll
from gabriq._inputs.points import check_one_per_row
from gabriq._prepare.arguments import check_same_order
from gabriq._prepare.frames import as_frame, has_names
from gabriq._text.names import listed
from gabriq._text.spelling import label_key

from .vote import Vote, blank_vote, chunks


def vote(poll: Poll) -> Vote | None:
    if poll.pred_probs is None:
        return None
    found = blank_vote(poll)
    for part in chunks(*poll.pred_probs.shape):
        found.put(part, poll.pred_probs[part])
    return found


def check_pred_probs(pred_probs: Any, classes: NDArray[Any], index: pd.Index) -> Floats:
    """The probabilities as a matrix, with a column for each class in their order."""
    frame = as_frame(pred_probs)
    # A frame made from an array has a new index, which says nothing of the rows.
    if isinstance(pred_probs, pd.DataFrame) and not isinstance(
        pred_probs.index, pd.RangeIndex
    ):
        check_same_order(index, pred_probs.index, "pred_probs")
    try:
        matrix = np.asarray(pred_probs if frame is None else frame, dtype=np.float32)
    except (TypeError, ValueError):
        raise ValueError(
            "pred_probs must hold only numbers, a column for each class"
        ) from None
    if matrix.ndim != 2:
        raise ValueError(
            "pred_probs must have a column for each class, but its shape is "
            f"{matrix.shape}; for two classes, pass numpy.column_stack([1 - p, p])"
        )
    check_one_per_row("pred_probs", len(matrix), len(index), noun="row")
    is_valid = (matrix >= 0).all(axis=1) & (np.abs(matrix.sum(axis=1) - 1) < 0.05)
    if not is_valid.all():
        raise ValueError(
            f"row {is_valid.argmin()} of pred_probs is no set of probabilities that "
            "sum to 1; pass the result of predict_proba, or a softmax of logits"
        )
    if frame is not None and has_names(frame):
        return _by_name(matrix, frame.columns.tolist(), classes.tolist())
    if matrix.shape[1] != len(classes):
        raise ValueError(
            f"pred_probs has {matrix.shape[1]} columns, but the classes are the "
            f"{listed(classes.tolist(), 'label')}; give a column for each in that "
            "order, or a data frame whose columns are named by class"
        )
    return matrix


def _by_name(matrix: Floats, names: list[Any], classes: list[Any]) -> Floats:
    """Spellings that were merged add up, and a placeholder's column is dropped."""
    exact = {str(name): code for code, name in enumerate(classes)}
    loose = {label_key(str(name)): code for code, name in enumerate(classes)}
    codes = [exact.get(str(name), loose.get(label_key(str(name)))) for name in names]
    if absent := [name for code, name in enumerate(classes) if code not in codes]:
        raise ValueError(
            f"pred_probs has no column for the {listed(absent, 'label')}, only the "
            f"{listed(names, 'column')}; name them by class, or pass an array"
        )
    shares = np.zeros((len(matrix), len(classes)), np.float32)
    for column, code in zip(matrix.T, codes, strict=True):
        if code is not None:
            shares[:, code] += column
    return shares
