"""Matching the names that users give, and showing them in sentences."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import accumulate, count
from typing import Any

_HEAD_SHARE = 0.6


def shortened(
    text: str, width: int = 50, gap: str = "...", breadth: Callable[[str], float] = len
) -> str:
    """Without the middle, if it is too wide: names often differ only at one end.

    `breadth` gives the room, 1 or more, that a character takes of the `width`.
    """
    if len(text) <= width and sum(map(breadth, text)) <= width:
        return text

    def n_fitting(characters: str, room: float) -> int:
        return sum(used <= room for used in accumulate(map(breadth, characters)))

    head_room = round(_HEAD_SHARE * width)
    head = n_fitting(text[:width], head_room)
    tail = n_fitting(text[-width:][::-1], width - head_room - len(gap))
    return text[:head] + gap + text[len(text) - tail :]


def quoted(name: Any) -> str:
    return shortened(repr(name))


def listed(names: list[Any], noun: str, limit: int = 6) -> str:
    """As in "column 'a'" or "columns 'a', 'b' and 5 more"."""
    limit += len(names) == limit + 1  # Naming one more is as short as counting it.
    shown = ", ".join(map(quoted, names[:limit]))
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return f"{noun}{'s' * (len(names) > 1)} {shown}{rest}"


def find_column(names: Sequence[str], label: str | None) -> str | None:
    """The real name of the column that the user calls `label`."""
    if label is None or label in names:
        return label
    matches = [name for name in names if folded(name) == folded(label)]
    if len(matches) == 1:
        return matches[0]
    by_fold = {folded(name): name for name in names}
    near = matches or [
        by_fold[key] for key in get_close_matches(folded(label), by_fold)
    ]
    if near:
        hint = f"did you mean {' or '.join(map(repr, near))}?"
    else:
        shown = list(map(repr, names))
        if len(shown) > 20:
            shown[10:-10] = ["..."]
        hint = f"choose one of {', '.join(shown)}"
    raise ValueError(f"there is no column {label!r}; {hint}")


def unique_names(names: Iterable[str]) -> list[str]:
    """Rename repeats to `name_2`, `name_3`...; a first use always keeps its name."""
    wanted = list(names)
    reserved = set(wanted)
    numbers: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(2))
    chosen: dict[str, None] = {}
    for name in wanted:
        if name in chosen:
            options = map(f"{name}_".__add__, map(str, numbers[name]))
            name = next(option for option in options if option not in reserved)
            reserved.add(name)
        chosen[name] = None
    return list(chosen)


def folded(name: str) -> str:
    return " ".join(name.split()).casefold()
