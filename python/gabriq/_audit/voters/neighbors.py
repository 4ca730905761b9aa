"""The vote of a row's Gabriel neighbours, as in the "rank" score."""

from collections.abc import Callable

import numpy as np

from gabriq._audit.poll import Floats, Poll
from gabriq._graph.neighbor_graph import NeighborGraph
from gabriq._inputs.labels import NO_LABEL
from gabriq._prepare.evidence import Rows, members, spread_over

from .vote import Vote, blank_vote

_FIT_ROWS = 50_000
_CHANCE_RELEVANCE = 200  # set on the design half of benches/label_noise.py


def as_prepared(poll: Poll) -> Vote:
    return _vote(poll, lambda train: poll.features.points, poll.graph)


def by_relevance(poll: Poll) -> Vote | None:
    """Among ranks, each stretched by how far apart it sets the classes.

    The stretch is the root of the variance between the classes. Among many columns some
    are relevant by chance, through which a row's own label would pull it towards its
    class; a floor under all the variances drowns that.
    """
    if poll.is_dense.any() or len(poll.is_dense) < 2:
        return None

    def view(train: Rows) -> Floats:
        train = spread_over(train, _FIT_ROWS)
        sample, labels, n = (
            poll.ranks[train].astype(float),
            poll.codes[train],
            len(train),
        )
        sums = members(labels, poll.n_classes) @ (sample - sample.mean(axis=0))
        sizes = np.bincount(labels, minlength=poll.n_classes).clip(1)
        between = (sums**2 / sizes[:, None]).sum(axis=0) / n
        floor = _CHANCE_RELEVANCE * (poll.n_classes - 1) * np.sqrt(len(between)) / n**2
        stretched: Floats = poll.ranks * np.sqrt(between + floor).astype(np.float32)
        return stretched

    return _vote(poll, view, None)


def _vote(
    poll: Poll, view: Callable[[Rows], Floats], graph: NeighborGraph | None
) -> Vote:
    """``view`` gives all rows' points, told the rows from whose labels it may learn."""
    found, codes, n_classes = blank_vote(poll), poll.codes, poll.n_classes

    def graph_of_all(train: Rows) -> NeighborGraph:
        return graph or NeighborGraph(
            view(train), neighbors=poll.neighbors, n_jobs=poll.n_threads
        )

    if poll.groups is None:
        shares, dissenters = graph_of_all(poll.labelled).vote(codes, n_classes)
        found.put(slice(None), shares)
        return found._replace(dissenters=dissenters)

    dissenters = np.full((len(codes), 5), -1, np.int32)
    for train, test, _ in poll.folds():
        if poll.neighbors is not None:
            hidden = codes.copy()
            hidden[test] = NO_LABEL
            votes = graph_of_all(train).vote(hidden, n_classes)
            shares, near = votes.shares[test], votes.dissenters[test]
        # In one graph of all rows, a subject's own rows would crowd out the rest.
        else:
            points = view(train)
            known = NeighborGraph(points[train], n_jobs=poll.n_threads)
            shares, near = known.vote_on(
                points[test], codes[test], codes[train], n_classes
            )
            near = np.where(near < 0, -1, train[near])
        found.put(test, shares)
        dissenters[test] = near
    return found._replace(dissenters=dissenters)
