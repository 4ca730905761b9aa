"""The preparation of a raw table, as a step of a pipeline."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from gabriq._inputs.labels import encode_labels
from gabriq._inputs.points import Points, check_points
from gabriq._text.names import listed

from .classes import check_classes, refuse_quantity
from .columns import Kind, column_table
from .dataset import load_dataset
from .frames import Table, as_table, has_names
from .language_model import Embed


class Preparer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn a raw table into points in which distance means something, as `audit` does.

    Numbers are scaled, gaps filled, and categories, dates and text encoded. IDs are
    left out. If ``fit`` is given classes, columns that give them away are left out too;
    the coordinates themselves never depend on the labels.

    Parameters
    ----------
    ignore : column name or list of them, default=()
        Columns that are no features.
    kinds : dict, optional
        For any column, ``"number"``, ``"category"``, ``"date"``, ``"text"`` or ``"id"``
        in place of the guess.
    embed : str, path or callable, optional
        A language model's name or folder, or a function from a list of texts to a
        matrix.

    Attributes
    ----------
    columns_ : DataFrame
        Indexed by input column: its ``kind``, whether it is ``used``, the ``reason``,
        whether it is a ``leak``, and its ``outputs`` as a slice of the coordinates.
    notes_ : tuple of str
        The same in sentences.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> table = {"id": [1, 2, 3], "mass": [1.5, 2.5, None], "soil": list("AAB")}
    >>> preparer = Preparer().fit(table)
    >>> preparer.columns_["kind"].to_dict()
    {'id': 'id', 'mass': 'number', 'soil': 'category'}
    >>> preparer.transform({"soil": ["B"], "mass": [2.5]}).round(2)
    array([[1.22, 0.  , 1.  ]])
    """

    def __init__(
        self,
        *,
        ignore: Hashable | Iterable[Hashable] = (),
        kinds: Mapping[Any, Kind] | None = None,
        embed: Embed | None = None,
    ) -> None:
        self.ignore = ignore
        self.kinds = kinds
        self.embed = embed

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind and encoding. ``y`` may name a column of ``X``."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Points:
        """Fit, and return the points of the same rows."""
        points = self._fit(X, y)
        return points if points.flags.owndata and points is not X else points.copy()

    def transform(self, X: Any) -> Points:
        """The points of new rows. Columns are matched by name, if they have names."""
        check_is_fitted(self)
        points = self._encoding.transform(self._aligned(_as_table(X)), self._used)
        return check_points(points.astype(self._dtype, copy=False))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """A column's name, or ``name[0]``, ``name[1]``... for several coordinates."""
        check_is_fitted(self)
        names = []
        for name, outputs in self.columns_["outputs"].items():
            width = outputs.stop - outputs.start
            names += (
                [str(name)] if width == 1 else [f"{name}[{i}]" for i in range(width)]
            )
        return np.array(names, dtype=object)

    def _fit(self, X: Any, y: Any) -> Points:
        table, ignore = _as_table(X), self.ignore
        if y is not None and not _are_classes(table, y):
            if np.isscalar(y):
                ignore = [y, *([ignore] if isinstance(ignore, str) else ignore)]  # type: ignore[misc]
            y = None
        dataset = load_dataset(
            table, y, ignore=ignore, kinds=self.kinds, embed=self.embed
        )
        points, columns = dataset.points, dataset.features.columns
        ends = np.cumsum([column.width for column in columns]).tolist()
        outputs = [
            slice(end - c.width, end) for c, end in zip(columns, ends, strict=True)
        ]
        self.columns_ = column_table(columns).assign(outputs=np.array(outputs))
        self.notes_ = dataset.notes
        self.n_features_in_ = table.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        self._is_by_name = has_names(table)
        if self._is_by_name and all(isinstance(n, str) for n in table.columns):  # type: ignore[union-attr]
            self.feature_names_in_ = table.columns.to_numpy(object)  # type: ignore[union-attr]
        self._encoding, self._used = dataset.encoding, dataset.features.used
        self._width, self._dtype = dataset.table.shape[1], points.dtype
        return points

    def _aligned(self, table: Table) -> Table:
        """The table with its columns where they stood in ``fit``."""
        names = self.columns_.index
        if isinstance(table, pd.DataFrame) and self._is_by_name and has_names(table):
            if table.columns.equals(names):
                return table
            if absent := [name for name in names[self._used] if name not in table]:
                raise ValueError(
                    f"X lacks the {listed(absent, 'column')}, which the Preparer was "
                    "fitted on; add them, with empty cells if need be"
                )
            return table.reindex(columns=names)
        if table.shape[1] != self._width:
            raise ValueError(
                f"X has {table.shape[1]} features, but Preparer is expecting "
                f"{self._width} features as input"
            )
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = inputs.categorical = True
        return tags


def _as_table(X: Any) -> Table:
    if isinstance(X, np.ndarray) and X.dtype.kind in "biufc":
        X = check_array(X, ensure_all_finite=False, dtype=None)  # scikit-learn's errors
    return as_table(X)


def _are_classes(table: Table, y: Any) -> bool:
    """A pipeline passes on any target, such as a quantity."""
    if np.isscalar(y):
        if not isinstance(table, pd.DataFrame) or y not in table:
            return True  # The data set will say what is wrong.
        y = table[y]
    try:
        labels = encode_labels(y, allow_missing=True)
        if labels.classes.dtype.kind == "f" and (labels.classes % 1).any():
            return False
        refuse_quantity(labels)
        check_classes(labels)
    except ValueError:
        return False
    return True
