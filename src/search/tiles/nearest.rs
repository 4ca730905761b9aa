//! The nearest points to each column of a panel.
//!
//! All columns search for their radius together, by bisection, so nothing is sorted.

use fearless_simd::{f32x16, i32x16, prelude::*};

use super::panel::{PARTS, Panel, Row, part};
use super::{BLOCK, PANEL, Tiles};
use crate::execution::vectorized;
use crate::kernel::{Lanes, bits};
use crate::search::Searcher;
use crate::search::bounded::Nearest;
use crate::search::shortlist::Shortlist;

/// Ties can keep a count from ever coming close, so a bisection ends after so many steps.
const MAX_STEPS: usize = 10;

/// The columns in which `row` is at most `radii`.
#[inline(always)]
fn within<S: Simd>(simd: S, row: &Row, radii: &Row) -> u64 {
    let mut mask = 0;
    for index in 0..PARTS {
        mask |= part(simd, row, index)
            .simd_le(part(simd, radii, index))
            .to_bitmask()
            << (index * BLOCK);
    }
    mask
}

impl Panel {
    /// Lists at least the `wanted` nearest points to each point of the panel at `first`. Each
    /// list holds all points up to its radius, which is passed through `widen`.
    pub(super) fn shortlist(
        &mut self,
        tiles: &Tiles,
        first: usize,
        wanted: usize,
        widen: impl Fn(usize, f32) -> f32,
        lists: &mut [Shortlist],
    ) {
        let widened = |radii: Row| {
            Lanes(std::array::from_fn(|lane| {
                widen(first + lane, radii.0[lane])
            }))
        };
        let (execution, mut radii) = (tiles.execution, Lanes([f32::MAX; PANEL]));
        self.start(tiles, first);
        // The panel's own cell gives radii that put most other blocks out of reach.
        let cell = (2 * wanted + PANEL).next_power_of_two();
        let (own, mut others): (Vec<usize>, Vec<usize>) = (0..tiles.space.len().div_ceil(BLOCK))
            .partition(|block| block * BLOCK / cell == first / cell);
        self.compute(tiles, &own);
        vectorized!(execution, simd => self.narrow(simd, own.clone(), wanted, &mut radii));
        vectorized!(execution, simd => self.keep_reachable(simd, tiles, &widened(radii), &mut others));
        self.compute(tiles, &others);
        let blocks = [own, others].concat();
        vectorized!(execution, simd => self.narrow(simd, blocks.clone(), wanted, &mut radii));

        let radii = widened(radii);
        lists.iter_mut().for_each(|list| list.reset(wanted));
        vectorized!(execution, simd => self.offer(simd, &blocks, &radii, lists));
    }

    /// Shrinks each radius until it takes in little more than `wanted` rows of the blocks.
    #[inline(always)]
    fn narrow<S: Simd>(&self, simd: S, mut blocks: Vec<usize>, wanted: usize, radii: &mut Row) {
        // The bits of a distance sort as it does, so the bisection runs on its logarithm.
        let keys = |row: &Row, index: usize| part(simd, row, index).bitcast::<i32x16<S>>();
        let zero = i32x16::splat(simd, 0);
        let (mut low, mut high) = ([zero + i32::MAX; PARTS], [zero; PARTS]);
        self.keep_within(simd, radii, &mut blocks);
        for index in 0..PARTS {
            let (radii, mut count) = (keys(radii, index), zero);
            for &block in &blocks {
                low[index] = low[index].min(keys(&self.minima[block], index) - 1);
                for row in self.block(block) {
                    let inside = keys(row, index).simd_le(radii).to_vector();
                    high[index] = high[index].max(keys(row, index) & inside);
                    count -= inside;
                }
            }
            high[index] = count.simd_lt(wanted as i32).select(radii, high[index]);
            low[index] = count.simd_le(wanted as i32).select(high[index], low[index]);
        }

        for _ in 0..MAX_STEPS {
            let (mut middle, mut beyond, mut is_done) = ([zero; PARTS], [zero; PARTS], true);
            for index in 0..PARTS {
                middle[index] = high[index] - ((high[index] - low[index]) >> 1);
                is_done &= middle[index].simd_eq(high[index]).all_true();
            }
            if is_done {
                break;
            }
            for &block in &blocks {
                for row in self.block(block) {
                    for index in 0..PARTS {
                        beyond[index] += keys(row, index).simd_gt(middle[index]).to_vector();
                    }
                }
            }
            for index in 0..PARTS {
                let count = beyond[index] + (BLOCK * blocks.len()) as i32;
                let is_enough = count.simd_ge(wanted as i32);
                high[index] = is_enough.select(middle[index], high[index]);
                low[index] = count
                    .simd_le((wanted + wanted / 8 + 2) as i32)
                    .select(middle[index], low[index]);
                high[index]
                    .bitcast::<f32x16<S>>()
                    .store_array(&mut radii.0.as_chunks_mut().0[index]);
            }
            self.keep_within(simd, radii, &mut blocks);
        }
    }

    /// Drops the computed blocks that are beyond `radii` in every column.
    #[inline(always)]
    fn keep_within<S: Simd>(&self, simd: S, radii: &Row, blocks: &mut Vec<usize>) {
        let mut kept = 0;
        for at in 0..blocks.len() {
            blocks[kept] = blocks[at];
            kept += usize::from(within(simd, &self.minima[blocks[at]], radii) != 0);
        }
        blocks.truncate(kept);
    }

    /// Drops the blocks whose estimates would surely exceed `radii` in every column.
    #[inline(always)]
    fn keep_reachable<S: Simd>(
        &self,
        simd: S,
        tiles: &Tiles,
        radii: &Row,
        blocks: &mut Vec<usize>,
    ) {
        let estimates = &tiles.estimates;
        let reaches = Lanes(std::array::from_fn(|lane| {
            estimates.widened(self.first + lane, radii.0[lane]).sqrt()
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

    /// Offers each column's list the rows of the blocks that are within its radius.
    #[inline(always)]
    fn offer<S: Simd>(&self, simd: S, blocks: &[usize], radii: &Row, lists: &mut [Shortlist]) {
        for &block in blocks {
            if within(simd, &self.minima[block], radii) != 0 {
                for (point, row) in (block * BLOCK..).zip(self.block(block)) {
                    for lane in bits(within(simd, row, radii)) {
                        lists[lane].offer(row.0[lane % PANEL].to_bits(), point);
                    }
                }
            }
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
        let widen = |point, radius| self.estimates.widened(point, radius);
        panel.shortlist(self, first, k, widen, lists);
    }
}
