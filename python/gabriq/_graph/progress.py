"""Showing the progress of a long call to the core."""

import sys
import threading
import time
import warnings
from typing import Any

# Shorter calls show nothing.
_QUIET_SECONDS = 2.0
# A stage must have run this long for its pace to be trusted.
_SAMPLE_SECONDS = 3.0
_LONG_SECONDS = 3600.0


class Watcher:
    """Draws a bar on a terminal or in a notebook, and warns of a job that takes hours.

    The core calls it with the steps of its current stage, and with None at the end.
    """

    def __init__(self, faster_route: str) -> None:
        self._faster_route: str | None = faster_route
        self._started = time.monotonic()
        self._bar: Any = None
        self._done = self._total = 0
        # When the stage was first seen, and how far it had come by then.
        self._mark = (self._started, 0)

    def __call__(self, steps: tuple[int, int] | None) -> None:
        if steps is None:
            if self._bar is not None:
                self._bar.close()
            return
        (done, total), now = steps, time.monotonic()
        is_new_stage = total != self._total or done < self._done
        if is_new_stage:
            self._mark = (now, done)
        self._done, self._total = done, total
        self._warn_if_long(now)
        if total and now - self._started > _QUIET_SECONDS and _has_audience():
            self._draw(is_new_stage)

    def _warn_if_long(self, now: float) -> None:
        elapsed, made = now - self._mark[0], self._done - self._mark[1]
        if self._faster_route is None or elapsed < _SAMPLE_SECONDS or not made:
            return
        remaining = (self._total - self._done) * elapsed / made
        if remaining > _LONG_SECONDS:
            route, self._faster_route = self._faster_route, None
            message = (
                f"This will take about {remaining / 3600:.1f} hours or more; {route}."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=4)

    def _draw(self, is_new_stage: bool) -> None:
        if self._bar is None:
            from tqdm import tqdm

            layout = "gabriq {percentage:3.0f}%|{bar}| {remaining} left in this stage"
            self._bar = tqdm(
                total=self._total, initial=self._done, bar_format=layout, leave=False
            )
        elif is_new_stage:
            self._bar.initial = 0
            self._bar.reset(self._total)
        self._bar.update(min(self._done, self._total) - self._bar.n)


def _has_audience() -> bool:
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and (is_terminal or "ipykernel" in sys.modules)
