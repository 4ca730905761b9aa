"""The study's classifiers, behind the steps that their data need."""

from typing import Any

from scipy.sparse import issparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gabriq._experiments.estimators import (
    starts_with_columns,
)
from gabriq._experiments.inputs import Inputs
from gabriq._inputs.options import check_choice
from gabriq._prepare.preparer import Preparer

_MODELS = {
    "svm": SVC(),
    "mlp": MLPClassifier(max_iter=1000),
    "knn": KNeighborsClassifier(),
    "logistic": LogisticRegression(max_iter=1000),
    "forest": RandomForestClassifier(),
}


def resolve_model(model: Any, inputs: Inputs, prepares_all: bool) -> Any:
    """The classifier, or the one of that name, behind the steps that it needs.

    With ``prepares_all``, the user's own models get a raw table prepared too, unless
    they begin by picking its columns.
    """
    steps = [_preparer(inputs)] if inputs.is_raw else []
    if isinstance(model, str):
        check_choice("a model's name", model, tuple(_MODELS))
        steps = steps or [SimpleImputer(strategy="median", keep_empty_features=True)]
        scaler = StandardScaler(with_mean=not issparse(inputs.X))
        return make_pipeline(*steps, scaler, _MODELS[model])
    if not steps or not prepares_all or starts_with_columns(model):
        return model
    return make_pipeline(*steps, model)


def _preparer(inputs: Inputs) -> Preparer:
    """One that learns scales and categories in its fold, but guesses no kind."""
    columns = [c for c in inputs.dataset.features.columns if c.name in inputs.X.columns]
    kinds = {
        c.name: c.kind
        for c in columns
        if c.used and c.kind in ("category", "date", "text")
    }
    return Preparer(ignore=[c.name for c in columns if not c.used], kinds=kinds)
