//! Distinct points given by a precomputed matrix.

use rayon::prelude::*;

use super::Copies;
use crate::error::require;
use crate::space::rows::Rows;
use crate::{Execution, Matrix, Metric, Result};

/// The relative asymmetry that is put down to rounding; single precision stays within it.
const ROUNDING: f64 = 1e-5;

/// The distinct rows of a dissimilarity matrix, scaled by a power of two.
pub(crate) struct Dissimilarities<'a> {
    matrix: Matrix<'a>,
    rows: Vec<u32>,
    pub scale: f64,
    /// The largest entry, scaled.
    pub largest: f64,
}

impl<'a> Dissimilarities<'a> {
    pub(super) fn new(matrix: Matrix<'a>, execution: &Execution) -> Result<(Self, Copies)> {
        let largest = Self::check(matrix, true, execution)?;
        let source = Rows::new(matrix, Metric::Precomputed)?;
        let (copies, scale) = (Copies::find(&source), source.scale);
        // The matrix is read in place, which is fastest in its own order.
        let mut rows = copies.first_rows();
        rows.sort_unstable();
        let copies = copies.reordered(rows.clone());
        Ok((
            Self {
                matrix,
                rows,
                scale,
                largest: largest * scale,
            },
            copies,
        ))
    }

    /// The largest entry of a well-formed dissimilarity matrix.
    pub fn check(matrix: Matrix, symmetric: bool, execution: &Execution) -> Result<f64> {
        let (n, n_columns) = (matrix.n_rows(), matrix.n_columns());
        require!(
            n == n_columns,
            "a precomputed X must be square, but it has {n} rows and {n_columns} columns"
        );
        let largest = matrix.largest()?;
        let noise = ROUNDING * typical_entry(matrix);
        let rows = (0..n).into_par_iter();
        let fault = rows.find_map_first(|row| {
            execution
                .check()
                .and(check_row(matrix, row, noise, symmetric))
                .err()
        });
        fault.map_or(Ok(largest), Err)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    pub fn get(&self, i: usize, j: usize) -> f64 {
        let (a, b) = (self.rows[i] as usize, self.rows[j] as usize);
        if a == b {
            0.0
        } else {
            self.matrix.get(a, b).max(self.matrix.get(b, a)).max(0.0) * self.scale
        }
    }
}

/// The lower quartile of the positive entries of a few rows. The largest may well stand for "unreachable".
fn typical_entry(matrix: Matrix) -> f64 {
    let n = matrix.n_rows();
    let rows = (0..n).step_by(n.div_ceil(8));
    let entries = rows.flat_map(|row| (0..n).map(move |column| matrix.get(row, column)));
    let mut entries: Vec<f64> = entries.filter(|&entry| entry > 0.0).collect();
    entries.sort_unstable_by(f64::total_cmp);
    entries.get(entries.len() / 4).copied().unwrap_or(0.0)
}

fn check_row(matrix: Matrix, row: usize, noise: f64, symmetric: bool) -> Result<()> {
    let diagonal = matrix.get(row, row);
    require!(
        diagonal.abs() <= noise,
        "a precomputed X must have zeros on its diagonal, but row {row}, column {row} is \
         {diagonal}; pass distances, not similarities"
    );
    for column in 0..matrix.n_columns() {
        let value = matrix.get(row, column);
        require!(
            value >= -noise,
            "a precomputed X cannot be negative, but row {row}, column {column} is {value}; \
             pass distances, not similarities"
        );
        let mirror = if symmetric && column > row {
            matrix.get(column, row)
        } else {
            value
        };
        require!(
            (value - mirror).abs() <= noise + ROUNDING * value,
            "a precomputed X must be symmetric, but row {row}, column {column} is {value} and \
             its mirror is {mirror}; pass (X + X.T) / 2"
        );
    }
    Ok(())
}
