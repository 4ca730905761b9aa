"""The bounded Gabriel graph of a Dask array, and the scores on it.

A row's own list of nearest points decides all of its edges. So each round finds some
rows' lists, fetches the listed points, and lets the core find the edges.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np
from dask.delayed import Delayed, delayed
from distributed import get_client
from distributed.system import MEMORY_LIMIT
from numpy.typing import NDArray
from scipy.sparse import csr_array

from gabriq import _core
from gabriq._inputs.neighbor_lists import NeighborLists
from gabriq._inputs.options import METHODS, GraphOptions, check_choice
from gabriq._inputs.points import Points

from . import nearest
from .blocks import Blocks, check_array, compute, fold

Arrays = tuple[NDArray[np.uintp], NDArray[np.uint32], NDArray[np.float64] | None]

# The blocks' worth of points that one task may fetch.
_FETCHED_BLOCKS = 2
# An index and a length, in the tasks' results, their join, its copy and the graph.
_GRAPH_BYTES = 4 * (4 + 8)
# The client's peak for each entry when it goes on to score (benches/blocks.py).
_SCORE_BYTES = 120


class Edges(NamedTuple):
    """The edges of consecutive points, one point after another."""

    degrees: NDArray[np.uintp]
    others: NDArray[np.uint32]
    lengths: NDArray[np.float64]


def gabriel_graph(X: Any, options: GraphOptions) -> Arrays:
    """The CSR arrays that ``_core.gabriel_graph`` gives."""
    _check_options(options)
    blocks = Blocks(check_array(X), options.metric, distinct=True)
    lists = _listed_edges(blocks, options, _GRAPH_BYTES)
    point_of_row = blocks.point_of_row.astype(np.uint32)
    graph = _core.join_lists(lists, point_of_row, options.lengths, _core.Runner(1))
    _unshift(graph[2], blocks.shift)
    return graph


def quality_samples(
    X: Any,
    codes: NDArray[np.uint32],
    method: str,
    options: GraphOptions,
    threads: _core.Runner,
) -> NDArray[np.float64]:
    """The scores that ``_core.quality_samples`` gives. ``threads`` are the client's."""
    check_choice("method", method, METHODS)
    _check_options(options)
    blocks = Blocks(check_array(X, len(codes)), options.metric, distinct=True)
    lists = _listed_edges(blocks, options, _SCORE_BYTES)
    each_point_once = np.arange(len(blocks), dtype=np.uint32)
    graph = _core.join_lists(lists, each_point_once, True, threads)
    del lists
    # Ranks do not depend on the units, so they keep those that cannot overflow.
    if method == "exp":
        _unshift(graph[2], blocks.shift, largest=float(np.finfo(np.float64).max))
    point_of_row = blocks.point_of_row.astype(np.uint32)
    return _core.quality_samples_on(graph, codes, method, threads, point_of_row)


def edges_in_lists(
    pieces: list[Points],
    lists: "csr_array[np.bool_]",
    first: int,
    options: GraphOptions,
) -> Edges:
    """The edges of the points from ``first`` on, given all that their lists name."""
    listed, local = np.unique(lists.indices, return_inverse=True)
    start = int(np.searchsorted(listed, first))
    end = start + lists.shape[0]
    starts = np.pad(lists.indptr, (start, len(listed) - end), mode="edge")
    local_lists = NeighborLists(starts.astype(np.uintp), local.astype(np.int32))
    indptr, indices, lengths = _core.gabriel_graph(
        cast(Points, np.concatenate(pieces)),
        options._replace(neighbor_lists=local_lists, lengths=True),
        _core.Runner(1),
    )
    assert lengths is not None
    own = slice(indptr[start], indptr[end])
    others = listed[indices[own]].astype(np.uint32)
    return Edges(np.diff(indptr[start : end + 1]), others, lengths[own].copy())


def _check_options(options: GraphOptions) -> None:
    if options.metric == "precomputed":
        raise ValueError(
            'metric="precomputed" cannot run on a Dask array; pass the coordinates, or '
            "X.compute() if it fits in memory"
        )
    if options.neighbor_lists is not None:
        raise ValueError(
            "neighbors cannot be used with a Dask array; leave it out for the exact "
            "search, or pass X.compute() or a memory-mapped array"
        )
    # A bad value fails here, before the cluster does any work.
    _core.check_options(options, n_rows=0)
    if options.max_neighbors is None:
        raise ValueError(
            "the unbounded graph cannot be built from a Dask array; pass "
            "max_neighbors=30, or X.compute() if it fits in memory"
        )


def _listed_edges(
    blocks: Blocks, options: GraphOptions, bytes_per_entry: int
) -> Arrays:
    """Each point's edges to the points in its own list."""
    metric, k = options.metric, min(options.max_neighbors or len(blocks), len(blocks))
    found, n_entries = [], 0
    advice = "add workers, or use fewer columns or rows"
    for rows, queries in blocks.rounds(nearest.bytes_per_query(k), advice):
        searches = [
            delayed(nearest.search)(queries, block, span.start, k, metric)
            for span, block in blocks
        ]
        merged = fold(nearest.merge, searches)
        lists = compute(delayed(nearest.as_lists)(merged, len(blocks)))
        tasks = list(_edge_tasks(blocks, lists, rows.start, options))
        # Together the tasks may fetch most of X, so each worker gets one at a time.
        at_once = _n_workers()
        for start in range(0, len(tasks), at_once):
            wave = compute(tasks[start : start + at_once])
            found += wave
            n_entries += sum(len(edges.others) for edges in wave)
            _check_room(n_entries, bytes_per_entry)
    degrees, others, lengths = map(np.concatenate, zip(*found, strict=True))
    return np.pad(degrees.cumsum(dtype=np.uintp), (1, 0)), others, lengths


def _edge_tasks(
    blocks: Blocks, lists: "csr_array[np.bool_]", first: int, options: GraphOptions
) -> Iterator[Delayed]:
    """Tasks for consecutive rows, each of which fetches a bounded number of points."""
    most = max(1, _FETCHED_BLOCKS * blocks.budget // blocks.row_bytes)
    _, starts = np.unique(lists.indptr[:-1] // most, return_index=True)
    for start, end in zip(starts, [*starts[1:], lists.shape[0]], strict=True):
        some = lists[start:end]
        pieces = blocks.take(np.unique(some.indices))
        yield delayed(edges_in_lists)(pieces, some, first + start, options)


def _n_workers() -> int:
    try:
        client: Any = get_client()
    except ValueError:  # There is no cluster, so Dask runs in this process.
        return 1
    return max(1, len(client.nthreads()))


def _check_room(n_entries: int, bytes_per_entry: int) -> None:
    if n_entries * bytes_per_entry > MEMORY_LIMIT:
        raise MemoryError(
            f"the graph has {n_entries // 2:,} edges or more, too many for the "
            f"client's {MEMORY_LIMIT / 2**30:.1f} GiB; lower max_neighbors, "
            "or use a larger client"
        )


def _unshift(
    lengths: NDArray[np.float64] | None, shift: int, largest: float = np.inf
) -> None:
    """Take lengths back to the caller's units, in place."""
    if lengths is not None and shift:
        with np.errstate(over="ignore"):
            np.minimum(np.ldexp(lengths, -shift), largest, out=lengths)
