//! The surroundings of a few points, flattened into single precision.
//!
//! Neighbouring points meet the same leaves and skip the same boxes, so they share one walk
//! of the tree. It yields the points nearby, and the frontier: boxes that cover all later
//! points beyond those. Coordinates are relative to the centre of the group.

use std::ops::Range;

use fearless_simd::{f32x8, f64x8, mask32x8, mask64x8, prelude::*};

use super::{FANOUT, Tree, Visit};
use crate::simd::kernel::{bits, low_bits};

/// Takes the points' scale, about 2^480, to where squares fit single precision.
const SHRINK: f64 = f64::from_bits((1023 - 432) << 52);

/// Added to every squared norm, so that tolerances absorb underflow.
const FLOOR: f32 = 1e-28;

/// A patch holds at most so many leaves, and opens at most so many other nodes.
pub(super) const MAX_LEAVES: usize = 256;
const MAX_NODES: usize = 128;

#[derive(Default)]
pub(super) struct Patch {
    /// The corners of the group's box.
    low: Vec<f64>,
    high: Vec<f64>,
    /// The squared distance from that box to the nearest point left out.
    clearance: f64,
    /// The nearby leaves, the group's own first.
    pub leaves: Vec<u32>,
    /// For each leaf, its coordinates and then its points' norms.
    pub points: Vec<[f32; FANOUT]>,
    /// The level and node of each box of the frontier.
    pub boxes: Vec<(u32, u32)>,
    /// Rows of `stride` values: the boxes' centres and half widths for each coordinate, and
    /// then a bound on their norms.
    pub frontier: Vec<f32>,
    pub stride: usize,
    queue: Vec<Visit>,
}

impl Patch {
    /// Collects the leaves within the squared distance `reach` of a group of sibling leaves,
    /// and returns the number of nodes that it looked at.
    #[inline(always)]
    pub fn gather<S: Simd, const D: usize>(
        &mut self,
        simd: S,
        tree: &Tree,
        group: Range<usize>,
        reach: f64,
    ) -> usize {
        self.start::<D>(tree, group.clone());
        let own = group.start / FANOUT..group.end.div_ceil(FANOUT);
        for leaf in own.clone() {
            self.add_leaf::<S, D>(simd, tree, leaf);
        }
        let (mut clearance, mut next) = (f64x8::splat(simd, f64::INFINITY), 0);
        for level in 1..tree.levels.len() {
            let mut siblings = tree.siblings(level, group.start).0;
            if level == 1 {
                siblings.children &= !(low_bits(own.len()) << (own.start % FANOUT));
            }
            self.queue.push(siblings);
            while let Some(&Visit {
                level,
                node,
                mut children,
            }) = self.queue.get(next)
            {
                next += 1;
                let gaps = self.gaps::<S, D>(simd, tree, level, node);
                let first_later = (group.start >> (FANOUT.ilog2() as usize * level)) + 1;
                let later = u64::MAX << first_later.saturating_sub(node * FANOUT).min(FANOUT);
                let wanted = gaps.simd_le(reach).to_bitmask();
                for lane in bits(wanted & children) {
                    if level == 1 && self.leaves.len() < MAX_LEAVES {
                        self.add_leaf::<S, D>(simd, tree, node * FANOUT + lane);
                    } else if level > 1 && self.queue.len() < MAX_NODES {
                        self.queue.push(tree.visit(level - 1, node * FANOUT + lane));
                    } else {
                        break;
                    }
                    children &= !(1 << lane);
                }
                clearance =
                    mask64x8::from_bitmask(simd, children).select(gaps.min(clearance), clearance);
                children &= later;
                if children != 0 {
                    self.add_boxes::<S, D>(
                        simd,
                        tree,
                        Visit {
                            level,
                            node,
                            children,
                        },
                    );
                }
            }
        }
        self.clearance = clearance.reduce_min();
        next + self.leaves.len()
    }

    /// Whether the patch holds every point of the ball on the given diameter.
    #[inline(always)]
    pub fn covers(&self, first: &[f64], second: &[f64]) -> bool {
        let (mut outside, mut diameter) = (0.0, 0.0);
        for ((first, second), (low, high)) in first
            .iter()
            .zip(second)
            .zip(self.low.iter().zip(&self.high))
        {
            // Twice the midpoint's distance beyond the box, from differences alone.
            let (below, above) = (
                (low - first) + (low - second),
                (first - high) + (second - high),
            );
            let beyond = if below > above { below } else { above };
            outside += if beyond > 0.0 { beyond * beyond } else { 0.0 };
            diameter += (first - second) * (first - second);
        }
        let farthest = 0.5001 * (f64::sqrt(outside) + f64::sqrt(diameter));
        farthest * farthest + crate::rule::UNDERFLOW < self.clearance
    }

    #[inline(always)]
    fn start<const D: usize>(&mut self, tree: &Tree, group: Range<usize>) {
        self.low.clear();
        self.low.extend_from_slice(tree.row::<D>(group.start));
        self.high.clone_from(&self.low);
        for point in group {
            for ((low, high), &value) in self
                .low
                .iter_mut()
                .zip(&mut self.high)
                .zip(tree.row::<D>(point))
            {
                *low = if value < *low { value } else { *low };
                *high = if value > *high { value } else { *high };
            }
        }
        if self.frontier.is_empty() {
            let most_boxes =
                (tree.points.len() / FANOUT).min(FANOUT * (MAX_NODES + tree.levels.len()));
            self.stride = most_boxes + FANOUT + 1;
            self.frontier = vec![0.0; self.stride * (2 * tree.dimension() + 1)];
        }
        self.leaves.clear();
        self.points.clear();
        self.boxes.clear();
        self.queue.clear();
    }

    /// The squared distance from the group's box to each of a node's children.
    #[inline(always)]
    fn gaps<S: Simd, const D: usize>(
        &self,
        simd: S,
        tree: &Tree,
        level: usize,
        node: usize,
    ) -> f64x8<S> {
        let (boxes, mut gaps) = (tree.boxes::<D>(level, node), f64x8::splat(simd, 0.0));
        for c in 0..tree.width::<D>() {
            let (low, high) = (boxes.side(simd, c, false), boxes.side(simd, c, true));
            let gap = (low - self.high[c]).max(-high + self.low[c]).max(0.0);
            gaps = gap.mul_add(gap, gaps);
        }
        gaps
    }

    #[inline(always)]
    fn local<S: Simd>(&self, values: f64x8<S>, coordinate: usize) -> f32x8<S> {
        let centre = 0.5 * (self.low[coordinate] + self.high[coordinate]);
        let (first, second) = ((values - centre) * SHRINK).split();
        first.narrow(second)
    }

    #[inline(always)]
    fn add_leaf<S: Simd, const D: usize>(&mut self, simd: S, tree: &Tree, leaf: usize) {
        let (points, mut squares) = (tree.boxes::<D>(0, leaf), f32x8::splat(simd, FLOOR));
        for c in 0..tree.width::<D>() {
            let values = self.local(points.side(simd, c, false), c);
            squares = values.mul_add(values, squares);
            self.points.push(values.to_array());
        }
        self.points.push(squares.sqrt().to_array());
        self.leaves.push(leaf as u32);
    }

    #[inline(always)]
    fn add_boxes<S: Simd, const D: usize>(&mut self, simd: S, tree: &Tree, visit: Visit) {
        let Visit {
            level,
            node,
            children,
        } = visit;
        let (boxes, chosen) = (
            tree.boxes::<D>(level, node),
            mask32x8::from_bitmask(simd, children),
        );
        let mut squares = f32x8::splat(simd, FLOOR);
        for c in 0..tree.width::<D>() {
            let low = self.local(boxes.side(simd, c, false), c);
            let high = self.local(boxes.side(simd, c, true), c);
            let farthest = low.abs().max(high.abs());
            squares = farthest.mul_add(farthest, squares);
            self.append(2 * c, ((high + low) * 0.5).compress(chosen));
            self.append(2 * c + 1, ((high - low) * 0.5).compress(chosen));
        }
        self.append(2 * tree.width::<D>(), squares.sqrt().compress(chosen));
        self.boxes
            .extend(bits(children).map(|lane| (level as u32 - 1, (node * FANOUT + lane) as u32)));
    }

    #[inline(always)]
    fn append<S: Simd>(&mut self, row: usize, values: f32x8<S>) {
        values.store_slice(&mut self.frontier[row * self.stride + self.boxes.len()..][..FANOUT]);
    }
}
