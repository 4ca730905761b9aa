//! Deciding one pair by a search of the region that it spans.

use fearless_simd::{f64x8, prelude::*};

use super::walk::Walk;
use super::{Boxes, FANOUT};
use crate::rule::{FARTHEST_BLOCKER, UNDERFLOW};
use crate::simd::kernel::{bits, squared_distance};

impl Walk<'_> {
    /// Whether no point blocks the pair `(i, j)`.
    #[inline(always)]
    pub(super) fn is_edge<S: Simd, const D: usize>(&mut self, simd: S, i: usize, j: usize) -> bool {
        let tree = self.tree;
        let (first, second) = (tree.row::<D>(i), tree.row::<D>(j));
        self.pending.clear();
        for level in 0..tree.levels.len() {
            let mut visit = tree.siblings(level, i).0;
            loop {
                self.tests += 1;
                let boxes = tree.boxes::<D>(visit.level, visit.node);
                let reached = visit.children
                    & if self.rule.is_ball() {
                        self.meet_ball(simd, boxes, first, second)
                    } else {
                        self.meet_lune(simd, boxes, first, second)
                    };
                for lane in bits(reached) {
                    let child = visit.node * FANOUT + lane;
                    if visit.level > 0 {
                        self.pending.push(tree.visit(visit.level - 1, child));
                    } else if child != j && self.rule.blocks(first, second, tree.row::<D>(child)) {
                        return false;
                    }
                }
                let Some(next) = self.pending.pop() else {
                    break;
                };
                visit = next;
            }
        }
        true
    }

    /// The boxes that may hold a point of the ball on the given diameter.
    ///
    /// Each term of the rule is least at the midpoint, and no float is nearer to it than the
    /// rounded one.
    #[inline(always)]
    fn meet_ball<S: Simd>(&self, simd: S, boxes: Boxes, first: &[f64], second: &[f64]) -> u64 {
        let (mut dot, mut magnitude) = (f64x8::splat(simd, -UNDERFLOW), f64x8::splat(simd, 0.0));
        for (coordinate, (&first, &second)) in first.iter().zip(second).enumerate() {
            let closest = boxes.closest(simd, coordinate, 0.5 * (first + second));
            let term = (closest - first) * (closest - second);
            dot += term;
            magnitude += term.abs();
        }
        magnitude
            .mul_add(self.rule.band() - self.rounding, dot)
            .simd_le(0.0)
            .to_bitmask()
    }

    /// The boxes that may hold a point nearer to both ends than they are to each other.
    #[inline(always)]
    fn meet_lune<S: Simd>(&self, simd: S, boxes: Boxes, first: &[f64], second: &[f64]) -> u64 {
        let limit =
            squared_distance(first, second) * (FARTHEST_BLOCKER + self.rounding) + UNDERFLOW;
        let farther = boxes
            .squared_distances(simd, first)
            .max(boxes.squared_distances(simd, second));
        farther.simd_le(limit).to_bitmask()
    }
}
