//! The caller's rows as the core sees them: finite, in double precision, and scaled.

use rayon::prelude::*;

use crate::error::require;
use crate::space::matrix::{LARGEST_EXPONENT, Real, scale_to, with_values};
use crate::{Matrix, Metric, Result};

/// Reads rows in place, so that no caller needs a copy of them all.
pub(crate) struct Rows<'a> {
    matrix: Matrix<'a>,
    /// A power of two.
    pub scale: f64,
    /// Under the cosine metric, each row's largest magnitude and its inverse norm in those units.
    norms: Vec<[f64; 2]>,
}

impl<'a> Rows<'a> {
    /// Checks the values. Under the cosine metric, rows are read at unit length.
    pub fn new(matrix: Matrix<'a>, metric: Metric) -> Result<Self> {
        Self::numbered(matrix, metric, |row| row)
    }

    /// [`Rows::new`] for a selection of rows, which an error names by their `number`.
    pub fn numbered(
        matrix: Matrix<'a>,
        metric: Metric,
        number: impl Fn(usize) -> usize,
    ) -> Result<Self> {
        let (mut largest, mut norms) = (matrix.largest_among(&number)?, Vec::new());
        if metric == Metric::Cosine {
            let width = matrix.n_columns();
            norms = with_values!(matrix, values => values.par_chunks(width).map(norm).collect());
            largest = 1.0;
            let zero = norms.iter().position(|&[largest, _]| largest == 0.0);
            require!(
                zero.is_none(),
                "row {} of X is all zeros, so it has no direction under the cosine metric; \
                 drop it or use the Euclidean metric",
                number(zero.unwrap_or_default())
            );
        }
        Ok(Self {
            matrix,
            scale: scale_to(largest, LARGEST_EXPONENT),
            norms,
        })
    }

    /// Reference rows and new rows, at a scale that suits both.
    pub fn pair<'b>(
        reference: Matrix<'a>,
        x: Matrix<'b>,
        metric: Metric,
    ) -> Result<(Self, Rows<'b>)> {
        require!(
            metric != Metric::Precomputed,
            "new rows need coordinates, so the metric cannot be \"precomputed\""
        );
        require!(
            x.n_columns() == reference.n_columns(),
            "X has {} columns but the reference rows have {}; give both the same columns",
            x.n_columns(),
            reference.n_columns()
        );
        let (mut known, mut new) = (Self::new(reference, metric)?, Rows::new(x, metric)?);
        let scale = known.scale.min(new.scale);
        (known.scale, new.scale) = (scale, scale);
        Ok((known, new))
    }

    pub fn len(&self) -> usize {
        self.matrix.n_rows()
    }

    pub fn dimension(&self) -> usize {
        self.matrix.n_columns()
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        let value = self.matrix.get(row, column);
        self.norms.get(row).map_or(value, |&norm| unit(value, norm)) * self.scale
    }

    /// Writes a row into `target`.
    #[inline(always)]
    pub fn read(&self, row: usize, target: &mut [f64]) {
        with_values!(self.matrix, values => {
            let pairs = target.iter_mut().zip(&values[row * self.dimension()..]);
            if let Some(&norm) = self.norms.get(row) {
                for (target, value) in pairs {
                    *target = unit(value.widen(), norm) * self.scale;
                }
            } else {
                for (target, value) in pairs {
                    *target = value.widen() * self.scale;
                }
            }
        });
    }

    /// A copy of the given rows.
    pub fn gather(&self, rows: &[u32]) -> Vec<f64> {
        let mut gathered = vec![0.0; rows.len() * self.dimension()];
        let targets = gathered.par_chunks_mut(self.dimension()).zip(rows);
        targets.for_each(|(target, &row)| self.read(row as usize, target));
        gathered
    }
}

fn norm<T: Real>(row: &[T]) -> [f64; 2] {
    let largest = row
        .iter()
        .fold(0.0, |largest, value| value.widen().abs().max(largest));
    let squares = row
        .iter()
        .map(|value| value.widen() / largest)
        .map(|value| value * value);
    [largest, 1.0 / squares.sum::<f64>().sqrt()]
}

/// Dividing by the largest value avoids overflow, and turns a row's multiples into its copies.
#[inline(always)]
fn unit(value: f64, [largest, inverse_norm]: [f64; 2]) -> f64 {
    value / largest * inverse_norm
}
