//! The estimated distances from all points to a few, and the nearest points to those few.

use fearless_simd::{f32x16, prelude::*};

use super::{BLOCK, PANEL, Tiles};
use crate::execution::vectorized;
use crate::kernel::{Lanes, bits, low_bits};
use crate::search::Searcher;
use crate::search::bounded::Nearest;
use crate::search::shortlist::Shortlist;

/// One value for each column of a panel.
pub(super) type Row = Lanes<[f32; PANEL]>;

/// The vectors in a row.
pub(super) const PARTS: usize = PANEL / BLOCK;

#[inline(always)]
pub(super) fn part<S: Simd>(simd: S, row: &Row, index: usize) -> f32x16<S> {
    f32x16::load_array_ref(simd, &row.0.as_chunks().0[index])
}

/// The columns in which `row` is at most `bounds`.
#[inline(always)]
fn within<S: Simd>(simd: S, row: &Row, bounds: &Row) -> u64 {
    let mut mask = 0;
    for index in 0..PARTS {
        mask |= part(simd, row, index)
            .simd_le(part(simd, bounds, index))
            .to_bitmask()
            << (index * BLOCK);
    }
    mask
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
}

impl Panel {
    pub(super) fn fill(&mut self, tiles: &Tiles, first: usize) {
        let n = tiles.space.len();
        self.first = first;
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
        self.nearest_blocks.clear();
        vectorized!(tiles.execution, simd => self.compute(simd, tiles));
        self.nearest_blocks
            .sort_unstable_by_key(|&(least, _)| least.to_bits());
    }

    #[inline(always)]
    fn compute<S: Simd>(&mut self, simd: S, tiles: &Tiles) {
        let n = tiles.space.len();
        let blocks = self
            .rows
            .as_chunks_mut::<BLOCK>()
            .0
            .iter_mut()
            .zip(&mut self.minima);
        for (block, (rows, minima)) in blocks.enumerate() {
            let start = block * BLOCK;
            for index in 0..PARTS {
                // Eight running sums keep the multipliers busy, and fit the registers.
                if S::f32s::LEN == BLOCK {
                    compute_rows::<S, 8>(simd, tiles, start, self.first / BLOCK, index, rows);
                } else {
                    compute_rows::<S, 4>(simd, tiles, start, self.first / BLOCK, index, rows);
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

    /// The distances from one column's point to the points of a block.
    #[inline(always)]
    pub(super) fn column(&self, block: usize, lane: usize) -> [f32; BLOCK] {
        let rows = &self.rows.as_chunks::<BLOCK>().0[block];
        std::array::from_fn(|row| rows[row].0[lane % PANEL])
    }

    /// Lists each column's `wanted` nearest points, and all up to `widen` of the last one.
    #[inline(always)]
    pub(super) fn shortlist<S: Simd>(
        &self,
        simd: S,
        wanted: usize,
        widen: impl Fn(usize, f32) -> f32,
        lists: &mut [Shortlist],
    ) {
        let trim = |lane: usize, list: &mut Shortlist| {
            list.trim(|key| widen(lane, f32::from_bits(key)).to_bits())
                .map(f32::from_bits)
        };
        lists.iter_mut().for_each(|list| list.reset(wanted));
        let mut bounds = Lanes([f32::MAX; PANEL]);
        for &(_, block) in &self.nearest_blocks {
            let block = block as usize;
            let reached = within(simd, &self.minima[block], &bounds) & self.columns;
            for lane in bits(reached) {
                let list = &mut lists[lane];
                list.offer_within(
                    self.column(block, lane).map(f32::to_bits),
                    block * BLOCK,
                    bounds.0[lane].to_bits(),
                );
                if list.is_full()
                    && let Some(bound) = trim(lane, list)
                {
                    bounds.0[lane] = bound.min(bounds.0[lane]);
                }
            }
        }
        for (lane, list) in lists.iter_mut().enumerate() {
            trim(lane, list);
        }
    }
}

#[inline(always)]
fn compute_rows<S: Simd, const R: usize>(
    simd: S,
    tiles: &Tiles,
    start: usize,
    first_block: usize,
    index: usize,
    rows: &mut [Row; BLOCK],
) {
    for (group, rows) in rows.as_chunks_mut::<R>().0.iter_mut().enumerate() {
        let points = std::array::from_fn(|offset| start + group * R + offset);
        let tile = tiles.tile::<S, R>(simd, points, first_block + index);
        for (row, values) in rows.iter_mut().zip(tile) {
            values.store_array(&mut row.0.as_chunks_mut().0[index]);
        }
    }
}

impl Nearest for Tiles<'_> {
    type Scratch = Panel;

    fn shortlists(
        &self,
        _: &Searcher,
        first: usize,
        k: usize,
        panel: &mut Panel,
        lists: &mut [Shortlist],
    ) {
        panel.fill(self, first);
        let widen = |lane: usize, last: f32| self.estimates.widened(first + lane, last);
        vectorized!(self.execution, simd => panel.shortlist(simd, k, widen, lists));
    }
}
