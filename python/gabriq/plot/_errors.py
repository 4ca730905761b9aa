"""Quality against a model's errors."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binomtest

from gabriq._experiments.indices import ROW_INDICES
from gabriq._experiments.study import Study
from gabriq._inputs.options import check_choice, check_count

from ._style import COLORS, MARKERS, axes, legend, short


def quality_vs_error(
    data: Study | ArrayLike,
    errors: ArrayLike | None = None,
    *,
    index: str = "rank",
    bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often a model errs on rows of each quality, with 95 % intervals.

    Parameters
    ----------
    data : Study, or array-like of shape (n_samples,)
        A study, which gives a line for each model, or the quality of each row. Rows
        whose quality is NaN are left out.
    errors : array-like of shape (n_samples,), optional
        With an array, whether the model got each row wrong.
    index : {"rank", "exp", "count", "silhouette"}, default="rank"
        The study's score to use.
    bins : int, default=10
        The number of equal ranges of quality. Each is drawn at the mean of its rows.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    check_choice("index", index, ROW_INDICES)
    check_count("bins", bins, 1)
    if isinstance(data, Study) != (errors is None):
        raise ValueError("pass either a study alone, or each row's quality and errors")
    if isinstance(data, Study):
        models = data.rows.groupby("model", sort=False)
        curves = [(short(m), _curve(r[index], r["error"], bins)) for m, r in models]
    else:
        curves = [("", _curve(data, errors, bins))]

    ax = axes(ax)
    entries: list[tuple[Artist, str]] = []
    for n, (name, (quality, rate, low, high)) in enumerate(curves):
        color, marker = COLORS[n % len(COLORS)], MARKERS[n % len(MARKERS)]
        ax.fill_between(quality, low, high, color=color, alpha=0.13, lw=0)
        (line,) = ax.plot(quality, rate, color=color, marker=marker, clip_on=False)
        entries.append((line, name))
    ax.set(xlabel="Quality", ylabel="Error rate, with 95 % interval", ylim=(0, 1))
    if isinstance(data, Study):
        ax.set_xlabel(f"Quality ({index})")
        legend(ax, entries, loc="upper right", frameon=False)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.3)
    return ax


def _curve(quality: Any, errors: Any, bins: int) -> tuple[NDArray[Any], ...]:
    """For each occupied bin: mean quality, error rate and Wilson's interval."""
    quality, errors = np.asarray(quality, dtype=float), np.asarray(errors)
    if quality.ndim != 1 or errors.shape != quality.shape:
        raise ValueError(
            f"the quality has shape {quality.shape} and the errors {errors.shape}; "
            "pass one of each for every row"
        )
    if not np.isin(errors, [0, 1]).all():
        raise ValueError("errors must be true or false; pass predicted != y")
    scored = np.isfinite(quality)
    if not scored.any():
        raise ValueError("no row has a quality; pass finite values, or another index")
    quality, errors = quality[scored], errors[scored].astype(float)
    cuts = np.linspace(quality.min(), quality.max(), bins + 1)[1:-1]
    _, group, n = np.unique(
        np.digitize(quality, cuts), return_inverse=True, return_counts=True
    )
    wrong = np.bincount(group, errors)
    tests = map(binomtest, wrong.astype(int), n)
    low, high = np.array([test.proportion_ci(method="wilson") for test in tests]).T
    return np.bincount(group, quality) / n, wrong / n, low, high
