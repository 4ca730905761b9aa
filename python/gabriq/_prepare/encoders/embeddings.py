"""Embeddings: columns that share one unit, so that their unequal spread is meant."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGEST = 1e15  # Beyond this or its inverse, squares in single precision overflow.
_FEWEST_COMPONENTS = 8
_FEWEST_SIGNED, _FEWEST_UNSIGNED = 16, 64
_MOST_SPREAD_RATIO = 10  # of the widest column to the median one
_SLICE = 64  # columns whose spread is found at once, so that no matrix is copied whole


def is_embedding(values: NDArray[Any]) -> bool:
    low, high = values.min(axis=0), values.max(axis=0)
    if not 1 / _LARGEST < max(high.max(), -low.min()) < _LARGEST:
        return False
    if _has_unit_rows(values):
        return True
    if values.shape[1] < _FEWEST_COMPONENTS:
        return False
    spreads, is_signed = _spreads(values), bool(np.mean((low < 0) & (high > 0)) > 0.9)
    return _looks_like_pca(spreads, is_signed) or _has_common_scale(spreads, is_signed)


def common_spread(values: NDArray[Any]) -> float:
    """The root of the columns' mean variance, rounded so that row order is moot."""
    return float(np.float32(np.sqrt(np.mean(_spreads(values) ** 2))))


def _has_unit_rows(values: NDArray[Any]) -> bool:
    return np.allclose(np.einsum("ij,ij->i", values, values), 1, atol=0.01)


def _looks_like_pca(spreads: NDArray[np.float64], is_signed: bool) -> bool:
    return is_signed and bool((np.diff(spreads) < 0).all())


def _has_common_scale(spreads: NDArray[np.float64], is_signed: bool) -> bool:
    is_wide = len(spreads) >= (_FEWEST_SIGNED if is_signed else _FEWEST_UNSIGNED)
    return is_wide and bool(spreads.max() < _MOST_SPREAD_RATIO * np.median(spreads))


def _spreads(values: NDArray[Any]) -> NDArray[np.float64]:
    slices = np.array_split(values, values.shape[1] // _SLICE + 1, axis=1)
    return np.concatenate([part.std(axis=0, dtype=float) for part in slices])
