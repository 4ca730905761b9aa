"""The report's plots, as images that the page can embed."""

import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from io import BytesIO

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gabriq import plot
from gabriq._audit import Audit

_SETTINGS = {
    # Text is left to the browser, which has fonts for every script.
    "svg.fonttype": "none",
    "svg.hashsalt": "gabriq",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 11,
}


def draw_figures(audit: Audit, featured: int) -> dict[str, str]:
    """Each plot as a data URL, whatever the caller's matplotlib style.

    `featured` is the position of the row to draw. The caller holds `REPORTING`.
    """
    bars = min(4.6, 1.2 + 0.35 * len(audit.classes))
    with style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does")
        return {
            "graph": _image(plot.graph, audit, 4.6),
            "suspect": _image(partial(plot.suspect, position=featured), audit, 4.6),
            "class_quality": _image(plot.class_quality, audit, bars),
            "overlap": _image(plot.overlap, audit, min(4.6, bars + 0.8)),
        }


def _image(draw: Callable[..., Axes], audit: Audit, height: float) -> str:
    # Narrow, so that the text stays readable on a phone.
    figure, svg = Figure((5.4, height), layout="constrained"), BytesIO()
    ax = draw(audit, ax=figure.subplots())
    if draw is plot.graph:
        ax.set_rasterization_zorder(1.2)  # thousands of dots and lines, but no text
    figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"
