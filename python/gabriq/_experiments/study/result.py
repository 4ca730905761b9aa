"""The tables of a correlation study."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from gabriq import _core
from gabriq._experiments.indices import ROW_INDICES, SET_INDICES
from gabriq._inputs.options import METHODS

from .statistics import correlation_over_folds, mean_over_folds, pearson

_HEADINGS = {
    "micro": "Micro: a row's score against its error (nearer -1 is better)",
    "macro": "Macro: a fold's score against its accuracy (nearer 1 is better)",
    "macro_alone": "Macro, each test fold scored alone (for davies_bouldin, nearer -1)",
}


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of `correlation_study`. Print it for a summary.

    Intervals are at 95 % and take the folds as independent, so they are too narrow for
    a splitter that tests a row more than once.

    Attributes
    ----------
    accuracy : DataFrame
        One row per ``model``: the mean ``accuracy`` over all folds, ``low``, ``high``.
    correlations : DataFrame
        One row per ``model``, ``level`` and ``index``: Pearson's ``r``, ``low``,
        ``high``, the ``folds`` behind it, and the folds left out as ``undefined``.
        Within a level, every index is computed from the same rows.

        - ``"micro"``: between a row's score and its error, 0 or 1, within each fold,
          then averaged. A fold without an error has no correlation.
        - ``"macro"``: between the folds' scores and their accuracies. A fold's score
          sums up its rows' scores as `quality_score` does.
        - ``"macro_alone"``: the same with each test fold scored as a data set of its
          own, which Davies-Bouldin and Calinski-Harabasz need. A fold with one class
          has no score.
    folds : DataFrame
        One row per ``model``, ``level``, ``index`` and ``fold``: the fold's
        ``accuracy``, and as ``value`` its correlation (micro) or its score (macro).
    rows : DataFrame
        One row per ``model``, ``fold`` and tested ``row`` (a position in X): ``label``,
        ``predicted``, ``error``, ``rank``, ``exp``, ``count`` and ``silhouette``.
    notes : tuple of str
        The warnings that the models gave.
    """

    accuracy: pd.DataFrame
    correlations: pd.DataFrame
    folds: pd.DataFrame
    rows: pd.DataFrame
    notes: tuple[str, ...]

    @classmethod
    def _from_rows(
        cls, rows: pd.DataFrame, alone: list[dict[str, float]], notes: tuple[str, ...]
    ) -> Self:
        folds = _fold_table(rows, alone)
        once = folds.drop_duplicates(["model", "fold"]).groupby("model", sort=False)
        accuracy = pd.DataFrame(
            [(m, *mean_over_folds(part["accuracy"], lowest=0)[:3]) for m, part in once],
            columns=["model", "accuracy", "low", "high"],
        )
        return cls(accuracy, _correlation_table(folds), folds, rows, notes)

    def __repr__(self) -> str:
        accuracy = self.accuracy.rename(columns={"accuracy": "r"})
        sections = [
            "Accuracy, with 95 % intervals\n"
            + _cells(accuracy).set_axis(accuracy["model"].tolist()).to_string()
        ]
        for level, part in self.correlations.groupby("level", sort=False):
            left_out = part["undefined"].map(" ({} undefined)".format)
            shown = part["r"].notna() & (part["undefined"] > 0)
            table = (
                part.assign(cell=_cells(part) + left_out.where(shown, ""))
                .pivot(index="index", columns="model", values="cell")
                .reindex(index=part["index"].unique(), columns=part["model"].unique())
                .rename_axis(index=None, columns=None)
            )
            sections.append(f"{_HEADINGS[str(level)]}\n{table.to_string()}")
        if self.correlations["undefined"].any():
            sections.append(
                "Undefined folds are left out: they have no error, one class, fewer "
                "than three rows,\nor values that do not vary."
            )
        return "\n\n".join([*sections, *self.notes])


def _cells(table: pd.DataFrame) -> "pd.Series[str]":
    value, low, high = (table[c].map("{:5.2f}".format) for c in ("r", "low", "high"))
    interval = (" [" + low + ", " + high + "]").where(table["low"].notna(), "")
    return (value + interval).where(table["r"].notna(), "undefined")


def _fold_table(rows: pd.DataFrame, alone: list[dict[str, float]]) -> pd.DataFrame:
    records: list[tuple[Any, ...]] = []
    for model, tested in rows.groupby("model", sort=False):
        for (fold, part), own in zip(tested.groupby("fold"), alone, strict=True):
            levels = {
                "micro": {i: pearson(part[i], part["error"]) for i in ROW_INDICES},
                "macro": {i: _summed_up(part[i], i) for i in ROW_INDICES},
                "macro_alone": {i: own[i] for i in SET_INDICES},
            }
            accuracy = 1 - part["error"].mean()
            records += [
                (model, level, index, fold, value, accuracy)
                for level, values in levels.items()
                for index, value in values.items()
            ]
    columns = ["model", "level", "index", "fold", "value", "accuracy"]
    return pd.DataFrame(records, columns=columns)


def _summed_up(scores: "pd.Series[float]", index: str) -> float:
    if index in METHODS:
        return _core.quality_score(np.array(scores, dtype=np.float64), index)
    return float(scores.mean())


def _correlation_table(folds: pd.DataFrame) -> pd.DataFrame:
    keys = ["model", "level", "index"]
    records = []
    for (model, level, index), part in folds.groupby(keys, sort=False):
        if level == "micro":
            estimate = mean_over_folds(part["value"], lowest=-1)
        else:
            estimate = correlation_over_folds(part["value"], part["accuracy"])
        records.append((model, level, index, *estimate))
    columns = [*keys, "r", "low", "high", "folds", "undefined"]
    return pd.DataFrame(records, columns=columns)
