//! The estimated distances from all points to a few.

use fearless_simd::{f32x16, prelude::*};

use super::{BLOCK, PANEL, Tiles};
use crate::runtime::execution::vectorized;
use crate::simd::kernel::{Lanes, low_bits};

/// One value for each column of a panel.
pub(super) type Row = Lanes<[f32; PANEL]>;

/// The vectors in a row.
pub(super) const PARTS: usize = PANEL / BLOCK;

#[inline(always)]
pub(super) fn part<S: Simd>(simd: S, row: &Row, index: usize) -> f32x16<S> {
    f32x16::load_array_ref(simd, &row.0.as_chunks().0[index])
}

#[derive(Default)]
pub(in crate::search) struct Panel {
    /// The point of the first column.
    pub(super) first: usize,
    /// The columns that are points, not padding.
    pub(super) columns: u64,
    /// A row for each point. Padding and a point's distance to itself are infinite.
    pub(super) rows: Vec<Row>,
    /// The minima of each block of rows.
    pub(super) minima: Vec<Row>,
    /// The blocks, with their least distance to any column, nearest first.
    pub(super) nearest_blocks: Vec<(f32, u32)>,
    /// Room for the rows that a search for nearest points still weighs.
    pub(super) near_rows: Vec<Row>,
}

impl Panel {
    /// Computes the distances from all points to the panel at `first`.
    pub(super) fn fill(&mut self, tiles: &Tiles, first: usize) {
        self.start(tiles, first);
        self.compute(tiles, &(0..self.minima.len()).collect::<Vec<_>>());
        self.nearest_blocks
            .sort_unstable_by_key(|&(least, _)| least.to_bits());
    }

    pub(super) fn start(&mut self, tiles: &Tiles, first: usize) {
        let n = tiles.space.len();
        self.first = first;
        self.nearest_blocks.clear();
        let end = if first < n {
            n
        } else {
            tiles.space.queries().end
        };
        self.columns = low_bits(PANEL.min(end - first));
        self.rows
            .resize(n.next_multiple_of(PANEL), Lanes([0.0; PANEL]));
        self.minima
            .resize(self.rows.len() / BLOCK, Lanes([0.0; PANEL]));
    }

    /// Computes the rows of some blocks.
    pub(super) fn compute(&mut self, tiles: &Tiles, blocks: &[usize]) {
        if tiles.estimates.precision.is_checked() {
            vectorized!(tiles.execution, simd => self.compute_blocks::<_, false>(simd, tiles, blocks));
        } else {
            vectorized!(tiles.execution, simd => self.compute_blocks::<_, true>(simd, tiles, blocks));
        }
    }

    #[inline(always)]
    fn compute_blocks<S: Simd, const PLAIN: bool>(
        &mut self,
        simd: S,
        tiles: &Tiles,
        blocks: &[usize],
    ) {
        let n = tiles.space.len();
        for &block in blocks {
            let (rows, minima) = (
                &mut self.rows.as_chunks_mut::<BLOCK>().0[block],
                &mut self.minima[block],
            );
            let start = block * BLOCK;
            for index in 0..PARTS {
                // Eight running sums keep the multipliers busy, and fit the registers.
                if S::f32s::LEN == BLOCK {
                    compute_rows::<S, 8, PLAIN>(
                        simd,
                        tiles,
                        start,
                        self.first / BLOCK,
                        index,
                        rows,
                    );
                } else {
                    compute_rows::<S, 4, PLAIN>(
                        simd,
                        tiles,
                        start,
                        self.first / BLOCK,
                        index,
                        rows,
                    );
                }
            }
            if start + BLOCK > n
                || self.columns != low_bits(PANEL)
                || start / PANEL == self.first / PANEL
            {
                for (point, row) in (start..).zip(rows.iter_mut()) {
                    for (lane, value) in row.0.iter_mut().enumerate() {
                        if point >= n || point == self.first + lane || self.columns >> lane & 1 == 0
                        {
                            *value = f32::INFINITY;
                        }
                    }
                }
            }
            let mut overall = f32x16::splat(simd, f32::INFINITY);
            for index in 0..PARTS {
                let mut least = part(simd, &rows[0], index);
                for row in &rows[1..] {
                    least = least.min(part(simd, row, index));
                }
                least.store_array(&mut minima.0.as_chunks_mut().0[index]);
                overall = overall.min(least);
            }
            self.nearest_blocks
                .push((overall.reduce_min(), block as u32));
        }
    }

    #[inline(always)]
    pub(super) fn block(&self, block: usize) -> &[Row; BLOCK] {
        &self.rows.as_chunks().0[block]
    }

    /// The distances from one column's point to the points of a block.
    #[inline(always)]
    pub(super) fn column(&self, block: usize, lane: usize) -> [f32; BLOCK] {
        let rows = self.block(block);
        std::array::from_fn(|row| rows[row].0[lane % PANEL])
    }
}

#[inline(always)]
fn compute_rows<S: Simd, const R: usize, const PLAIN: bool>(
    simd: S,
    tiles: &Tiles,
    start: usize,
    first_block: usize,
    index: usize,
    rows: &mut [Row; BLOCK],
) {
    for (group, rows) in rows.as_chunks_mut::<R>().0.iter_mut().enumerate() {
        let points = std::array::from_fn(|offset| start + group * R + offset);
        let tile = tiles.tile::<S, R, PLAIN>(simd, points, first_block + index);
        for (row, values) in rows.iter_mut().zip(tile) {
            values.store_array(&mut row.0.as_chunks_mut().0[index]);
        }
    }
}
