//! Settling the long pairs against whole blocks of witnesses.
//!
//! Few of a column's candidates are left by now, so the vector lanes go to the witnesses.

use fearless_simd::{f32x16, prelude::*};

use super::panel::Panel;
use super::{BLOCK, PANEL, Sweep, Word};
use crate::Result;
use crate::kernel::bits;

/// Candidates whose distances to a block are computed together.
const TOGETHER: usize = 4;

/// The far end of an unsettled pair, with bounds on the pair's squared length.
#[derive(Clone, Copy)]
struct Candidate {
    point: u32,
    low: f32,
    high: f32,
}

/// The unsettled candidates of each column of a panel.
#[derive(Default)]
pub(super) struct Finisher([Vec<Candidate>; PANEL]);

impl Finisher {
    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }

    #[inline(always)]
    pub fn add(&mut self, lane: usize, point: usize, low: f32, high: f32) {
        self.0[lane].push(Candidate {
            point: point as u32,
            low,
            high,
        });
    }

    /// Clears the bit of each candidate that a witness within reach of its column blocks.
    #[inline(always)]
    pub fn finish<S: Simd>(
        &mut self,
        simd: S,
        sweep: &Sweep,
        panel: &Panel,
        first_row: usize,
        words: &mut [Word],
    ) -> Result<()> {
        let (space, rule) = (sweep.tiles.space, sweep.rule);
        let reach = rule.reach() as f32;
        // The lens's norm of two arms is at least `sum * reach_of_sum`, and at most
        // `longer + shorter * weight`. Both are exact for the ball.
        let (reach_of_sum, weight) = (0.5 / reach, 1.0 / reach - 1.0);

        for (lane, candidates) in self.0.iter_mut().enumerate() {
            let mut longest = candidates
                .iter()
                .fold(0.0, |longest, candidate| candidate.high.max(longest));
            for &(least, block) in &panel.nearest_blocks {
                if candidates.is_empty() || least > reach * longest {
                    break;
                }
                let block = block as usize;
                let nearest_arm = panel.minima[block].0[lane];
                if nearest_arm > reach * longest {
                    continue;
                }
                sweep.tiles.execution.check()?;
                let arms = f32x16::load_array(simd, panel.column(block, lane));
                let (count, mut kept) = (candidates.len(), 0);
                longest = 0.0;
                for start in (0..count).step_by(TOGETHER) {
                    let group: [_; TOGETHER] =
                        std::array::from_fn(|at| candidates[(start + at).min(count - 1)]);
                    let tile = sweep.tiles.estimates.tile(
                        simd,
                        group.map(|candidate| candidate.point as usize),
                        block,
                    );
                    for (candidate, far_arms) in group.into_iter().zip(tile).take(count - start) {
                        let point = candidate.point as usize;
                        let (at_most, at_least) = if rule.is_ball() {
                            (arms + far_arms, arms + far_arms)
                        } else {
                            let (longer, shorter) = (arms.max(far_arms), arms.min(far_arms));
                            (
                                shorter.mul_add(weight, longer),
                                longer.max((arms + far_arms) * reach_of_sum),
                            )
                        };
                        let mut blocked = at_most.simd_lt(candidate.low).any_true();
                        let doubtful = at_least.simd_le(candidate.high).to_bitmask()
                            & u64::from(blocked).wrapping_sub(1);
                        if doubtful != 0 {
                            blocked = bits(doubtful).any(|k| {
                                space.blocks(rule, point, panel.first + lane, block * BLOCK + k)
                            });
                        }
                        words[point - first_row] &= !(Word::from(blocked) << lane);
                        let unfinished = !blocked & (least <= reach * candidate.high);
                        candidates[kept] = candidate;
                        kept += usize::from(unfinished);
                        longest = longest.max(if unfinished { candidate.high } else { 0.0 });
                    }
                }
                candidates.truncate(kept);
            }
        }
        Ok(())
    }
}
