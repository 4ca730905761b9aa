//! One point's passes over a patch. They settle what is sure, with no branch per candidate.
//!
//! With `v = p_k - p_i`, the witness `k` blocks `j` when `(p_j - p_k) · v > 0`. Single
//! precision moves that product by less than `dimension + 6` roundings of
//! `(|v| + |p_i|) (|p_j| + |p_k|)`. The tolerance is twice that, and so covers the rule's band.

use fearless_simd::{f32x8, i32x8, prelude::*, u32x8};

use super::patch::{MAX_LEAVES, Patch};
use super::{FANOUT, Tree, Visit};
use crate::simd::kernel::{bits, low_bits};

/// The low bits of a key, which hold the place of its point in the patch.
const PLACE: u32 = (MAX_LEAVES * FANOUT - 1) as u32;

/// The key of a point that is struck out, or has had its turn.
const SPENT: u32 = u32::MAX;

/// A point that no earlier witness surely blocks.
#[derive(Clone, Copy)]
pub(super) struct Witness {
    pub point: u32,
    /// Whether surely no point of the patch blocks it.
    pub clear: bool,
}

#[derive(Default)]
pub(super) struct Screen {
    /// For each leaf of the patch: its points' squared distances, and those as keys.
    leaves: Vec<([f32; FANOUT], [u32; FANOUT])>,
    origin: Vec<f32>,
    /// For each witness: `v`, the weight of a norm in the tolerance, and the threshold.
    planes: Vec<f32>,
}

impl Screen {
    /// Takes the patch's points as witnesses, nearest first, each striking out those behind it.
    /// The point at `place` is the origin. It gives up at `most` witnesses.
    #[inline(always)]
    pub fn witnesses<S: Simd, const D: usize>(
        &mut self,
        simd: S,
        tree: &Tree,
        patch: &Patch,
        place: usize,
        most: usize,
        witnesses: &mut Vec<Witness>,
    ) {
        let d = tree.width::<D>();
        let rounding = (d + 8) as f32 * f32::EPSILON;
        let columns_at = |place: usize| &patch.points[place / FANOUT * (d + 1)..][..d + 1];
        self.origin.clear();
        self.origin.extend(
            columns_at(place)
                .iter()
                .map(|column| column[place % FANOUT]),
        );
        self.planes.clear();

        let mut nearest = self.measure(simd, patch, d, place);
        let origin = &self.origin[..d + 1];
        while nearest != SPENT && witnesses.len() < most {
            let place = (nearest & PLACE) as usize;
            let (distances, keys) = &mut self.leaves[place / FANOUT];
            keys[place % FANOUT] = SPENT;
            let span = distances[place % FANOUT].sqrt() + origin[d];
            let (weight, tolerance) = (-rounding * span, rounding * span * span);
            let (mut at_witness, mut at_origin) = (0.0, 0.0);
            for (column, origin) in columns_at(place).iter().zip(&origin[..d]) {
                let arm = column[place % FANOUT] - origin;
                at_witness += arm * column[place % FANOUT];
                at_origin += arm * origin;
                self.planes.push(arm);
            }
            let threshold = at_witness + 2.0 * tolerance;
            self.planes.extend([weight, threshold]);
            let arms = &self.planes[self.planes.len() - d - 2..][..d];

            // The same products tell whether another point `m` may block the witness, which
            // takes `(p_m - p_i) · v > |p_m - p_i|²`.
            let (mut least, mut rivals) = (u32x8::splat(simd, SPENT), i32x8::splat(simd, 0));
            for (columns, (distances, keys)) in
                patch.points.chunks_exact(d + 1).zip(&mut self.leaves)
            {
                let mut product = f32x8::load_array_ref(simd, &columns[d]) * weight;
                for (column, &arm) in columns[..d].iter().zip(arms) {
                    product = f32x8::load_array_ref(simd, column).mul_add(arm, product);
                }
                let struck: u32x8<S> = product.simd_gt(threshold).to_vector().bitcast();
                let updated = u32x8::load_array_ref(simd, keys) | struck;
                updated.store_array(keys);
                least = least.min(updated);
                let margin = product - f32x8::load_array_ref(simd, distances);
                rivals -= margin.simd_ge(at_origin - 5.0 * tolerance).to_vector();
            }
            nearest = least.reduce_min();

            let point = patch.leaves[place / FANOUT] as usize * FANOUT + place % FANOUT;
            if point < tree.points.len() {
                // Both ends of the pair always count as rivals.
                witnesses.push(Witness {
                    point: point as u32,
                    clear: rivals.reduce_sum() == 2,
                });
            }
        }
    }

    /// Sets the distances and keys, and returns the least key other than the origin's.
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, patch: &Patch, d: usize, origin: usize) -> u32 {
        self.leaves.resize(patch.leaves.len(), Default::default());
        let mut places = u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        let mut least = u32x8::splat(simd, SPENT);
        for (columns, (distances, keys)) in patch.points.chunks_exact(d + 1).zip(&mut self.leaves) {
            let mut sum = f32x8::splat(simd, 0.0);
            for (column, &origin) in columns[..d].iter().zip(&self.origin[..d]) {
                let arm = f32x8::load_array_ref(simd, column) - origin;
                sum = arm.mul_add(arm, sum);
            }
            let is_origin: u32x8<S> = places.simd_eq(origin as u32).to_vector().bitcast();
            let tagged = sum.to_bits() & !PLACE | places | is_origin;
            sum.store_array(distances);
            tagged.store_array(keys);
            least = least.min(tagged);
            places += FANOUT as u32;
        }
        least.reduce_min()
    }

    /// Adds to `exposed` each box of the frontier that is not surely behind one of the witnesses.
    #[inline(always)]
    pub fn frontier<S: Simd, const D: usize>(
        &self,
        simd: S,
        tree: &Tree,
        patch: &Patch,
        exposed: &mut Vec<Visit>,
    ) {
        let d = tree.width::<D>();
        for (index, boxes) in patch.boxes.chunks(FANOUT).enumerate() {
            let row = |row: usize| &patch.frontier[row * patch.stride + index * FANOUT..][..FANOUT];
            let mut deepest = f32x8::splat(simd, -1.0);
            for plane in self.planes.chunks_exact(d + 2) {
                let mut depth =
                    f32x8::from_slice(simd, row(2 * d)).mul_add(plane[d], -plane[d + 1]);
                for (c, &arm) in plane[..d].iter().enumerate() {
                    depth = f32x8::from_slice(simd, row(2 * c)).mul_add(arm, depth);
                    depth = f32x8::from_slice(simd, row(2 * c + 1)).mul_add(-arm.abs(), depth);
                }
                deepest = deepest.max(depth);
            }
            for lane in bits(!deepest.simd_gt(0.0).to_bitmask() & low_bits(boxes.len())) {
                exposed.push(tree.visit(boxes[lane].0 as usize, boxes[lane].1 as usize));
            }
        }
    }
}
