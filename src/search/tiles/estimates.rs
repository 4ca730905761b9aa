//! Squared distances in single precision, with a bound on their error.
//!
//! An estimate of `D[a,b]` is off by at most `rho * D[a,b] + e[a] + e[b]`, where
//! `e[a] = gamma * |a|²` for the centred point `a`. A witness `k` near the ball of `(i, j)` has
//! `e[k] <= 2 e[i] + 2 gamma D[i,k]`, and likewise for `j`. So one tolerance for the pair,
//! `3 (rho + 2 gamma) D[i,j] + 8 e[i] + 8 e[j]`, covers all three distances of any such witness,
//! and the test of whether it is within reach of an end.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use rayon::prelude::*;

use super::{BLOCK, PANEL};
use crate::search::nearest::shortlist::Shortlist;
use crate::simd::kernel::{Lanes, differences, products, squared_distance, transpose};
use crate::space::matrix::scale_to;
use crate::space::{Points, Space};

/// The largest relative error of one rounding.
const ROUNDING: f32 = f32::EPSILON / 2.0;

/// Distances are scaled to below this power of two, so that sums of their squares are finite.
const LARGEST_EXPONENT: i32 = 60;

/// Absorbs underflow.
const FLOOR: f32 = 1e-30;

/// Dot products take half the operations of differences, but their error grows with the distance
/// from the centre. They serve while it is below this share of most short distances.
const TOLERABLE: f64 = 0.002;

pub(super) struct Estimates<'a> {
    space: &'a Space<'a>,
    centre: Vec<f64>,
    /// Takes the space's distances to those of the estimates.
    pub scale: f64,
    by_products: bool,
    /// Each point's squared distance from the centre, padded to whole panels.
    squared_norms: Vec<f32>,
    /// The share of a squared length in its tolerance.
    pub relative: f32,
    /// Each point's part of a tolerance, padded likewise.
    pub slack: Vec<f32>,
}

/// Consecutive points, centred and rounded, from the start of a block.
#[derive(Default)]
pub(super) struct Packed {
    first: usize,
    rows: Vec<f32>,
    blocks: Vec<Lanes<[f32; BLOCK]>>,
}

impl<'a> Estimates<'a> {
    pub fn new(space: &'a Space<'a>) -> Self {
        let padded = space.queries().end.next_multiple_of(PANEL);
        let points = match space {
            Space::Coordinates(points) => points,
            Space::Precomputed(matrix) => {
                return Self {
                    space,
                    centre: Vec::new(),
                    scale: scale_to(matrix.largest, LARGEST_EXPONENT),
                    by_products: false,
                    squared_norms: Vec::new(),
                    relative: 32.0 * ROUNDING,
                    slack: vec![FLOOR; padded],
                };
            }
        };
        let (centre, all) = (centre(points), (0..points.queries.end).into_par_iter());
        let mut norms: Vec<f64> = all
            .map_init(Vec::new, |buffer, point| {
                squared_distance(points.row(point, buffer), &centre)
            })
            .collect();
        norms.resize(padded, 0.0);
        let scale = scale_to(
            norms.iter().copied().fold(0.0, f64::max).sqrt(),
            LARGEST_EXPONENT - 1,
        );
        let squared_norms: Vec<f32> = norms
            .iter()
            .map(|norm| (norm * scale * scale) as f32)
            .collect();

        let summation = (points.dimension + 12) as f32 * ROUNDING;
        let sample = (1..points.len()).step_by((points.len() / 64) | 1);
        let is_blurred = |&point: &usize| {
            16.0 * f64::from(summation) * norms[point] > TOLERABLE * space.squared(point, point - 1)
        };
        let by_products = 8 * sample.clone().filter(is_blurred).count() <= sample.len();
        // Differences suffer only the rounding of the inputs, `2 u (|a| + |b|) sqrt(D)`, which
        // is below `64 u D + u (|a|² + |b|²) / 32`.
        let (rho, gamma) = if by_products {
            (8.0 * ROUNDING, summation)
        } else {
            (summation + 64.0 * ROUNDING, ROUNDING / 16.0)
        };
        let slack = squared_norms
            .iter()
            .map(|norm| 8.0 * gamma * norm + FLOOR)
            .collect();
        Self {
            space,
            centre,
            scale,
            by_products,
            squared_norms,
            relative: 3.0 * (rho + 2.0 * gamma),
            slack,
        }
    }

    /// An estimate from `point`, widened to cover its own error, that of another estimate from
    /// there, and the ties of a shortlist.
    #[inline(always)]
    pub fn widened(&self, point: usize, estimate: f32) -> f32 {
        (estimate + self.relative * estimate + self.slack[point]).min(f32::MAX)
    }

    /// Trims `point`'s list to its wanted points and their ties, and returns the bits of the
    /// largest estimate that it still takes.
    pub fn trim(&self, point: usize, list: &mut Shortlist) -> Option<u32> {
        list.trim(|last| self.widened(point, f32::from_bits(last)).to_bits())
    }

    /// For each block, a distance from its first point that holds the others. It is infinite
    /// without coordinates, where the triangle inequality may fail.
    pub fn spreads(&self) -> Vec<f32> {
        let n = self.space.len();
        let spread = |first: usize| {
            if self.centre.is_empty() {
                return f32::INFINITY;
            }
            let squared =
                (first..n.min(first + BLOCK)).map(|point| self.space.squared(first, point));
            (squared.fold(0.0, f64::max).sqrt() * self.scale) as f32
        };
        (0..n).into_par_iter().step_by(BLOCK).map(spread).collect()
    }

    /// The least amount by which a detour can differ from a pair's squared length, if it differs.
    /// It is negligible unless all coordinates are small multiples of a power of two, as counts are.
    pub fn quantum(&self) -> f32 {
        let Space::Coordinates(points) = self.space else {
            return 0.0;
        };
        let lowest_bit = |value: f64| match value.abs().to_bits() {
            0 => f64::INFINITY,
            bits if bits << 12 == 0 => value.abs(),
            bits => value.abs() - f64::from_bits(bits & (bits - 1)),
        };
        let (mut step, mut buffer) = (f64::INFINITY, Vec::new());
        for point in 0..points.queries.end {
            let row = points.row(point, &mut buffer).iter();
            step = row.fold(step, |step, &value| {
                step.min(lowest_bit(value) * self.scale)
            });
            // No tolerance would be this small, so the first rows of most data end the scan.
            if step < libm::ldexp(1.0, LARGEST_EXPONENT - 16) {
                return 0.0;
            }
        }
        (2.0 * step * step) as f32
    }

    /// Every point and query, in both layouts.
    pub fn pack_all(&self) -> Packed {
        let (d, mut packed) = (self.centre.len(), Packed::default());
        if d > 0 {
            packed.rows = vec![0.0; self.slack.len() * d];
            let panels = packed.rows.par_chunks_mut(PANEL * d).enumerate();
            panels.for_each(|(index, rows)| self.round(index * PANEL, rows));
            packed.blocks =
                rayon::iter::repeat_n(Lanes([0.0; BLOCK]), packed.rows.len() / BLOCK).collect();
            let blocks = packed
                .blocks
                .par_chunks_mut(d)
                .zip(packed.rows.par_chunks(BLOCK * d));
            blocks.for_each(|(block, rows)| transpose(rows.chunks(d), block));
        }
        packed
    }

    /// Whole blocks of points, as rows.
    #[inline(always)]
    pub fn pack_rows(&self, points: Range<usize>, packed: &mut Packed) {
        packed.first = points.start;
        packed.rows.resize(
            points.len().next_multiple_of(BLOCK) * self.centre.len(),
            0.0,
        );
        self.round(points.start, &mut packed.rows);
    }

    /// Whole blocks of points, in both layouts.
    pub fn pack_blocks(&self, points: Range<usize>, packed: &mut Packed) {
        self.pack_rows(points, packed);
        packed
            .blocks
            .resize(packed.rows.len() / BLOCK, Lanes([0.0; BLOCK]));
        let d = self.centre.len().max(1);
        for (block, rows) in packed
            .blocks
            .chunks_mut(d)
            .zip(packed.rows.chunks(BLOCK * d))
        {
            transpose(rows.chunks(d), block);
        }
    }

    #[inline(always)]
    fn round(&self, first: usize, rows: &mut [f32]) {
        let (Space::Coordinates(points), mut buffer) = (self.space, Vec::new()) else {
            return;
        };
        for (point, row) in (first..points.queries.end).zip(rows.chunks_exact_mut(points.dimension))
        {
            for ((rounded, value), centre) in row
                .iter_mut()
                .zip(points.row(point, &mut buffer))
                .zip(&self.centre)
            {
                *rounded = ((value - centre) * self.scale) as f32;
            }
        }
    }

    /// The estimates from each of `points` to the points of `block`. Padding gives any value.
    #[inline(always)]
    pub fn tile<S: Simd, const R: usize>(
        &self,
        simd: S,
        (near, points): (&Packed, [usize; R]),
        (far, block): (&Packed, usize),
    ) -> [f32x16<S>; R] {
        let d = self.centre.len();
        if d == 0 {
            let mut tile = [f32x16::splat(simd, 0.0); R];
            for (estimates, point) in tile.iter_mut().zip(points) {
                *estimates = f32x16::load_array(simd, self.look_up(point, block));
            }
            return tile;
        }
        let mut rows = [&near.rows[..0]; R];
        for (row, point) in rows.iter_mut().zip(points) {
            *row = &near.rows[(point - near.first) * d..][..d];
        }
        let columns = &far.blocks[(block - far.first / BLOCK) * d..][..d];
        if !self.by_products {
            return differences(simd, rows, columns);
        }
        let norms = f32x16::from_slice(simd, &self.squared_norms[block * BLOCK..][..BLOCK]);
        let mut tile: [f32x16<S>; R] = products(simd, rows, columns);
        for (value, point) in tile.iter_mut().zip(points) {
            *value = value
                .mul_add(-2.0, norms + self.squared_norms[point])
                .max(0.0);
        }
        tile
    }

    /// A row of a tile without coordinates.
    #[inline(never)]
    fn look_up(&self, point: usize, block: usize) -> [f32; BLOCK] {
        let last = self.space.len() - 1;
        std::array::from_fn(|lane| {
            let other = (block * BLOCK + lane).min(last);
            let distance = self.space.scaled_distance(point.min(last), other) * self.scale;
            (distance * distance) as f32
        })
    }
}

/// The column medians of a sample: a centre that outliers do not move.
fn centre(points: &Points) -> Vec<f64> {
    let sample = (0..points.len()).step_by(points.len().div_ceil(63));
    let sample: Vec<Vec<f64>> = sample
        .map(|point| points.row(point, &mut Vec::new()).to_vec())
        .collect();
    let median = |column: usize| {
        let mut values: Vec<f64> = sample.iter().map(|row| row[column]).collect();
        *values
            .select_nth_unstable_by(sample.len() / 2, f64::total_cmp)
            .1
    };
    (0..points.dimension).map(median).collect()
}
