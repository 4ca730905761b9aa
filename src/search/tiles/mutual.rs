//! Every point's nearest points, for large inputs: each estimate is made once and offered to
//! both its ends, and only two groups of points are packed at a time.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use fearless_simd::{f32x16, prelude::*};
use rayon::prelude::*;

use super::estimates::{Estimates, Packed};
use super::lists::Lists;
use super::precision::SATURATED;
use super::{BLOCK, PANEL};
use crate::runtime::execution::{locked, vectorized};
use crate::search::nearest::shortlist::Shortlist;
use crate::simd::kernel::{bits, squared_distance};
use crate::space::{Points, Space};
use crate::{Execution, Result};

/// A group's size, which stays in the second-level cache.
const GROUP_BYTES: usize = 256 << 10;

/// Offers wait for the lock until there are so many.
const BATCH: usize = 2048;

pub(in crate::search) struct Mutual<'a> {
    estimates: Estimates<'a>,
    n_points: usize,
    group_size: usize,
    /// The most points that a trimmed list may hold.
    longest: usize,
    lists: Vec<Mutex<Vec<Shortlist>>>,
    /// For each point, the bits of the largest estimate that its list still takes.
    bounds: Vec<AtomicU32>,
}

#[derive(Default)]
struct Scratch {
    columns: Packed,
    rows: Packed,
    /// The bounds of the two groups, as last read. Padding takes nothing.
    bounds: [Vec<f32>; 2],
    /// Each estimate's bits, with its column's point and its row's.
    offers: Vec<(u32, [u32; 2])>,
}

impl<'a> Mutual<'a> {
    /// Finds each point's `k` nearest.
    pub fn lists(
        space: &'a Space<'a>,
        points: &Points,
        k: usize,
        execution: &'a Execution,
    ) -> Result<Lists<'a>> {
        let n = points.len();
        let group_size =
            (GROUP_BYTES / (4 * points.dimension)).clamp(2 * PANEL, 8 * PANEL) / PANEL * PANEL;
        let mut empty = Shortlist::default();
        empty.reset(k);
        let search = Self {
            estimates: Estimates::new(space),
            n_points: n,
            group_size,
            longest: Lists::longest(n, k, execution),
            lists: (0..n.div_ceil(group_size))
                .map(|_| Mutex::new(vec![empty.clone(); group_size]))
                .collect(),
            bounds: (0..n).map(|_| f32::MAX.to_bits().into()).collect(),
        };
        search.run(points, execution)?;
        let groups = search
            .lists
            .iter()
            .map(|group| std::mem::take(&mut *locked(group)));
        Ok(Lists::new(
            groups.flatten().take(n).collect(),
            &search.estimates,
            execution,
        ))
    }

    fn group(&self, index: usize) -> Range<usize> {
        index * self.group_size..self.n_points.min((index + 1) * self.group_size)
    }

    fn run(&self, points: &Points, execution: &Execution) -> Result<()> {
        let n_groups = self.lists.len();
        let balls: Vec<Ball> = (0..n_groups)
            .into_par_iter()
            .map(|group| Ball::around(points, self.group(group)))
            .collect();
        let progress = execution.begin(n_groups * (n_groups + 1) / 2);
        // Neighbouring groups go first, to make the bounds tight. Each group then takes the half
        // of the others that follow it round a circle.
        for offsets in [0..2, 2..n_groups] {
            (0..n_groups)
                .into_par_iter()
                .with_max_len(1)
                .try_for_each_init(Scratch::default, |scratch, group| {
                    self.estimates
                        .pack_blocks(self.group(group), &mut scratch.columns);
                    for offset in offsets.clone().take_while(|offset| {
                        2 * offset + usize::from(2 * group >= n_groups) <= n_groups
                    }) {
                        let groups = [group, (group + offset) % n_groups];
                        let farthest = self.read_bounds(groups, scratch);
                        let gap = balls[group].gap(&balls[groups[1]]) * self.estimates.precision.scale;
                        if (gap * gap).min(f64::from(SATURATED)) <= f64::from(farthest) {
                            vectorized!(execution, simd => self.compare_groups(simd, groups, scratch));
                        }
                        progress.advance(1)?;
                    }
                    Ok(())
                })?;
        }
        Ok(())
    }

    /// Refreshes the scratch's bounds, and returns the largest.
    fn read_bounds(&self, groups: [usize; 2], scratch: &mut Scratch) -> f32 {
        let mut largest = 0;
        for (bounds, group) in scratch.bounds.iter_mut().zip(groups) {
            bounds.clear();
            bounds.extend(
                self.bounds[self.group(group)]
                    .iter()
                    .map(|bound| f32::from_bits(bound.load(Relaxed))),
            );
            largest = bounds
                .iter()
                .fold(largest, |largest, bound| largest.max(bound.to_bits()));
            bounds.resize(bounds.len().next_multiple_of(BLOCK), -1.0);
        }
        f32::from_bits(largest)
    }

    #[inline(always)]
    fn compare_groups<S: Simd>(&self, simd: S, groups: [usize; 2], scratch: &mut Scratch) {
        let rows = self.group(groups[1]);
        for first in rows.clone().step_by(BLOCK) {
            self.estimates
                .pack_rows(first..first + BLOCK, &mut scratch.rows);
            // The running sums fill the registers that the instruction set has.
            if S::f32s::LEN == BLOCK {
                self.sweep::<S, BLOCK>(simd, groups, first, scratch);
            } else {
                self.sweep::<S, 6>(simd, groups, first, scratch);
                self.sweep::<S, 6>(simd, groups, first + 6, scratch);
                self.sweep::<S, 4>(simd, groups, first + 12, scratch);
            }
            if scratch.offers.len() >= BATCH || first + BLOCK >= rows.end {
                self.deliver(groups, scratch);
                self.read_bounds(groups, scratch);
            }
        }
    }

    /// Finds the offers between `R` rows from `first` on and all the columns.
    #[inline(always)]
    fn sweep<S: Simd, const R: usize>(
        &self,
        simd: S,
        groups: [usize; 2],
        first: usize,
        scratch: &mut Scratch,
    ) {
        let rows: [usize; R] = std::array::from_fn(|at| first + at);
        let row_bounds = &scratch.bounds[1][first - groups[1] * self.group_size..][..R];
        let blocks = groups[0] * self.group_size / BLOCK..;
        for (block, bounds) in blocks.zip(scratch.bounds[0].as_chunks::<BLOCK>().0) {
            let tile = self
                .estimates
                .tile(simd, (&scratch.rows, rows), (&scratch.columns, block));
            let bounds = f32x16::load_array_ref(simd, bounds);
            for ((estimates, row), &bound) in tile.into_iter().zip(rows).zip(row_bounds) {
                for lane in bits(estimates.simd_le(bounds.max(bound)).to_bitmask()) {
                    scratch.offers.push((
                        estimates[lane].to_bits(),
                        [(block * BLOCK + lane) as u32, row as u32],
                    ));
                }
            }
        }
    }

    fn deliver(&self, groups: [usize; 2], scratch: &mut Scratch) {
        // Within one group every pair comes up twice, so the columns' side is enough.
        for (side, group) in groups
            .into_iter()
            .enumerate()
            .take(1 + usize::from(groups[0] != groups[1]))
        {
            let mut lists = locked(&self.lists[group]);
            for &(key, ends) in &scratch.offers {
                let (point, other) = (ends[side] as usize, ends[1 - side] as usize);
                if point.max(other) < self.n_points
                    && point != other
                    && key <= self.bounds[point].load(Relaxed)
                {
                    let list = &mut lists[point - group * self.group_size];
                    if list.is_dropped() {
                        continue;
                    }
                    list.offer(key, other);
                    if list.is_full()
                        && let Some(bound) = self.estimates.trim(point, list)
                    {
                        list.drop_beyond(self.longest);
                        self.bounds[point]
                            .store(if list.is_dropped() { 0 } else { bound }, Relaxed);
                    }
                }
            }
        }
        scratch.offers.clear();
    }
}

/// A ball that holds a group, so that distant clusters need not be compared.
struct Ball {
    centre: Vec<f64>,
    radius: f64,
}

impl Ball {
    fn around(points: &Points, group: Range<usize>) -> Self {
        let (mut centre, mut buffer) = (vec![0.0; points.dimension], Vec::new());
        for point in group.clone() {
            for (centre, value) in centre.iter_mut().zip(points.row(point, &mut buffer)) {
                *centre += value / group.len() as f64;
            }
        }
        let squared = group.map(|point| squared_distance(points.row(point, &mut buffer), &centre));
        let radius = squared.fold(0.0, f64::max).sqrt();
        Self { centre, radius }
    }

    /// A lower bound on the distance between the balls, with room for rounding.
    fn gap(&self, other: &Self) -> f64 {
        (0.999 * squared_distance(&self.centre, &other.centre).sqrt() - self.radius - other.radius)
            .max(0.0)
    }
}
