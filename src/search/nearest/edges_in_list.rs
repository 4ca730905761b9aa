//! Applying the rule within one point's list of nearest points.
//!
//! A blocker of `(i, j)` is nearer to `i` than `j` is, so that list decides all of its own
//! edges exactly.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::shortlist::Shortlist;
use super::{Bounded, Nearest};
use crate::rule::{FARTHEST_BLOCKER, TIE, UNDERFLOW};
use crate::simd::kernel::{Lanes, bits, differences, low_bits, squared_distance, transpose};
use crate::simd::sorting::{presort, sort_by_length};
use crate::space::Space;

/// A squared distance within this factor of the last one wanted is tied with it.
const TIED_AT_CUT: f64 = 1.0 + 2.0 * TIE;

/// Candidates, and witnesses, that are tested together.
const LANES: usize = 8;
const TOGETHER: usize = 4;

/// Ties can put all points in one list, as at the centre of a circle. Beyond this length, a
/// search of each pair's own ball is quicker than trying the whole list on it.
const LONG_LIST: usize = 512;

/// The squared distance that takes in all ties of the `last` point wanted, and their blockers.
pub(super) fn list_reach(last: f64, space: &Space) -> f64 {
    last * TIED_AT_CUT * FARTHEST_BLOCKER * (1.0 + rounding(space)) + UNDERFLOW
}

/// Covers the relative error of four squared distances, each of `dimension + 2` roundings.
#[inline(always)]
fn rounding(space: &Space) -> f64 {
    4.0 * (space.dimension() + 2) as f64 * f64::EPSILON
}

#[derive(Default)]
pub(super) struct EdgesInList {
    /// Squared distances with their points, nearest first.
    list: Vec<(f64, u32)>,
    block: Vec<Lanes<[f64; LANES]>>,
    /// Room for the coordinates of points that are read in place.
    buffers: [Vec<f64>; LANES],
    /// The points that the last one is joined to, in increasing order.
    pub survivors: Vec<u32>,
}

impl EdgesInList {
    /// Sorts a list by exact distance, and returns how many of it are among the `k` nearest.
    #[inline(always)]
    fn measure(&mut self, space: &Space, point: usize, k: usize, shortlist: &Shortlist) -> usize {
        self.list.clear();
        let [own, theirs, ..] = &mut self.buffers;
        let others = shortlist.iter().map(|(_, other)| other);
        if let Space::Coordinates(points) = space {
            let origin = points.row(point, own);
            for other in others {
                self.list.push((
                    squared_distance(origin, points.row(other as usize, theirs)),
                    other,
                ));
            }
        } else {
            self.list
                .extend(others.map(|other| (space.squared(point, other as usize), other)));
        }
        if self.list.len() > LONG_LIST.max(2 * k) {
            // Estimates that cannot tell a distant clump's points apart list them all.
            let (_, &mut (last, _), _) = self
                .list
                .select_nth_unstable_by_key(k, |entry| entry.0.to_bits());
            let reach = list_reach(last, space);
            self.list.retain(|&(squared, _)| squared <= reach);
        }
        sort_by_length(&mut self.list);
        // A query may be a copy of a point, which does not count towards `k`.
        let has_copy = point >= space.len()
            && self
                .list
                .first()
                .is_some_and(|&(squared, _)| squared == 0.0);
        let last = self.list.get(k + usize::from(has_copy) - 1);
        let cut = last.map_or(f64::INFINITY, |&(squared, _)| squared * TIED_AT_CUT);
        self.list.partition_point(|&(squared, _)| squared <= cut)
    }

    /// Fills `survivors` from a list that `nearest` made.
    #[inline(always)]
    pub fn find<S: Simd>(
        &mut self,
        simd: S,
        search: &Bounded,
        nearest: &impl Nearest,
        point: usize,
        shortlist: &Shortlist,
    ) {
        let k = search.k;
        let n_nearest = self.measure(search.space, point, k, shortlist);
        self.survivors.clear();
        for first in (0..n_nearest)
            .step_by(LANES)
            .take_while(|_| search.execution.check().is_ok())
        {
            let candidates = first..n_nearest.min(first + LANES);
            let alive = if search.keeps_blocked {
                low_bits(candidates.len())
            } else if n_nearest > LONG_LIST.max(2 * k)
                && let Some(alive) = self.searched(nearest, point, candidates.clone())
            {
                alive
            } else {
                self.unblocked(simd, search, nearest.floors(), point, candidates)
            };
            self.survivors
                .extend(bits(alive).map(|lane| self.list[first + lane].1));
        }
        presort(&mut self.survivors, |&other| other);
        self.survivors.sort_unstable();
    }

    /// [`EdgesInList::unblocked`] by the search's own test, if it has one.
    fn searched(&self, nearest: &impl Nearest, point: usize, places: Range<usize>) -> Option<u64> {
        let joined = |(lane, &(_, other)): (usize, &(f64, u32))| {
            Some(u64::from(nearest.is_edge(point, other as usize)?) << lane)
        };
        self.list[places].iter().enumerate().map(joined).sum()
    }

    /// Which of up to eight consecutive members of the list no member blocks. `floors`, unless
    /// empty, bound each point's nearest squared distance.
    #[inline(always)]
    fn unblocked<S: Simd>(
        &mut self,
        simd: S,
        search: &Bounded,
        floors: &[f64],
        point: usize,
        places: Range<usize>,
    ) -> u64 {
        let (space, rule) = (search.space, search.rule);
        let candidates: [_; LANES] =
            std::array::from_fn(|lane| self.list[(places.start + lane).min(places.end - 1)]);
        let tolerance = 10.0 * TIE + rounding(space);
        let lengths = f64x8::load_array(simd, candidates.map(|(squared, _)| squared));
        let (low, high) = (
            lengths * (1.0 - tolerance) - UNDERFLOW,
            lengths * (1.0 + tolerance) + UNDERFLOW,
        );
        let mut longest_arm = high;
        if rule.is_ball() && !floors.is_empty() {
            longest_arm -=
                f64x8::load_array(simd, candidates.map(|(_, other)| floors[other as usize]));
        }

        let mut alive = low_bits(places.len());
        for first in (0..self.list.len()).step_by(TOGETHER) {
            if alive & longest_arm.simd_ge(self.list[first].0).to_bitmask() == 0 {
                break;
            }
            let witnesses: [_; TOGETHER] =
                std::array::from_fn(|at| self.list[(first + at).min(self.list.len() - 1)]);
            let far_arms = self.far_arms(simd, space, candidates, witnesses, first == 0);
            for ((place, (arm, witness)), far_arm) in
                (first..self.list.len()).zip(witnesses).zip(far_arms)
            {
                alive &= !(far_arm + arm).simd_lt(low).to_bitmask();
                let least = if rule.is_ball() {
                    far_arm + arm
                } else {
                    far_arm.max(arm)
                };
                let itself = 1 << place.wrapping_sub(places.start).min(LANES);
                for lane in bits(alive & !itself & least.simd_le(high).to_bitmask()) {
                    if space.blocks(rule, point, candidates[lane].1 as usize, witness as usize) {
                        alive &= !(1 << lane);
                    }
                }
            }
        }
        alive
    }

    /// The squared distances from each witness to the candidates, which may be `new`.
    #[inline(always)]
    fn far_arms<S: Simd>(
        &mut self,
        simd: S,
        space: &Space,
        candidates: [(f64, u32); LANES],
        witnesses: [(f64, u32); TOGETHER],
        new: bool,
    ) -> [f64x8<S>; TOGETHER] {
        let Space::Coordinates(points) = space else {
            let to_candidates = |witness: u32| {
                candidates.map(|(_, other)| space.squared(witness as usize, other as usize))
            };
            return witnesses.map(|(_, witness)| f64x8::load_array(simd, to_candidates(witness)));
        };
        if new {
            self.block.resize(points.dimension, Lanes([0.0; LANES]));
            let rows = candidates.iter().zip(&mut self.buffers);
            transpose(
                rows.map(
                    #[inline(always)]
                    |(&(_, other), buffer)| points.row(other as usize, buffer),
                ),
                &mut self.block,
            );
        }
        let mut rows: [&[f64]; TOGETHER] = [&[]; TOGETHER];
        for ((row, (_, witness)), buffer) in rows.iter_mut().zip(witnesses).zip(&mut self.buffers) {
            *row = points.row(witness as usize, buffer);
        }
        differences(simd, rows, &self.block)
    }
}
