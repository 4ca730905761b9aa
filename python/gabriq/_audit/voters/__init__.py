"""The voters. Each gives class shares that never saw the row's own label or group."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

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

_BRIEF_ROWS = 20_000


def ask_voters(poll: Poll) -> dict[str, Vote]:
    """The votes, in the order of `VOTERS`.

    On a small table no voter fills the cores, so the forest grows beside the others.
    On a large one it would delay Ctrl-C, and the peaks of memory would add up.
    """
    asks = dict(VOTERS)
    with ThreadPoolExecutor(1) as aside:
        if poll.n_threads > 1 and len(poll.codes) <= _BRIEF_ROWS:
            growing = aside.submit(asks.pop("forest"), poll)
            asks["forest"] = lambda _: growing.result()
        votes = {name: ask(poll) for name, ask in asks.items()}
    return {name: vote for name in VOTERS if (vote := votes[name])}


__all__ = ["VOTERS", "Vote", "ask_voters"]
