//! Every row's mean distance to every cluster, computing each distance once.
//!
//! The rows are sorted by cluster and taken in slabs. A slab lies in the vector lanes and meets
//! all later rows; each distance goes to both its ends. Every row thus takes the clusters in
//! order, and keeps one running sum. All additions follow an order that the values alone fix.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};
use rayon::prelude::*;

use super::means::Means;
use crate::runtime::execution::vectorized;
use crate::simd::kernel::{Lanes, accumulate, transpose};
use crate::space::Copies;
use crate::space::rows::Rows;
use crate::{Execution, Metric, Result};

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

/// Rows in the order of their clusters.
pub(super) struct Sorted<'a> {
    source: &'a Rows<'a>,
    /// The original position, the cluster and the squared norm of each.
    rows: Vec<u32>,
    labels: Vec<u32>,
    squared_norms: Vec<f64>,
    /// Between unit rows, the squared distance is twice the cosine distance.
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

impl Block {
    fn new(
        source: &Rows,
        rows: Range<usize>,
        original: impl Fn(usize) -> usize,
        is_last: bool,
    ) -> Self {
        let d = source.dimension();
        let (mut values, mut columns) = (vec![0.0; rows.len() * d], vec![Lanes([0.0; LANES]); d]);
        let mut squared_norms = Lanes([0.0; LANES]);
        for (lane, (row, values)) in rows.clone().zip(values.chunks_mut(d)).enumerate() {
            source.read(original(row), values);
            squared_norms.0[lane..].fill(squared_norm(values));
        }
        transpose(values.chunks(d), &mut columns);
        let weights = Lanes(std::array::from_fn(|lane| f64::from(lane < rows.len())));
        Self {
            rows,
            columns,
            squared_norms,
            weights,
            is_last,
        }
    }
}

fn squared_norm(row: &[f64]) -> f64 {
    row.iter().map(|value| value * value).sum()
}

/// The last row of a run of one cluster, and a slab's sums of distances to that run.
type Run = (usize, Vec<Column>);

impl<'a> Sorted<'a> {
    pub fn new(source: &'a Rows<'a>, labels: &[u32], metric: Metric) -> Self {
        let copies = Copies::find(source);
        let mut rows: Vec<u32> = (0..copies.n_points())
            .flat_map(|point| copies.rows(point))
            .copied()
            .collect();
        rows.par_sort_by_key(|&row| labels[row as usize]);
        let squared_norms = rows.par_iter().map_init(
            || vec![0.0; source.dimension()],
            |values, &row| {
                source.read(row as usize, values);
                squared_norm(values)
            },
        );
        Self {
            source,
            labels: rows.iter().map(|&row| labels[row as usize]).collect(),
            squared_norms: squared_norms.collect(),
            rows,
            takes_root: metric == Metric::Euclidean,
        }
    }

    /// Each row's silhouette, in the caller's order, given the sizes of the clusters.
    pub fn silhouettes(&self, sizes: &[usize], execution: &Execution) -> Result<Vec<f64>> {
        let add_sum = |means: &mut Means, row: usize, last_row: usize, sum: f64| {
            means.sum += sum;
            if self.ends_cluster(last_row) {
                let label = self.labels[last_row];
                means.close(sizes[label as usize], label == self.labels[row]);
            }
        };
        let n = self.rows.len();
        let (mut means, mut start, progress) = (vec![Means::NEW; n], 0, execution.begin(n * n / 2));
        while start < n {
            let slab = self.slab(start);
            let end = slab.last().map_or(n, |block| block.rows.end);
            let chunks = means[start..]
                .par_chunks_mut(CHUNK)
                .enumerate()
                .map(|(index, means)| {
                    let first = start + index * CHUNK;
                    progress.advance(means.len() * (end - start))?;
                    let rows = first..first + means.len();
                    Ok(vectorized!(execution, simd => {
                        self.sum_distances(simd, &slab, rows, #[inline(always)] |row, last_row, sum| {
                            // The slab's own rows meet it from both sides, so one side is enough.
                            if row >= end {
                                add_sum(&mut means[row - first], row, last_row, sum);
                            }
                        })
                    }))
                });
            for (last_row, sums) in chunks.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                for (block, sums) in slab.iter().zip(sums) {
                    for (row, sum) in block.rows.clone().zip(sums.0) {
                        add_sum(&mut means[row], row, last_row, sum);
                    }
                }
            }
            start = end;
        }

        let (mut silhouettes, mut silhouette) = (vec![0.0; n], 0.0);
        for (at, means) in means.iter().enumerate() {
            // Copies share a value, so that rounding cannot tell them apart by their order.
            let value = |at: usize, column| self.source.get(self.rows[at] as usize, column);
            if at == 0
                || self.ends_cluster(at - 1)
                || (0..self.source.dimension()).any(|c| value(at - 1, c) != value(at, c))
            {
                silhouette = means.silhouette();
            }
            silhouettes[self.rows[at] as usize] = silhouette;
        }
        Ok(silhouettes)
    }

    /// For each of the `new` rows, its sum of distances to each cluster, in the caller's units.
    pub fn sums_from(
        &self,
        new: &Rows,
        n_clusters: usize,
        execution: &Execution,
    ) -> Result<Vec<f64>> {
        let (scale, size) = (self.source.scale, self.slab_capacity() * LANES);
        let unit = if self.takes_root {
            scale
        } else {
            2.0 * scale * scale
        };
        let (mut table, progress) = (
            vec![0.0; new.len() * n_clusters],
            execution.begin(new.len() * self.rows.len()),
        );
        table
            .par_chunks_mut(size * n_clusters)
            .enumerate()
            .try_for_each(|(index, table)| {
                let count = table.len() / n_clusters;
                let block = |start| {
                    Block::new(
                        new,
                        start..count.min(start + LANES),
                        |row| index * size + row,
                        false,
                    )
                };
                let slab: Vec<Block> = (0..count).step_by(LANES).map(block).collect();
                for first in (0..self.rows.len()).step_by(CHUNK) {
                    let rows = first..self.rows.len().min(first + CHUNK);
                    progress.advance(count * rows.len())?;
                    for (last_row, sums) in
                        vectorized!(execution, simd => self.sum_distances(simd, &slab, rows, |_, _, _| ()))
                    {
                        for (row, sum) in table
                            .chunks_mut(n_clusters)
                            .zip(sums.iter().flat_map(|sums| sums.0))
                        {
                            row[self.labels[last_row] as usize] += sum / unit;
                        }
                    }
                }
                Ok(())
            })?;
        Ok(table)
    }

    #[inline(always)]
    fn ends_cluster(&self, row: usize) -> bool {
        self.labels.get(row + 1) != Some(&self.labels[row])
    }

    fn slab_capacity(&self) -> usize {
        (SLAB_BYTES / (size_of::<Column>() * self.source.dimension())).clamp(2, 32)
    }

    fn slab(&self, mut start: usize) -> Vec<Block> {
        let mut ranges = Vec::new();
        while ranges.len() < self.slab_capacity() && start < self.rows.len() {
            let alike = self.labels[start..]
                .iter()
                .take(LANES)
                .take_while(|&&label| label == self.labels[start]);
            ranges.push(start..start + alike.count());
            start = ranges[ranges.len() - 1].end;
        }
        let block = |rows: Range<usize>| {
            let is_last = rows.end == start || self.ends_cluster(rows.end - 1);
            Block::new(self.source, rows, |row| self.rows[row] as usize, is_last)
        };
        ranges.into_iter().map(block).collect()
    }

    /// Returns the slab's sums for the runs among `rows`. Tells `add_sum` each of those rows, the
    /// last row of each of the slab's runs, and the sum of the distances between them.
    #[inline(always)]
    fn sum_distances<S: Simd>(
        &self,
        simd: S,
        slab: &[Block],
        rows: Range<usize>,
        mut add_sum: impl FnMut(usize, usize, f64),
    ) -> Vec<Run> {
        let (zero, d, mut runs) = (f64x8::splat(simd, 0.0), self.source.dimension(), Vec::new());
        let (mut distances, mut buffer) =
            (vec![[zero; TOGETHER]; slab.len()], vec![0.0; TOGETHER * d]);
        let mut run = vec![Lanes([0.0; LANES]); slab.len()];
        for start in rows.clone().step_by(TOGETHER) {
            let (mut values, mut norms): ([&[f64]; TOGETHER], _) =
                ([&[]; TOGETHER], [0.0; TOGETHER]);
            for (at, target) in buffer.chunks_exact_mut(d).enumerate() {
                let row = (start + at).min(rows.end - 1);
                self.source.read(self.rows[row] as usize, target);
                (values[at], norms[at]) = (target, self.squared_norms[row]);
            }
            let mut by_products = d >= WIDE;
            for (block, distances) in slab.iter().zip(&mut distances) {
                let mut tile = squared_distances(simd, values, norms, block, &mut by_products);
                if self.takes_root {
                    for squared in &mut tile {
                        *squared = squared.sqrt();
                    }
                }
                *distances = tile;
            }
            for row in start..rows.end.min(start + TOGETHER) {
                let mut to_cluster = zero;
                for ((block, distances), sums) in slab.iter().zip(&distances).zip(&mut run) {
                    let distances = distances[(row - start) % TOGETHER];
                    (f64x8::load_array_ref(simd, &sums.0) + distances).store_array(&mut sums.0);
                    to_cluster += distances * f64x8::load_array_ref(simd, &block.weights.0);
                    if block.is_last {
                        add_sum(row, block.rows.end - 1, to_cluster.reduce_sum());
                        to_cluster = zero;
                    }
                }
                if row + 1 == rows.end || self.ends_cluster(row) {
                    runs.push((
                        row,
                        std::mem::replace(&mut run, vec![Lanes([0.0; LANES]); slab.len()]),
                    ));
                }
            }
        }
        runs
    }
}

/// Uses dot products until they cancel, and differences from then on. Multiplications are
/// fused on every CPU, so that all give the same bits.
#[inline(always)]
fn squared_distances<S: Simd>(
    simd: S,
    values: [&[f64]; TOGETHER],
    norms: [f64; TOGETHER],
    block: &Block,
    by_products: &mut bool,
) -> [f64x8<S>; TOGETHER] {
    if *by_products {
        let mut tile = accumulate(
            simd,
            values,
            &block.columns,
            #[inline(always)]
            |value: f64x8<S>, column, sum| value.mul_add_precise(column, sum),
        );
        let mut margin = f64x8::splat(simd, 0.0);
        for (value, norm) in tile.iter_mut().zip(norms) {
            let norms = f64x8::load_array_ref(simd, &block.squared_norms.0) + norm;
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
