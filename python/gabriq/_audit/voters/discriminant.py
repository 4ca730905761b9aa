"""A linear discriminant, which sees a trend that is too faint for neighbours."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from gabriq._audit.poll import Codes, Floats, Poll
from gabriq._prepare.evidence import Rows, members

from .vote import Vote, held_out_vote

_FIT_ROWS = 50_000
_RIDGE = 0.01


def vote(poll: Poll) -> Vote:
    points, codes, fitted = poll.ranks, poll.codes, []

    def fit(train: Rows) -> "Discriminant":
        fitted.append(Discriminant(points, codes, train, poll.n_classes))
        return fitted[-1]

    most = max(_FIT_ROWS, 20 * poll.n_classes)
    found = held_out_vote(poll, poll.splits(most), fit, points.shape[1])
    return found._replace(importances=fitted[0].relevance if fitted else None)


class Discriminant:
    """Gaussian classes with one covariance, from which a row can be taken out again.

    With m_c the mean and n_c the size of class c, and S the pooled covariance, the
    score

        log n_c - 1/2 * n_c / (n_c + 1) * (x - m_c)' S^-1 (x - m_c)

    allows for the error in the mean (Geisser 1964). For a row that was fitted, all
    three are those without it, by the updates of Lachenbruch (1967).
    """

    def __init__(
        self, points: Floats, codes: Codes, train: Rows, n_classes: int
    ) -> None:
        self._points, self._codes, self._n_rows = points, codes, len(train)
        sample, labels = points[train].astype(float), codes[train]
        self._centre = sample.mean(axis=0)
        sample -= self._centre
        variances = np.einsum("ij,ij->j", sample, sample) / len(train)
        self._sizes = np.bincount(labels, minlength=n_classes)
        means = (
            members(labels, n_classes) @ sample / np.maximum(self._sizes, 1)[:, None]
        )
        between = self._sizes @ means**2 / len(train)
        self.relevance: NDArray[np.float64] = between - variances * (
            n_classes - 1
        ) / len(train)
        """Each coordinate's variance between the classes, less what chance gives."""
        sample -= means[labels]
        self._whiten = Whitener(sample, variances.mean())
        self._means = self._whiten(means)  # From here on, S is the identity.

    def __call__(self, rows: Rows, is_fitted: NDArray[np.bool_]) -> Floats:
        x, means = self._whiten(self._points[rows] - self._centre), self._means
        labels = np.where(is_fitted, self._codes[rows], 0)
        squares = _row_dots(x, x)[:, None] - 2 * x @ means.T + _row_dots(means, means)

        # Without the row, S loses g u u' for its residual u. By Sherman and Morrison,
        # a' S^-1 a then gains (a' u)^2 * g / (1 - g u' u).
        residuals = (x - means[labels]) * is_fitted[:, None]
        own_size = self._sizes[labels]
        loss = own_size / np.maximum(own_size - 1, 1) / self._n_rows
        gain = loss / np.maximum(1 - loss * _row_dots(residuals, residuals), 1e-9)
        along = _row_dots(x, residuals)[:, None] - residuals @ means.T
        squares += gain[:, None] * along**2

        # Without the row, its class is smaller, and its mean n / (n - 1) times as far.
        is_own = is_fitted[:, None] & (labels[:, None] == np.arange(len(means)))
        sizes = self._sizes - is_own
        some = np.maximum(sizes, 1)
        squares *= (self._sizes / some) ** 2
        scores = np.log(some) - some / (some + 1) * squares / 2
        shares: Floats = softmax(np.where(sizes > 0, scores, -1e300), axis=1)
        return shares


class Whitener:
    """The map x -> x (S + r v I)^(-1/2), for the covariance S of a centred ``sample``.

    With v the ``variance`` of a typical coordinate, the ridge r = 0.01 + d / n shrinks
    S towards the identity, the more so the fewer rows there are for each coordinate
    (compare Ledoit and Wolf 2004). The map is defined up to a rotation.
    """

    def __init__(self, sample: Floats, variance: float) -> None:
        n, width = sample.shape
        if width <= n:
            variances, self._axes = np.linalg.eigh(sample.T @ sample / n)
        else:  # Only the span of the rows, as the covariance matrix would be huge.
            _, lengths, axes = np.linalg.svd(sample, full_matrices=False)
            variances, self._axes = lengths**2 / n, axes.T
        ridge = (_RIDGE + width / n) * (variance or 1)
        self._scales = (np.maximum(variances, 0) + ridge) ** -0.5
        self._scale_outside_span = ridge**-0.5 if width > n else 0

    def __call__(self, rows: Floats) -> Floats:
        rest = self._scale_outside_span
        whitened: Floats = rows @ (self._axes * (self._scales - rest))
        return whitened @ self._axes.T + rest * rows if rest else whitened


def _row_dots(a: Floats, b: Floats) -> Floats:
    dots: Floats = np.einsum("ij,ij->i", a, b)
    return dots
