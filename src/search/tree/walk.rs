//! Finding each point's edges to later points, by half-space pruning.
//!
//! Seen from `i`, a witness `k` blocks everything beyond the plane through `k` at right
//! angles to `k - i`. The points nearby that survive become the witnesses, and each box that
//! lies behind one is skipped. A skipped point can still block a survivor, so the survivors
//! are confirmed in the end.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::patch::Patch;
use super::screen::{Screen, Witness};
use super::{Boxes, FANOUT, Tree, Visit, nearest_lane};
use crate::Execution;
use crate::rule::{Rule, UNDERFLOW};
use crate::search::edges::Edges;
use crate::simd::kernel::squared_distance;

/// The points that share a patch.
pub(super) const GROUP: usize = 2 * FANOUT;

/// A patch's squared reach, as a share of the typical squared distance to a point's farthest
/// witness. Times are flat from 0.2 to 0.6 (`benches/graph.rs`, "tree").
const REACH: f64 = 0.4;

/// Only the latest so many witnesses are tried, or the centre of a circle of points would
/// take quadratic time.
const MAX_WITNESSES: usize = 1024;

pub(super) struct Walk<'a> {
    pub(super) tree: &'a Tree<'a>,
    pub(super) rule: &'a Rule,
    execution: &'a Execution,
    /// Bounds the relative rounding of a vector test and the rule's own, together.
    pub(super) rounding: f64,
    patch: Patch,
    screen: Screen,
    witnesses: Vec<Witness>,
    /// The nodes being walked, each with the number of witnesses tried on it.
    path: Vec<(Visit, usize)>,
    pub(super) pending: Vec<Visit>,
    /// The vector tests made so far. The walk gives up once they pass `budget`.
    pub tests: usize,
    pub budget: usize,
}

impl<'a> Walk<'a> {
    pub fn new(tree: &'a Tree<'a>, rule: &'a Rule, execution: &'a Execution) -> Self {
        Self {
            tree,
            rule,
            execution,
            rounding: 2.0 * (tree.dimension() + 4) as f64 * f64::EPSILON,
            patch: Patch::default(),
            screen: Screen::default(),
            witnesses: Vec::new(),
            path: Vec::new(),
            pending: Vec::new(),
            tests: 0,
            budget: usize::MAX,
        }
    }

    /// Adds the edges from each of `points`, which start a group, to later points.
    #[inline(always)]
    pub fn edges<S: Simd, const D: usize>(
        &mut self,
        simd: S,
        points: Range<usize>,
        edges: &mut Edges,
    ) {
        let tree = self.tree;
        // The squared distance from each point of the last group to its farthest near witness.

        let mut spans = [0.0f64; GROUP];
        let second = (points.start + 1).min(tree.points.len() - 1);
        spans.fill(squared_distance(
            tree.row::<D>(points.start),
            tree.row::<D>(second),
        ));
        for start in points.clone().step_by(GROUP) {
            let group = start..points.end.min(start + GROUP);
            // The mean of the bits is about the geometric mean, on which an outlier has little hold.
            let mean_bits = spans.iter().map(|span| span.to_bits() / GROUP as u64).sum();
            let reach = REACH * f64::from_bits(mean_bits);
            self.tests += self.patch.gather::<S, D>(simd, tree, group.clone(), reach);
            for (place, point) in group.enumerate() {
                let origin = tree.row::<D>(point);
                self.witnesses.clear();
                let per_witness =
                    (self.patch.leaves.len() + self.patch.boxes.len() / 4).div_ceil(3);
                let most = self.budget.saturating_sub(self.tests) / per_witness + 1;
                self.screen.witnesses::<S, D>(
                    simd,
                    tree,
                    &self.patch,
                    place,
                    most,
                    &mut self.witnesses,
                );
                self.tests += self.witnesses.len() * per_witness;
                if self.must_stop() {
                    return;
                }
                if let Some(farthest) = self.witnesses.last() {
                    spans[place] = squared_distance(origin, tree.row::<D>(farthest.point as usize));
                }

                self.pending.clear();
                self.screen
                    .frontier::<S, D>(simd, tree, &self.patch, &mut self.pending);
                for at in 0..self.pending.len() {
                    self.descend::<S, D>(simd, origin, self.pending[at]);
                }
                self.keep_edges::<S, D>(simd, point);
                edges.extend(point, self.witnesses.iter().map(|witness| witness.point));
            }
        }
    }

    /// Adds the edges of a query.
    #[inline(always)]
    pub fn join_queries<S: Simd>(&mut self, simd: S, query: usize, edges: &mut Edges) {
        self.witnesses.clear();
        self.descend::<S, 0>(simd, self.tree.row::<0>(query), self.tree.root());
        let mut joined = Vec::new();
        for at in 0..self.witnesses.len() {
            let point = self.witnesses[at].point;
            if !self.must_stop() && self.is_edge::<S, 0>(simd, point as usize, query) {
                joined.push(point);
            }
        }
        edges.extend(query, joined);
    }

    #[inline(always)]
    fn must_stop(&self) -> bool {
        self.tests > self.budget || self.execution.check().is_err()
    }

    /// Keeps the witnesses that come after `point` and are joined to it.
    #[inline(always)]
    fn keep_edges<S: Simd, const D: usize>(&mut self, simd: S, point: usize) {
        let (mut later, mut kept) = (0, 0);
        for at in 0..self.witnesses.len() {
            let witness = self.witnesses[at];
            self.witnesses[later] = witness;
            later += usize::from(witness.point as usize > point);
        }
        for at in 0..later {
            let witness = self.witnesses[at];
            let other = witness.point as usize;
            let sure = witness.clear
                && self.rule.is_ball()
                && self
                    .patch
                    .covers(self.tree.row::<D>(point), self.tree.row::<D>(other));
            if sure || (!self.must_stop() && self.is_edge::<S, D>(simd, point, other)) {
                self.witnesses[kept] = witness;
                kept += 1;
            }
        }
        self.witnesses.truncate(kept);
    }

    /// Adds the points below `visit` that survive to the witnesses, nearest boxes first.
    #[inline(always)]
    fn descend<S: Simd, const D: usize>(&mut self, simd: S, origin: &[f64], mut visit: Visit) {
        let (tree, mut tried) = (self.tree, 0);
        loop {
            let boxes = tree.boxes::<D>(visit.level, visit.node);
            tried = tried.max(self.witnesses.len().saturating_sub(MAX_WITNESSES));
            for witnesses in self.witnesses[tried..].chunks(if D == 0 { 2 } else { 8 }) {
                self.tests += witnesses.len();
                let mut lean = f64x8::splat(simd, 0.0);
                for witness in witnesses {
                    lean = lean.min(self.lean(
                        simd,
                        boxes,
                        origin,
                        tree.row::<D>(witness.point as usize),
                    ));
                }
                visit.children &= lean.simd_ge(-UNDERFLOW).to_bitmask();
                if visit.children == 0 {
                    break;
                }
            }
            tried = self.witnesses.len();

            if visit.children == 0 {
                let Some(resumed) = self.path.pop() else {
                    return;
                };
                (visit, tried) = resumed;
                continue;
            }
            self.tests += 1;
            let lane = nearest_lane(simd, boxes.squared_distances(simd, origin), visit.children);
            let child = visit.node * FANOUT + lane;
            visit.children &= !(1 << lane);
            if visit.level == 0 {
                self.witnesses.push(Witness {
                    point: child as u32,
                    clear: false,
                });
            } else if self.must_stop() {
                return self.path.clear();
            } else {
                if visit.children != 0 {
                    self.path.push((visit, tried));
                }
                (visit, tried) = (tree.visit(visit.level - 1, child), 0);
            }
        }
    }

    /// Negative for the boxes in which `witness` surely blocks every edge from `origin`.
    ///
    /// Each term of the rule, band included, is monotone in one coordinate of the far end, so
    /// a single corner decides for a whole box.
    #[inline(always)]
    fn lean<S: Simd>(&self, simd: S, boxes: Boxes, origin: &[f64], witness: &[f64]) -> f64x8<S> {
        let (mut dot, mut magnitude) = (f64x8::splat(simd, -0.0), f64x8::splat(simd, -0.0));
        for (coordinate, (&origin, &witness)) in origin.iter().zip(witness).enumerate() {
            let term =
                (boxes.side(simd, coordinate, origin > witness) - witness) * (origin - witness);
            dot += term;
            magnitude += term.abs();
        }
        magnitude.mul_add(self.rule.band() + self.rounding, dot)
    }
}
