"""Kernel ridge regression, which follows a smooth border in many dimensions."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from gabriq._audit.poll import Codes, Floats, Poll
from gabriq._prepare.evidence import Rows, spread_over

from .vote import Vote, held_out_vote

_FIT_ROWS = 20_000
_MOST_CLASSES = 256
_LANDMARKS, _DENSE_LANDMARKS = 256, 1000
_PENALTIES = np.geomspace(0.01, 30, 8)
_FARTHEST = 4  # standard deviations, beyond which a row would be near no other


def vote(poll: Poll) -> Vote | None:
    if poll.n_classes > _MOST_CLASSES:
        return None
    features = poll.features
    is_scaled = np.array([column.kind == "number" for column in features.columns])
    reach = np.where(is_scaled[features.owners], _FARTHEST, np.inf)
    n_landmarks = _DENSE_LANDMARKS if poll.is_dense.any() else _LANDMARKS
    fit = partial(
        KernelRidge, features.points, reach, poll.codes, poll.n_classes, n_landmarks
    )
    return held_out_vote(
        poll, poll.splits(_FIT_ROWS), fit, max(n_landmarks, len(reach))
    )


class KernelRidge:
    """Regresses the classes' indicators on a Gaussian kernel around some landmarks.

    The kernel is exp(-|a - b|^2 / w), with w the mean squared distance between rows.
    Nystrom's features F (Williams and Seeger 2001) make it a ridge regression, in which
    the fit f of a row with leverage h and target t becomes (f - h t) / (1 - h) once the
    row is left out (Allen 1974). The penalty is the one whose such fits are best.
    """

    def __init__(
        self,
        points: Floats,
        reach: Floats,
        codes: Codes,
        n_classes: int,
        n_landmarks: int,
        train: Rows,
    ) -> None:
        self._points, self._reach, self._codes = points, reach, codes
        self._n_rows, self._indicators = len(train), np.eye(n_classes)
        landmarks = spread_over(train, n_landmarks)
        sample = points[landmarks].clip(-reach, reach)
        self._centre = sample.mean(axis=0)
        self._unit = np.sqrt(2 * sample.var(axis=0).sum()) or 1
        self._landmarks = self._scaled(landmarks)

        # F = K(rows, landmarks) K(landmarks, landmarks)^(-1/2), centred, and turned so
        # that its columns are orthogonal.
        values, axes = np.linalg.eigh(self._kernel(landmarks))
        is_kept = values > 1e-6 * values[-1]
        root = axes[:, is_kept] / np.sqrt(values[is_kept])
        kernel = self._kernel(train)
        self._mean_kernel = kernel.mean(axis=0)
        kernel -= self._mean_kernel
        energies, turn = np.linalg.eigh(root.T @ (kernel.T @ kernel) @ root)
        self._basis = root @ turn
        features, targets = kernel @ self._basis, self._indicators[codes[train]]
        self._priors = targets.mean(axis=0)
        self._projections = features.T @ targets

        def error(shrinkage: Floats, leverages: Floats) -> float:
            residuals = targets - self._fit(features, shrinkage)
            return float(
                np.sum((residuals / np.maximum(1 - leverages, 1e-9)[:, None]) ** 2)
            )

        shrinkages = 1 / (energies + _PENALTIES[:, None])
        leverages = self._leverages(features, shrinkages)
        self._shrinkage = shrinkages[np.argmin([*map(error, shrinkages, leverages)])]

    def __call__(self, rows: Rows, is_fitted: NDArray[np.bool_]) -> Floats:
        kernel = self._kernel(rows) - self._mean_kernel
        fits = self._priors + kernel @ (
            self._basis @ (self._shrinkage[:, None] * self._projections)
        )
        leverages = self._leverages(kernel[is_fitted] @ self._basis, self._shrinkage)[
            :, None
        ]
        own = self._indicators[self._codes[rows[is_fitted]]]
        fits[is_fitted] = (fits[is_fitted] - leverages * own) / np.maximum(
            1 - leverages, 1e-9
        )
        shares: Floats = fits.clip(0, None)
        return shares

    def _fit(self, features: Floats, shrinkage: Floats) -> Floats:
        fits: Floats = self._priors + features @ (
            shrinkage[:, None] * self._projections
        )
        return fits

    def _leverages(self, features: Floats, shrinkages: Floats) -> Floats:
        leverages: Floats = shrinkages @ (features**2).T + 1 / self._n_rows
        return leverages

    def _scaled(self, rows: Rows) -> Floats:
        scaled: Floats = (
            self._points[rows].clip(-self._reach, self._reach) - self._centre
        ) / self._unit
        return scaled

    def _kernel(self, rows: Rows) -> Floats:
        x = self._scaled(rows)
        exponents: Floats = x @ (2 * self._landmarks.T)
        exponents -= np.einsum("ij,ij->i", x, x)[:, None]
        exponents -= np.einsum("ij,ij->i", self._landmarks, self._landmarks)
        return np.exp(exponents, out=exponents)
