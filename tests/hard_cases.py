"""Point sets on which Gabriel graph builders go wrong."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Points = NDArray[Any]
Case = tuple[str, Points]


def _grid(side: int, dim: int) -> Points:
    return np.array(list(itertools.product(range(side), repeat=dim)), dtype=float)


def _distinct_integers(rng: np.random.Generator, n: int, side: int, dim: int) -> Points:
    return rng.permutation(_grid(side, dim))[:n]


def _min_max(X: Points) -> Points:
    scaled: Points = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    return scaled


def _unit_rows(X: Points) -> Points:
    scaled: Points = X / np.linalg.norm(X, axis=1, keepdims=True)
    return scaled


def _integer_circle(radius: int) -> Points:
    span = range(-radius, radius + 1)
    on_circle = [(x, y) for x in span for y in span if x * x + y * y == radius**2]
    return np.array(on_circle, dtype=float)


def _controls(rng: np.random.Generator) -> Iterator[Case]:
    """Points in general position, which every builder should get right."""
    for n, dim in [(150, 2), (150, 3), (100, 5), (60, 8), (100, 20)]:
        yield f"gaussian_{dim}d", rng.normal(size=(n, dim))


def _ties(rng: np.random.Generator) -> Iterator[Case]:
    """Points that lie exactly on other pairs' spheres."""
    for side, dim in [(10, 2), (5, 3), (3, 4)]:
        yield f"int_grid_{dim}d", _grid(side, dim)
    yield "int_sparse_2d_int64", _distinct_integers(rng, 120, 20, 2).astype(np.int64)
    yield "int_sparse_2d_uint8", (12 * _distinct_integers(rng, 120, 20, 2)).astype("u1")
    yield "circle_integer", _integer_circle(65)
    yield "circle_with_centre", np.vstack([_integer_circle(65), [0.0, 0.0]])
    yield "binary_cube_5d", _grid(2, 5)
    yield "binary_12d", _distinct_integers(rng, 100, 2, 12)
    yield "one_hot_identity", np.eye(12)
    levels = _distinct_integers(rng, 50, 4, 3).astype(int)
    yield "one_hot_3x4", np.eye(4)[levels].reshape(50, 12)


def _mixed_scales(rng: np.random.Generator) -> Iterator[Case]:
    """Clumps that single precision cannot resolve from any one centre."""
    for code in (-999999.0, 3e38):
        X = rng.normal(size=(90, 5))
        X[:30, 0] = code
        yield f"missing_value_code_{code:g}", X
    X = rng.normal(size=(90, 9))
    X[:40] = X[0] + 1e-13 * X[:40]
    yield "near_copies", X
    # The short lists of the small clump reach across to the other.
    X = rng.random((75, 4)) * np.where(np.arange(75) < 15, 1e-3, 1e-7)[:, None]
    X[15:, 0] = 2e38
    yield "small_clump_out_of_range", X


def _rounded_ties(rng: np.random.Generator) -> Iterator[Case]:
    """Ties on paper that rounding may decide either way."""
    yield "decimal_grid_2d", _grid(10, 2) / 10
    yield "decimal_grid_3d", _grid(5, 3) * 0.1
    yield "decimal_sparse_2d", _distinct_integers(rng, 150, 20, 2) / 10
    yield "decimal_sparse_4d", (_distinct_integers(rng, 150, 7, 4) + 43) / 10
    yield "min_max_2d", _min_max(_distinct_integers(rng, 120, 20, 2))
    yield "min_max_4d", _min_max(_distinct_integers(rng, 150, 10, 4))
    angle = np.arange(60) * (2 * np.pi / 60)
    yield "circle_rounded", np.column_stack([np.cos(angle), np.sin(angle)])
    yield "rotated_grid", _grid(10, 2) @ np.array([[0.6, -0.8], [0.8, 0.6]])


def _duplicates(rng: np.random.Generator) -> Iterator[Case]:
    """Rows that coincide, or nearly do."""
    for dim in (2, 3):
        base = rng.normal(size=(40, dim))
        yield f"duplicates_{dim}d", base[rng.integers(40, size=100)]
    yield "duplicates_integer", rng.integers(6, size=(100, 2)).astype(float)
    yield "all_equal", np.full((20, 2), 0.3)
    yield "signed_zeros", np.array([[0.0, 0], [-0.0, 0], [0, -0.0], [3, 1], [1, 3]])
    for dim in (2, 4):
        base = rng.normal(size=(50, dim))
        away = rng.choice([-np.inf, np.inf], size=base.shape)
        yield f"one_ulp_apart_{dim}d", np.vstack([base, np.nextafter(base, away)])


def _shapes(rng: np.random.Generator) -> Iterator[Case]:
    """Few rows, few columns, and data that span less than their space."""
    yield "n1", np.array([[1.0, 2.0]])
    yield "n2", np.array([[1.0, 2.0], [3.0, 5.0]])
    yield "n3_acute", np.array([[0.0, 0.0], [4.0, 0.0], [2.0, 3.0]])
    yield "n3_right", np.array([[0.0, 0.0], [4.0, 0.0], [0.0, 3.0]])
    yield "one_feature", rng.normal(size=(60, 1))
    steps = rng.permutation(100)[:40].astype(float)
    yield "collinear_2d", np.outer(steps, [1.0, 2.0])
    yield "collinear_rounded_3d", np.outer(steps, [0.1, 0.7, 0.3])
    yield "constant_column", np.column_stack([rng.normal(size=(80, 2)), np.ones(80)])
    yield "more_columns_than_rows", rng.normal(size=(15, 20))
    yield "unit_norm_384d", _unit_rows(rng.normal(size=(60, 384)))
    topics = rng.normal(size=(80, 4)) @ rng.normal(size=(4, 384))
    embeddings = _unit_rows(topics + 0.05 * rng.normal(size=topics.shape))
    yield "unit_norm_384d_float32", embeddings.astype(np.float32)


def _magnitudes(rng: np.random.Generator) -> Iterator[Case]:
    """Offsets and scales that cancel, overflow or underflow."""
    plane = rng.normal(size=(100, 2))
    yield "offset_1e9_2d", plane + 1e9
    yield "offset_1e9_4d", rng.normal(size=(100, 4)) + 1e9
    yield "timestamps", np.column_stack([1.7e9 + np.arange(100), 10 * plane[:, 0]])
    utm = np.array([612_345.0, 7_801_234.0])
    yield "utm_10m_plot", utm + rng.uniform(0, 10, size=(150, 2))
    yield "utm_1km_plot", utm + rng.uniform(0, 1000, size=(150, 2))
    for exponent in (-200, -6, 200):
        yield f"scale_1e{exponent}", plane * 10.0**exponent
    yield "subnormal", np.round(plane * 1000) * 5e-324
    yield "near_float_max", rng.uniform(-1, 1, size=(40, 2)) * 1.7e308
    yield "column_scales_1e12", plane * [1e-6, 1e6]
    two_levels = rng.integers(2, size=100) * 1e12
    yield "column_scales_1e12_tied", np.column_stack([two_levels, plane[:, 0]])
    yield "far_outlier", np.vstack([plane, [1e12, -1e12]])
    centres = 1e6 * rng.normal(size=(4, 2))
    yield "tight_far_clusters", np.repeat(centres, 25, axis=0) + 1e-4 * plane
    yield "float32_2d", plane.astype(np.float32)
    yield "float32_offset", (plane + 1e4).astype(np.float32)
    yield "float32_decimal", (_distinct_integers(rng, 150, 20, 2) / 10).astype("f4")


def cases(seed: int = 0) -> Iterator[Case]:
    """Yield ``(name, X)`` for every hard input; each has at most 150 rows."""
    groups = (_controls, _ties, _rounded_ties, _duplicates, _shapes, _magnitudes)
    for index, group in enumerate((*groups, _mixed_scales)):
        yield from group(np.random.default_rng([seed, index]))
