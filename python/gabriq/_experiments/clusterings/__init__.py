"""Comparing clusterings of one data set."""

from .compare import compare_clusterings

__all__ = ["compare_clusterings"]
