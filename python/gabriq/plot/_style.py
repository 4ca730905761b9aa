"""The colours and text handling that all plots share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from gabriq._audit import Audit
from gabriq._palette import BLUE, GREEN, ORANGE, PINK, RED, SKY
from gabriq._text.names import shortened

COLORS = (BLUE, RED, GREEN, PINK, ORANGE, SKY)
MARKERS = "osD^vPX"
GREY = "#8a929b"
QUALITY = LinearSegmentedColormap.from_list(
    "quality", [RED, ORANGE, "#e8dcb5", SKY, BLUE]
)

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties under which a user's ``$`` is a dollar sign."""


def axes(ax: Axes | None, height: float = 4.8, width: float = 6.4) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def short(value: object, width: int = 28) -> str:
    """One printable line, at most about as wide as ``width`` small letters."""
    text = str(value)
    ends = text if len(text) <= 2 * width else text[:width] + text[-width:]
    text = "".join(c if _is_drawable(c) else repr(c)[1:-1] for c in ends)
    return shortened(text, width, "…", _breadth)


def _breadth(character: str) -> float:
    if character > "\u052f":  # past Latin, Greek and Cyrillic
        return 2
    return 1.5 if character.isupper() or character in "mw@%" else 1


def _is_drawable(character: str) -> bool:
    # Persian, Indic scripts and emoji need the joiners, and Japanese its wide space.
    return character.isprintable() or character in "\u200c\u200d\u00a0\u3000"


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], **options: Any) -> None:
    """A legend whose names are set afterwards, or it would drop those such as _a."""
    handles, names = zip(*entries, strict=True)
    box = ax.legend(handles, ["-"] * len(names), fontsize="small", **options)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, **PLAIN)


def check_audit(audit: object) -> None:
    if not isinstance(audit, Audit):
        raise ValueError(
            f"audit is a {type(audit).__name__}; pass the result of gabriq.audit(X, y)"
        )
