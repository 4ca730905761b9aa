"""Dropping the rows whose label disagrees with their surroundings."""

from typing import Any, Literal, Self, get_args

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from gabriq._audit import audit
from gabriq._graph.quality import quality_samples
from gabriq._inputs.labels import Labels, encode_labels
from gabriq._inputs.options import check_choice
from gabriq._inputs.points import refuse_dask

Rule = Literal["suspect", "class_mean"]

_ROUNDING = 1e-9  # scores this close are equal, in whatever order they were summed


class OverlapFilter(BaseEstimator):  # type: ignore[misc]
    """Drop training rows whose label disagrees with their Gabriel neighbours.

    A sampler for ``imblearn.pipeline.Pipeline``. It never empties a class: one that
    would lose every row keeps those of the highest quality.

    Parameters
    ----------
    rule : {"suspect", "class_mean"}, default="suspect"
        - ``"suspect"``: drop the suspects of `audit`. It takes raw tables.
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

    def fit(self, X: Any, y: Any) -> Self:
        """Find the rows to keep."""
        check_choice("rule", self.rule, get_args(Rule))
        refuse_dask(X)
        is_frame = nw.dependencies.is_into_dataframe(X)
        if is_frame and self.rule == "suspect":  # The audit reads text, dates and gaps.
            validate_data(self, X, y, skip_check_array=True)
        else:
            finite = "allow-nan" if self.rule == "suspect" else True
            X, _ = validate_data(self, X, y, ensure_all_finite=finite)
        labels = check_classes(y)
        spared = self._spared(labels.classes)[labels.codes]

        if self.rule == "suspect":
            rows = audit(X, y, n_jobs=self.n_jobs).rows
            quality, kept = rows["quality"].to_numpy(), ~rows["suspect"].to_numpy()
        else:
            codes = labels.codes
            quality = quality_samples(X, codes, method="count", n_jobs=self.n_jobs)
            means = np.bincount(codes, quality) / np.bincount(codes)
            kept = quality >= means[codes] - _ROUNDING
        self.quality_ = quality
        self.sample_indices_ = keep_every_class(kept | spared, quality, labels.codes)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the rows kept of ``X`` and ``y``, with their types and index."""
        kept = self.fit(X, y).sample_indices_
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
        tags.input_tags.allow_nan = self.rule == "suspect"
        return tags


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
    return np.flatnonzero(kept | emptied[codes] & (quality >= best[codes] - _ROUNDING))


def _take(rows: Any, positions: NDArray[np.intp]) -> Any:
    if isinstance(rows, list | tuple):
        return [rows[position] for position in positions]
    table = nw.from_native(rows, eager_only=True, allow_series=True, pass_through=True)
    return nw.to_native(table[positions], pass_through=True)
