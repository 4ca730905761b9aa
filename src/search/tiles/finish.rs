//! Settling the long pairs against whole blocks of witnesses.
//!
//! Few of a column's candidates are left by now, so the vector lanes go to the witnesses.

use fearless_simd::{f32x16, prelude::*};

use super::panel::Panel;
use super::{BLOCK, PANEL, Sweep, Word};
use crate::Result;
use crate::simd::kernel::bits;

/// Candidates whose distances to a block are computed together.
const TOGETHER: usize = 4;

/// The far end of an unsettled pair.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub point: u32,
    /// A detour surely blocks below `low`, and is otherwise in doubt up to `high`.
    pub low: f32,
    pub high: f32,
    /// The squared distance up to which the column's witnesses must be tried.
    pub reach: f32,
}

/// The unsettled candidates of each column of a panel.
#[derive(Default)]
pub(super) struct Finisher {
    candidates: [Vec<Candidate>; PANEL],
    /// The places of the candidates that a block concerns.
    concerned: Vec<u32>,
}

impl Finisher {
    pub fn clear(&mut self) {
        self.candidates.iter_mut().for_each(Vec::clear);
    }

    #[inline(always)]
    pub fn add(&mut self, lane: usize, candidate: Candidate) {
        self.candidates[lane].push(candidate);
    }

    /// Clears the bit of each candidate that a witness within reach of its column blocks.
    #[inline(always)]
    pub fn finish<S: Simd, const PLAIN: bool>(
        &mut self,
        simd: S,
        sweep: &Sweep,
        panel: &Panel,
        first_row: usize,
        words: &mut [Word],
    ) -> Result<()> {
        for (lane, candidates) in self.candidates.iter_mut().enumerate() {
            let mut farthest = f32::INFINITY;
            self.concerned.resize(candidates.len(), 0);
            for &(least, block) in &panel.nearest_blocks {
                if candidates.is_empty() || least > farthest {
                    break;
                }
                let (block, nearest_arm) = (block as usize, panel.minima[block as usize].0[lane]);
                if nearest_arm > farthest {
                    continue;
                }
                sweep.tiles.execution.check()?;

                // Drop the finished candidates, and pick those that this block concerns.
                let (mut kept, mut count, mut reach_bits) = (0, 0, 0);
                for at in 0..candidates.len() {
                    let candidate = candidates[at];
                    candidates[kept] = candidate;
                    self.concerned[count] = kept as u32;
                    count += usize::from(nearest_arm <= candidate.reach);
                    kept += usize::from(least <= candidate.reach);
                    reach_bits = reach_bits.max(candidate.reach.to_bits() as i32);
                }
                candidates.truncate(kept);
                farthest = f32::from_bits(reach_bits as u32);

                let arms = f32x16::load_array(simd, panel.column(block, lane));
                for group in self.concerned[..count].chunks(TOGETHER) {
                    let points = std::array::from_fn(|at| {
                        candidates[group[at.min(group.len() - 1)] as usize].point as usize
                    });
                    let tile = sweep.tiles.tile::<S, TOGETHER, PLAIN>(simd, points, block);
                    for (&at, far_arms) in group.iter().zip(tile) {
                        let candidate = &mut candidates[at as usize];
                        let blocked =
                            sweep.is_blocked(candidate, panel.first + lane, block, arms, far_arms);
                        words[candidate.point as usize - first_row] &=
                            !(Word::from(blocked) << lane);
                        candidate.reach =
                            std::hint::select_unpredictable(blocked, -1.0, candidate.reach);
                    }
                }
            }
        }
        Ok(())
    }
}

impl Sweep<'_> {
    /// Whether a point of `block` blocks a pair, given the block's estimates to both ends.
    #[inline(always)]
    fn is_blocked<S: Simd>(
        &self,
        candidate: &Candidate,
        end: usize,
        block: usize,
        arms: f32x16<S>,
        far_arms: f32x16<S>,
    ) -> bool {
        let sums = arms + far_arms;
        // Linear bounds on the norm of the two arms that a lens compares with the length.
        let (at_most, at_least) = if self.rule.is_ball() {
            (sums, sums)
        } else {
            let (longer, shorter) = (arms.max(far_arms), arms.min(far_arms));
            (
                shorter.mul_add(1.0 / self.lens_reach - 1.0, longer),
                longer.max(sums * (0.5 / self.lens_reach)),
            )
        };
        let blocked = at_most.simd_lt(candidate.low).any_true();
        let doubtful =
            at_least.simd_le(candidate.high).to_bitmask() & u64::from(blocked).wrapping_sub(1);
        if doubtful == 0 {
            return blocked;
        }
        let space = self.tiles.space;
        bits(doubtful).any(|lane| {
            space.blocks(
                self.rule,
                candidate.point as usize,
                end,
                block * BLOCK + lane,
            )
        })
    }
}
