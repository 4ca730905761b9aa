from . import datasets as datasets
from . import metrics as metrics
from . import plot as plot
from ._audit import Audit as Audit
from ._audit import audit as audit
from ._core import __version__ as __version__
from ._estimators import GabrielTransformer as GabrielTransformer
from ._estimators import OverlapFilter as OverlapFilter
from ._estimators import SupportEdgeClassifier as SupportEdgeClassifier
from ._estimators import quality_scorer as quality_scorer
from ._experiments.clusterings import compare_clusterings as compare_clusterings
from ._experiments.representations import (
    compare_representations as compare_representations,
)
from ._experiments.study import Study as Study
from ._experiments.study import correlation_study as correlation_study
from ._graph.build import gabriel_graph as gabriel_graph
from ._graph.quality import quality_samples as quality_samples
from ._graph.quality import quality_score as quality_score
from ._prepare.preparer import Preparer as Preparer
