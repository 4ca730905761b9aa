//! The distinct points that a search works on, with their exact distances.

mod copies;
mod dissimilarities;
#[cfg(feature = "python")]
pub(crate) mod fingerprints;
pub(crate) mod labels;
pub(crate) mod matrix;
mod order;
mod points;
#[cfg(feature = "python")]
pub(crate) mod ranks;
pub(crate) mod rows;

pub use copies::distinct_rows;
pub(crate) use copies::{Copies, group_of_each_row};
pub(crate) use dissimilarities::Dissimilarities;
pub(crate) use points::{ALIGNMENT, Points};

use crate::rule::Rule;
use crate::simd::kernel::squared_distance;
use crate::space::rows::Rows;
use crate::{Execution, Matrix, Metric, Result};

pub(crate) enum Space<'a> {
    Coordinates(Points<'a>),
    Precomputed(Dissimilarities<'a>),
}

impl<'a> Space<'a> {
    /// The distinct rows, with the rows that each stands for.
    pub fn coordinates(
        rows: Rows<'a>,
        in_place: bool,
        execution: &Execution,
    ) -> Result<(Self, Copies)> {
        let (points, copies) = Points::new(rows, in_place, execution)?;
        Ok((Self::Coordinates(points), copies))
    }

    pub fn precomputed(x: Matrix<'a>, execution: &Execution) -> Result<(Self, Copies)> {
        let (matrix, copies) = Dissimilarities::new(x, execution)?;
        Ok((Self::Precomputed(matrix), copies))
    }

    /// [`Space::coordinates`] with queries, whose copies come last.
    pub fn with_queries(
        x: Matrix<'a>,
        queries: Matrix,
        metric: Metric,
        execution: &Execution,
    ) -> Result<(Self, Copies, Copies)> {
        let (rows, query_rows) = Rows::pair(x, queries, metric)?;
        let (mut points, copies) = Points::new(rows, false, execution)?;
        let (queries, query_copies) = Points::new(query_rows, false, execution)?;
        points.append(&queries);
        Ok((Self::Coordinates(points), copies, query_copies))
    }

    /// The number of coordinates, which is zero for a precomputed matrix.
    #[inline(always)]
    pub fn dimension(&self) -> usize {
        match self {
            Self::Coordinates(points) => points.dimension,
            Self::Precomputed(_) => 0,
        }
    }

    /// The numbers of the queries, which follow those of the points.
    pub fn queries(&self) -> std::ops::Range<usize> {
        match self {
            Self::Coordinates(points) => points.queries.clone(),
            Self::Precomputed(matrix) => matrix.len()..matrix.len(),
        }
    }

    /// The number of points, without the queries.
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
            Self::Coordinates(points) => points.with(
                [i, j],
                #[inline(always)]
                |[i, j]| squared_distance(i, j),
            ),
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

    /// [`Space::scaled_distance`] from `point` to each of `others`.
    pub fn scaled_distances(&self, point: usize, others: &[u32]) -> Vec<f64> {
        let distance = |&other: &u32| self.scaled_distance(point, other as usize);
        others.iter().map(distance).collect()
    }

    /// The distance, in the caller's units.
    #[inline(always)]
    pub fn distance(&self, i: usize, j: usize) -> f64 {
        self.scaled_distance(i, j) / self.scale()
    }

    /// The power of two that takes the caller's units to scaled units.
    #[inline(always)]
    pub fn scale(&self) -> f64 {
        match self {
            Self::Coordinates(points) => points.scale(),
            Self::Precomputed(matrix) => matrix.scale,
        }
    }

    /// Whether `k` blocks the pair `(i, j)`. Neither end does.
    #[inline]
    pub fn blocks(&self, rule: &Rule, i: usize, j: usize, k: usize) -> bool {
        k != i
            && k != j
            && match self {
                Self::Coordinates(points) => {
                    points.with([i, j, k], |[i, j, k]| rule.blocks(i, j, k))
                }
                Self::Precomputed(matrix) => {
                    rule.blocks_by_distances(matrix.get(i, j), matrix.get(i, k), matrix.get(j, k))
                }
            }
    }
}
