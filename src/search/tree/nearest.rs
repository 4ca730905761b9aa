//! Nearest points from the tree. Eight neighbouring points share one walk, one in each lane.

use std::ops::Range;

use fearless_simd::{f64x8, i32x8, prelude::*};

use super::{Column, FANOUT, Tree};
use crate::Execution;
use crate::rule::{Rule, UNDERFLOW};
use crate::runtime::execution::vectorized;
use crate::search::nearest::Nearest;
use crate::search::nearest::shortlist::Shortlist;
use crate::simd::kernel::{Lanes, bits, transpose};

/// The high half of a float sorts as the float does, to one part in a million.
type Keys = [i32; FANOUT];

/// So many steps of a key cover the ties of a shortlist and any rounding, unless it is below
/// the floor, where underflow matters more.
const KEY_MARGIN: i32 = 2;
const KEY_FLOOR: i32 = ((UNDERFLOW * 1e7).to_bits() >> 32) as i32;

/// Above the key of any distance.
const FAR: i32 = i32::MAX - KEY_MARGIN;

/// The longest sorted column that a key is inserted into.
const DEPTH: usize = 32;

/// After so many nodes, the bounds move too little to repay ordering the leaves.
const SETTLED: usize = 32;

#[derive(Default)]
pub(in crate::search) struct Scratch {
    origins: Vec<Column>,
    /// Nodes to visit, the nearest last, each with its level and its keys.
    pending: Vec<(usize, usize, Keys)>,
    /// The points that came within some lane's bound.
    hits: Vec<(usize, Keys)>,
    leaders: Leaders,
}

/// An upper bound on each lane's `k`-th smallest key.
///
/// Keys are dealt in turn to sorted columns that hold `k` between them, so an insertion stays
/// short for any `k`. With one column the bound is exact.
#[derive(Default)]
struct Leaders {
    keys: Vec<Keys>,
    depth: usize,
    /// Where the next key's column starts.
    turn: usize,
}

impl Leaders {
    fn reset(&mut self, k: usize) {
        let n_columns = k.div_ceil(DEPTH);
        (self.depth, self.turn) = (k.div_ceil(n_columns), 0);
        self.keys.clear();
        self.keys.resize(n_columns * self.depth, [FAR; FANOUT]);
    }

    #[inline(always)]
    fn insert<S: Simd>(&mut self, simd: S, keys: i32x8<S>) {
        let mut above = i32x8::splat(simd, 0);
        for slot in &mut self.keys[self.turn..][..self.depth] {
            let old = i32x8::load_array_ref(simd, slot);
            old.min(keys.max(above)).store_array(slot);
            above = old;
        }
        self.turn += self.depth;
        if self.turn == self.keys.len() {
            self.turn = 0;
        }
    }

    #[inline(always)]
    fn bounds<S: Simd>(&self, simd: S) -> i32x8<S> {
        let mut last = i32x8::splat(simd, KEY_FLOOR);
        for column in self.keys.chunks_exact(self.depth) {
            last = last.max(i32x8::load_array_ref(simd, &column[self.depth - 1]));
        }
        last + KEY_MARGIN
    }
}

/// A tree as a source of nearest points.
pub(in crate::search) struct TreeLists<'a> {
    pub tree: &'a Tree<'a>,
    pub rule: &'a Rule,
    pub execution: &'a Execution,
}

impl Nearest for TreeLists<'_> {
    type Scratch = Scratch;

    fn shortlists(&self, first: usize, k: usize, scratch: &mut Scratch, lists: &mut [Shortlist]) {
        for (start, lists) in (first..).step_by(FANOUT).zip(lists.chunks_mut(FANOUT)) {
            let points = start..start + lists.len();
            with_dimension!(self.tree, D => vectorized!(self.execution, simd => {
                self.tree.nearest::<_, D>(simd, points, k, usize::MAX, scratch);
                scratch.list(simd, start, k, lists);
            }));
        }
    }

    fn is_edge(&self, point: usize, other: usize) -> Option<bool> {
        Some(self.tree.is_edge(self.rule, other, point, self.execution))
    }
}

impl Scratch {
    /// Hands the last walk's hits to the lists of its points, which begin at `start`.
    #[inline(always)]
    fn list<S: Simd>(&self, simd: S, start: usize, k: usize, lists: &mut [Shortlist]) {
        let bounds = self.leaders.bounds(simd);
        lists.iter_mut().for_each(|list| list.reset(k));
        for &(other, keys) in &self.hits {
            let within = i32x8::load_array(simd, keys).simd_le(bounds).to_bitmask();
            for lane in bits(within) {
                let origin = lane / 2 + lane % 2 * 4;
                if origin < lists.len() && other != start + origin {
                    lists[origin].offer(keys[lane] as u32, other);
                }
            }
        }
    }
}

impl Tree<'_> {
    /// Walks the tree for up to eight points, nearest boxes first, and returns the number of
    /// nodes that it opened. It gives up at `budget` of them.
    #[inline(always)]
    pub(super) fn nearest<S: Simd, const D: usize>(
        &self,
        simd: S,
        points: Range<usize>,
        k: usize,
        budget: usize,
        scratch: &mut Scratch,
    ) -> usize {
        let Scratch {
            origins,
            pending,
            hits,
            leaders,
        } = scratch;
        origins.resize(self.width::<D>(), Lanes([0.0; FANOUT]));
        let origins = &mut origins[..self.width::<D>()];
        transpose(points.clone().map(|point| self.row::<D>(point)), origins);
        // A point finds itself as well, and a query does not.
        leaders.reset(k + usize::from(points.start < self.points.len()));
        hits.clear();
        pending.clear();
        pending.push((self.levels.len() - 1, 0, [0; FANOUT]));

        let (mut bounds, mut opened) = (leaders.bounds(simd), 0);
        while let Some((level, node, keys)) = pending.pop().filter(|_| opened < budget) {
            if i32x8::load_array(simd, keys).simd_gt(bounds).all_true() {
                continue;
            }
            opened += 1;
            let columns = self.boxes::<D>(level, node).columns;
            let keys = if level == 0 {
                keys_to(
                    simd,
                    origins,
                    columns.as_chunks().0,
                    #[inline(always)]
                    |origins, [values], lane| origins - values.0[lane],
                )
            } else {
                keys_to(
                    simd,
                    origins,
                    columns.as_chunks().0,
                    #[inline(always)]
                    |origins, [low, high], lane| {
                        origins.max(low.0[lane]).min(high.0[lane]) - origins
                    },
                )
            };
            let mut least = keys[0];
            for &keys in &keys[1..] {
                least = least.min(keys);
            }
            if least.simd_gt(bounds).all_true() {
                continue;
            }
            let mut reached = 0;
            for (lane, keys) in keys.iter().enumerate() {
                reached |= u64::from(!keys.simd_gt(bounds).all_true()) << lane;
            }
            reached &= self.visit(level, node).children;

            if level == 0 {
                for lane in bits(reached) {
                    leaders.insert(simd, keys[lane % FANOUT]);
                    hits.push((node * FANOUT + lane, keys[lane % FANOUT].to_array()));
                }
                bounds = leaders.bounds(simd);
            } else if level == 1 && opened > SETTLED {
                for lane in bits(reached) {
                    pending.push((0, node * FANOUT + lane, keys[lane % FANOUT].to_array()));
                }
            } else {
                for lane in farthest_first(simd, &keys, reached) {
                    pending.push((level - 1, node * FANOUT + lane, keys[lane].to_array()));
                }
            }
        }
        opened
    }
}

/// The keys from the origins to each child of a node, given the `gap` in one coordinate.
#[inline(always)]
fn keys_to<S: Simd, const SIDES: usize>(
    simd: S,
    origins: &[Column],
    node: &[[Column; SIDES]],
    gap: impl Fn(f64x8<S>, &[Column; SIDES], usize) -> f64x8<S>,
) -> [i32x8<S>; FANOUT] {
    let mut keys = [i32x8::splat(simd, 0); FANOUT];
    for (half, keys) in keys.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let mut sums = [f64x8::splat(simd, 0.0); 4];
        for (origins, sides) in origins.iter().zip(node) {
            for (at, sum) in sums.iter_mut().enumerate() {
                let gap = gap(
                    f64x8::load_array_ref(simd, &origins.0),
                    sides,
                    4 * half + at,
                );
                *sum = gap.mul_add(gap, *sum);
            }
        }
        for (keys, squared) in keys.iter_mut().zip(sums) {
            // Lanes from the two halves alternate, which takes no shuffle.
            let (first, second) = squared.to_bits().split();
            *keys = (first >> 32 | second & (u64::MAX << 32)).bitcast();
        }
    }
    keys
}

/// The `reached` children, by falling distance from the origins.
#[inline(always)]
fn farthest_first<S: Simd>(
    simd: S,
    keys: &[i32x8<S>; FANOUT],
    reached: u64,
) -> impl Iterator<Item = usize> {
    // A sum of keys ranks as a product of distances does. The lane rides in its lowest bits.
    let mut tagged = [-1; FANOUT];
    for lane in bits(reached) {
        tagged[lane % FANOUT] = (keys[lane % FANOUT] >> 3).reduce_sum() & !7 | lane as i32;
    }
    let (all, mut order) = (i32x8::load_array(simd, tagged), [0; FANOUT]);
    for (lane, tag) in tagged.into_iter().enumerate().rev() {
        order[all.simd_gt(tag).to_bitmask().count_ones() as usize % FANOUT] = lane;
    }
    order.into_iter().take(reached.count_ones() as usize)
}
