"""The bounded Gabriel graph of a Dask array, and the scores on it.

A row's own list of nearest points decides all of its edges. So each round finds some
rows' lists, fetches the listed points, and lets the core judge them.
"""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
from dask.delayed import Delayed, delayed
from distributed import get_client
from distributed.system import MEMORY_LIMIT
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, vstack

from gabriq import _core
from gabriq._inputs.options import GraphOptions
from gabriq._inputs.points import Points

from . import nearest
from .blocks import Blocks, check_array, compute, fold

Arrays = tuple[NDArray[np.uintp], NDArray[np.uint32], NDArray[np.float64] | None]

Edges = Any
"""A ``csr_array`` of each length's bits plus one: scipy would drop a length of zero."""

# The blocks' worth of points that one task may fetch.
_FETCHED_BLOCKS = 2
# An index and a length, in the graph, its transpose and their union.
_GRAPH_BYTES = 4 * (4 + 8)
# The client's peak for each entry when it goes on to score (benches/blocks.py).
_SCORE_BYTES = 120


def gabriel_graph(X: Any, options: GraphOptions) -> Arrays:
    """The CSR arrays that ``_core.gabriel_graph`` gives."""
    _check_options(options, "count")
    blocks = Blocks(check_array(X), options[0], distinct=True)
    edges = _point_graph(blocks, options, _GRAPH_BYTES)
    if len(blocks) < len(blocks.points):
        edges = _with_copies(edges, blocks.points)
    return _arrays(edges, blocks.shift if options[-1] else None)


def quality_samples(
    X: Any,
    codes: NDArray[np.uint32],
    method: str,
    options: GraphOptions,
    threads: _core.Runner,
) -> NDArray[np.float64]:
    """The scores that ``_core.quality_samples`` gives. ``threads`` are the client's."""
    _check_options(options, method)
    blocks = Blocks(check_array(X, len(codes)), options[0], distinct=True)
    # Ranks do not depend on the units, so they keep those that cannot overflow.
    shift = blocks.shift if method == "exp" else 0
    edges = _point_graph(blocks, options, _SCORE_BYTES)
    indptr, indices, lengths = _arrays(edges, shift)
    del edges
    assert lengths is not None
    np.minimum(lengths, np.finfo(np.float64).max, out=lengths)
    points = blocks.points.astype(np.uint32)
    graph = indptr, indices, lengths
    return _core.quality_samples_on(graph, codes, method, threads, points)


def judge(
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
    candidates = starts.astype(np.uintp), local.astype(np.int32)
    points = cast(Points, np.concatenate(pieces))
    indptr, indices, lengths = _core.gabriel_graph(
        points, (*options[:4], candidates, True), _core.Runner(1)
    )
    assert lengths is not None
    own = slice(indptr[start], indptr[end])
    starts = (indptr[start : end + 1] - indptr[start]).astype(listed.dtype)
    values = lengths[own].view(np.int64) + 1
    return csr_array((values, listed[indices[own]], starts), lists.shape)


def _check_options(options: GraphOptions, method: str) -> None:
    metric, _, _, max_neighbors, candidates, _ = options
    if metric == "precomputed":
        raise ValueError(
            'metric="precomputed" cannot run on a Dask array; pass the coordinates, or '
            "X.compute() if it fits in memory"
        )
    if candidates is not None:
        raise ValueError(
            "neighbors cannot be used with a Dask array; leave it out for the exact "
            "search, or pass X.compute() or a memory-mapped array"
        )
    # A bad value fails here, before the cluster does any work.
    labels = np.arange(2, dtype=np.uint32)
    _core.quality_samples(np.eye(2), labels, None, method, options, _core.Runner(1))
    if max_neighbors is None:
        raise ValueError(
            "the unbounded graph cannot be built from a Dask array; pass "
            "max_neighbors=30, or X.compute() if it fits in memory"
        )


def _point_graph(blocks: Blocks, options: GraphOptions, bytes_per_entry: int) -> Edges:
    metric, k = options[0], min(options[3] or len(blocks), len(blocks))
    found, n_entries = [], 0
    advice = "add workers, or use fewer columns or rows"
    for rows, queries in blocks.rounds(nearest.bytes_per_query(k), advice):
        searches = [
            delayed(nearest.search)(queries, block, span.start, k, metric)
            for span, block in blocks
        ]
        merged = fold(nearest.merge, searches)
        lists = compute(delayed(nearest.as_lists)(merged, len(blocks)))
        tasks = list(_judgements(blocks, lists, rows.start, options))
        # Together the tasks may fetch most of X, so each worker gets one at a time.
        at_once = _n_workers()
        for start in range(0, len(tasks), at_once):
            wave = compute(tasks[start : start + at_once])
            found += wave
            n_entries += sum(edges.nnz for edges in wave)
            _check_room(n_entries, bytes_per_entry)
    directed: Edges = vstack(found, format="csr")
    found.clear()
    return directed.maximum(directed.T)


def _judgements(
    blocks: Blocks, lists: "csr_array[np.bool_]", first: int, options: GraphOptions
) -> Iterator[Delayed]:
    """Tasks for consecutive rows, each of which fetches a bounded number of points."""
    most = max(1, _FETCHED_BLOCKS * blocks.budget // blocks.row_bytes)
    _, starts = np.unique(lists.indptr[:-1] // most, return_index=True)
    for start, end in zip(starts, [*starts[1:], lists.shape[0]], strict=True):
        some = lists[start:end]
        pieces = blocks.take(np.unique(some.indices))
        yield delayed(judge)(pieces, some, first + start, options)


def _n_workers() -> int:
    try:
        client: Any = get_client()
    except ValueError:  # There is no cluster, so Dask runs in this process.
        return 1
    return max(1, len(client.nthreads()))


def _with_copies(edges: Edges, points: NDArray[np.intp]) -> Edges:
    """The graph on the rows, in which copies are joined and share their neighbours."""
    looped = edges + diags_array(np.ones(edges.shape[0]), dtype=np.int64)
    copies = np.bincount(points)
    _check_room(int(copies @ (looped.astype(bool) @ copies)), _GRAPH_BYTES)
    rows = looped[points][:, points]
    rows.setdiag(0)
    rows.eliminate_zeros()
    return rows


def _check_room(n_entries: int, bytes_per_entry: int) -> None:
    if n_entries * bytes_per_entry > MEMORY_LIMIT:
        raise MemoryError(
            f"the graph has {n_entries // 2:,} edges or more, too many for the "
            f"client's {MEMORY_LIMIT / 2**30:.1f} GiB; lower max_neighbors, drop "
            "copies of rows, or use a larger client"
        )


def _arrays(edges: Edges, shift: int | None) -> Arrays:
    """Use up ``edges``. The lengths are divided by ``2**shift``, or left out."""
    edges.sort_indices()
    lengths = None
    if shift is not None:
        edges.data -= 1
        lengths = edges.data.view(np.float64)
        with np.errstate(over="ignore"):
            np.ldexp(lengths, -shift, out=lengths)
    return edges.indptr.astype(np.uintp), edges.indices.astype(np.uint32), lengths
