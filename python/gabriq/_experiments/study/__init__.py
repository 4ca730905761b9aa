"""Do the indices predict where, and how often, a classifier is wrong?"""

from .result import Study
from .run import correlation_study

__all__ = ["Study", "correlation_study"]
