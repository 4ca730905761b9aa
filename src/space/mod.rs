//! The distinct points that a search works on, with their exact distances.

mod copies;
mod dissimilarities;
mod order;
mod points;

pub(crate) use copies::Copies;
pub(crate) use dissimilarities::Dissimilarities;
pub(crate) use points::{ALIGNMENT, Points};

use crate::error::require;
use crate::kernel::squared_distance;
use crate::matrix::unit_rows;
use crate::rule::Rule;
use crate::{Execution, Matrix, Metric, Result};

pub(crate) enum Space<'a> {
    Coordinates(Points),
    Precomputed(Dissimilarities<'a>),
}

impl<'a> Space<'a> {
    /// Checks `x` and collapses its copies.
    pub fn new(x: Matrix<'a>, metric: Metric, execution: &Execution) -> Result<(Self, Copies)> {
        if metric == Metric::Precomputed {
            let (matrix, copies) = Dissimilarities::new(x, execution)?;
            return Ok((Self::Precomputed(matrix), copies));
        }
        let (space, copies, _) = Self::coordinates(x, None, metric, execution)?;
        Ok((space, copies))
    }

    /// [`Space::new`] with queries, whose copies come last.
    pub fn with_queries(
        x: Matrix,
        queries: Matrix,
        metric: Metric,
        execution: &Execution,
    ) -> Result<(Self, Copies, Copies)> {
        require!(
            metric != Metric::Precomputed,
            "new rows need coordinates, so the metric cannot be \"precomputed\""
        );
        require!(
            x.n_columns() == queries.n_columns(),
            "X has {} columns but the reference rows have {}; give both the same columns",
            queries.n_columns(),
            x.n_columns()
        );
        Self::coordinates(x, Some(queries), metric, execution)
    }

    fn coordinates(
        x: Matrix,
        queries: Option<Matrix>,
        metric: Metric,
        execution: &Execution,
    ) -> Result<(Self, Copies, Copies)> {
        if metric == Metric::Cosine {
            let (units, query_units) = (unit_rows(x)?, queries.map(unit_rows).transpose()?);
            let view = |units| Matrix::new(units, x.n_columns());
            let queries = query_units.as_deref().map(view).transpose()?;
            return Self::coordinates(view(&units)?, queries, Metric::Euclidean, execution);
        }
        let (points, copies, query_copies) = Points::new(x, queries, execution)?;
        Ok((Self::Coordinates(points), copies, query_copies))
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
