"""Pictures of an audit or a study.

Each function draws on ``ax``, or on a new pyplot figure, and returns the axes.
"""

from ._classes import class_quality, overlap
from ._errors import quality_vs_error
from ._graph import graph
from ._suspect import suspect

__all__ = ["class_quality", "graph", "overlap", "quality_vs_error", "suspect"]
