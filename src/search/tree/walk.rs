//! Finding a point's candidate edges by half-space pruning.
//!
//! Seen from `i`, a witness `k` blocks everything beyond the plane through `k` at right
//! angles to `k - i`. The walk goes outward from `i`'s leaf, keeps each point that survives
//! as a further witness, and skips each box that lies behind one. It covers only the points
//! after `i`; the earlier ones find `i` themselves.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::{Boxes, FANOUT, Tree, Visit, nearest_lane};
use crate::Execution;
use crate::edges::Edges;
use crate::rule::{Rule, UNDERFLOW};

/// Only the latest so many witnesses are tried, or the centre of a circle of points would
/// take quadratic time.
const MAX_WITNESSES: usize = 1024;

pub(super) struct Walk<'a> {
    pub(super) tree: &'a Tree<'a>,
    pub(super) rule: &'a Rule,
    execution: &'a Execution,
    /// Bounds the relative rounding of a vector test and the rule's own, together.
    pub(super) rounding: f64,
    witnesses: Vec<u32>,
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
            witnesses: Vec::new(),
            path: Vec::new(),
            pending: Vec::new(),
            tests: 0,
            budget: usize::MAX,
        }
    }

    /// Adds the edges from each of `points` to later points.
    #[inline(always)]
    pub fn edges<S: Simd, const D: usize>(
        &mut self,
        simd: S,
        points: Range<usize>,
        edges: &mut Edges,
    ) {
        for point in points {
            self.gather_witnesses::<S, D>(simd, point);
            // A skipped point can still block a survivor.
            let mut kept = 0;
            for at in 0..self.witnesses.len() {
                let other = self.witnesses[at];
                if other as usize > point
                    && !self.must_stop()
                    && self.is_edge::<S, D>(simd, point, other as usize)
                {
                    self.witnesses[kept] = other;
                    kept += 1;
                }
            }
            edges.extend(point, self.witnesses[..kept].iter().copied());
        }
    }

    #[inline(always)]
    fn must_stop(&self) -> bool {
        self.tests > self.budget || self.execution.check().is_err()
    }

    #[inline(always)]
    fn gather_witnesses<S: Simd, const D: usize>(&mut self, simd: S, point: usize) {
        let tree = self.tree;
        let origin = tree.row::<D>(point);
        self.witnesses.clear();
        for level in 0..tree.levels.len() {
            let (mut visit, lane) = tree.siblings(level, point);
            if level > 0 {
                visit.children &= u64::MAX << lane;
            }
            let mut tried = 0;
            loop {
                let boxes = tree.boxes::<D>(visit.level, visit.node);
                tried = tried.max(self.witnesses.len().saturating_sub(MAX_WITNESSES));
                for &witness in &self.witnesses[tried..] {
                    if D == 0 && visit.children == 0 {
                        break;
                    }
                    self.tests += 1;
                    visit.children &=
                        !self.behind(simd, boxes, origin, tree.row::<D>(witness as usize));
                }
                tried = self.witnesses.len();

                if visit.children == 0 {
                    let Some(resumed) = self.path.pop() else {
                        break;
                    };
                    (visit, tried) = resumed;
                    continue;
                }
                self.tests += 1;
                let lane =
                    nearest_lane(simd, boxes.squared_distances(simd, origin), visit.children);
                let child = visit.node * FANOUT + lane;
                visit.children &= !(1 << lane);
                if visit.level == 0 {
                    self.witnesses.push(child as u32);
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
    }

    /// The boxes in which `witness` surely blocks every edge from `origin`.
    ///
    /// Each term of the rule, band included, is monotone in one coordinate of the far end, so
    /// a single corner decides for a whole box.
    #[inline(always)]
    fn behind<S: Simd>(&self, simd: S, boxes: Boxes, origin: &[f64], witness: &[f64]) -> u64 {
        let (mut dot, mut magnitude) = (f64x8::splat(simd, UNDERFLOW), f64x8::splat(simd, 0.0));
        for (coordinate, (&origin, &witness)) in origin.iter().zip(witness).enumerate() {
            let term =
                (boxes.side(simd, coordinate, origin > witness) - witness) * (origin - witness);
            dot += term;
            magnitude += term.abs();
        }
        magnitude
            .mul_add(self.rule.band() + self.rounding, dot)
            .simd_lt(0.0)
            .to_bitmask()
    }
}
