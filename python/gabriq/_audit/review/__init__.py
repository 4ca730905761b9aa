"""Learning from a person's answers: which row to ask next, and when to stop."""

from .answers import labels_as_given
from .remaining import Remaining
from .state import Basis, Review

__all__ = ["Basis", "Remaining", "Review", "labels_as_given"]
