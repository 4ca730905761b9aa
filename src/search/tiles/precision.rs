//! Choosing the arithmetic of the estimates, and the bound on its error.
//!
//! An estimate of `D[a,b]` is off by at most `rho * D[a,b] + e[a] + e[b]`, where
//! `e[a] = gamma * |a|²` for the centred point `a`. A witness `k` near the ball of `(i, j)` has
//! `e[k] <= 2 e[i] + 2 gamma D[i,k]`, and likewise for `j`. So one tolerance for the pair,
//! `3 (rho + 2 gamma) D[i,j] + 8 e[i] + 8 e[j]`, covers all three distances of any such witness,
//! and the test of whether it is within reach of an end.
//!
//! Points that are close together and far from the centre are blurred by `e`: every pair of them
//! would go to the exact rule. Data with such clumps therefore gets an arithmetic with `gamma = 0`.

use super::BLOCK;
use crate::space::matrix::scale_to;
use crate::space::{Dissimilarities, Space};

/// The largest relative error of one rounding.
const ROUNDING: f32 = f32::EPSILON / 2.0;

/// Distances are scaled to below this power of two, so that sums of their squares are finite.
pub(super) const LARGEST_EXPONENT: i32 = 60;

/// Absorbs underflow.
const FLOOR: f32 = 1e-30;

/// No estimate is larger. One of this size says only that the squared distance is no less.
pub(super) const SATURATED: f32 = (1u128 << (2 * LARGEST_EXPONENT + 4)) as f32;

/// Dot products take half the operations of differences, but their error grows with the distance
/// from the centre. They serve while it is below this share of most short distances.
const TOLERABLE: f64 = 0.002;

/// A point is blurred if its tolerance exceeds this share of the squared size of its block.
const BLURRED: f64 = 0.05;

/// If fewer than one point in so many is blurred, their exact tests cost less than the search.
const RARE: usize = 128;

/// The points on which the blur is measured, at most.
const SAMPLE: usize = 1024;

/// A checked product may have this relative error, unless the columns are too few to need as much
/// or too many to keep to it. More would leave many pairs in doubt, and less would redo many tiles.
const CHECKED_ERROR: f32 = 4e-4;

/// A typical short distance is scaled to this power of two or more, far above the [`FLOOR`].
const SMALLEST_EXPONENT: i32 = -30;

/// Under no larger scale does the [`FLOOR`] absorb the underflow of double precision too.
const LARGEST_SCALE_EXPONENT: i32 = 400;

#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    /// `|a|² + |b|² - 2 a·b`.
    Products,
    /// The sum of squared differences.
    Differences,
    /// Products, but a tile with an estimate under this share of `|a|² + |b|²` has lost digits,
    /// and is made again from the coordinates in double precision.
    Checked { cancelled: f32 },
}

#[derive(Clone, Copy)]
pub(super) struct Precision {
    pub arithmetic: Arithmetic,
    /// Takes the space's distances to those of the estimates.
    pub scale: f64,
    rho: f32,
    gamma: f32,
}

impl Precision {
    /// For distances that are looked up, and only squared and rounded.
    pub fn of_matrix(matrix: &Dissimilarities) -> Self {
        let n = matrix.len();
        let to_nearest = |point: usize| {
            let distances = (0..n).map(|other| matrix.get(point, other));
            distances
                .filter(|&distance| distance > 0.0)
                .fold(matrix.largest, f64::min)
        };
        let spans = (0..n).step_by(n.div_ceil(BLOCK)).map(to_nearest);
        Self {
            arithmetic: Arithmetic::Differences,
            scale: resolving(spans.collect(), scale_to(matrix.largest, LARGEST_EXPONENT)),
            rho: 11.0 * ROUNDING,
            gamma: 0.0,
        }
    }

    /// The fastest arithmetic that resolves points with the given squared distances from the centre.
    pub fn of_points(space: &Space, squared_norms: &[f64]) -> Self {
        let n = space.len();
        let radius = squared_norms.iter().copied().fold(0.0, f64::max).sqrt();
        let scale = scale_to(radius, LARGEST_EXPONENT - 1);
        let summation = (space.dimension() + 12) as f32 * ROUNDING;

        let sample = (1..n).step_by((n / 64) | 1);
        let is_coarse = |&point: &usize| {
            let tolerance = 16.0 * f64::from(summation) * squared_norms[point];
            tolerance > TOLERABLE * space.squared(point, point - 1)
        };
        let plain = if 8 * sample.clone().filter(is_coarse).count() <= sample.len() {
            Self {
                arithmetic: Arithmetic::Products,
                scale,
                rho: 8.0 * ROUNDING,
                gamma: summation,
            }
        } else {
            // Differences suffer only the rounding of the inputs, `2 u (|a| + |b|) sqrt(D)`, which
            // is below `64 u D + u (|a|² + |b|²) / 32`.
            Self {
                arithmetic: Arithmetic::Differences,
                scale,
                rho: summation + 64.0 * ROUNDING,
                gamma: ROUNDING / 16.0,
            }
        };

        // A few near copies do no harm, so each point is measured against one a block away.
        let sample = (BLOCK..n).step_by((n / SAMPLE).max(BLOCK / 2) | 1);
        let spans: Vec<_> = sample
            .map(|point| (space.squared(point, point - BLOCK), squared_norms[point]))
            .collect();
        let is_blurred = |&&(span, norm): &&(f64, f64)| {
            let slack = plain.slack((norm * scale * scale) as f32);
            2.0 * f64::from(slack) > BLURRED * (span * scale * scale)
        };
        if RARE * spans.iter().filter(is_blurred).count() <= spans.len() {
            return plain;
        }

        let spans = spans.iter().map(|(span, _)| span.sqrt());
        let error = CHECKED_ERROR.clamp(2.0 * summation, 16.0 * summation);
        Self {
            arithmetic: Arithmetic::Checked {
                cancelled: summation / error,
            },
            scale: resolving(spans.collect(), scale),
            // The check holds the error to that share of the estimate, not of the true value.
            rho: 16.0 * ROUNDING + error * (1.0 + 2.0 * error),
            gamma: 0.0,
        }
    }

    pub fn is_checked(&self) -> bool {
        matches!(self.arithmetic, Arithmetic::Checked { .. })
    }

    /// The share of a squared length in its tolerance.
    pub fn relative(&self) -> f32 {
        3.0 * (self.rho + 2.0 * self.gamma)
    }

    /// A point's part of a tolerance, given its scaled squared distance from the centre.
    pub fn slack(&self, squared_norm: f32) -> f32 {
        8.0 * self.gamma * squared_norm.min(SATURATED) + FLOOR
    }
}

/// Raises `scale` until the median of some short distances is resolved.
///
/// Where no scale holds all distances, as beside a missing-value code of `1e38`, the longest
/// then saturate.
fn resolving(mut spans: Vec<f64>, scale: f64) -> f64 {
    let middle = spans.len() / 2;
    let typical = *spans.select_nth_unstable_by(middle, f64::total_cmp).1;
    scale_to(typical.max(f64::MIN_POSITIVE), SMALLEST_EXPONENT)
        .max(scale)
        .min(libm::ldexp(1.0, LARGEST_SCALE_EXPONENT))
}
