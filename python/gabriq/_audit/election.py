"""Holding the vote, and what each row's label comes to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gabriq._graph.neighbor_graph import NeighborGraph
from gabriq._inputs.labels import NO_LABEL
from gabriq._prepare.association import Association
from gabriq._prepare.evidence import Rows, spread_over
from gabriq._prepare.features import Features

from .doubt import SUSPECT, DoubtModel, beats_chance, standing, winners
from .electorate import Question, electorate
from .poll import Codes, Floats, Poll
from .pooling import Classes, Pool, ballots, fit_pool
from .voters import Vote, ask_voters
from .voters.vote import TOP_CLASSES, chunks

_FIT_VALUES = 100_000  # rows times classes, plenty for a few weights
_MOSTLY_MISSING = 1 / 3  # of the columns' importance


@dataclass(frozen=True, eq=False)
class Outcome:
    """What the vote says of every row. The scores are NaN without a label."""

    probabilities: "csr_array[Any]"
    suggested: Classes
    quality: Floats
    doubt: Floats
    dissenters: NDArray[np.int32]
    originals: Rows
    """The row that stood for each row and its copies."""
    accuracy: float
    is_informative: bool
    """Whether the vote follows the labels more than by chance."""
    is_spared: NDArray[np.bool_]
    """The classes whose rows cannot be suspects."""
    importances: Floats
    """For each input column; they sum to 1, unless none matters."""
    graph: NeighborGraph
    graph_rows: Rows
    """For each row, the row of `graph` that stands for it."""

    @property
    def is_suspect(self) -> NDArray[np.bool_]:
        return self.doubt > SUSPECT


def hold_vote(question: Question) -> Outcome:
    poll, polled, originals, place = electorate(question)
    votes = ask_voters(poll)
    sample = spread_over(poll.labelled, _FIT_VALUES // min(poll.n_classes, TOP_CLASSES))
    fitted = ballots([*votes.values()], poll.priors, sample)
    pool = fit_pool(fitted, poll.codes[sample], poll.n_classes)
    p, classes = _pooled(pool, [*votes.values()], poll.priors, place)

    codes, known = question.codes, question.codes != NO_LABEL
    labels = np.where(known, codes, 0)
    rows = standing(p, classes, labels, pool.noise)
    voting = polled[poll.labelled]
    voting = voting[known[voting]]
    model = DoubtModel(
        type(rows)(*(part[voting] for part in rows)), labels[voting], pool.noise
    )
    is_informative = beats_chance(
        pool.probabilities(fitted.log_shares),
        fitted.classes,
        poll.codes[sample],
        poll.n_classes,
        _design_effect(poll, sample),
    )
    importances = _importances(poll.features, votes) * is_informative
    # Where the vote may as well be at fault as the label, the doubt is halved.
    is_excused = model.is_spared[labels] | _lacks_features(
        question.features, importances
    )
    doubt = model.doubt(rows, labels) * np.where(
        is_excused | (not is_informative), SUSPECT, 1
    )

    starts = np.arange(0, classes.size + 1, len(classes))
    weights = dict(zip(votes, pool.weights.tolist(), strict=False))
    # The neighbours to show are those whose vote counts most.
    near = votes[
        max(votes, key=lambda v: (votes[v].dissenters is not None, weights[v]))
    ].dissenters
    assert near is not None
    return Outcome(
        probabilities=csr_array(
            (p.T.ravel(), classes.T.ravel(), starts), (len(codes), poll.n_classes)
        ),
        suggested=winners(p, classes),
        quality=np.where(known, rows.own / (rows.own + rows.rival), np.nan),
        doubt=np.where(known, doubt, np.nan),
        dissenters=_dissenters(near[place], polled, codes),
        originals=originals,
        accuracy=float(np.mean(~rows.is_lost[known])),
        is_informative=is_informative,
        is_spared=model.is_spared,
        importances=importances,
        graph=poll.graph,
        graph_rows=place,
    )


def _pooled(
    pool: Pool, votes: list[Vote], priors: Floats, rows: Rows
) -> tuple[Floats, Classes]:
    """The probabilities and their classes, as (candidate, row)."""
    shape = min(len(priors), TOP_CLASSES), len(rows)
    p, classes = np.empty(shape), np.empty(shape, np.int32)
    for part in chunks(len(rows), shape[0] * len(votes)):
        classes[:, part], log_shares = ballots(votes, priors, rows[part])
        p[:, part] = pool.probabilities(log_shares)
    return p, classes


def _design_effect(poll: Poll, rows: Rows) -> float:
    """Kish's 1 + (m - 1) * kappa: how many rows of a group are worth one on its own."""
    if poll.groups is None:
        return 1
    groups, labels = poll.groups[rows], poll.codes[rows].astype(np.intp)
    kappa = Association((), rows, groups, labels, poll.n_classes).decides
    return float(1 + (np.bincount(groups)[groups].mean() - 1) * max(kappa, 0))


def _dissenters(
    near: NDArray[np.int32], polled: Rows, codes: Codes
) -> NDArray[np.int32]:
    rows = np.where(near < 0, -1, polled[near]).astype(np.int32)
    # A copy may have another label than its original, for which they were chosen.
    agrees = (rows >= 0) & (codes[rows] == codes[:, None])
    if agrees.any():
        rows[agrees] = -1
        rows = np.take_along_axis(rows, np.argsort(rows < 0, kind="stable"), axis=1)
    return rows


def _importances(features: Features, votes: dict[str, Vote]) -> Floats:
    """By the forest, or without one by the distances between the classes' means."""
    by_coordinate = votes.get("forest", votes["discriminant"]).importances
    totals = np.bincount(features.owners, by_coordinate, len(features.columns)).clip(0)
    shares: Floats = totals / (totals.sum() or 1)
    return shares


def _lacks_features(features: Features, importances: Floats) -> NDArray[np.bool_]:
    """The rows whose vote rests on values that were filled in."""
    missing, is_odd = np.zeros(len(features.points)), features.is_blank.copy()
    for position, cells in features.cells.items():
        # A missing category, or a gap that most rows have, is a value like any other.
        is_filled_in = cells.levels is None and features.columns[position].used
        if is_filled_in and cells.gaps is not None and cells.gaps.mean() < 0.2:
            missing += importances[position] * cells.gaps
        if is_filled_in and cells.odd is not None:
            is_odd |= cells.odd
    return is_odd | (missing > _MOSTLY_MISSING)
