"""How answers move the doubt of the other rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from gabriq._audit.poll import Floats


def indicator(keys: NDArray[Any], variance: float) -> "csr_array[Any]":
    """Traits whose covariance is ``variance`` between rows with equal keys."""
    columns = np.unique(keys, return_inverse=True)[1]
    values = np.full(len(keys), np.sqrt(variance))
    return csr_array((values, columns, np.arange(len(keys) + 1)))


def fit_effects(
    traits: "csr_array[Any]", prior: Floats, is_wrong: NDArray[np.bool_]
) -> Floats:
    """The most probable b, if b ~ N(0, I) and P(wrong) = expit(prior + traits @ b)."""
    used, columns = np.unique(traits.indices, return_inverse=True)
    # Scaled by the largest curvature that each effect can have, few steps are needed.
    scale = (1 + np.bincount(columns, traits.data**2) / 4) ** -0.5
    design = csr_array((traits.data * scale[columns], columns, traits.indptr))
    transposed, precision = design.T, scale**2

    def loss(b: Floats) -> tuple[float, Floats]:
        odds = prior + design @ b
        misfit = np.logaddexp(0, np.where(is_wrong, -odds, odds)).sum()
        gradient = transposed @ (expit(odds) - is_wrong) + precision * b
        return misfit + np.sum(precision * b * b) / 2, gradient

    options: Any = {"ftol": 0, "gtol": 1e-5, "maxiter": 300}
    found = minimize(
        loss, np.zeros(len(used)), jac=True, method="L-BFGS-B", options=options
    )
    effects = np.zeros(traits.shape[1])
    effects[used] = found.x * scale
    return effects
