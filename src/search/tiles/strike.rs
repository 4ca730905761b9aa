//! Striking out a panel's candidates with each point's nearest witnesses.

use fearless_simd::{f32x16, prelude::*};
use rayon::prelude::*;

use super::finish::Finisher;
use super::panel::{PARTS, Panel, part};
use super::{BLOCK, PANEL, Sweep, Tiles, Word};
use crate::Result;
use crate::execution::vectorized;
use crate::kernel::{Lanes, bits};
use crate::rule::Rule;
use crate::search::shortlist::Shortlist;

/// Witnesses tried between two checks for anything left to strike.
const STRIDE: usize = 8;

/// A point's nearest witnesses.
pub(super) struct Witnesses {
    /// Estimated squared distances with their points, nearest first. The last stride is
    /// filled with repeats.
    strides: Vec<[(f32, u32); STRIDE]>,
    /// Every point with a smaller estimate than this is listed.
    radius: f32,
}

impl Witnesses {
    /// Lists up to `length` witnesses for each point.
    pub fn of_all(tiles: &Tiles, rule: &Rule, length: usize) -> Result<Vec<Self>> {
        let (n, execution) = (tiles.space.len(), tiles.execution);
        let scratch = || (Panel::default(), vec![Shortlist::default(); PANEL]);
        let panels = (0..n.div_ceil(PANEL)).into_par_iter().with_min_len(2).map_init(scratch, |(panel, lists), index| {
            execution.check()?;
            panel.fill(tiles, index * PANEL);
            let lists = &mut lists[..PANEL.min(n - panel.first)];
            let bounds = vectorized!(execution, _ => useful_radii(panel, rule));
            vectorized!(execution, simd => panel.shortlist(simd, length, bounds, |_, last| last, lists));
            Ok(lists.iter_mut().zip(bounds.0).map(|(list, bound)| Self::new(list, length, bound)).collect())
        });
        Ok(panels
            .collect::<Result<Vec<Vec<_>>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    fn new(list: &mut Shortlist, length: usize, bound: f32) -> Self {
        list.sort();
        let mut entries = list
            .iter()
            .take(length)
            .map(|(key, point)| (f32::from_bits(key), point));
        let (count, mut last) = (entries.len(), (bound, 0));
        let mut next = || {
            last = entries.next().unwrap_or(last);
            last
        };
        let strides = (0..count.div_ceil(STRIDE))
            .map(|_| std::array::from_fn(|_| next()))
            .collect();
        Self {
            strides,
            radius: if count < length { bound } else { last.0 },
        }
    }
}

/// For each column, a little more than the reach of its longest pair.
#[inline(always)]
fn useful_radii(panel: &Panel, rule: &Rule) -> Lanes<[f32; PANEL]> {
    let mut longest = [0.0f32; PANEL];
    for row in &panel.rows {
        for (longest, &length) in longest.iter_mut().zip(&row.0) {
            *longest = if length > *longest && length < f32::INFINITY {
                length
            } else {
                *longest
            };
        }
    }
    Lanes(longest.map(|length| 1.01 * rule.reach() as f32 * length))
}

impl Sweep<'_> {
    /// Clears, in each point's word, the columns that the point's listed witnesses block, and
    /// hands the finisher the survivors that the column's own list cannot settle.
    #[inline(always)]
    pub(super) fn strike<S: Simd>(
        &self,
        simd: S,
        panel: &Panel,
        first_row: usize,
        words: &mut [Word],
        finisher: &mut Finisher,
    ) -> Result<()> {
        let (estimates, n) = (&self.tiles.estimates, self.tiles.space.len());
        let column_slack = Lanes(std::array::from_fn(|lane| {
            estimates.slack[panel.first + lane]
        }));
        // Lists strike with the ball alone, so they settle nothing for a wider lens.
        let settled_below = Lanes(std::array::from_fn(|lane| {
            match self.witnesses.get(panel.first + lane) {
                Some(witnesses) if self.rule.is_ball() => 2.0 * witnesses.radius,
                _ => 0.0,
            }
        }));

        for (point, word) in (first_row..).zip(words) {
            let mut alive = if point < n {
                u64::from(*word) & panel.columns
            } else {
                0
            };
            if point / PANEL == panel.first / PANEL {
                alive &= !(1 << (point % PANEL));
            }
            if alive != 0 {
                self.tiles.execution.check()?;
                let zero = f32x16::splat(simd, 0.0);
                let (mut low, mut high) = ([zero; PARTS], [zero; PARTS]);
                for index in 0..PARTS {
                    let length = part(simd, &panel.rows[point], index);
                    let tolerance = length.mul_add(
                        estimates.relative,
                        part(simd, &column_slack, index) + estimates.slack[point],
                    );
                    (low[index], high[index]) = (length - tolerance, length + tolerance);
                }
                alive = self.survivors(simd, panel, point, alive, low, high);
                for index in 0..PARTS {
                    let unsettled = high[index]
                        .simd_ge(part(simd, &settled_below, index))
                        .to_bitmask();
                    for lane in bits(unsettled & (alive >> (index * BLOCK))) {
                        finisher.add(
                            index * BLOCK + lane,
                            point,
                            low[index][lane],
                            high[index][lane],
                        );
                    }
                }
            }
            *word = alive as Word;
        }
        Ok(())
    }

    /// The `alive` columns that none of `point`'s listed witnesses within reach blocks.
    ///
    /// A detour through a witness surely blocks below `low`, and surely does not above `high`.
    #[inline(always)]
    fn survivors<S: Simd>(
        &self,
        simd: S,
        panel: &Panel,
        point: usize,
        mut alive: u64,
        low: [f32x16<S>; PARTS],
        high: [f32x16<S>; PARTS],
    ) -> u64 {
        let strides = &self.witnesses[point].strides;
        let mut shortest = [f32x16::splat(simd, f32::INFINITY); PARTS];
        let mut tried = 0;
        for stride in strides {
            for &(arm, witness) in stride {
                let row = &panel.rows[witness as usize];
                for (index, shortest) in shortest.iter_mut().enumerate() {
                    *shortest = shortest.min(part(simd, row, index) + arm);
                }
            }
            tried += 1;
            let mut open = 0;
            for index in 0..PARTS {
                let within_reach = high[index].simd_ge(2.0 * stride[STRIDE - 1].0);
                open |= (shortest[index].simd_ge(low[index]) & within_reach).to_bitmask()
                    << (index * BLOCK);
            }
            if open & alive == 0 {
                break;
            }
        }

        for index in 0..PARTS {
            alive &= !(shortest[index].simd_lt(low[index]).to_bitmask() << (index * BLOCK));
            for offset in
                bits(shortest[index].simd_le(high[index]).to_bitmask() & (alive >> (index * BLOCK)))
            {
                let lane = index * BLOCK + offset;
                if self.any_blocks(
                    panel,
                    point,
                    lane,
                    high[index][offset],
                    strides[..tried].as_flattened(),
                ) {
                    alive &= !(1 << lane);
                }
            }
        }
        alive
    }

    /// Takes a doubtful pair to the rule.
    #[inline(never)]
    fn any_blocks(
        &self,
        panel: &Panel,
        point: usize,
        lane: usize,
        high: f32,
        witnesses: &[(f32, u32)],
    ) -> bool {
        witnesses.iter().any(|&(arm, witness)| {
            panel.rows[witness as usize].0[lane] + arm <= high
                && self
                    .tiles
                    .space
                    .blocks(self.rule, point, panel.first + lane, witness as usize)
        })
    }
}
