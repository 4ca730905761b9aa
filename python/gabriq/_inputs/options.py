"""Checking scalar arguments, and packing them for the core."""

from numbers import Integral, Real
from typing import Literal, NamedTuple, get_args

import numpy as np

from gabriq._inputs.neighbor_lists import NeighborLists, Neighbors, check_neighbors

Metric = Literal["euclidean", "cosine", "precomputed"]
Method = Literal["rank", "exp", "count"]
METHODS: tuple[Method, ...] = get_args(Method)


class GraphOptions(NamedTuple):
    """The definition of a graph, in the order in which the core reads it."""

    metric: Metric
    power: float
    closed: bool
    max_neighbors: int | None
    neighbor_lists: NeighborLists | None
    lengths: bool


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {choices}, got {value!r}")


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_count(name: str, value: int, lowest: int) -> None:
    if not is_integer(value) or value < lowest:
        raise ValueError(f"{name} is {value!r}; pass an integer of at least {lowest}")


def graph_options(
    metric: Metric,
    power: float,
    closed: bool,
    max_neighbors: int | None,
    *,
    neighbors: Neighbors = None,
    lengths: bool = False,
) -> GraphOptions:
    """Check the types of a graph's options. The core checks their values."""
    if not np.issubdtype(type(power), np.number) and not isinstance(power, Real):
        raise ValueError(f"power must be a number, 2 or more, got {power!r}")
    if not isinstance(closed, bool | np.bool_):
        raise ValueError(f"closed must be True or False, got {closed!r}")
    if max_neighbors is not None:
        if not is_integer(max_neighbors) or max_neighbors < 1:
            raise ValueError(
                f"max_neighbors must be 1 or more, or None, got {max_neighbors!r}"
            )
        max_neighbors = min(int(max_neighbors), 2**31)
    lists = None if neighbors is None else check_neighbors(neighbors)
    return GraphOptions(
        metric, float(power), bool(closed), max_neighbors, lists, lengths
    )
