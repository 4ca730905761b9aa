"""Exact Gabriel graphs in any dimension, and label quality scores built on them."""

from gabriq._core import __version__
from gabriq._graph import gabriel_graph
from gabriq._quality import quality_samples, quality_score

__all__ = ["__version__", "gabriel_graph", "quality_samples", "quality_score"]
