"""Inputs of many shapes, each with labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Points = NDArray[Any]


def clustered(rng: Generator, n: int, dimension: int) -> Points:
    """Two hundred blobs whose sizes and widths span orders of magnitude."""
    sizes = rng.lognormal(size=200)
    blob = rng.choice(200, size=n, p=sizes / sizes.sum())
    centres, widths = rng.normal(size=(200, dimension)), 10 ** rng.uniform(-4, -1, 200)
    return centres[blob] + widths[blob, None] * rng.normal(size=(n, dimension))


def _circle(rng: Generator, n: int) -> Points:
    angles = rng.uniform(0, 2 * np.pi, n - 1)
    return np.vstack([np.column_stack([np.cos(angles), np.sin(angles)]), [0, 0]])


def _one_hot(rng: Generator, n: int) -> Points:
    return np.eye(6)[rng.integers(6, size=(n, 7))].reshape(n, -1)


def _thin_manifold(rng: Generator, n: int) -> Points:
    return np.sin(rng.normal(size=(n, 2)) @ rng.normal(size=(2, 80)) / 2)


def _embeddings(rng: Generator, n: int) -> Points:
    """Unit rows around many topics, with variances that fall off as real ones do."""
    topics = rng.normal(size=(n // 40 + 1, 256))
    rows = topics[rng.integers(len(topics), size=n)] + rng.normal(size=(n, 256))
    rows = (
        rows / np.sqrt(np.arange(8, 264)) @ np.linalg.qr(rng.normal(size=(256, 256))).Q
    )
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


SHAPES: dict[str, Callable[[Generator, int], Points]] = {
    "uniform": lambda rng, n: rng.random((n, 7)),
    "clustered": lambda rng, n: clustered(rng, n, 10),
    "heavy-tailed": lambda rng, n: rng.standard_cauchy((n, 3)),
    "lattice": lambda rng, n: 0.1 * rng.integers(round(2 * n ** (1 / 3)), size=(n, 3)),
    "one-hot": _one_hot,
    "copies": lambda rng, n: rng.normal(size=(n // 20, 4))[
        rng.integers(n // 20, size=n)
    ],
    "circle": _circle,
    "line": lambda rng, n: np.outer(rng.random(n), [0.1, 0.7, 0.3]),
    "thin manifold": _thin_manifold,
    "sorted": lambda rng, n: (
        np.sort(rng.random((n, 2)) * [1, 50], axis=0) + [0, 1] * rng.random((n, 2))
    ),
    "1,000 classes": lambda rng, n: rng.normal(size=(n, 12)),
    "embeddings": _embeddings,
}


def labelled(shape: str, n: int, seed: int = 0) -> tuple[Points, NDArray[np.intp]]:
    """Rows of a shape, in classes that follow a projection, a tenth of them changed."""
    rng = np.random.default_rng(seed)
    X = SHAPES[shape](rng, n)
    n_classes = min(1000, n // 10) if shape == "1,000 classes" else 5
    y = np.argsort(np.argsort(X @ rng.normal(size=X.shape[1]))) * n_classes // n
    return X, np.where(rng.random(n) < 0.1, rng.integers(n_classes, size=n), y)
