"""Keeping numpy's threads out of the core's way."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# More values than this repay the threads.
_LARGE = 1 << 23

_controller = cache(ThreadpoolController)
_in_use = threading.Lock()


@contextmanager
def quiet_blas(n_values: int) -> Iterator[None]:
    """Run small products on one thread.

    After each product, BLAS threads spin for longer than a small search takes, which
    halves its speed. The limit is the process's, so only one call at a time sets it.
    """
    if n_values > _LARGE or not _in_use.acquire(blocking=False):
        yield
        return
    try:
        with _controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        _in_use.release()
