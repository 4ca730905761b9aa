//! Squared distances in single precision, with a bound on their error.
//!
//! An estimate of `D[a,b]` is off by at most `rho * D[a,b] + e[a] + e[b]`, where
//! `e[a] = gamma * |a|²` for the centred point `a`. A witness `k` near the ball of `(i, j)` has
//! `e[k] <= 2 e[i] + 2 gamma D[i,k]`, and likewise for `j`. So one tolerance for the pair,
//! `3 (rho + 2 gamma) D[i,j] + 8 e[i] + 8 e[j]`, covers all three distances of any such witness,
//! and the test of whether it is within reach of an end.

use fearless_simd::{f32x16, prelude::*};
use rayon::prelude::*;

use super::{BLOCK, PANEL};
use crate::kernel::{Lanes, differences, products, squared_distance, transpose};
use crate::matrix::scale_to;
use crate::space::{Dissimilarities, Points, Space};

/// The largest relative error of one rounding.
const ROUNDING: f32 = f32::EPSILON / 2.0;

/// Distances are scaled to below this power of two, so that sums of their squares are finite.
const LARGEST_EXPONENT: i32 = 60;

/// Absorbs underflow.
const FLOOR: f32 = 1e-30;

/// Dot products take half the operations of differences, but their error grows with the distance
/// from the centre. They serve while it is below this share of most short distances.
const TOLERABLE: f32 = 0.002;

pub(super) struct Estimates<'a> {
    source: Source<'a>,
    /// The share of a squared length in its tolerance.
    pub relative: f32,
    /// Each point's part of a tolerance, padded to whole panels.
    pub slack: Vec<f32>,
}

enum Source<'a> {
    Coordinates(Packed),
    Precomputed {
        matrix: &'a Dissimilarities<'a>,
        scale: f64,
    },
}

/// Centred points in both layouts that the kernel reads, padded to whole panels.
struct Packed {
    dimension: usize,
    rows: Vec<f32>,
    blocks: Vec<Lanes<[f32; BLOCK]>>,
    squared_norms: Vec<f32>,
    by_products: bool,
}

impl<'a> Estimates<'a> {
    pub fn new(space: &'a Space<'a>) -> Self {
        let padded = space.queries().end.next_multiple_of(PANEL);
        match space {
            Space::Precomputed(matrix) => Self {
                source: Source::Precomputed {
                    matrix,
                    scale: scale_to(matrix.largest, LARGEST_EXPONENT),
                },
                relative: 32.0 * ROUNDING,
                slack: vec![FLOOR; padded],
            },
            Space::Coordinates(points) => {
                let mut packed = Packed::new(points, padded);
                let summation = (points.dimension + 12) as f32 * ROUNDING;
                packed.by_products = packed.resolves(points.len(), 16.0 * summation);
                // Differences suffer only the rounding of the inputs, `2 u (|a| + |b|) sqrt(D)`,
                // which is below `64 u D + u (|a|² + |b|²) / 32`.
                let (rho, gamma) = if packed.by_products {
                    (8.0 * ROUNDING, summation)
                } else {
                    (summation + 64.0 * ROUNDING, ROUNDING / 16.0)
                };
                Self {
                    relative: 3.0 * (rho + 2.0 * gamma),
                    slack: packed
                        .squared_norms
                        .iter()
                        .map(|norm| 8.0 * gamma * norm + FLOOR)
                        .collect(),
                    source: Source::Coordinates(packed),
                }
            }
        }
    }

    /// The estimates from each of `rows` to the points of `block`. Padding gives any value.
    #[inline(always)]
    pub fn tile<S: Simd, const R: usize>(
        &self,
        simd: S,
        rows: [usize; R],
        block: usize,
    ) -> [f32x16<S>; R] {
        match &self.source {
            Source::Coordinates(packed) => packed.tile(simd, rows, block),
            Source::Precomputed { matrix, scale } => {
                let mut tile = [f32x16::splat(simd, 0.0); R];
                for (estimates, row) in tile.iter_mut().zip(rows) {
                    *estimates = f32x16::load_array(simd, look_up(matrix, *scale, row, block));
                }
                tile
            }
        }
    }
}

fn look_up(matrix: &Dissimilarities, scale: f64, row: usize, block: usize) -> [f32; BLOCK] {
    let last = matrix.len() - 1;
    std::array::from_fn(|lane| {
        let distance = matrix.get(row.min(last), (block * BLOCK + lane).min(last)) * scale;
        (distance * distance) as f32
    })
}

impl Packed {
    fn new(points: &Points, padded: usize) -> Self {
        let dimension = points.dimension;
        let centre = centre(points);
        let values = points.rows(0..points.queries.end);
        let radii = values
            .par_chunks(dimension)
            .map(|row| squared_distance(row, &centre));
        let scale = scale_to(radii.reduce(|| 0.0, f64::max).sqrt(), LARGEST_EXPONENT - 1);

        let (mut rows, mut squared_norms) = (vec![0.0; padded * dimension], vec![0.0; padded]);
        let targets = rows.par_chunks_mut(dimension).zip(&mut squared_norms);
        targets
            .zip(values.par_chunks(dimension))
            .for_each(|((row, norm), point)| {
                for ((rounded, value), centre) in row.iter_mut().zip(point).zip(&centre) {
                    *rounded = ((value - centre) * scale) as f32;
                }
                *norm = row
                    .iter()
                    .map(|&value| f64::from(value).powi(2))
                    .sum::<f64>() as f32;
            });
        let mut blocks: Vec<_> =
            rayon::iter::repeat_n(Lanes([0.0; BLOCK]), padded / BLOCK * dimension).collect();
        blocks
            .par_chunks_mut(dimension)
            .zip(rows.par_chunks(BLOCK * dimension))
            .for_each(|(block, rows)| {
                transpose(rows.chunks(dimension), block);
            });
        Self {
            dimension,
            rows,
            blocks,
            squared_norms,
            by_products: false,
        }
    }

    /// Whether an error of `error * |a|²` is small beside most distances between neighbours.
    fn resolves(&self, n: usize, error: f32) -> bool {
        let row = |point: usize| &self.rows[point * self.dimension..][..self.dimension];
        let sample = (1..n).step_by((n / 64).max(1) | 1);
        let blurred = sample.clone().filter(|&point| {
            let gap: f32 = row(point)
                .iter()
                .zip(row(point - 1))
                .map(|(a, b)| (a - b) * (a - b))
                .sum();
            error * self.squared_norms[point] > TOLERABLE * gap
        });
        8 * blurred.count() <= sample.len()
    }

    #[inline(always)]
    fn tile<S: Simd, const R: usize>(
        &self,
        simd: S,
        indices: [usize; R],
        block: usize,
    ) -> [f32x16<S>; R] {
        let d = self.dimension;
        let mut rows = [&self.rows[..0]; R];
        for (row, index) in rows.iter_mut().zip(indices) {
            *row = &self.rows[index * d..][..d];
        }
        let columns = &self.blocks[block * d..][..d];
        if !self.by_products {
            return differences(simd, rows, columns);
        }
        let norms = f32x16::from_slice(simd, &self.squared_norms[block * BLOCK..][..BLOCK]);
        let mut tile: [f32x16<S>; R] = products(simd, rows, columns);
        for (value, index) in tile.iter_mut().zip(indices) {
            *value = value
                .mul_add(-2.0, norms + self.squared_norms[index])
                .max(0.0);
        }
        tile
    }
}

/// The column medians of a sample: a centre that outliers do not move.
fn centre(points: &Points) -> Vec<f64> {
    let step = points.len().div_ceil(63);
    let median = |column: usize| {
        let mut sample: Vec<f64> = (0..points.len())
            .step_by(step)
            .map(|point| points.row(point)[column])
            .collect();
        let middle = sample.len() / 2;
        *sample.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    (0..points.dimension).map(median).collect()
}
