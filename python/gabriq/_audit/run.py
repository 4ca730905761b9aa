"""The audit, from the user's table to its result."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from gabriq._inputs.labels import NO_LABEL
from gabriq._inputs.neighbor_lists import Neighbors
from gabriq._prepare import prepare, split_inputs

from .blas import quiet_blas
from .judge import Judgement, judge
from .result import Audit
from .voters import Array, collect_ballots
from .wording import caveats, verdict


def audit(
    X: Any, y: Any, *, neighbors: Neighbors = None, n_jobs: int | None = -1
) -> Audit:
    """Find the wrong labels, the classes that overlap and the reachable accuracy.

    The other rows vote on the class of each row. A row is a suspect when a wrong label
    explains its lost vote better than the overlap of the classes does.

    Parameters
    ----------
    X : array-like, pandas or polars DataFrame of shape (n_samples, n_features)
        A raw table or embeddings. Numbers are scaled, categories encoded and gaps
        filled; IDs, dates and free text are left out. ``notes`` lists each step.
    y : array-like of shape (n_samples,), or the name of a column of X
        Labels of any type. A row with None or NaN gets a suggestion, but no score.
    neighbors : array-like or sparse matrix, optional
        Neighbour lists from an index of your own, in place of the exact search.
    n_jobs : int or None, default=-1
        Threads for the search; -1 uses every core. It never changes the result.

    Returns
    -------
    Audit

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> y[10] = 2
    >>> audit(X, y).suspects[["label", "suggested"]]
        label  suggested
    10      2          0
    """
    features, (codes, values), index, left_out = split_inputs(X, y)
    points, notes, _ = prepare(features, codes)
    names = pd.Index(values, name="label", tupleize_cols=False).infer_objects()
    with quiet_blas(points.size):
        ballots = collect_ballots(points, codes, len(names), neighbors, n_jobs)
        found = judge(ballots, codes, len(names))
    candidates, point = ballots.candidates, ballots.point
    dissenters = ballots.dissenters[found.weights[:-1].argmax()]
    del ballots  # Its votes are the largest arrays here.

    known = codes != NO_LABEL
    rows = pd.DataFrame(
        {
            "label": _given_labels(names, codes),
            "quality": found.quality,
            "suspect": found.suspect,
            "suggested": names.array.take(found.suggested),
            "neighbors": _name_rows(dissenters, found.suggested != codes, index),
            "conflict": _conflicts(point, codes),
        },
        index=index,
        copy=False,
    )
    starts = np.arange(0, candidates.size + 1, len(candidates))
    probabilities = csr_array(
        (found.probabilities.T.ravel(), candidates.T.ravel(), starts),
        shape=(len(codes), len(names)),
    )
    classes, overlap = _summarise_classes(found, probabilities, codes, names)
    accuracy = float(np.mean(found.suggested == codes, where=known))
    baseline = float(classes["size"].max() / known.sum())
    return Audit(
        rows=rows,
        classes=classes,
        accuracy=accuracy,
        baseline=baseline,
        verdict=" ".join(verdict(rows, classes, accuracy, baseline, found.informative)),
        notes=(*left_out, *notes, *caveats(classes, point)),
        points=points,
        neighbor_positions=dissenters,
        _probabilities=probabilities,
        _overlap=overlap,
    )


def _given_labels(names: pd.Index, codes: Array) -> Any:
    missing = codes == NO_LABEL
    # Plain integers and booleans would become floats and objects to hold a gap.
    values = (
        pd.array(names.to_numpy())
        if missing.any() and names.dtype.kind in "biu"
        else names.array
    )
    return values.take(np.where(missing, -1, codes.astype(np.intp)), allow_fill=True)


def _name_rows(positions: Array, wanted: Array, index: pd.Index) -> Array:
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


def _conflicts(point: Array, codes: Array) -> Array:
    known = codes != NO_LABEL
    some_label = np.zeros(point.max() + 1, codes.dtype)
    some_label[point[known]] = codes[known]
    disputed = np.bincount(point, known & (some_label[point] != codes)) > 0
    conflicts: Array = known & disputed[point]
    return conflicts


def _summarise_classes(
    found: Judgement, probabilities: "csr_array[Any]", codes: Array, names: pd.Index
) -> tuple[pd.DataFrame, "csr_array[Any]"]:
    known = np.flatnonzero(codes != NO_LABEL)
    labels = codes[known]
    sizes = np.bincount(labels)
    mean = csr_array((1 / sizes[labels], (labels, known)), (len(names), len(codes)))
    overlap = mean @ probabilities
    pairs = overlap.tocoo()
    lost = np.where(pairs.row == pairs.col, -1, pairs.data)
    rival = np.lexsort((pairs.col, -lost.round(9), pairs.row))[overlap.indptr[:-1]]
    columns = {
        "size": sizes,
        "quality": mean @ found.quality,
        "flag_rate": np.bincount(labels, found.suspect[known]) / sizes,
        "confused_with": names.array.take(pairs.col[rival]),
        "overlap": pairs.data[rival],
    }
    return pd.DataFrame(columns, index=names), overlap
