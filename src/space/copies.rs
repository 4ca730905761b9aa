//! Grouping identical rows into points.

use std::cmp::Ordering;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use crate::error::require;
use crate::space::rows::Rows;
use crate::{Matrix, Metric, Result};

/// For each row, a number that it shares with the rows equal to it.
///
/// The numbers count from zero, in a scrambled order that is set by the values alone.
///
/// # Errors
/// If a value is not finite.
pub fn distinct_rows(x: Matrix) -> Result<Vec<u32>> {
    Ok(Copies::find(&Rows::new(x, Metric::Euclidean)?).point_of_each_row())
}

/// The rows that each distinct point stands for.
pub(crate) struct Copies {
    /// Where each point's rows start in `rows`; empty when no point has more than one.
    starts: Vec<u32>,
    rows: Vec<u32>,
}

impl Copies {
    /// Every row is a point of its own.
    pub fn none(n: usize) -> Self {
        Self {
            starts: Vec::new(),
            rows: (0..n as u32).collect(),
        }
    }

    /// Groups the rows that are equal after scaling.
    ///
    /// The points come in an order set by their values alone, so that nothing built on it
    /// depends on the order of the rows.
    pub fn find(rows: &Rows) -> Self {
        let words = |row: u32| {
            (0..rows.dimension()).map(move |column| word(rows.get(row as usize, column)))
        };
        let compare = |a: u64, b: u64| match (a >> 32).cmp(&(b >> 32)) {
            Ordering::Equal => words(a as u32).cmp(words(b as u32)),
            unequal => unequal,
        };
        let n = rows.len() as u32;
        let keys = (0..n).into_par_iter().map_init(
            || vec![0.0; rows.dimension()],
            |values, row| {
                rows.read(row as usize, values);
                hash(values.iter().copied().map(word)) << 32 | u64::from(row)
            },
        );
        let mut keys: Vec<u64> = keys.collect();
        keys.par_sort_unstable();
        keys.par_chunk_by_mut(|a, b| a >> 32 == b >> 32)
            .filter(|same_hash| same_hash.len() > 1)
            .for_each(|same_hash| same_hash.sort_by(|&a, &b| compare(a, b)));

        let is_copy = |at: u32| compare(keys[at as usize - 1], keys[at as usize]).is_eq();
        let mut starts = Vec::new();
        if (1..n).into_par_iter().any(is_copy) {
            starts = (0..=n)
                .into_par_iter()
                .filter(|&at| at == 0 || at == n || !is_copy(at))
                .collect();
        }
        Self {
            starts,
            rows: keys.par_iter().map(|&key| key as u32).collect(),
        }
    }

    /// The groups given by each row's point, which must be below `n_points`.
    pub fn from_points(points: &[u32], n_points: usize) -> Result<Self> {
        let mut rows: Vec<u32> = (0..points.len() as u32).collect();
        rows.par_sort_by_key(|&row| points[row as usize]);
        let start = |point: usize| {
            rows.partition_point(|&row| (points[row as usize] as usize) < point) as u32
        };
        let starts: Vec<u32> = (0..=n_points).into_par_iter().map(start).collect();
        require!(
            starts.is_sorted_by(|a, b| a < b) && starts[n_points] as usize == rows.len(),
            "every row must name a vertex of the graph, and every vertex must have a row"
        );
        Ok(Self { starts, rows })
    }

    /// The same groups, in the order in which `first_rows` names them.
    pub fn reordered(&self, first_rows: Vec<u32>) -> Self {
        if self.starts.is_empty() {
            return Self {
                starts: Vec::new(),
                rows: first_rows,
            };
        }
        let points = self.point_of_each_row();
        let (mut starts, mut rows) = (vec![0], Vec::with_capacity(self.n_rows()));
        for first in first_rows {
            rows.extend(self.rows(points[first as usize] as usize));
            starts.push(rows.len() as u32);
        }
        Self { starts, rows }
    }

    pub fn n_rows(&self) -> usize {
        self.rows.len()
    }

    pub fn n_points(&self) -> usize {
        self.starts.len().checked_sub(1).unwrap_or(self.rows.len())
    }

    #[inline(always)]
    pub fn rows(&self, point: usize) -> &[u32] {
        if self.starts.is_empty() {
            return std::slice::from_ref(&self.rows[point]);
        }
        &self.rows[self.starts[point] as usize..self.starts[point + 1] as usize]
    }

    #[inline(always)]
    pub fn count(&self, point: usize) -> usize {
        if self.starts.is_empty() {
            1
        } else {
            self.rows(point).len()
        }
    }

    /// The rows of `other` that a row of `point` has as neighbours, if the two are joined.
    #[inline(always)]
    pub fn reached(&self, point: usize, other: usize) -> u64 {
        (self.count(other) - usize::from(point == other)) as u64
    }

    /// One row for each point.
    pub fn first_rows(&self) -> Vec<u32> {
        (0..self.n_points())
            .into_par_iter()
            .map(|point| self.rows(point)[0])
            .collect()
    }

    pub fn point_of_each_row(&self) -> Vec<u32> {
        group_of_each_row(self.n_rows(), self.n_points(), |point| self.rows(point))
    }
}

/// Inverts a partition of the rows into groups.
pub(crate) fn group_of_each_row<'a>(
    n_rows: usize,
    n_groups: usize,
    rows: impl Fn(usize) -> &'a [u32] + Sync,
) -> Vec<u32> {
    let groups: Vec<AtomicU32> = bytemuck::zeroed_vec(n_rows);
    (0..n_groups).into_par_iter().for_each(|group| {
        for &row in rows(group) {
            groups[row as usize].store(group as u32, Relaxed);
        }
    });
    groups.into_iter().map(AtomicU32::into_inner).collect()
}

/// The bits that equal values share. Adding zero turns -0.0 into 0.0.
#[inline(always)]
pub(super) fn word(value: f64) -> u64 {
    (value + 0.0).to_bits()
}

/// A 32-bit hash that is the same on every platform. Collisions only cost a comparison.
fn hash(words: impl Iterator<Item = u64>) -> u64 {
    const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
    words
        .fold(0, |state: u64, word| {
            (state ^ word ^ (word >> 32))
                .wrapping_mul(ODD)
                .rotate_left(29)
        })
        .wrapping_mul(ODD)
        >> 32
}
