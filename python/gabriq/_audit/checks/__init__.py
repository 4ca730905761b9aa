"""The checks. Their findings appear in the summary, the JSON, the report and --out."""

from collections.abc import Callable

from . import columns, conflicts, labels, overlap, subjects
from .finding import Evidence, Finding

CHECKS: dict[str, Callable[[Evidence], Finding]] = {
    "labels": labels.check,
    "columns": columns.check,
    "subjects": subjects.check,
    "overlap": overlap.check,
    "conflicts": conflicts.check,
}
"""In the order of the verdict."""

__all__ = ["CHECKS", "Evidence", "Finding"]
