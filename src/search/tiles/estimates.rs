//! Squared distances in single precision. `precision` bounds their error.

use std::ops::Range;

use fearless_simd::{f32x16, mask32x16, prelude::*};
use rayon::prelude::*;

use super::doubles::Doubles;
use super::precision::{Arithmetic, LARGEST_EXPONENT, Precision, SATURATED};
use super::{BLOCK, PANEL};
use crate::search::nearest::shortlist::Shortlist;
use crate::simd::kernel::{Lanes, differences, products, squared_distance, transpose};
use crate::space::{Points, Space};

/// Ties are recognised while coordinates have no more bits than this, which leaves their squares
/// above the error of plain and of checked estimates.
const COUNT_BITS: [i32; 2] = [16, 40];

pub(super) struct Estimates<'a> {
    pub space: &'a Space<'a>,
    centre: Vec<f64>,
    pub precision: Precision,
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
    /// Empty unless the arithmetic is checked.
    pub doubles: Doubles,
}

impl<'a> Estimates<'a> {
    pub fn new(space: &'a Space<'a>) -> Self {
        let (centre, mut norms, precision) = match space {
            Space::Precomputed(matrix) => (Vec::new(), Vec::new(), Precision::of_matrix(matrix)),
            Space::Coordinates(points) => {
                let (centre, all) = (centre(points), (0..points.queries.end).into_par_iter());
                let norms: Vec<f64> = all
                    .map_init(Vec::new, |buffer, point| {
                        squared_distance(points.row(point, buffer), &centre)
                    })
                    .collect();
                let precision = Precision::of_points(space, &norms);
                (centre, norms, precision)
            }
        };
        norms.resize(space.queries().end.next_multiple_of(PANEL), 0.0);
        let scaled = |norm: &f64| match (norm * precision.scale * precision.scale) as f32 {
            // Its products could overflow, and NaN fails their check.
            norm if norm > SATURATED / 16.0 => f32::NAN,
            norm => norm,
        };
        let squared_norms: Vec<f32> = norms.iter().map(scaled).collect();
        Self {
            space,
            centre,
            precision,
            relative: precision.relative(),
            slack: squared_norms
                .iter()
                .map(|&norm| precision.slack(norm))
                .collect(),
            squared_norms,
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
            (squared.fold(0.0, f64::max).sqrt() * self.precision.scale) as f32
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
                step.min(lowest_bit(value) * self.precision.scale)
            });
            // No tolerance would be this small, so the first rows of most data end the scan.
            if step
                < libm::ldexp(
                    1.0,
                    LARGEST_EXPONENT - COUNT_BITS[usize::from(self.precision.is_checked())],
                )
            {
                return 0.0;
            }
        }
        ((2.0 * step * step) as f32).min(SATURATED)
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
        self.pack_doubles(0..self.slack.len(), &mut packed);
        packed.doubles.pack_columns();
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
        self.pack_doubles(points, packed);
    }

    #[inline(always)]
    fn pack_doubles(&self, range: Range<usize>, packed: &mut Packed) {
        if let (true, Space::Coordinates(points)) = (self.precision.is_checked(), self.space) {
            packed.doubles.pack_rows(points, range);
        }
    }

    /// Whole blocks of points, in both layouts.
    pub fn pack_blocks(&self, points: Range<usize>, packed: &mut Packed) {
        self.pack_rows(points, packed);
        packed.doubles.pack_columns();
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
                *rounded = ((value - centre) * self.precision.scale) as f32;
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
        let mut tile = self.unchecked_tile(simd, (near, points), (far, block));
        let Arithmetic::Checked { cancelled } = self.precision.arithmetic else {
            return tile;
        };
        let norms = f32x16::from_slice(simd, &self.squared_norms[block * BLOCK..][..BLOCK]);
        let mut is_sound = mask32x16::splat(simd, true);
        for (value, point) in tile.iter().zip(points) {
            is_sound &= value.simd_ge((norms + self.squared_norms[point]) * cancelled);
        }
        if !is_sound.all_true() {
            let (far, mut precise) = ((&far.doubles, block), [[0.0; BLOCK]; R]);
            near.doubles
                .tile(simd, &points, far, self.precision.scale, &mut precise);
            for (value, precise) in tile.iter_mut().zip(precise) {
                *value = f32x16::load_array(simd, precise);
            }
        }
        tile
    }

    /// [`Estimates::tile`] for a caller who knows that the arithmetic is not checked.
    #[inline(always)]
    pub fn unchecked_tile<S: Simd, const R: usize>(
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
        if matches!(self.precision.arithmetic, Arithmetic::Differences) {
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
            let distance =
                self.space.scaled_distance(point.min(last), other) * self.precision.scale;
            ((distance * distance) as f32).min(SATURATED)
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
