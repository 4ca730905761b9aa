//! Nearest points from the tree.

use fearless_simd::{f64x8, prelude::*};

use super::{FANOUT, Tree, Visit, nearest_lane};
use crate::execution::vectorized;
use crate::kernel::bits;
use crate::rule::UNDERFLOW;
use crate::search::Searcher;
use crate::search::bounded::{LIST_REACH, Nearest};
use crate::search::shortlist::Shortlist;

#[derive(Default)]
pub(in crate::search) struct Scratch {
    /// The nodes being walked, each with the squared distances to its children.
    path: Vec<(Visit, [f64; FANOUT])>,
    /// The vector tests made so far.
    pub tests: usize,
}

impl Nearest for Tree<'_> {
    type Scratch = Scratch;

    fn shortlists(
        &self,
        searcher: &Searcher,
        first: usize,
        k: usize,
        scratch: &mut Scratch,
        lists: &mut [Shortlist],
    ) {
        for (point, list) in (first..).zip(lists) {
            vectorized!(searcher.execution, simd => self.nearest(simd, point, k, scratch, list));
        }
    }
}

/// The high half of a float sorts as the float does, to one part in a million.
#[inline(always)]
fn key(squared: f64) -> u32 {
    (squared.to_bits() >> 32) as u32
}

/// The largest float with this key.
#[inline(always)]
fn ceiling(key: u32) -> f64 {
    f64::from_bits(u64::from(key) << 32 | u64::from(u32::MAX))
}

impl Tree<'_> {
    #[inline(always)]
    pub(super) fn nearest<S: Simd>(
        &self,
        simd: S,
        point: usize,
        k: usize,
        scratch: &mut Scratch,
        list: &mut Shortlist,
    ) {
        let origin = self.points.row(point);
        let reach = LIST_REACH + 4.0 * (origin.len() + 2) as f64 * f64::EPSILON;
        let widen = |last: u32| key(ceiling(last) * reach + UNDERFLOW);
        let mut bound = f64::INFINITY;
        list.reset(k);
        // A point starts from its own leaf. A query has none, and starts from the root.
        let is_query = point >= self.points.len();
        for level in 0..if is_query { 1 } else { self.levels.len() } {
            let mut visit = if is_query {
                self.root()
            } else {
                self.siblings(level, point).0
            };
            'descend: loop {
                scratch.tests += 1;
                let mut distances = self
                    .boxes::<0>(visit.level, visit.node)
                    .squared_distances(simd, origin);
                if visit.level == 0 {
                    for lane in bits(visit.children & distances.simd_le(bound).to_bitmask()) {
                        list.offer(key(distances[lane]), visit.node * FANOUT + lane);
                    }
                    if list.is_full() {
                        bound = list.trim(widen).map_or(bound, ceiling);
                    }
                    visit.children = 0;
                }
                loop {
                    visit.children &= distances.simd_le(bound).to_bitmask();
                    if visit.children != 0 {
                        break;
                    }
                    let Some((parent, to_children)) = scratch.path.pop() else {
                        break 'descend;
                    };
                    (visit, distances) = (parent, f64x8::load_array(simd, to_children));
                }
                let lane = nearest_lane(simd, distances, visit.children);
                visit.children &= !(1 << lane);
                scratch.path.push((visit, distances.to_array()));
                visit = self.visit(visit.level - 1, visit.node * FANOUT + lane);
            }
        }
        list.trim(widen);
    }
}
