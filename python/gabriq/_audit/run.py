"""The audit, from the user's table to its result."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gabriq._graph.threads import n_threads
from gabriq._inputs.blas import quiet_blas
from gabriq._inputs.labels import NO_LABEL
from gabriq._inputs.neighbor_lists import Neighbors
from gabriq._prepare.columns import Kind, column_table
from gabriq._prepare.dataset import Dataset, load_dataset
from gabriq._prepare.language_model import Embed

from .checks import CHECKS, Evidence
from .checks.overlap import summarise_classes
from .election import hold_vote
from .electorate import Question
from .odd_ones_out import with_odd_ones_out
from .poll import Codes
from .result import Audit
from .review import Basis, Review, labels_as_given
from .voters.given import check_pred_probs


def audit(
    X: Any,
    y: Any,
    *,
    ignore: Hashable | Iterable[Hashable] = (),
    kinds: Mapping[Any, Kind] | None = None,
    groups: Any = None,
    pred_probs: Any = None,
    embed: Embed | None = None,
    neighbors: Neighbors = None,
    n_jobs: int | None = -1,
) -> Audit:
    """Find the labels that disagree with similar rows, and the classes that overlap.

    The other rows vote on the class of each row, as its neighbours and through a few
    models. Neither its own label, nor a copy of it, nor its group has a say.

    Parameters
    ----------
    X : table, array, sparse matrix or list of texts
        A raw table (pandas, polars, Arrow, a dict of columns or a list of records), or
        embeddings. It is prepared as by `Preparer`, and ``columns`` says how.
    y : array-like of shape (n_samples,), or the name of a column of X
        Labels of any type. A row without one gets a suggestion, but no score.
    ignore : column name or list of them, default=()
        Columns that are no features.
    kinds : dict, optional
        For any column, ``"number"``, ``"category"``, ``"date"``, ``"text"`` or ``"id"``
        in place of the guess. Labels that are declared a category are taken as they
        are.
    groups : array-like of shape (n_samples,), or the name of a column of X, optional
        Each row's subject, such as a patient. By default, an ID within which the label
        hardly varies is taken as the group.
    pred_probs : array-like or DataFrame of shape (n_samples, n_classes), optional
        Out-of-sample probabilities from a model of your own, as one more voter. Columns
        are matched by name, or else follow the sorted classes.
    embed : str, path or callable, optional
        For text: a language model's name or folder, or a function from a list of texts
        to a matrix. Without it, text is read by its words, and nothing is downloaded.
    neighbors : array-like or sparse matrix, optional
        Neighbour lists from an index of your own, in place of the exact search.
    n_jobs : int or None, default=-1
        Number of threads; -1 uses every core. It never changes the result.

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
    if y is None:
        raise ValueError("y is None; pass the labels, or the name of their column")
    threads = n_threads(n_jobs)
    dataset = load_dataset(
        X, y, ignore=ignore, kinds=kinds, groups=groups, embed=embed, n_threads=threads
    )
    with quiet_blas(dataset.points.size):
        given = labels_as_given(X, y, dataset.index)
        return _audit(dataset, given, pred_probs, neighbors, threads)


def _audit(
    dataset: Dataset,
    given: pd.Series,
    pred_probs: Any,
    neighbors: Neighbors,
    threads: int,
) -> Audit:
    assert dataset.labels is not None
    codes, values = dataset.labels
    names = pd.Index(values, name="label", tupleize_cols=False).infer_objects()
    question = Question(
        dataset.features,
        codes,
        len(names),
        dataset.order,
        None if dataset.groups is None else dataset.groups.codes,
        neighbors,
        None
        if pred_probs is None
        else check_pred_probs(pred_probs, values, dataset.index),
        threads,
    )
    outcome = hold_vote(question)
    outcome = with_odd_ones_out(outcome, question, outcome.originals)
    if dataset.groups is not None and dataset.groups.is_guess:
        outcome = with_odd_ones_out(outcome, question, dataset.groups.codes)
    classes, overlap = summarise_classes(outcome, codes, names)
    evidence = Evidence(dataset, question, outcome, classes)
    findings = {name: check(evidence) for name, check in CHECKS.items()}

    rows = {"label": _given_labels(names, codes)}
    for finding in findings.values():
        rows |= finding.rows
    columns = column_table(dataset.features.columns)
    columns.insert(3, "importance", outcome.importances)
    basis = Basis(
        given=given,
        classes=names,
        codes=codes,
        doubt=outcome.doubt,
        suggested=outcome.suggested,
        is_spared=np.isin(codes, np.flatnonzero(outcome.is_spared))
        | dataset.features.is_blank,
        probabilities=outcome.probabilities,
        points=dataset.points,
        point_of_row=outcome.graph.point_of_row[outcome.graph_rows],
        order=dataset.order,
    )
    return Audit(
        rows=pd.DataFrame(rows, index=dataset.index, copy=False),
        columns=columns,
        classes=classes,
        accuracy=outcome.accuracy,
        baseline=float(classes["size"].max() / classes["size"].sum()),
        notes=(
            *dataset.notes,
            *(n for found in findings.values() for n in found.notes),
        ),
        points=dataset.points,
        neighbor_positions=outcome.dissenters,
        _findings=findings,
        _table=dataset.table,
        _probabilities=outcome.probabilities,
        _overlap=overlap,
        _review=Review(basis),
    )


def _given_labels(names: pd.Index, codes: Codes) -> Any:
    missing = codes == NO_LABEL
    # Plain integers and booleans would become floats and objects to hold a gap.
    values = (
        pd.array(names.to_numpy())
        if missing.any() and names.dtype.kind in "biu"
        else names.array
    )
    return values.take(np.where(missing, -1, codes.astype(np.intp)), allow_fill=True)
