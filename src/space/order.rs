//! Sorting points into k-d order.
//!
//! Every run of points that starts at a multiple of its power-of-two length is one cell of
//! a k-d tree. Both searches lean on it: the tree needs no pointers, and neighbouring
//! columns of a distance tile behave alike.

use rayon::prelude::*;

use crate::Execution;
use crate::matrix::Real;

/// Cells of this many points are not split.
const SMALLEST_CELL: usize = 8;

/// The rows looked at to choose a cell's column.
const SAMPLE: usize = 32;

/// Smaller cells are split on the current thread.
const PARALLEL_CELL: usize = 1024;

pub(super) struct Splitter<'a, T> {
    pub values: &'a [T],
    pub n_columns: usize,
    pub scale: f64,
    pub execution: &'a Execution,
}

/// A row, and its position along the column being split.
#[derive(Clone, Copy)]
struct Entry {
    key: i32,
    row: u32,
}

impl<T: Real> Splitter<'_, T> {
    /// `rows` in k-d order, or in some order if the call was cancelled.
    pub fn sorted(&self, rows: Vec<u32>) -> Vec<u32> {
        let mut entries: Vec<_> = rows
            .into_par_iter()
            .map(|row| Entry { key: 0, row })
            .collect();
        self.split(&mut entries, &mut Vec::new());
        entries.into_par_iter().map(|entry| entry.row).collect()
    }

    #[inline(always)]
    fn row(&self, entry: &Entry) -> &[T] {
        &self.values[entry.row as usize * self.n_columns..][..self.n_columns]
    }

    fn split(&self, cell: &mut [Entry], moments: &mut Vec<f64>) {
        if cell.len() <= SMALLEST_CELL || self.execution.check().is_err() {
            return;
        }
        let (column, spread) = self.widest_column(cell, moments);
        // Keys are relative to the cell, so single precision resolves any cluster.
        let origin = self.row(&cell[0])[column].widen() * self.scale;
        let magnification = 1.0 / spread.sqrt().max(f64::MIN_POSITIVE);
        let set_key = |entry: &mut Entry| {
            let value = self.values[entry.row as usize * self.n_columns + column].widen();
            let key =
                (((value * self.scale - origin) * magnification) as f32 + 0.0).to_bits() as i32;
            // Negative floats sort backwards as integers.
            entry.key = key ^ ((key >> 31) & i32::MAX);
        };
        let parallel = cell.len() >= PARALLEL_CELL;
        if parallel {
            cell.par_iter_mut()
                .with_min_len(16 * PARALLEL_CELL)
                .for_each(set_key);
        } else {
            cell.iter_mut().for_each(set_key);
        }

        let middle = cell.len().next_power_of_two() / 2;
        cell.select_nth_unstable_by_key(middle, |entry| entry.key);
        let (low, high) = cell.split_at_mut(middle);
        if parallel {
            rayon::join(
                || self.split(low, moments),
                || self.split(high, &mut Vec::new()),
            );
        } else {
            self.split(low, moments);
            self.split(high, moments);
        }
    }

    /// The column in which a sample of the cell varies most, and that sum of squares.
    fn widest_column(&self, cell: &[Entry], moments: &mut Vec<f64>) -> (usize, f64) {
        moments.clear();
        moments.resize(2 * self.n_columns, 0.0);
        let (sums, squares) = moments.split_at_mut(self.n_columns);
        let origin = self.row(&cell[0]);
        let sample = cell.iter().step_by(cell.len().div_ceil(SAMPLE));
        let count = sample.len() as f64;
        for entry in sample {
            let offsets = self.row(entry).iter().zip(origin);
            for ((sum, square), (value, origin)) in sums.iter_mut().zip(&mut *squares).zip(offsets)
            {
                let offset = value.widen() * self.scale - origin.widen() * self.scale;
                *sum += offset;
                *square += offset * offset;
            }
        }
        let spreads = sums
            .iter()
            .zip(&*squares)
            .map(|(sum, square)| square - sum * sum / count);
        spreads.enumerate().fold(
            (0, 0.0),
            |best, next| if next.1 > best.1 { next } else { best },
        )
    }
}
