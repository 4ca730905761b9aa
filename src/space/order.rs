//! Sorting points into k-d order.
//!
//! Every run of points that starts at a multiple of its power-of-two length is one cell of
//! a k-d tree. Both searches lean on it: the tree needs no pointers, and neighbouring
//! columns of a distance tile behave alike.

use std::cmp::Ordering;

use rayon::prelude::*;

use crate::simd::sorting::{SHORT, presort};
use crate::space::rows::Rows;
use crate::{Execution, Result};

/// Cells of this many points are not split.
const SMALLEST_CELL: usize = 8;

/// The rows looked at to choose a cell's column.
const SAMPLE: usize = 32;

/// Smaller cells are split on the current thread.
const PARALLEL_CELL: usize = 1024;

/// The columns that travel with a row.
const KEYS: usize = 3;

/// Keys that have narrowed to this share of their first variance no longer resolve a cell.
const RESOLUTION: f64 = 1e-9;

struct Splitter<'a> {
    rows: &'a Rows<'a>,
    execution: &'a Execution,
}

/// A row with its cell's widest columns, which spare most splits a cache miss per row.
#[derive(Clone, Copy)]
struct Entry {
    keys: [f32; KEYS],
    row: u32,
}

/// The `chosen` rows in k-d order.
pub(super) fn k_d_order(rows: &Rows, chosen: Vec<u32>, execution: &Execution) -> Result<Vec<u32>> {
    let mut entries: Vec<_> = chosen
        .into_par_iter()
        .map(|row| Entry {
            keys: [0.0; KEYS],
            row,
        })
        .collect();
    Splitter { rows, execution }.split(&mut entries, f32::INFINITY, &mut Vec::new());
    execution.check()?;
    Ok(entries.into_par_iter().map(|entry| entry.row).collect())
}

impl Splitter<'_> {
    /// Once no key's variance exceeds `floor`, another column may be the widest.
    fn split(&self, cell: &mut [Entry], mut floor: f32, moments: &mut Vec<f64>) {
        if cell.len() <= SMALLEST_CELL || self.execution.check().is_err() {
            return;
        }
        let (mut key, variance) = widest_key(cell);
        if variance <= floor {
            (key, floor) = (0, self.load_keys(cell, moments));
        }
        let middle = cell.len().next_power_of_two() / 2;
        let value = |entry: &Entry| entry.keys[key % KEYS];
        if cell.len() <= SHORT / 2 {
            let (low, high) =
                cell.iter()
                    .map(value)
                    .fold((f32::MAX, f32::MIN), |(low, high), value| {
                        (
                            if value < low { value } else { low },
                            if value > high { value } else { high },
                        )
                    });
            let scale = 1e7 / (high - low);
            presort(cell, |entry| ((value(entry) - low) * scale) as u32);
        } else {
            cell.select_nth_unstable_by(middle, |a, b| {
                value(a).partial_cmp(&value(b)).unwrap_or(Ordering::Equal)
            });
        }
        let (low, high) = cell.split_at_mut(middle);
        if middle >= PARALLEL_CELL {
            rayon::join(
                || self.split(low, floor, moments),
                || self.split(high, floor, &mut Vec::new()),
            );
        } else {
            self.split(low, floor, moments);
            self.split(high, floor, moments);
        }
    }

    /// Loads the widest columns, widest first, and returns the next one's variance.
    fn load_keys(&self, cell: &mut [Entry], moments: &mut Vec<f64>) -> f32 {
        let widest = self.widest_columns(cell, moments);
        // Keys are relative to the cell, so single precision resolves any cluster.
        let unit = widest[0].1.max(f64::MIN_POSITIVE);
        let magnifications = widest.map(|(_, variance)| {
            if variance > 0.0 {
                1.0 / unit.sqrt()
            } else {
                0.0
            }
        });
        let origin = widest.map(|(column, _)| self.rows.get(cell[0].row as usize, column));
        let load = |entry: &mut Entry| {
            for key in 0..KEYS {
                let offset = self.rows.get(entry.row as usize, widest[key].0) - origin[key];
                entry.keys[key] = ((offset * magnifications[key]) as f32).clamp(-1e18, 1e18) + 0.0;
            }
        };
        if cell.len() > PARALLEL_CELL {
            cell.par_iter_mut()
                .with_min_len(PARALLEL_CELL)
                .for_each(load);
        } else {
            cell.iter_mut().for_each(load);
        }
        (widest[KEYS].1 / unit).max(RESOLUTION) as f32
    }

    /// The columns in which a sample of the cell varies most, with their variances.
    fn widest_columns(&self, cell: &[Entry], moments: &mut Vec<f64>) -> [(usize, f64); KEYS + 1] {
        moments.clear();
        let d = self.rows.dimension();
        moments.resize(4 * d, 0.0);
        let (sums, rest) = moments.split_at_mut(d);
        let (squares, rest) = rest.split_at_mut(d);
        let (origin, row) = rest.split_at_mut(d);
        self.rows.read(cell[0].row as usize, origin);
        for entry in sample(cell) {
            self.rows.read(entry.row as usize, row);
            for ((sum, square), (value, origin)) in sums
                .iter_mut()
                .zip(&mut *squares)
                .zip(row.iter().zip(&*origin))
            {
                let offset = value - origin;
                *sum += offset;
                *square += offset * offset;
            }
        }
        let share = 1.0 / sample(cell).len() as f64;
        let mut widest = [(0, 0.0); KEYS + 1];
        for (column, (sum, square)) in sums.iter().zip(&*squares).enumerate() {
            let variance = square * share - (sum * share) * (sum * share);
            if variance > widest[KEYS].1 {
                widest[KEYS] = (column, variance);
                widest.sort_by(|a, b| b.1.total_cmp(&a.1));
            }
        }
        widest
    }
}

fn sample(cell: &[Entry]) -> impl ExactSizeIterator<Item = &Entry> {
    cell.iter().step_by(cell.len().div_ceil(SAMPLE))
}

/// The key in which a sample of the cell varies most, with its variance.
fn widest_key(cell: &[Entry]) -> (usize, f32) {
    let (mut sums, mut squares) = ([0.0; KEYS], [0.0; KEYS]);
    for entry in sample(cell) {
        for key in 0..KEYS {
            let offset = entry.keys[key] - cell[0].keys[key];
            sums[key] += offset;
            squares[key] += offset * offset;
        }
    }
    let share = 1.0 / sample(cell).len() as f32;
    let variances = (0..KEYS).map(|key| {
        (
            key,
            squares[key] * share - (sums[key] * share) * (sums[key] * share),
        )
    });
    variances.fold(
        (0, 0.0),
        |best, next| if next.1 > best.1 { next } else { best },
    )
}
