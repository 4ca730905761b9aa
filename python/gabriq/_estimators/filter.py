"""Dropping the rows whose label disagrees with their surroundings."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import validate_data

from gabriq._audit import audit
from gabriq._core import TIE
from gabriq._graph.quality import quality_samples
from gabriq._inputs.labels import Labels, encode_labels
from gabriq._inputs.options import check_choice
from gabriq._inputs.points import refuse_dask

Rule = Literal["suspect", "class_mean"]


class OverlapFilter(OneToOneFeatureMixin, BaseEstimator):  # type: ignore[misc]
    """Drop training rows whose label disagrees with their Gabriel neighbours.

    A sampler for ``imblearn.pipeline.Pipeline``. It never empties a class: one that
    would lose every row keeps those of the highest quality.

    Parameters
    ----------
    rule : {"suspect", "class_mean"}, default="suspect"
        - ``"suspect"``: drop the suspects of `audit`. It takes raw tables, texts and
          sparse matrices.
        - ``"class_mean"``: drop the rows whose share of neighbours with their own label
          is below their class's mean (Torres et al., 2015). This clears the margin of
          right labels too. It takes finite coordinates, as they are.
    classes : array-like, optional
        The labels whose rows may be dropped; by default, all. Every row still votes.
    n_jobs : int or None, default=-1
        Number of threads; -1 uses every core. It never changes the result.

    Attributes
    ----------
    sample_indices_ : ndarray of shape (n_kept,)
        Positions of the rows kept, in increasing order.
    sampling_strategy_ : dict
        The number of rows kept of each class.
    quality_ : ndarray of shape (n_samples,)
        The rule's score for every row given, from 0 to 1.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5]], ["a", "a", "a", "b", "b", "b"]
    >>> OverlapFilter(rule="class_mean").fit_resample(X, y)
    ([[0], [1], [4], [5]], ['a', 'a', 'b', 'b'])
    """

    _sampling_type = (
        "bypass"  # imbalanced-learn's word for a sampler with no target sizes
    )

    def __init__(
        self,
        *,
        rule: Rule = "suspect",
        classes: ArrayLike | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.rule = rule
        self.classes = classes
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Find the rows to keep. ``groups`` is as for `audit`."""
        check_choice("rule", self.rule, get_args(Rule))
        refuse_dask(X)
        if y is not None and type_of_target(y) == "multilabel-indicator":
            y = _from_indicators(np.asarray(y))
        if self.rule == "class_mean":
            if groups is not None:
                raise ValueError('groups needs rule="suspect"')
            X, _ = validate_data(self, X, y)
        elif nw.dependencies.is_into_dataframe(X) or _holds_texts_or_records(X):
            validate_data(
                self, X, y, skip_check_array=True
            )  # The audit reads any cell.
        else:
            X, _ = validate_data(
                self, X, y, accept_sparse="csr", ensure_all_finite="allow-nan"
            )
        labels = check_classes(y)
        spared = self._spared(labels.classes)[labels.codes]

        if self.rule == "suspect":
            found = audit(X, y, groups=groups, n_jobs=self.n_jobs).rows
            quality, kept = found["quality"].to_numpy(), ~found["suspect"].to_numpy()
        else:
            codes = labels.codes
            quality = quality_samples(X, codes, method="count", n_jobs=self.n_jobs)
            means = np.bincount(codes, quality) / np.bincount(codes)
            kept = quality >= means[codes] - TIE
        self.quality_ = quality
        rows = keep_every_class(kept | spared, np.nan_to_num(quality), labels.codes)
        sizes = np.bincount(labels.codes[rows]).tolist()
        self.sample_indices_ = rows
        self.sampling_strategy_ = dict(zip(labels.classes.tolist(), sizes, strict=True))
        return self

    def fit_resample(self, X: Any, y: Any, groups: Any = None) -> tuple[Any, Any]:
        """Return the rows kept of ``X`` and ``y``, with their types and index."""
        kept = self.fit(X, y, groups).sample_indices_
        return _take(X, kept), _take(y, kept)

    def _spared(self, classes: NDArray[Any]) -> NDArray[np.bool_]:
        if self.classes is None:
            return np.zeros(len(classes), dtype=bool)
        if np.ndim(self.classes) == 1:
            chosen = set(encode_labels(self.classes, name="classes").classes.tolist())
            if chosen.issubset(classes.tolist()):
                return np.array([label not in chosen for label in classes.tolist()])
        raise ValueError(
            f"classes must be a list of labels of y, which has {classes}, but it is "
            f"{self.classes!r}"
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = self.rule == "suspect"
        return tags


def _holds_texts_or_records(X: Any) -> bool:
    rows = X if isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1 else ()
    return not issparse(rows) and isinstance(next(iter(rows), None), str | Mapping)


def _from_indicators(y: NDArray[Any]) -> NDArray[np.intp]:
    if (y.sum(axis=1) != 1).any():
        raise ValueError(
            "Multilabel and multioutput targets are not supported; give one label per "
            "row"
        )
    classes: NDArray[np.intp] = y.argmax(axis=1)
    return classes


def check_classes(y: ArrayLike) -> Labels:
    """Encode ``y``, with scikit-learn's errors for a quantity or a single class."""
    labels = encode_labels(y)
    check_classification_targets(y)
    if len(labels.classes) < 2:
        raise ValueError(
            "The number of classes has to be greater than one; got "
            f"{len(labels.classes)} class"
        )
    return labels


def keep_every_class(
    kept: NDArray[np.bool_], quality: NDArray[np.float64], codes: NDArray[np.uint32]
) -> NDArray[np.intp]:
    """The positions of the rows kept, and of the best in each class that has none."""
    emptied = np.bincount(codes, kept) == 0
    best = np.zeros(len(emptied))
    np.maximum.at(best, codes, quality)
    return np.flatnonzero(kept | emptied[codes] & (quality >= best[codes] - TIE))


def _take(rows: Any, positions: NDArray[np.intp]) -> Any:
    if isinstance(rows, list | tuple):
        return [rows[position] for position in positions]
    if issparse(rows):
        return rows.tocsr()[positions].asformat(rows.format)  # type: ignore[attr-defined]
    table = nw.from_native(rows, eager_only=True, allow_series=True, pass_through=True)
    return nw.to_native(table[positions], pass_through=True)
