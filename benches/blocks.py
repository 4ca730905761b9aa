"""The costs of Dask's tasks on one thread, and an estimate from them for a cluster."""

import math
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy.sparse import csr_array

from gabriq import quality_samples
from gabriq._graph.dask import blocks, graph, nearest, silhouette, survey
from gabriq._graph.quality import RANK_NEIGHBORS as K
from gabriq._inputs.options import graph_options
from timing import print_header, print_row, seconds

ROWS, COLUMNS, WORKERS, CLUSTERS = 10_000_000, 384, 100, 10
HEIGHT = 50_000
N_BLOCKS, BLOCK_BYTES = ROWS // HEIGHT, 4 * HEIGHT * COLUMNS
FETCHED = graph._FETCHED_BLOCKS * HEIGHT
N_JUDGES = math.ceil(HEIGHT * (K + 1) / FETCHED)

# Assumed, not measured.
BYTES_PER_SECOND, SECONDS_PER_TASK = 200e6, 1e-3
# These costs grow with the rows, so a share of the rows is timed.
QUERIES, CLIENT_ROWS = HEIGHT // 10, ROWS // 100

Costs = dict[str, float]


def peak_bytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def worker_costs() -> Costs:
    rng, metric = np.random.default_rng(0), "euclidean"
    queries, block = rng.standard_normal((2, HEIGHT, COLUMNS), dtype=np.float32)
    some, every = queries[:QUERIES], np.ones(HEIGHT, dtype=bool)
    clusters = rng.integers(CLUSTERS, size=HEIGHT, dtype=np.uint32)
    checksum = survey.survey(block, every, 0, metric).checksum
    parts = [
        nearest.search(queries, block[first : first + 2 * K], first, K, metric)
        for first in range(0, 2 * K * blocks._FAN_IN, 2 * K)
    ]
    # The most that a task can fetch: no two lists share a point.
    judged = FETCHED // (K + 1)
    others = judged + rng.permutation(judged * K).reshape(judged, K)
    listed = np.column_stack([np.arange(judged), others]).ravel()
    starts = (K + 1) * np.arange(judged + 1)
    lists = csr_array((np.ones(len(listed), dtype=bool), listed, starts))
    pieces = [queries, block[: len(listed) - HEIGHT]]
    options = graph_options("euclidean", 2, False, K)

    search = seconds(lambda: nearest.search(some, block, 0, K, metric))
    sums = seconds(
        lambda: silhouette.distance_sums(some, block, clusters, CLUSTERS, metric)
    )
    return {
        "survey": seconds(lambda: survey.survey(block, every, 0, metric)),
        "check": seconds(lambda: survey.reread(block, None, checksum, 0)),
        "search": search * HEIGHT / QUERIES,
        "merge": seconds(lambda: nearest.merge(parts)),
        "judge": seconds(lambda: graph.edges_in_lists(pieces, lists, 0, options)),
        "sums": sums * HEIGHT / QUERIES,
        "worker bytes": peak_bytes(),
    }


def client_costs() -> Costs:
    """For the largest graph, in which no edge is blocked and hardly any is mutual."""
    rng, idle = np.random.default_rng(0), peak_bytes()
    n, y = CLIENT_ROWS, rng.integers(CLUSTERS, size=CLIENT_ROWS)
    rows = np.arange(n, dtype=np.int32)[:, None]
    ends = (rows + rng.integers(1, n, size=(n, K), dtype=np.int32)) % n
    starts = K * np.arange(n + 1, dtype=np.int32)
    directed = csr_array((rng.random(n * K), ends.ravel(), starts), (n, n))
    del ends
    time = seconds(lambda: quality_samples(directed.maximum(directed.T), y, n_jobs=1))
    return {"score": time * ROWS / n, "client bytes": (peak_bytes() - idle) * ROWS / n}


def in_new_process(measure: Callable[[], Costs]) -> Costs:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure).result()


def estimate(costs: Costs, *, is_graph: bool) -> list[str]:
    """The arithmetic of docs/dask.md."""
    turns = math.ceil(N_BLOCKS / WORKERS)
    move = BLOCK_BYTES / BYTES_PER_SECOND
    read = move + costs["check"]
    n_tasks = 3 * N_BLOCKS + N_BLOCKS // (blocks._FAN_IN - 1)
    if is_graph:
        lists_bytes = HEIGHT * nearest.bytes_per_query(K)
        levels = math.ceil(math.log(N_BLOCKS, blocks._FAN_IN))
        merge = costs["merge"] + blocks._FAN_IN * lists_bytes / BYTES_PER_SECOND
        judge = costs["judge"] + graph._FETCHED_BLOCKS * move
        work = turns * (2 * read + costs["search"]) + levels * merge + judge
        n_tasks += (2 + N_JUDGES) * N_BLOCKS
        n_reads, finish, result_bytes = 2, costs["score"], lists_bytes
        client = f"{costs['client bytes'] / 1e9:.0f} GB"
    else:
        work = turns * (read + costs["sums"])
        n_reads, finish, result_bytes = 1, 0.0, 8 * HEIGHT * CLUSTERS
        client = "not measured"
    a_round = move + work + n_tasks * SECONDS_PER_TASK
    total = turns * (move + costs["survey"]) + N_BLOCKS * a_round + finish
    held = (turns + 1) * (BLOCK_BYTES + result_bytes)
    return [
        f"{n_tasks:,}",
        f"{a_round:.0f} s",
        f"{total / 3600:.1f} h",
        f"{(costs['worker bytes'] + held) / 1e9:.1f} GB",
        client,
        f"{(1 + n_reads * N_BLOCKS) * N_BLOCKS * BLOCK_BYTES / 1e12:.1f} TB",
    ]


def main() -> None:
    costs = in_new_process(worker_costs) | in_new_process(client_costs)
    print_header("Step", "Measured on one thread", "Seconds")
    for step, work in {
        "survey": "first look at a block",
        "check": "checksum of a block that is read again",
        "search": f"a pair of blocks ({QUERIES:,} queries, scaled)",
        "merge": f"{blocks._FAN_IN} sets of lists",
        "judge": f"the edges to {FETCHED:,} fetched rows",
        "sums": f"a pair of blocks ({QUERIES:,} queries, scaled)",
        "score": f"the client's graph and scores ({CLIENT_ROWS:,} rows, scaled)",
    }.items():
        print_row(step, work, f"{costs[step]:,.2f}")

    print_header(
        f"Estimate for {ROWS:,} x {COLUMNS} on {WORKERS} workers",
        "`quality_samples`",
        "Silhouette",
    )
    names = ["Tasks in a round", "Time of a round", "Time", "Memory per worker"]
    names += ["Client memory", "Bytes read"]
    columns = (estimate(costs, is_graph=is_graph) for is_graph in (True, False))
    for row in zip(names, *columns, strict=True):
        print_row(*row)


if __name__ == "__main__":
    main()
