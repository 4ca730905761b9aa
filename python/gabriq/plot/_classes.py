"""Quality and overlap, class by class."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from gabriq._audit import Audit
from gabriq._inputs.options import check_count
from gabriq._palette import ORANGE, RED

from ._style import PLAIN, QUALITY, axes, check_audit, short

_LOST = LinearSegmentedColormap.from_list("lost", ["white", ORANGE, RED, "#6b2400"])
_WRITTEN_CLASSES = 16  # Beyond it, a cell has no room for its number.


def class_quality(
    audit: Audit, *, max_classes: int = 20, ax: Axes | None = None
) -> Axes:
    """Draw each class's mean quality, weakest first, beside its count of suspects.

    Parameters
    ----------
    audit : Audit
        The result of `gabriq.audit`.
    max_classes : int, default=20
        Only this many of the weakest classes are drawn. The axes say so.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    check_audit(audit)
    check_count("max_classes", max_classes, 1)
    shown = audit.classes.sort_values("quality", kind="stable").iloc[:max_classes]
    at, quality = np.arange(len(shown)), shown["quality"].to_numpy()

    ax = axes(ax, height=1.4 + 0.22 * len(shown))
    ax.barh(at, quality, height=0.7, color=QUALITY(quality))
    ax.set_yticks(at, [*map(short, shown.index)], fontsize="small", **PLAIN)
    counts = ax.secondary_yaxis("right")
    sizes = zip(shown["flag_rate"], shown["size"], strict=True)
    flagged = [f"{rate * size:,.0f} of {size:,}" for rate, size in sizes]
    counts.set_yticks(at, flagged, fontsize="small")
    counts.set_ylabel("Suspects")
    for side, spine in (ax, "left"), (counts, "right"):
        side.tick_params(axis="y", length=0)
        side.spines[spine].set_visible(False)
    left_out = _left_out(audit, len(shown), "weakest")
    ax.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6), xlabel=f"Mean quality{left_out}")
    ax.set_axisbelow(True)
    ax.grid(axis="x", alpha=0.3)
    return ax


def overlap(audit: Audit, *, max_classes: int = 16, ax: Axes | None = None) -> Axes:
    """Draw the share of each label's vote (down) that goes to each class (across).

    The diagonal is grey, so that the colours show where the votes are lost. Long names
    are numbered, and the columns carry the numbers.

    Parameters
    ----------
    audit : Audit
        The result of `gabriq.audit`.
    max_classes : int, default=16
        With more classes than this, those of the most overlapping pairs are drawn,
        each beside its partner. The axes say so.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    check_audit(audit)
    check_count("max_classes", max_classes, 2)
    chosen = _most_overlapping(audit, max_classes)
    shares, n = audit._overlap[chosen][:, chosen].toarray(), len(chosen)
    lost = np.ma.masked_array(shares, np.eye(n, dtype=bool))
    top = max(lost.max(), 0.2)  # A trace of overlap must not look alarming.

    ax = axes(ax, height=max(4.8, 0.16 * n), width=max(6.4, 3 + 0.18 * n))
    colors = _LOST.with_extremes(bad="#e4e7ea")
    cells = np.arange(n + 1) - 0.5
    mesh = ax.pcolormesh(cells, cells, lost, cmap=colors, vmin=0, vmax=top)
    ax.set_ylim(n - 0.5, -0.5)
    if n <= _WRITTEN_CLASSES:
        _write_cells(ax, shares, dark=lost.filled(0) > 0.6 * top)
    else:
        ax.figure.colorbar(mesh, ax=ax, shrink=0.6, format=PercentFormatter(1))

    down = across = [*map(short, audit.classes.index[chosen])]
    if any(short(name, 12) != name for name in down):
        across = [str(number + 1) for number in range(n)]
        down = [f"{name} ({number + 1})" for number, name in enumerate(down)]
    turn = 90 if n * max(map(len, across)) > 40 else 0
    size = "small" if n < 12 else "x-small"
    ax.set_xticks(range(n), across, fontsize=size, rotation=turn, **PLAIN)
    ax.set_yticks(range(n), down, fontsize="small", **PLAIN)
    ax.tick_params(length=0)
    ax.spines[:].set(visible=True, color="#c9ced4")
    left_out = _left_out(audit, n, "most confused")
    ax.set(xlabel=f"Class voted for, % of the vote{left_out}", ylabel="Given label")
    return ax


def _most_overlapping(audit: Audit, limit: int) -> NDArray[np.intp]:
    classes = audit.classes
    if len(classes) <= limit:
        return np.arange(len(classes))
    worst = np.argsort(-classes["overlap"].to_numpy(), kind="stable")
    rivals = classes.index.get_indexer(classes["confused_with"].iloc[worst])  # type: ignore[arg-type]
    pairs = np.column_stack([worst, rivals]).ravel()
    return np.array([*dict.fromkeys(pairs)][:limit])


def _write_cells(ax: Axes, shares: NDArray[Any], dark: NDArray[Any]) -> None:
    size = "medium" if len(shares) < 7 else "small" if len(shares) < 12 else "x-small"
    for row, column in np.argwhere(shares >= 0.005):
        ink = "white" if dark[row, column] else "#555" if row == column else "black"
        text = ax.text(column, row, f"{100 * shares[row, column]:.0f}", color=ink)
        text.set(ha="center", va="center", fontsize=size, in_layout=False)


def _left_out(audit: Audit, n_shown: int, which: str) -> str:
    total = len(audit.classes)
    return f"\n{n_shown} {which} of {total:,} classes" if n_shown < total else ""
