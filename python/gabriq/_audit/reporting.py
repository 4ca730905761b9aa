"""One report at a time, and no fork in the middle of one.

matplotlib's settings and the warning filters are process-wide, so two reports would
restore each other's. A child that was forked during one would inherit its settings, and
locks that no thread is left to release: matplotlib's, and those of unfinished imports.
"""

import logging  # noqa: F401  Its hook, registered first, takes its lock after ours.
import os
from threading import RLock

REPORTING = RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=REPORTING.acquire,
        after_in_parent=REPORTING.release,
        after_in_child=REPORTING.release,
    )
