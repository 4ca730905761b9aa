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
    /// Computes the distances from all points to the panel at `first`.
    pub(super) fn fill(&mut self, tiles: &Tiles, first: usize) {
        self.start(tiles, first);
        self.compute(tiles, &(0..self.minima.len()).collect::<Vec<_>>());
    }

    fn start(&mut self, tiles: &Tiles, first: usize) {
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
    }

    /// Computes the rows of some blocks, which become the only [`Panel::nearest_blocks`].
    fn compute(&mut self, tiles: &Tiles, blocks: &[usize]) {
        self.nearest_blocks.clear();
        vectorized!(tiles.execution, simd => self.compute_blocks(simd, tiles, blocks));
        self.nearest_blocks
            .sort_unstable_by_key(|&(least, _)| least.to_bits());
    }

    #[inline(always)]
    fn compute_blocks<S: Simd>(&mut self, simd: S, tiles: &Tiles, blocks: &[usize]) {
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

    /// Lists the `wanted` nearest points to each point of the panel at `first`, and all up to
    /// `widen` of the last one.
    pub(super) fn shortlist(
        &mut self,
        tiles: &Tiles,
        first: usize,
        wanted: usize,
        widen: impl Fn(usize, f32) -> f32,
        lists: &mut [Shortlist],
    ) {
        let trim = |lane: usize, list: &mut Shortlist| {
            list.trim(|key| widen(lane, f32::from_bits(key)).to_bits())
                .map_or(f32::MAX, f32::from_bits)
        };
        self.start(tiles, first);
        lists.iter_mut().for_each(|list| list.reset(wanted));
        let mut bounds = Lanes([f32::MAX; PANEL]);
        // The panel's own cell gives bounds that put most other blocks out of reach.
        let cell = (2 * wanted + PANEL).next_power_of_two();
        let (own, mut others): (Vec<usize>, Vec<usize>) = (0..tiles.space.len().div_ceil(BLOCK))
            .partition(|block| block * BLOCK / cell == first / cell);
        self.compute(tiles, &own);
        vectorized!(tiles.execution, simd => self.offer(simd, trim, &mut bounds, lists));
        vectorized!(tiles.execution, simd => self.keep_reachable(simd, tiles, &bounds, &mut others));
        self.compute(tiles, &others);
        vectorized!(tiles.execution, simd => self.offer(simd, trim, &mut bounds, lists));
    }

    /// Drops the blocks whose estimates surely exceed `bounds` in every column.
    #[inline(always)]
    fn keep_reachable<S: Simd>(
        &self,
        simd: S,
        tiles: &Tiles,
        bounds: &Row,
        blocks: &mut Vec<usize>,
    ) {
        let estimates = &tiles.estimates;
        let reaches = Lanes(std::array::from_fn(|lane| {
            estimates.widened(self.first + lane, bounds.0[lane]).sqrt()
        }));
        let slack = Lanes(std::array::from_fn(|lane| {
            estimates.slack[self.first + lane]
        }));
        let (last, mut kept) = (blocks.len().saturating_sub(1), 0);
        for at in (0..blocks.len()).step_by(4) {
            let group: [usize; 4] = std::array::from_fn(|offset| blocks[last.min(at + offset)]);
            let mut reached = [0; 4];
            for index in 0..PARTS {
                let tile = tiles.tile(
                    simd,
                    group.map(|block| block * BLOCK),
                    self.first / BLOCK + index,
                );
                for ((reached, block), to_pivot) in reached.iter_mut().zip(group).zip(tile) {
                    let farthest = part(simd, &reaches, index) + tiles.spreads[block];
                    let limit = (farthest * farthest)
                        .mul_add(1.001 + estimates.relative, part(simd, &slack, index));
                    *reached |= to_pivot.simd_le(limit).to_bitmask() << (index * BLOCK);
                }
            }
            for (block, reached) in group.into_iter().zip(reached).take(last + 1 - at) {
                blocks[kept] = block;
                kept += usize::from(reached & self.columns != 0);
            }
        }
        blocks.truncate(kept);
    }

    /// Offers the computed blocks to the lists, and tightens their `bounds` by `trim`.
    #[inline(always)]
    fn offer<S: Simd>(
        &self,
        simd: S,
        trim: impl Fn(usize, &mut Shortlist) -> f32,
        bounds: &mut Row,
        lists: &mut [Shortlist],
    ) {
        for &(_, block) in &self.nearest_blocks {
            let block = block as usize;
            let reached = within(simd, &self.minima[block], bounds) & self.columns;
            for lane in bits(reached) {
                let list = &mut lists[lane];
                list.offer_within(
                    self.column(block, lane).map(f32::to_bits),
                    block * BLOCK,
                    bounds.0[lane].to_bits(),
                );
                if list.is_full() {
                    bounds.0[lane] = trim(lane, list).min(bounds.0[lane]);
                }
            }
        }
        for (lane, list) in lists.iter_mut().enumerate() {
            bounds.0[lane] = trim(lane, list).min(bounds.0[lane]);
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
        let widen = |lane: usize, last: f32| self.estimates.widened(first + lane, last);
        panel.shortlist(self, first, k, widen, lists);
    }
}
