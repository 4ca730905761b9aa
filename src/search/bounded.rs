//! The graph under `max_neighbors`.
//!
//! A blocker of `(i, j)` is nearer to `i` than `j` is, so the list of `i`'s nearest points
//! decides all of that list's edges exactly.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};
use rayon::prelude::*;

use super::Searcher;
use super::shortlist::Shortlist;
use crate::Result;
use crate::edges::{Edges, Sink};
use crate::execution::vectorized;
use crate::kernel::{Lanes, bits, differences, low_bits, transpose};
use crate::memory::Meter;
use crate::rule::{FARTHEST_BLOCKER, TIE, UNDERFLOW};
use crate::space::{ALIGNMENT, Space};

/// A squared distance within this factor of the last one wanted is tied with it.
const TIED_AT_CUT: f64 = 1.0 + 2.0 * TIE;

/// Shortlists must reach this factor beyond the squared distance of the last one wanted.
pub(super) const LIST_REACH: f64 = TIED_AT_CUT * FARTHEST_BLOCKER;

/// Points whose lists are found together.
const GROUP: usize = ALIGNMENT;

/// A search for nearest points.
pub(super) trait Nearest: Sync {
    type Scratch: Default;

    /// Gives each point from `first` on its `k` nearest and all within [`LIST_REACH`] of them.
    /// A few farther ones do no harm.
    fn shortlists(
        &self,
        searcher: &Searcher,
        first: usize,
        k: usize,
        scratch: &mut Self::Scratch,
        lists: &mut [Shortlist],
    );
}

/// Sends every edge to `sink`.
pub(super) fn edges<N: Nearest>(
    searcher: &Searcher,
    k: usize,
    nearest: &N,
    sink: Sink,
) -> Result<()> {
    // Ties at the cut can make the lists as long as the data.
    let meter = Meter::new(8);
    let found = search(searcher, 0..searcher.space.len(), k, nearest, |edges| {
        meter.add(edges.len(), 4 * edges.len()).map(|()| edges)
    })?;
    // An edge that both ends found is sent by the lower one.
    found.par_chunks(32).try_for_each(|groups| {
        let mut once = Edges::default();
        for (point, others) in groups.iter().flat_map(Edges::runs) {
            let is_mine =
                |other: usize| point < other || !found[other / GROUP].contains(other, point);
            once.extend(
                point,
                others
                    .iter()
                    .copied()
                    .filter(|&other| is_mine(other as usize)),
            );
        }
        searcher.execution.check()?;
        sink(once)
    })
}

/// Sends each query's edges to `sink`.
pub(super) fn attach<N: Nearest>(
    searcher: &Searcher,
    k: usize,
    nearest: &N,
    sink: Sink,
) -> Result<()> {
    search(searcher, searcher.space.queries(), k, nearest, sink).map(drop)
}

/// Passes `take` the edges within the lists of each group of `points`, in order.
fn search<N: Nearest, T: Send>(
    searcher: &Searcher,
    points: Range<usize>,
    k: usize,
    nearest: &N,
    take: impl Fn(Edges) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    // A query may be a copy of a point, which does not count towards `k`.
    let wanted = k + usize::from(points.start > 0);
    let scratch = || {
        (
            N::Scratch::default(),
            vec![Shortlist::default(); GROUP],
            Judge::default(),
        )
    };
    let firsts = points.clone().into_par_iter().step_by(GROUP);
    let groups = firsts.map_init(scratch, |(scratch, lists, judge), first| {
        let lists = &mut lists[..GROUP.min(points.end - first)];
        nearest.shortlists(searcher, first, wanted, scratch, lists);
        let mut edges = Edges::default();
        for (point, list) in (first..).zip(&*lists) {
            vectorized!(searcher.execution, simd => judge.decide(simd, searcher, point, k, list));
            searcher.execution.check()?;
            edges.extend(point, judge.survivors.iter().copied());
        }
        edges.shrink_to_fit();
        take(edges)
    });
    groups.collect()
}

/// Applies the rule within one point's list.
#[derive(Default)]
struct Judge {
    /// Squared distances with their points, nearest first.
    list: Vec<(f64, u32)>,
    block: Vec<Lanes<[f64; 8]>>,
    survivors: Vec<u32>,
}

impl Judge {
    /// Fills `survivors`, in increasing order.
    #[inline(always)]
    fn decide<S: Simd>(
        &mut self,
        simd: S,
        searcher: &Searcher,
        point: usize,
        k: usize,
        shortlist: &Shortlist,
    ) {
        self.list.clear();
        for (_, other) in shortlist.iter() {
            self.list
                .push((searcher.space.squared(point, other as usize), other));
        }
        self.list
            .sort_unstable_by_key(|&(squared, _)| squared.to_bits());
        let n_copies = usize::from(
            point >= searcher.space.len()
                && self
                    .list
                    .first()
                    .is_some_and(|&(squared, _)| squared == 0.0),
        );
        let last = self.list.get(k + n_copies - 1);
        let cut = last.map_or(f64::INFINITY, |&(squared, _)| squared * TIED_AT_CUT);
        let n_candidates = self.list.partition_point(|&(squared, _)| squared <= cut);

        self.survivors.clear();
        for first in (0..n_candidates).step_by(8) {
            if searcher.execution.check().is_ok() {
                let alive =
                    self.unblocked(simd, searcher, point, first..n_candidates.min(first + 8));
                self.survivors
                    .extend(bits(alive).map(|lane| self.list[first + lane].1));
            }
        }
        self.survivors.sort_unstable();
    }

    /// Which of up to eight consecutive members of the list no member blocks.
    #[inline(always)]
    fn unblocked<S: Simd>(
        &mut self,
        simd: S,
        searcher: &Searcher,
        point: usize,
        range: Range<usize>,
    ) -> u64 {
        let (space, rule) = (searcher.space, &searcher.rule);
        let candidates = &self.list[range];
        let candidate = |lane: usize| candidates[lane.min(candidates.len() - 1)];
        let mut tolerance = 10.0 * TIE;
        if let Space::Coordinates(points) = space {
            self.block.resize(points.dimension, Lanes([0.0; 8]));
            transpose(
                candidates
                    .iter()
                    .map(|&(_, other)| points.row(other as usize)),
                &mut self.block,
            );
            // Each squared distance is off by at most `dimension + 2` roundings.
            tolerance += 4.0 * (points.dimension + 2) as f64 * f64::EPSILON;
        }
        let lengths = f64x8::from_fn(simd, |lane| candidate(lane).0);
        let (low, high) = (
            lengths * (1.0 - tolerance) - UNDERFLOW,
            lengths * (1.0 + tolerance) + UNDERFLOW,
        );

        let mut alive = low_bits(candidates.len());
        for witnesses in self.list.chunks(4) {
            if alive & high.simd_ge(witnesses[0].0).to_bitmask() == 0 {
                break;
            }
            let witnesses: [_; 4] =
                std::array::from_fn(|at| witnesses[at.min(witnesses.len() - 1)]);
            let far_arms: [f64x8<S>; 4] = match space {
                Space::Coordinates(points) => differences(
                    simd,
                    witnesses.map(|(_, k)| points.row(k as usize)),
                    &self.block,
                ),
                Space::Precomputed(_) => witnesses.map(|(_, k)| {
                    f64x8::from_fn(simd, |lane| {
                        space.squared(k as usize, candidate(lane).1 as usize)
                    })
                }),
            };
            for ((arm, witness), far_arm) in witnesses.into_iter().zip(far_arms) {
                alive &= !(far_arm + arm).simd_lt(low).to_bitmask();
                let least = if rule.is_ball() {
                    far_arm + arm
                } else {
                    far_arm.max(arm)
                };
                for lane in bits(alive & least.simd_le(high).to_bitmask()) {
                    if space.blocks(rule, point, candidates[lane].1 as usize, witness as usize) {
                        alive &= !(1 << lane);
                    }
                }
            }
        }
        alive
    }
}
