//! Distinct points given by coordinates.

use rayon::prelude::*;

use super::order::Splitter;
use super::{Copies, LARGEST_EXPONENT};
use crate::matrix::{Real, scale_to, with_values};
use crate::{Execution, Matrix, Result};

/// Distinct rows in k-d order, scaled by a power of two.
pub(crate) struct Points {
    pub values: Vec<f64>,
    pub dimension: usize,
    pub scale: f64,
}

impl Points {
    pub(super) fn new(x: Matrix, execution: &Execution) -> Result<(Self, Copies)> {
        let scale = scale_to(x.largest()?, LARGEST_EXPONENT);
        with_values!(x, values => Self::arrange(values, x.n_columns(), scale, execution))
    }

    fn arrange<T: Real>(
        values: &[T],
        n_columns: usize,
        scale: f64,
        execution: &Execution,
    ) -> Result<(Self, Copies)> {
        let copies = Copies::find(values, n_columns, scale);
        let order = Splitter {
            values,
            n_columns,
            scale,
            execution,
        }
        .sorted(copies.first_rows());
        execution.check()?;
        let mut arranged = vec![0.0; order.len() * n_columns];
        arranged
            .par_chunks_mut(n_columns)
            .zip(&order)
            .for_each(|(point, &row)| {
                for (scaled, value) in point.iter_mut().zip(&values[row as usize * n_columns..]) {
                    *scaled = value.widen() * scale;
                }
            });
        Ok((
            Self {
                values: arranged,
                dimension: n_columns,
                scale,
            },
            copies.reordered(order),
        ))
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.dimension
    }

    #[inline(always)]
    pub fn row(&self, point: usize) -> &[f64] {
        &self.values[point * self.dimension..][..self.dimension]
    }
}
