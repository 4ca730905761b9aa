//! Every row's mean distance to every cluster, computing each distance once.
//!
//! The rows are sorted by cluster and taken in slabs. A slab lies in the vector lanes and meets
//! all later rows; each distance goes to both its ends. Every row thus hears from the clusters in
//! order, and keeps one running sum. All additions follow an order that the values alone fix.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};
use rayon::prelude::*;

use super::Clusters;
use super::silhouette::Means;
use crate::execution::vectorized;
use crate::kernel::{Lanes, accumulate, transpose};
use crate::matrix::{LARGEST_EXPONENT, gather, scale_to, with_values};
use crate::space::Copies;
use crate::{Execution, Matrix, Result};

const LANES: usize = 8;

/// Later rows that meet a block at once: twelve running sums in AVX2's sixteen registers.
const TOGETHER: usize = 6;

/// Later rows in one task.
const CHUNK: usize = 32 * TOGETHER;

/// A slab's size, which stays in the second-level cache.
const SLAB_BYTES: usize = 192 << 10;

/// From this many columns on, dot products beat differences (`benches/metrics.rs`).
const WIDE: usize = 16;

/// A squared distance below this share of the squared norms has lost digits to cancellation.
const CANCELLED: f64 = 1e-4;

type Column = Lanes<[f64; LANES]>;

/// Rows sorted by cluster, and scaled.
pub(super) struct Sorted<'a> {
    clusters: &'a Clusters<'a>,
    /// The original position and the cluster of each.
    rows: Vec<u32>,
    labels: Vec<u32>,
    values: Vec<f64>,
    squared_norms: Vec<f64>,
    dimension: usize,
    takes_root: bool,
}

/// Up to eight rows of one cluster.
struct Block {
    rows: Range<usize>,
    columns: Vec<Column>,
    squared_norms: Column,
    /// One in the lanes that hold rows, and zero in the rest.
    weights: Column,
    /// Whether the slab has no further block of this cluster.
    is_last: bool,
}

impl<'a> Sorted<'a> {
    pub fn new(x: Matrix, clusters: &'a Clusters<'a>, takes_root: bool) -> Result<Self> {
        // Room is left for a sum of squares over every value.
        let (scale, dimension) = (scale_to(x.largest()?, LARGEST_EXPONENT - 16), x.n_columns());
        let copies = with_values!(x, values => Copies::find(values, dimension, scale));
        let mut rows: Vec<u32> = (0..copies.n_points())
            .flat_map(|point| copies.rows(point))
            .copied()
            .collect();
        rows.par_sort_by_key(|&row| clusters.labels[row as usize]);
        let values = with_values!(x, values => gather(values, dimension, &rows, scale));
        Ok(Self {
            clusters,
            labels: rows
                .iter()
                .map(|&row| clusters.labels[row as usize])
                .collect(),
            squared_norms: values
                .par_chunks(dimension)
                .map(|row| row.iter().map(|value| value * value).sum())
                .collect(),
            rows,
            values,
            dimension,
            takes_root,
        })
    }

    /// Each row's silhouette, in the caller's order.
    pub fn silhouettes(&self, execution: &Execution) -> Result<Vec<f64>> {
        let n = self.rows.len();
        let (mut means, mut start) = (vec![Means::NEW; n], 0);
        while start < n {
            let slab = self.slab(start);
            let chunks = means[start..].par_chunks_mut(CHUNK).enumerate().map(|(index, means)| {
                execution.check()?;
                Ok(vectorized!(execution, simd => self.meet(simd, &slab, start + index * CHUNK, means)))
            });
            for (last_row, sums) in chunks.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                for (block, sums) in slab.iter().zip(sums) {
                    for (row, sum) in block.rows.clone().zip(sums.0) {
                        self.hear(&mut means[row], row, last_row, sum);
                    }
                }
            }
            start = slab.last().map_or(n, |block| block.rows.end);
        }
        let mut silhouettes = vec![0.0; n];
        let mut silhouette = 0.0;
        for (at, means) in means.iter().enumerate() {
            // Copies share a value, so that rounding cannot tell them apart by their order.
            if at == 0 || self.ends_cluster(at - 1) || self.row(at - 1) != self.row(at) {
                silhouette = means.silhouette();
            }
            silhouettes[self.rows[at] as usize] = silhouette;
        }
        Ok(silhouettes)
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.dimension..][..self.dimension]
    }

    #[inline(always)]
    fn ends_cluster(&self, row: usize) -> bool {
        self.labels.get(row + 1) != Some(&self.labels[row])
    }

    /// Gives `row` the sum of its distances to a run of one cluster that ends at `last_row`.
    #[inline(always)]
    fn hear(&self, means: &mut Means, row: usize, last_row: usize, sum: f64) {
        means.sum += sum;
        if self.ends_cluster(last_row) {
            let label = self.labels[last_row];
            means.close(
                self.clusters.sizes[label as usize],
                label == self.labels[row],
            );
        }
    }

    fn slab(&self, mut start: usize) -> Vec<Block> {
        let capacity = (SLAB_BYTES / (size_of::<Column>() * self.dimension)).clamp(2, 32);
        let mut slab = Vec::with_capacity(capacity);
        while slab.len() < capacity && start < self.rows.len() {
            let alike = self.labels[start..]
                .iter()
                .take(LANES)
                .take_while(|&&label| label == self.labels[start]);
            let rows = start..start + alike.count();
            let mut columns = vec![Lanes([0.0; LANES]); self.dimension];
            transpose(rows.clone().map(|row| self.row(row)), &mut columns);
            start = rows.end;
            slab.push(Block {
                columns,
                squared_norms: Lanes(std::array::from_fn(|lane| {
                    self.squared_norms[(rows.start + lane).min(rows.end - 1)]
                })),
                weights: Lanes(std::array::from_fn(|lane| f64::from(lane < rows.len()))),
                is_last: slab.len() + 1 == capacity || self.ends_cluster(rows.end - 1),
                rows,
            });
        }
        slab
    }

    /// Updates the `means` of the rows from `first` on that are past the slab. Returns, for each
    /// run of one cluster among the rows, its last row and the slab's sums of distances to it.
    #[inline(always)]
    fn meet<S: Simd>(
        &self,
        simd: S,
        slab: &[Block],
        first: usize,
        means: &mut [Means],
    ) -> Vec<(usize, Vec<Column>)> {
        let (end, slab_end) = (
            first + means.len(),
            slab.last().map_or(0, |block| block.rows.end),
        );
        let (zero, mut runs) = (f64x8::splat(simd, 0.0), Vec::new());
        let mut distances = vec![[zero; TOGETHER]; slab.len()];
        let mut run = vec![Lanes([0.0; LANES]); slab.len()];
        for start in (first..end).step_by(TOGETHER) {
            let rows = std::array::from_fn(|at| (start + at).min(end - 1));
            let mut by_products = self.dimension >= WIDE;
            for (block, distances) in slab.iter().zip(&mut distances) {
                *distances = self.squared_distances(simd, rows, block, &mut by_products);
                if self.takes_root {
                    distances.iter_mut().for_each(
                        #[inline(always)]
                        |squared| *squared = squared.sqrt(),
                    );
                }
            }
            for row in start..end.min(start + TOGETHER) {
                let mut to_cluster = zero;
                for ((block, distances), sums) in slab.iter().zip(&distances).zip(&mut run) {
                    let distances = distances[(row - start) % TOGETHER];
                    (f64x8::load_array_ref(simd, &sums.0) + distances).store_array(&mut sums.0);
                    to_cluster += distances * f64x8::load_array_ref(simd, &block.weights.0);
                    if block.is_last && row >= slab_end {
                        self.hear(
                            &mut means[row - first],
                            row,
                            block.rows.end - 1,
                            to_cluster.reduce_sum(),
                        );
                        to_cluster = zero;
                    }
                }
                if row + 1 == end || self.ends_cluster(row) {
                    runs.push((
                        row,
                        std::mem::replace(&mut run, vec![Lanes([0.0; LANES]); slab.len()]),
                    ));
                }
            }
        }
        runs
    }

    /// Uses dot products until they cancel, and differences from then on. Multiplications are
    /// fused on every CPU, so that all give the same bits.
    #[inline(always)]
    fn squared_distances<S: Simd>(
        &self,
        simd: S,
        rows: [usize; TOGETHER],
        block: &Block,
        by_products: &mut bool,
    ) -> [f64x8<S>; TOGETHER] {
        let mut values = [self.row(0); TOGETHER];
        values
            .iter_mut()
            .zip(rows)
            .for_each(|(values, row)| *values = self.row(row));
        if *by_products {
            let mut tile = accumulate(
                simd,
                values,
                &block.columns,
                #[inline(always)]
                |value: f64x8<S>, column, sum| value.mul_add_precise(column, sum),
            );
            let mut margin = f64x8::splat(simd, 0.0);
            for (value, row) in tile.iter_mut().zip(rows) {
                let norms =
                    f64x8::load_array_ref(simd, &block.squared_norms.0) + self.squared_norms[row];
                *value = norms - (*value + *value);
                margin = margin.min(*value - norms * CANCELLED);
            }
            *by_products = margin.simd_ge(0.0).all_true();
            if *by_products {
                return tile;
            }
        }
        accumulate(
            simd,
            values,
            &block.columns,
            #[inline(always)]
            |value: f64x8<S>, column, sum| {
                let difference = column - value;
                difference.mul_add_precise(difference, sum)
            },
        )
    }
}
