//! The distinct points that a search works on, with their exact distances.

mod copies;
mod dissimilarities;
mod order;
mod points;

pub(crate) use copies::Copies;
pub(crate) use dissimilarities::Dissimilarities;
pub(crate) use points::Points;

use crate::kernel::squared_distance;
use crate::matrix::unit_rows;
use crate::rule::Rule;
use crate::{Execution, Matrix, Metric, Result};

/// Inputs are scaled to about this power of two: no sum of squares can overflow, and the
/// most room is left against underflow.
const LARGEST_EXPONENT: i32 = 480;

pub(crate) enum Space<'a> {
    Coordinates(Points),
    Precomputed(Dissimilarities<'a>),
}

impl<'a> Space<'a> {
    /// Checks `x` and collapses its copies.
    pub fn new(x: Matrix<'a>, metric: Metric, execution: &Execution) -> Result<(Self, Copies)> {
        let coordinates = |x: Matrix| {
            Points::new(x, execution).map(|(points, copies)| (Self::Coordinates(points), copies))
        };
        match metric {
            Metric::Euclidean => coordinates(x),
            Metric::Cosine => coordinates(Matrix::new(&unit_rows(x)?, x.n_columns())?),
            Metric::Precomputed => {
                let (matrix, copies) = Dissimilarities::new(x, execution)?;
                Ok((Self::Precomputed(matrix), copies))
            }
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Coordinates(points) => points.len(),
            Self::Precomputed(matrix) => matrix.len(),
        }
    }

    /// The squared distance, in scaled units.
    #[inline(always)]
    pub fn squared(&self, i: usize, j: usize) -> f64 {
        match self {
            Self::Coordinates(points) => squared_distance(points.row(i), points.row(j)),
            Self::Precomputed(matrix) => matrix.get(i, j) * matrix.get(i, j),
        }
    }

    /// The distance, in scaled units, where it cannot overflow.
    #[inline(always)]
    pub fn scaled_distance(&self, i: usize, j: usize) -> f64 {
        match self {
            Self::Coordinates(_) => self.squared(i, j).sqrt(),
            Self::Precomputed(matrix) => matrix.get(i, j),
        }
    }

    /// The distance, in the caller's units.
    #[inline(always)]
    pub fn distance(&self, i: usize, j: usize) -> f64 {
        let scale = match self {
            Self::Coordinates(points) => points.scale,
            Self::Precomputed(matrix) => matrix.scale,
        };
        self.scaled_distance(i, j) / scale
    }

    /// Whether `k` blocks the pair `(i, j)`. Neither end does.
    #[inline]
    pub fn blocks(&self, rule: &Rule, i: usize, j: usize, k: usize) -> bool {
        k != i
            && k != j
            && match self {
                Self::Coordinates(points) => {
                    rule.blocks(points.row(i), points.row(j), points.row(k))
                }
                Self::Precomputed(matrix) => {
                    rule.blocks_by_distances(matrix.get(i, j), matrix.get(i, k), matrix.get(j, k))
                }
            }
    }
}
