//! A checked view of the caller's numbers.

use rayon::prelude::*;

use crate::Result;
use crate::error::require;

/// Row numbers must fit the 32-bit signed indices of a CSR matrix.
const MAX_ROWS: usize = i32::MAX as usize;

/// Values are scaled to about this power of two. No sum of squares can then overflow, and the
/// most room is left against underflow.
pub(crate) const LARGEST_EXPONENT: i32 = 480;

/// A borrowed row-major matrix of `f32` or `f64`, with at least one row and column.
#[derive(Debug, Clone, Copy)]
pub struct Matrix<'a> {
    pub(crate) values: Values<'a>,
    n_rows: usize,
    n_columns: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Values<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

/// `f32` or `f64`; either is taken at its exact value.
pub(crate) trait Real: Copy + Into<f64> + Send + Sync {
    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }
}
impl<T: Copy + Into<f64> + Send + Sync> Real for T {}

/// Evaluates an expression on a matrix's values, as a slice of their own type.
macro_rules! with_values {
    ($matrix:expr, $values:ident => $body:expr) => {
        match $matrix.values {
            $crate::space::matrix::Values::Single($values) => $body,
            $crate::space::matrix::Values::Double($values) => $body,
        }
    };
}
pub(crate) use with_values;

impl<'a> Matrix<'a> {
    /// Views `values` as rows of `n_columns` numbers.
    ///
    /// # Errors
    /// If there are no values, or they do not fill a whole number of rows.
    pub fn new(values: &'a [f64], n_columns: usize) -> Result<Self> {
        Self::checked(Values::Double(values), values.len(), n_columns)
    }

    /// [`Matrix::new`] for single precision.
    pub fn from_f32(values: &'a [f32], n_columns: usize) -> Result<Self> {
        Self::checked(Values::Single(values), values.len(), n_columns)
    }

    fn checked(values: Values<'a>, len: usize, n_columns: usize) -> Result<Self> {
        require!(
            len > 0 && n_columns > 0,
            "X is empty; it needs at least one row and one column"
        );
        require!(
            len.is_multiple_of(n_columns),
            "X has {len} values, which do not fill rows of {n_columns} columns"
        );
        let n_rows = len / n_columns;
        require!(
            n_rows <= MAX_ROWS,
            "X has {n_rows} rows, and the limit is {MAX_ROWS}; use a sample"
        );
        Ok(Self {
            values,
            n_rows,
            n_columns,
        })
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        with_values!(self, values => values[row * self.n_columns + column].widen())
    }

    /// The largest absolute value, or an error that locates the first one not finite.
    pub(crate) fn largest(&self) -> Result<f64> {
        self.largest_among(|row| row)
    }

    /// [`Matrix::largest`] for a selection of rows, which an error names by their `number`.
    pub(crate) fn largest_among(&self, number: impl Fn(usize) -> usize) -> Result<f64> {
        let largest = with_values!(self, values => largest_magnitude(values));
        if largest.is_finite() {
            return Ok(largest);
        }
        let at = with_values!(self, values => values.iter().position(|x| !x.is_finite()));
        let at = at.unwrap_or_default();
        let (row, column) = (at / self.n_columns, at % self.n_columns);
        Err(crate::Error::Invalid(format!(
            "X has {} at row {}, column {column}; drop that row or fill the value in",
            if self.get(row, column).is_nan() {
                "NaN"
            } else {
                "infinity"
            },
            number(row)
        )))
    }
}

/// Compares bit patterns, in which NaN is largest, so that one pass also finds bad values.
fn largest_magnitude<T: Real>(values: &[T]) -> f64 {
    let largest = |chunk: &[T]| chunk.iter().map(|&x| x.widen().abs().to_bits()).max();
    f64::from_bits(
        values
            .par_chunks(1 << 16)
            .filter_map(largest)
            .max()
            .unwrap_or(0),
    )
}

/// The power of two that brings `largest` close to `2^exponent`.
pub(crate) fn scale_to(largest: f64, exponent: i32) -> f64 {
    // The clamp keeps the factor and its inverse normal, so both are exact.
    libm::ldexp(1.0, (exponent - libm::frexp(largest).1).clamp(-1000, 1000))
}
