"""Who takes part in a vote: of a set of copies only one row, the original."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.util import hash_pandas_object

from gabriq._graph.neighbor_graph import NeighborGraph
from gabriq._inputs.labels import NO_LABEL
from gabriq._inputs.neighbor_lists import Neighbors
from gabriq._prepare.copies import find_originals, first_of_each
from gabriq._prepare.evidence import Rows
from gabriq._prepare.features import Features

from .near_copies import near_originals
from .poll import Codes, Floats, Poll
from .voters.vote import TOP_CLASSES

_CROWD = 0.02  # a share of copies from which they are removed, not just kept silent


@dataclass(frozen=True, eq=False)
class Question:
    """The data of one vote."""

    features: Features
    codes: Codes
    n_classes: int
    order: Rows
    groups: NDArray[np.intp] | None
    neighbors: Neighbors
    pred_probs: Floats | None
    n_threads: int


class Electorate(NamedTuple):
    poll: Poll
    polled: Rows
    """The rows that are in the poll."""
    originals: Rows
    """For each row, the one that stands for it and its copies."""
    places: Rows
    """For each row, the row of the poll whose vote it gets."""


def electorate(question: Question) -> Electorate:
    features, codes, order = question.features, question.codes, question.order
    everyone = np.arange(len(codes))
    originals = find_originals(features, codes, order)
    polled = _without_crowds(question, everyone, originals)
    graph = _graph(question, polled)
    originals = near_originals(features.points, codes, order, originals, polled, graph)
    votes = _commonest_labels(originals, codes, question.n_classes)
    votes[features.is_blank] = NO_LABEL  # They would all lie in one place.
    kept = _without_crowds(question, polled, originals)
    if np.count_nonzero(votes != NO_LABEL) < 2:  # Then copies are all there is.
        votes, originals, kept = codes, everyone, everyone
    if len(kept) != len(polled):
        polled, graph = kept, _graph(question, kept)

    is_whole = len(polled) == len(codes)
    rows = slice(None) if is_whole else polled
    poll = Poll(
        features if is_whole else features.of_rows(polled),
        votes[rows],
        question.n_classes,
        order if is_whole else np.argsort(np.argsort(order)[polled]),
        None if question.groups is None else question.groups[rows],
        graph,
        question.neighbors,
        None if question.pred_probs is None else question.pred_probs[rows],
        question.n_threads,
    )
    places = np.zeros(len(codes), np.intp)
    places[polled] = np.arange(len(polled))
    return Electorate(
        poll, polled, originals, places[originals][_first_alike(question)]
    )


def _without_crowds(question: Question, rows: Rows, originals: Rows) -> Rows:
    """Many copies would fill the neighbour lists. A few are not worth a new search."""
    kept = np.flatnonzero(originals == np.arange(len(originals)))
    is_crowded = 2 <= len(kept) < (1 - _CROWD) * len(rows)
    return kept if is_crowded and question.neighbors is None else rows


def _graph(question: Question, rows: Rows) -> NeighborGraph:
    points = question.features.points
    chosen = points if len(rows) == len(points) else points[rows]
    return NeighborGraph(
        chosen, neighbors=question.neighbors, n_jobs=question.n_threads
    )


def _first_alike(question: Question) -> Rows | slice:
    """Rows that nothing tells apart share one vote, which makes their order moot."""
    fingerprints, order = question.features.fingerprints, question.order
    if np.diff(fingerprints[order]).all():
        return slice(None)
    parts: list[NDArray[Any]] = [fingerprints, question.codes]
    if (groups := question.groups) is not None:  # One row is no group.
        parts.append(np.where(np.bincount(groups)[groups] > 1, groups, -1))
    if question.pred_probs is not None:
        parts += list(question.pred_probs.T[:TOP_CLASSES])
    table = pd.DataFrame(dict(enumerate(parts)))
    return first_of_each(hash_pandas_object(table, index=False).to_numpy(), order)


def _commonest_labels(originals: Rows, codes: Codes, n_classes: int) -> Codes:
    """Each original gets the one commonest label of its set, and any other row none."""
    votes = codes.copy()
    rows = np.flatnonzero(np.bincount(originals, minlength=len(codes))[originals] > 1)
    votes[rows] = NO_LABEL
    rows = rows[codes[rows] != NO_LABEL]
    pairs, counts = np.unique(
        originals[rows] * n_classes + codes[rows], return_counts=True
    )
    sets, labels = np.divmod(pairs, n_classes)
    most = np.zeros(len(codes), np.intp)
    np.maximum.at(most, sets, counts)
    is_top = counts == most[sets]
    wins = is_top & (np.bincount(sets, is_top, len(codes))[sets] == 1)
    votes[sets[wins]] = labels[wins]
    return votes
