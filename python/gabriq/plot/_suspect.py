"""One row among its neighbours."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from gabriq._audit import Audit
from gabriq._inputs.options import check_count

from . import _style
from ._style import COLORS, GREY, MARKERS, PLAIN, short

_NAMED_CLASSES = 4


def suspect(
    audit: Audit,
    row: Hashable | None = None,
    *,
    position: int | None = None,
    n_neighbors: int = 12,
    ax: Axes | None = None,
) -> Axes:
    """Draw one row at the centre, and its neighbours around it, nearest first.

    A neighbour's distance from the centre is its distance in ``audit.points``. Dark
    spokes lead to those that ``audit.rows["neighbors"]`` holds responsible.

    Parameters
    ----------
    audit : Audit
        The result of `gabriq.audit`.
    row : index value, optional
        A row of ``audit.rows``. The default is the worst suspect or, if there is none,
        the row of highest doubt.
    position : int, optional
        The row's position instead, for an index with repeats.
    n_neighbors : int, default=12
        How many of the nearest rows to draw, besides the responsible ones.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    _style.check_audit(audit)
    check_count("n_neighbors", n_neighbors, 1)
    centre = _locate(audit.rows, row, position)
    blamed = audit.neighbor_positions[
        centre, : len(audit.rows["neighbors"].iat[centre])
    ]
    around, distances = _surroundings(audit.points, centre, blamed, n_neighbors)
    angles = np.linspace(0, 2 * np.pi, len(around), endpoint=False)
    rim = np.column_stack([np.sin(angles), np.cos(angles)])
    xy = rim * (distances / (distances.max() or 1))[:, None]

    ax = _style.axes(ax)
    for radius in 0.5, 1:
        ax.add_patch(Circle((0, 0), radius, fill=False, ec=GREY, ls=":", lw=0.7))
    spokes: list[tuple[Artist, str]] = []
    for at, end, (x, y) in zip(around, xy, rim * 1.1, strict=True):
        ax.plot([0, x], [0, y], color=GREY, lw=0.4, alpha=0.5, zorder=0)
        if at in blamed:
            (spoke,) = ax.plot([0, end[0]], [0, end[1]], color="#333", zorder=1)
            spokes = [(spoke, "Responsible neighbour")]
        side = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
        name = short(audit.rows.index[at], 14)
        ax.text(x, y * 1.03, name, ha=side, va="center", fontsize="small", **PLAIN)

    rows = audit.rows.iloc[[centre, *around]]
    entries = _mark_classes(ax, audit, rows, np.vstack([[0, 0], xy]))
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 2}
    _style.legend(ax, entries + spokes, frameon=False, columnspacing=1, **place)
    ax.set_title(_title(rows, distances.max()), fontsize="medium", **PLAIN)
    ax.set(xlim=(-1.4, 1.4), ylim=(-1.25, 1.25), aspect="equal")
    ax.set_axis_off()
    return ax


def _locate(rows: pd.DataFrame, row: Hashable | None, position: int | None) -> int:
    if position is not None:
        if row is not None or position not in range(len(rows)):
            raise ValueError(
                f"pass either row, or a position from 0 to {len(rows) - 1}"
            )
        return int(position)
    if row is None:
        return int(np.nanargmax(rows["doubt"] + rows["suspect"]))
    found = np.arange(len(rows))[rows.index.get_loc(row) if row in rows.index else []]
    if np.size(found) != 1:
        raise ValueError(
            f"{np.size(found)} rows have the index value {row!r}; pass a value that "
            "occurs once in audit.rows.index, or position="
        )
    return int(found.item())


def _surroundings(
    points: NDArray[Any], centre: int, blamed: NDArray[Any], count: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The nearest and the blamed rows with their distances, nearest first."""
    # In slices, since cdist converts its input to float64.
    parts = np.array_split(points, points.size // 2**22 + 1)
    distances = np.concatenate([cdist(points[[centre]], part)[0] for part in parts])
    order = np.argsort(distances, kind="stable")
    order = order[order != centre]
    wanted = np.isin(order, blamed)
    wanted[:count] = True
    return order[wanted], distances[order[wanted]]


def _mark_classes(
    ax: Axes, audit: Audit, rows: pd.DataFrame, xy: NDArray[Any]
) -> list[tuple[Artist, str]]:
    """Mark the rows by class. The first row's suggestion and label come first."""
    names = audit.classes.index
    codes = names.get_indexer(pd.Index(rows["label"]))
    suggested = names.get_indexer(pd.Index(rows["suggested"]))[0]
    ranked = dict.fromkeys(
        [suggested, codes[0], *pd.Series(codes).value_counts().index]
    )
    named = [code for code in ranked if code >= 0][:_NAMED_CLASSES]
    groups = [
        (codes == code, f"Class {short(names[code], 26)}", color, marker)
        for code, color, marker in zip(named, COLORS, MARKERS, strict=False)
    ]
    groups.append((~np.isin(codes, [*named, -1]), "Other classes", GREY, "P"))
    groups.append((codes < 0, "No label", "white", "o"))

    sizes = np.where(np.arange(len(rows)), 70, 220)
    entries: list[tuple[Artist, str]] = []
    for members, name, color, marker in groups:
        if members.any():
            x, y = xy[members].T
            ax.scatter(x, y, sizes[members], color, marker=marker, ec="k")
            (key,) = ax.plot([], [], marker, color=color, mec="k", ms=8)
            entries.append((key, name))
    return entries


def _title(rows: pd.DataFrame, reach: float) -> str:
    label, quality, suggested = (
        rows[["label", "quality", "suggested"]].astype(object).iloc[0]
    )
    given = "no label" if np.isnan(quality) else f"labelled {short(label, 32)}"
    return (
        f"Row {short(rows.index[0], 14)}: {given}\nSuggested: {short(suggested, 32)}\n"
        f"Distances are to scale (rim: {reach:.3g}); directions are not"
    )
