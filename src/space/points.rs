//! Distinct points given by coordinates.

use std::ops::Range;

use super::Copies;
use super::order::Splitter;
use crate::matrix::{LARGEST_EXPONENT, Real, gather, scale_to, with_values};
use crate::{Execution, Matrix, Result};

/// Queries start at a multiple of this, so that they fill panels of their own.
pub(crate) const ALIGNMENT: usize = 32;

/// Distinct rows in k-d order, scaled by a power of two.
///
/// Queries may follow the points. They are joined to points, and block nothing.
pub(crate) struct Points {
    values: Vec<f64>,
    len: usize,
    pub queries: Range<usize>,
    pub dimension: usize,
    pub scale: f64,
}

impl Points {
    /// The points of `x` and any `queries`, each with the rows that they stand for.
    pub(super) fn new(
        x: Matrix,
        queries: Option<Matrix>,
        execution: &Execution,
    ) -> Result<(Self, Copies, Copies)> {
        let largest = x
            .largest()?
            .max(queries.map_or(Ok(0.0), |queries| queries.largest())?);
        let (scale, dimension) = (scale_to(largest, LARGEST_EXPONENT), x.n_columns());
        let (mut values, copies) =
            with_values!(x, values => arrange(values, dimension, scale, execution))?;
        let len = copies.n_points();
        let (mut first_query, mut query_copies) = (len, Copies::none(0));
        if let Some(queries) = queries {
            let appended;
            (appended, query_copies) =
                with_values!(queries, values => arrange(values, dimension, scale, execution))?;
            first_query = len.next_multiple_of(ALIGNMENT);
            (len..first_query).for_each(|_| values.extend_from_within(..dimension));
            values.extend(appended);
        }
        let queries = first_query..first_query + query_copies.n_points();
        Ok((
            Self {
                values,
                len,
                queries,
                dimension,
                scale,
            },
            copies,
            query_copies,
        ))
    }

    /// The number of points, without the queries.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Consecutive points or queries.
    #[inline(always)]
    pub fn rows(&self, range: Range<usize>) -> &[f64] {
        &self.values[range.start * self.dimension..range.end * self.dimension]
    }

    #[inline(always)]
    pub fn row(&self, point: usize) -> &[f64] {
        self.row_of_width(point, self.dimension)
    }

    /// [`Points::row`] for a caller that knows the dimension at compile time.
    #[inline(always)]
    pub fn row_of_width(&self, point: usize, dimension: usize) -> &[f64] {
        &self.values[point * dimension..][..dimension]
    }
}

fn arrange<T: Real>(
    values: &[T],
    n_columns: usize,
    scale: f64,
    execution: &Execution,
) -> Result<(Vec<f64>, Copies)> {
    let copies = Copies::find(values, n_columns, scale);
    let order = Splitter {
        values,
        n_columns,
        scale,
        execution,
    }
    .sorted(copies.first_rows());
    execution.check()?;
    Ok((
        gather(values, n_columns, &order, scale),
        copies.reordered(order),
    ))
}
