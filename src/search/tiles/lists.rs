//! The lists of all points, made before the edges within any are found.
//!
//! Each point's nearest distance is then known, which rules out most witnesses in wide data.
//! Ties could make these lists as large as the distance matrix. So a list that outgrows its share of
//! the memory is dropped, and made again when its turn comes.

use std::sync::Mutex;

use rayon::prelude::*;

use super::estimates::Estimates;
use super::panel::Panel;
use super::{PANEL, Tiles};
use crate::runtime::execution::{locked, vectorized};
use crate::search::nearest::Nearest;
use crate::search::nearest::scan::remake_dropped;
use crate::search::nearest::shortlist::Shortlist;
use crate::space::Space;
use crate::{Execution, Result};

/// An entry, in a list that may double between trims and in a vector that may be half empty.
const BYTES_PER_ENTRY: usize = 4 * size_of::<u64>();

/// A list may always be so many times as long as was asked for.
const ALWAYS_ALLOWED: usize = 4;

pub(in crate::search) struct Lists<'a> {
    space: &'a Space<'a>,
    execution: &'a Execution,
    lists: Vec<Mutex<Shortlist>>,
    floors: Vec<f64>,
}

impl<'a> Lists<'a> {
    /// The most points that each of `n` lists of the `k` nearest may hold.
    pub(super) fn longest(n: usize, k: usize, execution: &Execution) -> usize {
        (execution.working_memory / (BYTES_PER_ENTRY * n)).max(ALWAYS_ALLOWED * k)
    }

    /// Trims lists of estimates to their wanted points and ties.
    pub(super) fn new(
        lists: Vec<Shortlist>,
        estimates: &Estimates<'a>,
        execution: &'a Execution,
    ) -> Self {
        let lists = lists.into_par_iter().enumerate().map(|(point, mut list)| {
            estimates.trim(point, &mut list);
            let least = list
                .iter()
                .map(|(key, _)| key)
                .min()
                .map_or(0.0, f32::from_bits);
            let sure = (least - (estimates.widened(point, least) - least)).max(0.0);
            let scale = estimates.precision.scale;
            (Mutex::new(list), f64::from(sure) / scale / scale)
        });
        let (lists, floors) = lists.unzip();
        Self {
            space: estimates.space,
            execution,
            lists,
            floors,
        }
    }

    /// Finds each point's `k` nearest, a panel at a time.
    pub fn from_panels(tiles: &Tiles<'a>, k: usize) -> Result<Self> {
        let mut lists = vec![Shortlist::default(); tiles.space.len()];
        let progress = tiles.execution.begin(lists.len());
        let longest = Self::longest(lists.len(), k, tiles.execution);
        let panels = lists.chunks_mut(PANEL).enumerate().par_bridge();
        panels.try_for_each_init(Panel::default, |panel, (index, lists)| {
            tiles.shortlists(index * PANEL, k, panel, lists);
            for (point, list) in (index * PANEL..).zip(&mut *lists) {
                if list.iter().len() > longest {
                    tiles.estimates.trim(point, list);
                    list.drop_beyond(longest);
                    list.shrink_to(longest);
                }
            }
            progress.advance(lists.len())
        })?;
        Ok(Self::new(lists, &tiles.estimates, tiles.execution))
    }
}

impl Nearest for Lists<'_> {
    type Scratch = ();

    fn shortlists(&self, first: usize, k: usize, (): &mut (), lists: &mut [Shortlist]) {
        for (list, found) in lists.iter_mut().zip(&self.lists[first..]) {
            *list = std::mem::take(&mut locked(found));
        }
        if lists.iter().any(Shortlist::is_dropped) {
            vectorized!(self.execution, simd => remake_dropped(simd, self.space, first, k, lists));
        }
    }

    fn floors(&self) -> &[f64] {
        &self.floors
    }
}
