"""The clustering paper's two figures, and the construction of a Gabriel graph."""

from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from gabriq import gabriel_graph
from gabriq._palette import BLUE, GREEN, ORANGE, PINK, RED, SKY

from .clustering import Run

_COLORS = (BLUE, ORANGE, GREEN, PINK, SKY, RED)
_MARKERS = "os^Dv"
_POINTS = np.array(
    [[0, 0.6], [1.7, 1.5], [3.6, 0.5], [4.3, 2.7], [5.9, 1.1], [1.4, 3.5]]
)


def four_panels(run: Run, title: str, letters: str) -> Figure:
    """The classes and the paper's three clusterings, on the first two features."""
    figure = Figure(figsize=(9, 8.5), layout="constrained")
    figure.suptitle(f"{title}: clustered on all {run.X.shape[1]} features, two shown")
    panels = {"True classes": run.classes}
    for name in ("DBSCAN", "K-Means", "Spectral"):
        panels[name] = _named_in_class_order(run.labels[name], run.classes)
    axes = figure.subplots(2, 2).flat
    for ax, letter, (name, groups) in zip(axes, letters, panels.items(), strict=True):
        ax.set_title(f"{letter}. {name}", loc="left")
        ax.set(xlabel=run.X.columns[0], ylabel=run.X.columns[1])
        _scatter(ax, run.X, groups)
    return figure


def _named_in_class_order(
    labels: "pd.Series[int]", classes: "pd.Series[str]"
) -> "pd.Series[str]":
    """Number the clusters so that they tend to take their main class's colour."""
    counts = pd.crosstab(labels, classes).drop(index=-1, errors="ignore")
    main = counts.idxmax(axis=1)[counts.sum(axis=1).sort_values(ascending=False).index]
    order = [
        *main[~main.duplicated()].sort_values().index,
        *main.index[main.duplicated()],
    ]
    names = {label: f"cluster {number}" for number, label in enumerate(order, 1)}
    return labels.map(names | {-1: "noise"})


def _scatter(ax: Axes, X: pd.DataFrame, groups: "pd.Series[str]") -> None:
    for number, (name, rows) in enumerate(X.groupby(groups)):
        color, marker = _COLORS[number % len(_COLORS)], _MARKERS[number % len(_MARKERS)]
        if name == "noise":
            color, marker = "0.45", "x"
        x, y = rows.to_numpy().T[:2]
        label = f"{name} ({len(rows)})"
        ax.scatter(x, y, 16, color, marker=marker, alpha=0.8, lw=0.8, label=label)
    # Below the panel, where it can hide no point.
    ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, -0.14),
        ncols=3,
        fontsize="small",
        frameon=False,
        handletextpad=0,
        columnspacing=1,
    )


def construction() -> Figure:
    """A small graph with the empty circle of each edge, and one blocked pair."""
    figure = Figure(figsize=(7, 5.6), layout="constrained")
    ax = figure.subplots()
    graph = gabriel_graph(_POINTS).toarray()
    pairs = list(combinations(range(len(_POINTS)), 2))
    edges = [_POINTS[[i, j]] for i, j in pairs if graph[i, j]]
    blocked = [_POINTS[[i, j]] for i, j in pairs if not graph[i, j]]
    shortest = min(blocked, key=lambda ends: float(np.linalg.norm(ends[0] - ends[1])))
    for group, color, style, label in (
        (edges, BLUE, "-", "edge: its circle is empty"),
        ([shortest], RED, "--", "no edge: its circle holds another point"),
    ):
        for ends in group:
            radius = float(np.linalg.norm(ends[0] - ends[1])) / 2
            (line,) = ax.plot(*ends.T, color=color, linestyle=style, linewidth=2)
            ax.add_patch(
                Circle(
                    ends.mean(axis=0),
                    radius,
                    fill=False,
                    color=color,
                    ls=style,
                    alpha=0.5,
                )
            )
        line.set_label(label)
    ax.scatter(_POINTS[:, 0], _POINTS[:, 1], 50, "black", zorder=3)
    ax.set(aspect="equal", title="A Gabriel graph and its circles")
    ax.set_axis_off()
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
