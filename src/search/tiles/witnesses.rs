//! Every point's list of nearest witnesses.

use rayon::prelude::*;

use super::panel::Panel;
use super::{PANEL, Tiles};
use crate::Result;
use crate::search::nearest::shortlist::Shortlist;

/// Witnesses tried between two checks for anything left to strike.
const STRIDE: usize = 8;

/// Shares divide by radii. Tolerances are far wider than this.
const LEAST_RADIUS: f32 = 1e-36;

#[derive(Clone, Copy, Default)]
pub(super) struct Stride {
    /// Estimated squared distances with their points. A list ends in repeats.
    pub witnesses: [(f32, u32); STRIDE],
    /// The least estimate in the later strides.
    pub next: f32,
}

pub(super) struct Witnesses {
    /// For each panel, the first stride of each of its points, then the second, and so on. Most
    /// scans end early, and so read consecutive memory.
    lists: Vec<Vec<[Stride; PANEL]>>,
    /// A list holds every point whose estimate is below its radius. Padded to whole panels.
    pub radii: Vec<f32>,
}

impl Witnesses {
    /// Lists about `length` witnesses for each point, and none for a query. Each panel is a step.
    pub fn new(tiles: &Tiles, length: usize) -> Result<Self> {
        let n = tiles.space.len();
        let mut witnesses = Self {
            lists: vec![Vec::new(); n.div_ceil(PANEL)],
            radii: vec![LEAST_RADIUS; tiles.space.queries().end.next_multiple_of(PANEL)],
        };
        if length == 0 {
            return Ok(witnesses);
        }
        let progress = &tiles.execution.progress;
        let Self { lists, radii } = &mut witnesses;
        let scratch = || (Panel::default(), vec![Shortlist::default(); PANEL]);
        let panels = lists.iter_mut().zip(radii.chunks_mut(PANEL));
        // A bridge makes one scratch for each thread, where splitting would make many.
        panels.enumerate().par_bridge().try_for_each_init(
            scratch,
            |(panel, shortlists), (index, (lists, radii))| {
                panel.shortlist(tiles, index * PANEL, length, |_, radius| radius, shortlists);
                // Ties could make a list as long as the data.
                let most = length + length / 4 + 2;
                let longest = shortlists
                    .iter()
                    .map(|list| list.iter().len().min(most))
                    .max();
                *lists = vec![[Stride::default(); PANEL]; longest.unwrap_or(0).div_ceil(STRIDE)];
                for (lane, (radius, shortlist)) in radii.iter_mut().zip(shortlists).enumerate() {
                    let is_cut =
                        shortlist.iter().len() > most && shortlist.trim(|last| last).is_some();
                    let entries = shortlist.iter().take(if is_cut { length } else { most });
                    *radius =
                        fill_strides(entries, lists.iter_mut().map(|strides| &mut strides[lane]))
                            .max(LEAST_RADIUS);
                }
                progress.advance(1)
            },
        )?;
        Ok(witnesses)
    }

    /// A point's witnesses, roughly nearest first.
    #[inline(always)]
    pub fn of(&self, point: usize) -> impl Iterator<Item = &Stride> {
        self.lists[point / PANEL]
            .iter()
            .map(move |strides| &strides[point % PANEL])
    }
}

/// Fills strides by a counting sort of the rounded estimates, and returns the largest.
fn fill_strides<'a>(
    entries: impl ExactSizeIterator<Item = (u32, u32)> + Clone,
    strides: impl ExactSizeIterator<Item = &'a mut Stride> + DoubleEndedIterator,
) -> f32 {
    let n = entries.len();
    if n == 0 {
        return 0.0;
    }
    let (nearest, farthest) = entries
        .clone()
        .fold((u32::MAX, 0), |(least, most), (key, _)| {
            (least.min(key), most.max(key))
        });
    // Keys grow as logarithms do. Arms under a thousandth of the longest share a bucket.
    let floor = nearest.max(farthest.saturating_sub(10 << (f32::MANTISSA_DIGITS - 1)));
    let shift = ((farthest - floor) / n as u32).max(1).ilog2() + 1;
    let bucket = |key: u32| (key.saturating_sub(floor) >> shift) as usize;
    let farthest = f32::from_bits(farthest);
    let mut starts = vec![0u32; n + 2];
    entries
        .clone()
        .for_each(|(key, _)| starts[bucket(key) + 1] += 1);
    let mut total = 0;
    for start in &mut starts {
        total += *start;
        *start = total;
    }
    let mut sorted = vec![(0.0, 0); strides.len() * STRIDE];
    for (key, point) in entries {
        let start = &mut starts[bucket(key)];
        sorted[*start as usize] = (f32::from_bits(key), point);
        *start += 1;
    }
    let last = sorted[n - 1];
    sorted[n..].fill(last);

    let mut next = farthest.to_bits();
    for (stride, &witnesses) in strides.zip(sorted.as_chunks().0).rev() {
        *stride = Stride {
            witnesses,
            next: f32::from_bits(next),
        };
        next = witnesses
            .iter()
            .fold(next, |least, (arm, _)| least.min(arm.to_bits()));
    }
    farthest
}
