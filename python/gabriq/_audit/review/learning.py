"""How answers move the doubt of the other rows.

This is Gaussian-process classification of "the label is wrong" (Rasmussen and Williams
2006, chapter 3), at the mode of its posterior. For a row at x with the label y,

    log odds = z + traits . b + sum over c of leaning[c] f_c(x).

z is the log odds of the audit's doubt. The traits say which rows share a label, a rival
or a point. The field f_c says where class c is commoner than the vote took it to be.
The leaning is -1 for y, and shares out +1 among its rivals by their votes.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert
from scipy.optimize import minimize
from scipy.sparse import csr_array, hstack
from scipy.special import expit

from gabriq._audit.poll import Floats
from gabriq._audit.voters.vote import chunks
from gabriq._inputs.points import Points
from gabriq._prepare.evidence import Rows

_MOST_FIELDS = 12  # More classes than this share the fields, in random mixtures.
# These bound the time of one answer: benches/review.py speed.
_MOST_LANDMARKS, _MOST_EFFECTS, _MOST_VALUES, _FEWEST_LANDMARKS = 768, 2048, 1 << 24, 32
_HEIGHT = 0.25  # of the viewpoint above the centre, in median distances from it
_JITTER = 1e-3  # added to the landmarks' kernel, which copies make singular


class Variances(NamedTuple):
    """Of the effects on the log odds, before answers: benches/review.py constants."""

    offset: float = 0.3
    """For all rows, for each label, and for each pair of label and rival."""
    slope: float = 0.05
    """Of z, for all rows and for each label."""
    field: float = 4
    copies: float = 4
    """For the rows that share a point and a label."""


@dataclass(frozen=True, eq=False)
class Learner:
    """Every effect is scaled to be standard normal before any answer."""

    prior: Floats
    traits: "csr_array[Any]"
    places: NDArray[np.float32]
    """(row, landmark): a field is these times its effects."""
    leanings: NDArray[np.float32]
    """(row, field)"""

    def log_odds(self, rows: Rows, is_wrong: NDArray[np.bool_]) -> Floats:
        """Of every row, given which of ``rows`` were wrong."""
        traits = self.traits[rows]
        used, columns = np.unique(traits.indices, return_inverse=True)
        answered = Learner(
            self.prior[rows],
            csr_array((traits.data, columns, traits.indptr)),
            self.places[rows].astype(float),
            self.leanings[rows].astype(float),
        )
        found = answered._most_probable(is_wrong)
        effects = np.zeros(self.traits.shape[1])
        effects[used] = found[: len(used)]
        return self._predict(effects, found[len(used) :].astype(self.places.dtype))

    def _predict(self, of_traits: Floats, of_fields: NDArray[Any]) -> Floats:
        fields = self.places @ of_fields.reshape(self.places.shape[1], -1)
        local = np.einsum("rf,rf->r", fields, self.leanings)
        odds: Floats = self.prior + self.traits @ of_traits + local
        return odds

    def _most_probable(self, is_wrong: NDArray[np.bool_]) -> Floats:
        """The effects that minimise the log loss plus half their squared length."""
        n_traits, by_trait = self.traits.shape[1], self.traits.T
        squares = np.append(
            self.traits.power(2).sum(axis=0), self.places.T**2 @ self.leanings**2
        )
        # Measured by its usual curvature, every effect takes equally few steps.
        unit = (1 + squares / 8) ** -0.5

        def loss(steps: Floats) -> tuple[float, Floats]:
            effects = steps * unit
            odds = self._predict(effects[:n_traits], effects[n_traits:])
            misfit = np.logaddexp(0, np.where(is_wrong, -odds, odds)).sum()
            excess = expit(odds) - is_wrong
            gradient = np.append(
                by_trait @ excess, self.places.T @ (excess[:, None] * self.leanings)
            )
            return misfit + effects @ effects / 2, (gradient + effects) * unit

        options: Any = {"ftol": 0, "gtol": 3e-3, "maxiter": 200, "maxcor": 5}
        start = np.zeros(len(unit))
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        effects: Floats = found.x * unit
        return effects


def traits_of(
    prior: Floats,
    labels: NDArray[np.intp],
    rivals: NDArray[np.intp],
    point_of_row: NDArray[np.uint32],
    variances: Variances,
) -> "csr_array[Any]":
    def shared(keys: NDArray[Any], values: Floats) -> "csr_array[Any]":
        """A column for each key, so that only rows with equal keys covary."""
        columns = np.unique(keys, return_inverse=True)[1]
        return csr_array((values, columns, np.arange(len(keys) + 1)))

    everyone, n_labels = np.zeros(len(prior)), labels.max() + 1
    offsets = everyone + np.sqrt(variances.offset)
    slopes = prior * np.sqrt(variances.slope)
    copies = point_of_row.astype(np.intp) * n_labels + labels
    parts = [
        shared(everyone, offsets),
        shared(labels, offsets),
        shared(rivals * n_labels + labels, offsets),
        shared(everyone, slopes),
        shared(labels, slopes),
        shared(copies, everyone + np.sqrt(variances.copies)),
    ]
    return csr_array(hstack(parts, format="csr"))


def leanings_of(
    rival_votes: "csr_array[Any]", labels: NDArray[np.intp], variance: float
) -> NDArray[np.float32]:
    n_classes = rival_votes.shape[1]
    if n_classes <= _MOST_FIELDS:
        mixtures = helmert(n_classes).T  # A leaning sums to 0, which saves a field.
    else:
        mixtures = np.random.default_rng(0).normal(size=(n_classes, _MOST_FIELDS))
        mixtures /= np.linalg.norm(mixtures, axis=1, keepdims=True)
    totals = np.maximum(rival_votes.sum(axis=1), np.finfo(float).tiny)
    leanings = rival_votes @ mixtures / totals[:, None] - mixtures[labels]
    scaled: NDArray[np.float32] = (leanings * np.sqrt(variance)).astype(np.float32)
    return scaled


def places_of(points: Points, sample: Rows, n_fields: int) -> NDArray[np.float32]:
    """Coordinates whose products come near the kernel exp(-|u - u'|^2).

    u is a point's direction from the centre, as seen from above the data. So a wild
    value cannot take a row far from all others. The first rows of ``sample`` are the
    landmarks of Nystroem's method (Williams and Seeger 2001).
    """
    affordable = min(_MOST_EFFECTS // n_fields, _MOST_VALUES // len(points))
    chosen = sample[: np.clip(affordable, _FEWEST_LANDMARKS, _MOST_LANDMARKS)]
    centre = points[chosen].mean(axis=0, dtype=float)
    radius = np.median(np.linalg.norm(points[chosen] - centre, axis=1)) or 1

    def directions(rows: Rows | slice) -> Floats:
        offsets = (points[rows] - centre) / radius
        lifted = np.column_stack([offsets, np.full(len(offsets), _HEIGHT)])
        units: Floats = lifted / np.linalg.norm(lifted, axis=1, keepdims=True)
        return units

    landmarks = directions(chosen)

    def kernel(units: Floats) -> Floats:
        return np.exp(2 * (units @ landmarks.T - 1))

    values, vectors = np.linalg.eigh(kernel(landmarks))
    whitening = vectors / np.sqrt(values + _JITTER)
    places = np.empty((len(points), len(chosen)), np.float32)
    for part in chunks(len(points), max(points.shape[1], len(chosen))):
        places[part] = kernel(directions(part)) @ whitening
    return places
