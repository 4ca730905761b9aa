"""Recognising the columns that gabriq itself added to a table."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from .evidence import Rows, neighbor_shares, spread_over
from .features import Features

FINDINGS = "gabriq's own earlier findings"

_NUMBERED = re.compile(r"(.*?)([_.]\d+)?")
_CLUSTERS = re.compile(r"cluster_(kmeans|spectral|dbscan|spectral-gabriel)")
_TRUTHS = {"true", "false", "0", "1", "0.0", "1.0"}
_TELLS_LOST_VOTES = 0.85  # area under the ROC curve


def _is_within(low: float, high: float) -> Callable[[pd.Series], bool]:
    def fits(cells: pd.Series) -> bool:
        text = cells.astype(str).str.replace(",", ".")
        return bool(pd.to_numeric(text, errors="coerce").between(low, high).all())

    return fits


def _is_flag(cells: pd.Series) -> bool:
    return bool(cells.astype(str).str.lower().isin(_TRUTHS).all())


def _is_anything(cells: pd.Series) -> bool:
    return True


def _lists_rows(cells: pd.Series) -> bool:
    is_empty = cells.astype(str).isin(["", "()", "[]"])
    return (
        bool((is_empty | cells.astype(str).str.contains("[, ]")).mean() > 0.3)
        or cells.empty
    )


_is_share = _is_within(0, 1)
# For each command: the names that only it gives, and all of its columns.
_WRITTEN: list[tuple[set[str], dict[str, Callable[[pd.Series], bool]]]] = [
    (
        {"suspect", "suggested", "doubt"},
        {
            "row": lambda cells: cells.is_unique,
            "quality": _is_share,
            "doubt": _is_share,
            "suspect": _is_flag,
            "suggested": _is_anything,
            "neighbors": _lists_rows,
            "conflict": _is_flag,
            "reviewed": _is_flag,
        },
    ),
    (
        {"silhouette"},
        {
            "fold": _is_anything,
            "rank": _is_share,
            "exp": _is_share,
            "count": _is_share,
            "silhouette": _is_within(-1, 1),
            **{
                f"predicted_{m}": _is_anything
                for m in ("svm", "mlp", "knn", "logistic", "forest")
            },
        },
    ),
]


def own_findings(frame: pd.DataFrame) -> list[int]:
    """The positions of columns with both the names and the contents of findings."""
    names = [str(name).strip().lower() for name in frame.columns]
    found = [at for at, name in enumerate(names) if _CLUSTERS.fullmatch(_stem(name))]
    for marks, checks in _WRITTEN:
        # A join may have given them all one prefix or suffix.
        pattern = re.compile(rf"(.*[\W_])?({'|'.join(checks)})([\W_][a-z]+)?([_.]\d+)?")
        families: defaultdict[object, dict[str, list[int]]] = defaultdict(dict)
        for at, match in enumerate(map(pattern.fullmatch, names)):
            if match and checks[match[2]](frame.iloc[:, at].dropna().head(1000)):
                families[match[1], match[3]].setdefault(match[2], []).append(at)
        for fitting in families.values():
            n_runs = max(len(fitting.get(mark, ())) for mark in marks)
            if n_runs and len(fitting) > 1:
                # The table's own column of such a name comes before ours.
                found += [at for same in fitting.values() for at in same[-n_runs:]]
    return found


def lone_findings(
    features: Features, rows: Rows, codes: NDArray[Any], n_classes: int
) -> list[int]:
    """A score or flag kept on its own, told by its marking the outvoted rows."""
    names = ("quality", "doubt", "suspect")
    named = [at for at in features.used if _stem(features.columns[at].name) in names]
    if not named or len(named) == len(features.used):
        return []
    rows = spread_over(rows, 2000)
    shares = neighbor_shares(
        features.without(named).points[rows], codes[rows], n_classes
    )
    own = shares[np.arange(len(rows)), codes[rows]]
    is_lost, found = own < shares.max(axis=1) / 4, []
    for at in named if 3 <= is_lost.sum() < len(rows) / 2 else ():
        ranks = rankdata(features.points[rows, features.coordinates(at)[0]])
        area = 0.5 + (ranks[is_lost].mean() - ranks[~is_lost].mean()) / len(rows)
        # A score that sets a rare class apart marks its lost votes too, but not both
        # ways.
        if (
            abs(area - 0.5) > _TELLS_LOST_VOTES - 0.5
            and len(np.unique(codes[rows][is_lost])) > 1
        ):
            found.append(at)
    return found


def _stem(name: object) -> str:
    match = _NUMBERED.fullmatch(str(name).strip().lower())
    return match[1] if match else ""
