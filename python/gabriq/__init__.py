"""Exact Gabriel graphs in any dimension, and label quality scores built on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gabriq._core import __version__

if TYPE_CHECKING:
    from gabriq import datasets, metrics, plot
    from gabriq._audit import Audit, audit
    from gabriq._clusterings import compare_clusterings
    from gabriq._estimators import (
        GabrielTransformer,
        OverlapFilter,
        SupportEdgeClassifier,
        quality_scorer,
    )
    from gabriq._graph import gabriel_graph
    from gabriq._quality import quality_samples, quality_score
    from gabriq._representations import compare_representations
    from gabriq._study import Study, correlation_study

__all__ = [
    "Audit",
    "GabrielTransformer",
    "OverlapFilter",
    "Study",
    "SupportEdgeClassifier",
    "__version__",
    "audit",
    "compare_clusterings",
    "compare_representations",
    "correlation_study",
    "datasets",
    "gabriel_graph",
    "metrics",
    "plot",
    "quality_samples",
    "quality_score",
    "quality_scorer",
]

# Each loads on first use, with scipy, pandas or whatever else it needs.
_MODULES = ("datasets", "metrics", "plot")
_HOMES = {
    "Audit": "_audit",
    "GabrielTransformer": "_estimators",
    "OverlapFilter": "_estimators",
    "Study": "_study",
    "SupportEdgeClassifier": "_estimators",
    "audit": "_audit",
    "compare_clusterings": "_clusterings",
    "compare_representations": "_representations",
    "correlation_study": "_study",
    "gabriel_graph": "_graph",
    "quality_samples": "_quality",
    "quality_score": "_quality",
    "quality_scorer": "_estimators",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return import_module(f"gabriq.{name}")
        if name in _HOMES:
            globals()[name] = getattr(import_module(f"gabriq.{_HOMES[name]}"), name)
            return globals()[name]
        raise AttributeError(f"module 'gabriq' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
