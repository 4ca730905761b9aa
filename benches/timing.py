"""Timing and reporting that the benchmark scripts share."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def seconds(
    call: Callable[[], object], *, patience: float = 2.0, rest: float = 0.25
) -> float:
    """The best of up to nine runs, as many as start within ``patience`` seconds."""
    # A peer's idle BLAS or OpenMP threads spin for a moment after its last call.
    time.sleep(rest)
    times: list[float] = []
    while len(times) < 9 and sum(times) < patience:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def cost_of(call: Callable[[], object], *, patience: float = 1e-9) -> Cost:
    """A call's time, and its peak memory beyond what is in use now. It needs Linux."""

    def resident(field: str) -> float:
        status = Path("/proc/self/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024

    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    return Cost(seconds(call, patience=patience, rest=0), resident("VmHWM") - before)


def print_header(*columns: str) -> None:
    print()
    print_row(*columns)
    print("|" + "---|" * len(columns))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_race(name: str, ours: float, peer: str, theirs: float) -> None:
    ratio = f"{theirs / ours:.1f}x"
    print_row(name, f"{1e3 * ours:,.1f}", peer, f"{1e3 * theirs:,.0f}", ratio)


RACE_COLUMNS = ("Input", "gabriq, ms", "Peer", "Peer, ms", "Ratio")


def data_home() -> Path | None:
    """The folder of real data sets, if one is given."""
    folder = os.environ.get("GABRIQ_TEST_DATA")
    return Path(folder) if folder else None


def load_table(path: Path) -> tuple[NDArray[np.float64], NDArray[np.object_]]:
    frame = pd.read_csv(path)
    labels = frame.pop("label").to_numpy()
    return np.ascontiguousarray(frame, dtype=float), labels
