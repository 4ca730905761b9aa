//! Nearest points from the tree.

use fearless_simd::{f64x8, mask32x8, prelude::*, u32x8};

use super::{FANOUT, Tree, Visit, nearest_lane};
use crate::execution::vectorized;
use crate::kernel::{bits, differences, squared_distance};
use crate::rule::UNDERFLOW;
use crate::search::Searcher;
use crate::search::bounded::{LIST_REACH, Nearest};
use crate::search::shortlist::Shortlist;

#[derive(Default)]
pub(in crate::search) struct Scratch {
    /// The nodes being walked, each with the squared distances to its children.
    path: Vec<(Visit, [f64; FANOUT])>,
    /// The nodes within a guessed radius on one level, and on the next.
    nodes: Vec<u32>,
    children: Vec<u32>,
    /// The last point's squared radius, and the share by which the next guess exceeds it.
    radius: f64,
    margin: f64,
    /// The vector tests that the last walk took.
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
        with_dimension!(self, D => vectorized!(searcher.execution, simd => {
            for (point, list) in (first..).zip(lists) {
                // Neighbouring points have much the same radius. The margin settles where about
                // one guess in twelve falls short, and the walk takes over.
                let guessed = self.within::<_, D>(simd, point, k, scratch, list);
                scratch.margin = (scratch.margin * if guessed.is_some() { 0.99 } else { 1.12 }).clamp(0.1, 2.0);
                scratch.radius = match guessed {
                    Some(radius) => 0.5 * (radius + scratch.radius),
                    None => self.nearest::<_, D>(simd, point, k, scratch, list),
                };
            }
        }));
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
    /// Trims a list to its wanted points and their ties, and returns its squared radius.
    #[inline(always)]
    fn trim(&self, list: &mut Shortlist) -> Option<f64> {
        let reach = LIST_REACH + 4.0 * (self.dimension() + 2) as f64 * f64::EPSILON;
        list.trim(|last| key(ceiling(last) * reach + UNDERFLOW))
            .map(ceiling)
    }

    /// Lists the points within a guessed radius, level by level and with no branch that depends
    /// on a distance. Returns the list's radius if the guess was large enough.
    #[inline(always)]
    fn within<S: Simd, const D: usize>(
        &self,
        simd: S,
        point: usize,
        k: usize,
        scratch: &mut Scratch,
        list: &mut Shortlist,
    ) -> Option<f64> {
        let (origin, guess) = (
            self.row::<D>(point),
            scratch.radius * (1.0 + scratch.margin),
        );
        let Scratch {
            nodes, children, ..
        } = scratch;
        let lanes = u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        nodes.resize(nodes.len().max(1), 0);
        let mut count = 1;
        nodes[0] = 0;
        for level in (0..self.levels.len()).rev() {
            // After an outlier, the guess may take in most of the data.
            if count > 4 * (scratch.tests + k) {
                return None;
            }
            children.resize(children.len().max((count + 1) * FANOUT), 0);
            let mut found = 0;
            for &node in &nodes[..count] {
                let distances = self.squared_distances::<S, D>(simd, level, node as usize, origin);
                let reached = distances.simd_le(guess).to_bitmask()
                    & self.visit(level, node as usize).children;
                let numbers =
                    (lanes + node * FANOUT as u32).compress(mask32x8::from_bitmask(simd, reached));
                numbers.store_slice(&mut children[found..found + FANOUT]);
                found += reached.count_ones() as usize;
            }
            std::mem::swap(nodes, children);
            count = found;
        }
        list.reset(k);
        for other in nodes[..count]
            .iter()
            .map(|&other| other as usize)
            .filter(|&other| other != point)
        {
            list.offer(key(squared_distance(origin, self.row::<D>(other))), other);
        }
        self.trim(list).filter(|&radius| radius <= guess)
    }

    /// Lists the nearest points by a walk that starts from the nearest boxes, and returns the
    /// list's squared radius.
    #[inline(always)]
    pub(super) fn nearest<S: Simd, const D: usize>(
        &self,
        simd: S,
        point: usize,
        k: usize,
        scratch: &mut Scratch,
        list: &mut Shortlist,
    ) -> f64 {
        let (origin, mut bound) = (self.row::<D>(point), f64::MAX);
        list.reset(k);
        scratch.tests = 0;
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
                let mut distances =
                    self.squared_distances::<S, D>(simd, visit.level, visit.node, origin);
                if visit.level == 0 {
                    for lane in bits(visit.children & distances.simd_le(bound).to_bitmask()) {
                        list.offer(key(distances[lane]), visit.node * FANOUT + lane);
                    }
                    if list.is_full() {
                        bound = self.trim(list).unwrap_or(bound);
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
        self.trim(list).unwrap_or(0.0)
    }

    /// The squared distance from `origin` to each child of a node.
    #[inline(always)]
    fn squared_distances<S: Simd, const D: usize>(
        &self,
        simd: S,
        level: usize,
        node: usize,
        origin: &[f64],
    ) -> f64x8<S> {
        if level > 0 {
            return self.boxes::<D>(level, node).squared_distances(simd, origin);
        }
        let [distances] = differences(simd, [origin], self.boxes::<D>(0, node).columns);
        distances
    }
}
