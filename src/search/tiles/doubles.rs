//! The points in double precision, for the pairs that single precision cannot resolve.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::precision::SATURATED;
use super::{BLOCK, PANEL};
use crate::rule::{TIE, UNDERFLOW};
use crate::simd::kernel::{Lanes, differences, transpose};
use crate::space::Points;

const LANES: usize = 8;

/// Rows whose running sums fit the registers together.
const TOGETHER: usize = 4;

/// Consecutive points as they are, neither centred nor rounded.
#[derive(Default)]
pub(super) struct Doubles {
    first: usize,
    dimension: usize,
    rows: Vec<f64>,
    /// Eight points at a time, column by column.
    columns: Vec<Lanes<[f64; LANES]>>,
}

impl Doubles {
    /// Copies whole blocks of points as rows. Padding repeats the last point.
    pub fn pack_rows(&mut self, points: &Points, range: Range<usize>) {
        (self.first, self.dimension) = (range.start, points.dimension);
        self.rows.clear();
        self.rows.reserve(range.len() * self.dimension);
        let mut buffer = Vec::new();
        for point in (range.start..).take(range.len().next_multiple_of(BLOCK)) {
            let row = points.row(point.min(points.queries.end - 1), &mut buffer);
            self.rows.extend_from_slice(row);
        }
    }

    /// Copies the packed rows into columns.
    pub fn pack_columns(&mut self) {
        let d = self.dimension.max(1);
        self.columns
            .resize(self.rows.len() / LANES, Lanes([0.0; LANES]));
        for (columns, rows) in self.columns.chunks_mut(d).zip(self.rows.chunks(LANES * d)) {
            transpose(rows.chunks(d), columns);
        }
    }

    #[inline(always)]
    fn row(&self, point: usize) -> &[f64] {
        &self.rows[(point - self.first) * self.dimension..][..self.dimension]
    }

    /// The columns of the eight points from `first` on.
    #[inline(always)]
    fn columns(&self, first: usize) -> &[Lanes<[f64; LANES]>] {
        &self.columns[(first - self.first) / LANES * self.dimension..][..self.dimension]
    }

    /// The squared distances, times `scale²`, from each of `points` to a `block` of `far`.
    #[inline(never)]
    pub fn tile<S: Simd>(
        &self,
        simd: S,
        points: &[usize],
        (far, block): (&Self, usize),
        scale: f64,
        tile: &mut [[f32; BLOCK]],
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                for (points, tile) in points.chunks(TOGETHER).zip(tile.chunks_mut(TOGETHER)) {
                    let mut rows: [&[f64]; TOGETHER] = [&[]; TOGETHER];
                    for (at, row) in rows.iter_mut().enumerate() {
                        *row = self.row(points[at.min(points.len() - 1)]);
                    }
                    for part in 0..BLOCK / LANES {
                        let columns = far.columns(block * BLOCK + part * LANES);
                        let sums: [f64x8<S>; TOGETHER] = differences(simd, rows, columns);
                        for (estimates, sums) in tile.iter_mut().zip(sums) {
                            let scaled = (sums * scale * scale).min(f64::from(SATURATED));
                            let estimates = &mut estimates.as_chunks_mut::<LANES>().0[part];
                            for (estimate, value) in estimates.iter_mut().zip(scaled.to_array()) {
                                *estimate = value as f32;
                            }
                        }
                    }
                }
            },
        );
    }

    /// Of the pairs between `point` and the `wanted` columns of the panel at `first`, those whose
    /// ball surely holds `witness`, and those whose ball may.
    #[inline(always)]
    pub fn in_balls<S: Simd>(
        &self,
        simd: S,
        [point, witness]: [usize; 2],
        first: usize,
        wanted: u64,
    ) -> (u64, u64) {
        // It covers the rule's band, and the rounding of both its sums and these.
        let band = TIE + 2.0 * (self.dimension + 4) as f64 * f64::EPSILON;
        let (point, witness) = (self.row(point), self.row(witness));
        let (mut surely, mut possibly) = (0, 0);
        for lane in (0..PANEL).step_by(LANES) {
            if wanted >> lane & 0xFF == 0 {
                continue;
            }
            let (mut dot, mut magnitude) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
            for ((point, &witness), ends) in
                point.iter().zip(witness).zip(self.columns(first + lane))
            {
                let term = (f64x8::load_array_ref(simd, &ends.0) - witness) * (point - witness);
                dot += term;
                magnitude += term.abs();
            }
            let margin = magnitude * band + UNDERFLOW;
            surely |= dot.simd_lt(-margin).to_bitmask() << lane;
            possibly |= dot.simd_le(margin).to_bitmask() << lane;
        }
        (surely & wanted, possibly & wanted)
    }
}
