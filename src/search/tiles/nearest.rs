//! The nearest points to each column of a panel.
//!
//! All columns search for their radius together, by bisection, so nothing is sorted.

use fearless_simd::{f32x16, i32x16, prelude::*};

use super::panel::{PARTS, Panel, Row, part};
use super::{BLOCK, PANEL, Tiles};
use crate::Execution;
use crate::runtime::execution::vectorized;
use crate::search::nearest::Nearest;
use crate::search::nearest::shortlist::Shortlist;
use crate::simd::kernel::{Lanes, bits};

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
        let own_rows = own
            .first()
            .map_or(0..0, |&block| block * BLOCK..(block + own.len()) * BLOCK);
        narrow(execution, &self.rows[own_rows], wanted, &mut radii);
        vectorized!(execution, simd => self.keep_reachable(simd, tiles, &widened(radii), &mut others));
        self.compute(tiles, &others);

        // Each block's minimum is one of its rows, and there are few of them to count.
        let blocks = [own, others].concat();
        self.near_rows.clear();
        self.near_rows
            .extend(blocks.iter().map(|&block| self.minima[block]));
        narrow(execution, &self.near_rows, wanted, &mut radii);
        let points = vectorized!(execution, simd => self.gather(simd, &blocks, &widened(radii)));
        narrow(execution, &self.near_rows, wanted, &mut radii);

        let radii = widened(radii);
        lists.iter_mut().for_each(|list| list.reset(wanted));
        vectorized!(execution, simd => for (row, point) in self.near_rows.iter().zip(points) {
            for lane in bits(within(simd, row, &radii)) {
                lists[lane].offer(row.0[lane % PANEL].to_bits(), point);
            }
        });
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
                let tile = tiles.tile::<S, 4, false>(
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

    /// Copies the blocks' rows that are within any radius to `near_rows`, and returns their points.
    #[inline(always)]
    fn gather<S: Simd>(&mut self, simd: S, blocks: &[usize], radii: &Row) -> Vec<usize> {
        let mut points = Vec::new();
        for &block in blocks {
            if within(simd, &self.minima[block], radii) != 0 {
                let mut near = 0;
                for (at, row) in self.block(block).iter().enumerate() {
                    near |= u64::from(within(simd, row, radii) != 0) << at;
                }
                points.extend(bits(near).map(|at| block * BLOCK + at));
            }
        }
        self.near_rows.clear();
        self.near_rows
            .extend(points.iter().map(|&point| self.rows[point]));
        points
    }
}

/// Shrinks each radius until it takes in little more than `wanted` of the rows.
fn narrow(execution: &Execution, rows: &[Row], wanted: usize, radii: &mut Row) {
    if rows.len() > wanted {
        for (index, radii) in radii.0.as_chunks_mut().0.iter_mut().enumerate() {
            vectorized!(execution, simd => bisect(simd, rows, index, wanted as i32, radii));
        }
    }
}

/// [`narrow`] for one part of the rows. The bits of a distance sort as it does, so this runs
/// on its logarithm.
#[inline(always)]
fn bisect<S: Simd>(simd: S, rows: &[Row], index: usize, wanted: i32, radii: &mut [f32; BLOCK]) {
    let (zero, given): (_, i32x16<S>) = (
        i32x16::splat(simd, 0),
        f32x16::load_array_ref(simd, radii).bitcast(),
    );
    let (mut low, mut high, mut count) = (given, zero, zero);
    for row in rows {
        let keys: i32x16<S> = part(simd, row, index).bitcast();
        let inside = keys.simd_le(given).to_vector();
        (low, high, count) = (low.min(keys), high.max(keys & inside), count - inside);
    }
    high = count.simd_lt(wanted).select(given, high);
    low = count.simd_le(wanted).select(high, low - 1);

    for _ in 0..MAX_STEPS {
        let middle = high - ((high - low) >> 1);
        if middle.simd_eq(high).all_true() {
            break;
        }
        count = zero + rows.len() as i32;
        for row in rows {
            count += part(simd, row, index)
                .bitcast::<i32x16<S>>()
                .simd_gt(middle)
                .to_vector();
        }
        high = count.simd_ge(wanted).select(middle, high);
        low = count.simd_le(wanted + wanted / 8 + 2).select(middle, low);
    }
    high.bitcast::<f32x16<S>>().store_array(radii);
}

impl Nearest for Tiles<'_> {
    type Scratch = Panel;

    fn shortlists(&self, first: usize, k: usize, panel: &mut Panel, lists: &mut [Shortlist]) {
        let widen = |point, radius| self.estimates.widened(point, radius);
        panel.shortlist(self, first, k, widen, lists);
    }
}
