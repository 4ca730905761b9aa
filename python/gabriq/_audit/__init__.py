"""Finding wrong labels and overlapping classes."""

from .result import Audit
from .run import audit

__all__ = ["Audit", "audit"]
