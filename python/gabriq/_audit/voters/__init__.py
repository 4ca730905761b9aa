"""The voters. Each gives class shares that never saw the row's own label or group."""

from collections.abc import Callable

from gabriq._audit.poll import Poll

from . import discriminant, forest, given, kernel, lookup, neighbors, terms
from .vote import Vote

VOTERS: dict[str, Callable[[Poll], Vote | None]] = {
    "neighbors": neighbors.as_prepared,
    "weighted neighbors": neighbors.by_relevance,
    "discriminant": discriminant.vote,
    "kernel": kernel.vote,
    "forest": forest.vote,
    "lookup": lookup.vote,
    "terms": terms.vote,
    "pred_probs": given.vote,
}
"""A voter that has nothing to say of some data returns None."""

__all__ = ["VOTERS", "Vote"]
