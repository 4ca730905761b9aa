"""A linear model on a text's words, of which the points keep only a summary."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import Ridge

from gabriq._audit.poll import Floats, Poll
from gabriq._prepare.evidence import Rows, spread_over

from .vote import Predictor, Vote, held_out_vote

_FOLDS = 10
_FIT_CELLS = 200_000  # rows times classes, as each class takes a regression of its own
_MOST_CLASSES = 100
_PENALTY = 3  # for rows of unit length


def vote(poll: Poll) -> Vote | None:
    features = poll.features
    parts = [features.cells_of(position).terms for position in features.used]
    matrices = [part for part in parts if part is not None]
    if not matrices or poll.n_classes > _MOST_CLASSES:
        return None
    terms = csr_array(hstack(matrices))

    def fit(train: Rows) -> Predictor:
        train = spread_over(
            train, max(_FIT_CELLS // poll.n_classes, 50 * poll.n_classes)
        )
        indicators = np.eye(poll.n_classes, dtype=np.float32)[poll.codes[train]]
        model = Ridge(_PENALTY, solver="sparse_cg", tol=1e-3).fit(
            terms[train], indicators
        )

        def predict(rows: Rows, is_fitted: NDArray[np.bool_]) -> Floats:
            shares: Floats = model.predict(terms[rows]).clip(0, None)
            return shares

        return predict

    return held_out_vote(poll, poll.folds(_FOLDS if poll.n_classes < 20 else 5), fit, 1)
