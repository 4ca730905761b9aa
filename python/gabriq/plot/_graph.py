"""The graph, coloured by quality."""

from typing import Any, get_args

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike, NDArray

from gabriq._audit import Audit
from gabriq._inputs.options import check_choice, check_count
from gabriq._inputs.points import check_points

from ._layout import Projection, flatten
from ._style import GREY, PLAIN, QUALITY, axes, legend, short

_WORST = 10  # rows that every sample keeps; more would exaggerate their share
_NAMED_CLASSES = 12


def graph(
    data: Audit | ArrayLike,
    quality: ArrayLike | None = None,
    *,
    projection: Projection = "layout",
    max_rows: int = 3000,
    ax: Axes | None = None,
) -> Axes:
    """Draw the Gabriel graph, with each row coloured by its quality.

    Parameters
    ----------
    data : Audit, or array-like of shape (n_samples, n_features)
        For an audit, suspects are ringed and up to 12 classes are named.
    quality : array-like of shape (n_samples,), optional
        With an array, a value from 0 to 1 for each row; NaN is drawn grey.
    projection : {"layout", "pca"}, default="layout"
        How more than two dimensions are shown: by a spring layout that keeps
        neighbours together, or by principal components. Neither sees the labels.
        Only the edges to a row's 6 nearest points are then drawn.
    max_rows : int, default=3000
        Beyond it, the graph is that of a fixed random sample which keeps the 10 worst
        rows. The axes say so.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new pyplot figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    check_choice("projection", projection, get_args(Projection))
    check_count("max_rows", max_rows, 2)
    points, scores = _points_and_scores(data, quality)
    drawn = _sample(points, scores, max_rows)
    plane, scores = flatten(points[drawn], projection), scores[drawn]

    ax, size = axes(ax), float(np.clip(15_000 / len(drawn), 7, 40))
    lines = LineCollection(
        list(plane.segments), color=GREY, lw=0.4, alpha=0.3 + size / 80
    )
    ax.add_collection(lines).set_zorder(0)
    sizes = size * (1 + (scores < 0.5))
    dots = ax.scatter(
        plane.xy[:, 0],
        plane.xy[:, 1],
        s=sizes,
        c=scores,
        cmap=QUALITY.with_extremes(bad=GREY),
        vmin=0,
        vmax=1,
        linewidths=0,
        plotnonfinite=True,
    )
    bar = ax.figure.colorbar(dots, ax=ax, label="Quality", shrink=0.6, pad=0.02)
    bar.ax.set_frame_on(False)
    if isinstance(data, Audit):
        _annotate(ax, data.rows.iloc[drawn], plane.xy, sizes)

    across, up = plane.names
    if isinstance(data, Audit):
        across, up = (n.replace("Feature", "Prepared feature") for n in plane.names)
    if len(drawn) < len(points):
        across += f"\n{len(drawn):,} of {len(points):,} rows: the worst, and a sample"
    ax.set(xlabel=across, ylabel=up)
    if up:
        ax.set_aspect("equal", adjustable="datalim")
    else:
        ax.set_yticks([])
        ax.spines["left"].set_visible(False)
    if not up and points.shape[1] > 1:
        ax.set_xticks([])
        ax.spines["bottom"].set_visible(False)
    return ax


def _points_and_scores(
    data: Audit | ArrayLike, quality: ArrayLike | None
) -> tuple[NDArray[Any], NDArray[Any]]:
    if isinstance(data, Audit) != (quality is None):
        raise ValueError("pass either an audit alone, or X and the quality of its rows")
    if isinstance(data, Audit):
        return data.points, data.rows["quality"].to_numpy()
    points, scores = check_points(data), np.asarray(quality)
    fits = scores.shape == (len(points),) and scores.dtype.kind in "biuf"
    if not fits or ((scores < 0) | (scores > 1)).any():
        raise ValueError(
            f"quality must hold a number from 0 to 1 for each of the {len(points)} "
            "rows; pass gabriq.quality_samples(X, y)"
        )
    return points, scores.astype(float)


def _sample(points: NDArray[Any], scores: NDArray[Any], limit: int) -> NDArray[np.intp]:
    """The positions to draw, with the worst last so that nothing covers them."""
    rng = np.random.default_rng(0)
    # Ties in quality go by a projection, so that the order of the rows is moot.
    along = np.einsum("ij,j->i", points, rng.random(points.shape[1]))
    worst_first = np.lexsort((along, scores))
    priority = rng.random(len(scores))
    priority[: min(_WORST, limit // 2)] = -1
    return worst_first[np.sort(np.argsort(priority)[:limit])[::-1]]


def _annotate(
    ax: Axes, rows: pd.DataFrame, xy: NDArray[Any], sizes: NDArray[Any]
) -> None:
    flagged = rows["suspect"].to_numpy()
    if flagged.any():
        x, y = xy[flagged].T
        rings = ax.scatter(x, y, sizes[flagged], fc="none", ec="black", lw=0.7)
        place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        legend(ax, [(rings, "Suspect")], frameon=False, handletextpad=0, **place)

    codes, names = pd.factorize(rows["label"])
    if len(names) > _NAMED_CLASSES:
        return
    extent, taken = np.ptp(xy, axis=0).max() or 1, list[tuple[Any, int]]()
    for code in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable"):
        members, name = xy[codes == code], short(names[code], 18)
        # A row of the class, since its median may lie between two of its clusters.
        at = members[np.abs(members - np.median(members, axis=0)).sum(axis=1).argmin()]
        if any(
            (np.abs(at - other) / extent < [0.012 * (len(name) + length), 0.06]).all()
            for other, length in taken
        ):
            continue
        taken.append((at, len(name)))
        box = {"boxstyle": "round,pad=0.2", "fc": "#1c242c", "ec": "w", "alpha": 0.85}
        text = ax.text(at[0], at[1], name, ha="center", va="center", bbox=box, **PLAIN)
        text.set(color="white", fontsize="small", fontweight="bold", in_layout=False)
