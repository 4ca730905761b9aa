//! Striking out a panel's candidates with each point's nearest witnesses.

use fearless_simd::{f32x16, prelude::*};

use super::finish::{Candidate, Finisher};
use super::panel::{PARTS, Panel, part};
use super::precision::SATURATED;
use super::{BLOCK, PANEL, Sweep, Word};
use crate::Result;
use crate::simd::kernel::{Lanes, bits};

type Vectors<S> = [f32x16<S>; PARTS];

/// A point's pairs with the columns of a panel.
struct Pairs<S: Simd> {
    /// A detour through a witness surely blocks below `low`, and surely does not above `high`.
    low: Vectors<S>,
    high: Vectors<S>,
    /// The squared distance up to which the point's witnesses must be tried.
    reach: Vectors<S>,
}

impl<S: Simd> Pairs<S> {
    /// The columns whose tolerance is less than a witness can be expected to save, which is about
    /// the product of the pair's length and the witness's distance, whose square is `radius`.
    #[inline(always)]
    fn within_sight(&self, radius: f32) -> u64 {
        let mut columns = 0;
        for (at, (&low, &high)) in self.low.iter().zip(&self.high).enumerate() {
            let doubt = high - low;
            columns |= (doubt * (doubt / high)).simd_lt(radius).to_bitmask() << (at * BLOCK);
        }
        columns
    }
}

#[inline(always)]
fn of_column<S: Simd>(vectors: &Vectors<S>, lane: usize) -> f32 {
    vectors[lane / BLOCK % PARTS][lane % BLOCK]
}

impl Sweep<'_> {
    /// Clears, in each point's word, the columns that the point's listed witnesses block, and
    /// hands the finisher the survivors that the column's own list cannot settle.
    #[inline(always)]
    pub(super) fn strike<S: Simd, const PLAIN: bool>(
        &self,
        simd: S,
        panel: &Panel,
        first_row: usize,
        words: &mut [Word],
        finisher: &mut Finisher,
    ) -> Result<()> {
        let (estimates, n) = (&self.tiles.estimates, self.tiles.space.len());
        let of_columns =
            |values: &[f32]| Lanes(std::array::from_fn(|lane| values[panel.first + lane]));
        let (slack, radii) = (
            of_columns(&estimates.slack),
            of_columns(&self.witnesses.radii),
        );
        let zeros = [f32x16::splat(simd, 0.0); PARTS];

        for (point, word) in (first_row..).zip(words) {
            *word &= if point < n { panel.columns as Word } else { 0 };
            if point / PANEL == panel.first / PANEL {
                *word &= !(1 << (point % PANEL));
            }
            if *word == 0 {
                continue;
            }
            self.tiles.execution.check()?;

            // The ends share a pair's length in proportion to their lists' radii, so both
            // lists suffice as long as the radii add up to it.
            let radius = self.witnesses.radii[point];
            let mut pairs = Pairs {
                low: zeros,
                high: zeros,
                reach: zeros,
            };
            // Lists strike with the ball alone, so they settle nothing for a wider lens.
            let mut unsettled = if self.rule.is_ball() { 0 } else { u64::MAX };
            for at in 0..PARTS {
                let length = part(simd, &panel.rows[point], at);
                let tolerance = length.mul_add(
                    estimates.relative,
                    part(simd, &slack, at) + estimates.slack[point],
                );
                let mut high = length + tolerance;
                if !PLAIN {
                    // Any two estimates may add up to less than a length that is saturated.
                    high = length
                        .simd_ge(SATURATED)
                        .select(f32x16::splat(simd, 4.0 * SATURATED), high);
                }
                let both = part(simd, &radii, at) + radius;
                // The radii's ratio comes first, as a short length over a long radius underflows.
                let reach = high * (f32x16::splat(simd, radius) / both);
                (pairs.low[at], pairs.high[at], pairs.reach[at]) =
                    (length - tolerance, high, reach);
                unsettled |= high.simd_ge(both).to_bitmask() << (at * BLOCK);
            }
            let alive = u64::from(*word);
            let alive = if !PLAIN && self.has_doubles() && alive & pairs.within_sight(radius) == 0 {
                self.survivors_in_doubles(simd, panel, point, alive, &pairs, usize::MAX)
            } else {
                self.survivors::<S, PLAIN>(simd, panel, point, alive, &pairs)
            };
            *word = alive as Word;

            for lane in bits(alive & unsettled) {
                let (low, high) = (of_column(&pairs.low, lane), of_column(&pairs.high, lane));
                let reach = if !self.rule.is_ball() {
                    if panel.first >= n {
                        high
                    } else {
                        high * self.lens_reach
                    }
                } else if panel.first >= n {
                    // No panel of the point's will finish this pair, so the query takes the rest.
                    high - radius.min(high)
                } else {
                    high - of_column(&pairs.reach, lane)
                };
                finisher.add(
                    lane,
                    Candidate {
                        point: point as u32,
                        low,
                        high: if high - low < self.quantum {
                            -1.0
                        } else {
                            high
                        },
                        reach,
                    },
                );
            }
        }
        Ok(())
    }

    /// The `alive` columns that none of `point`'s listed witnesses within reach blocks.
    #[inline(always)]
    fn survivors<S: Simd, const PLAIN: bool>(
        &self,
        simd: S,
        panel: &Panel,
        point: usize,
        mut alive: u64,
        pairs: &Pairs<S>,
    ) -> u64 {
        let mut shortest = [f32x16::splat(simd, f32::INFINITY); PARTS];
        let mut tried = 0;
        for stride in self.witnesses.of(point) {
            for &(arm, witness) in &stride.witnesses {
                for (at, shortest) in shortest.iter_mut().enumerate() {
                    *shortest = shortest.min(part(simd, &panel.rows[witness as usize], at) + arm);
                }
            }
            let (mut standing, mut within_reach) = (0, 0);
            for (at, shortest) in shortest.iter().enumerate() {
                standing |= shortest.simd_ge(pairs.low[at]).to_bitmask() << (at * BLOCK);
            }
            alive &= standing;
            if alive == 0 {
                return 0;
            }
            for (at, reach) in pairs.reach.iter().enumerate() {
                within_reach |= reach.simd_ge(stride.next).to_bitmask() << (at * BLOCK);
            }
            tried += 1;
            if alive & within_reach == 0 {
                break;
            }
        }

        let mut doubtful = 0;
        for (at, shortest) in shortest.iter().enumerate() {
            let is_coarse = (pairs.high[at] - pairs.low[at]).simd_ge(self.quantum);
            doubtful |= (shortest.simd_le(pairs.high[at]) & is_coarse).to_bitmask() << (at * BLOCK);
        }
        if alive & doubtful != 0 && !PLAIN && self.has_doubles() {
            return self.survivors_in_doubles(simd, panel, point, alive & doubtful, pairs, tried)
                | (alive & !doubtful);
        }
        for lane in bits(alive & doubtful) {
            if self.any_blocks(panel, point, lane, of_column(&pairs.high, lane), tried) {
                alive &= !(1 << lane);
            }
        }
        alive
    }

    #[inline(always)]
    fn has_doubles(&self) -> bool {
        self.tiles.estimates.precision.is_checked() && self.rule.is_ball()
    }

    /// The `doubtful` columns that none of the first strides of `point`'s witnesses blocks.
    ///
    /// From one clump to a distant one, all pairs are in doubt: they are far longer than what a
    /// witness can save. But one witness tends to block a whole panel.
    #[inline(never)]
    fn survivors_in_doubles<S: Simd>(
        &self,
        simd: S,
        panel: &Panel,
        point: usize,
        doubtful: u64,
        pairs: &Pairs<S>,
        n_strides: usize,
    ) -> u64 {
        let (space, doubles) = (self.tiles.space, &self.tiles.packed.doubles);
        simd.vectorize(
            #[inline(always)]
            || {
                let mut standing = doubtful;
                for stride in self.witnesses.of(point).take(n_strides) {
                    for &(arm, witness) in &stride.witnesses {
                        let (witness, mut close) = (witness as usize, 0);
                        for (at, high) in pairs.high.iter().enumerate() {
                            let detour = part(simd, &panel.rows[witness], at) + arm;
                            close |= detour.simd_le(*high).to_bitmask() << (at * BLOCK);
                        }
                        let (surely, possibly) =
                            doubles.in_balls(simd, [point, witness], panel.first, close & standing);
                        standing &= !surely;
                        for lane in bits(possibly & standing) {
                            let is_blocked =
                                space.blocks(self.rule, point, panel.first + lane, witness);
                            standing &= !(u64::from(is_blocked) << lane);
                        }
                        if standing == 0 {
                            return 0;
                        }
                    }
                }
                standing
            },
        )
    }

    /// Takes a doubtful pair to the rule.
    #[inline(never)]
    fn any_blocks(
        &self,
        panel: &Panel,
        point: usize,
        lane: usize,
        high: f32,
        n_strides: usize,
    ) -> bool {
        self.witnesses
            .of(point)
            .take(n_strides)
            .flat_map(|stride| &stride.witnesses)
            .any(|&(arm, witness)| {
                panel.rows[witness as usize].0[lane] + arm <= high
                    && self.tiles.space.blocks(
                        self.rule,
                        point,
                        panel.first + lane,
                        witness as usize,
                    )
            })
    }
}
