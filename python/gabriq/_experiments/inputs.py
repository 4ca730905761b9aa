"""Taking an experiment's features and labels as the audit does."""

import warnings
from typing import Any

import numpy as np

from gabriq._inputs.labels import Labels
from gabriq._prepare import as_frame, split_inputs


def features_and_labels(X: Any, y: Any) -> tuple[Any, Labels]:
    """``X`` in its own type but without a column of labels, and the labels."""
    frame = as_frame(X)
    if frame is None:
        # A pipeline may take texts or a sparse matrix, so only the rows are counted.
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        return X, split_inputs(np.zeros((n_rows, 1)), y).labels
    inputs = split_inputs(frame, y)
    for note in inputs.notes:
        warnings.warn(note, stacklevel=3)
    kept = getattr(inputs.features, "columns", frame.columns)
    return (X if len(kept) == frame.shape[1] else X[list(kept)]), inputs.labels
