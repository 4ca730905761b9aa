"""Estimators for scikit-learn and imbalanced-learn pipelines."""

from .classifier import SupportEdgeClassifier
from .filter import OverlapFilter
from .scorer import quality_scorer
from .transformer import GabrielTransformer

__all__ = [
    "GabrielTransformer",
    "OverlapFilter",
    "SupportEdgeClassifier",
    "quality_scorer",
]
