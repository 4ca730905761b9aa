//! The lists of all points, made before the edges within any are found.
//!
//! Each point's nearest distance is then known, which rules out most witnesses in wide data.

use std::sync::Mutex;

use rayon::prelude::*;

use super::estimates::Estimates;
use super::panel::Panel;
use super::{PANEL, Tiles};
use crate::Result;
use crate::runtime::execution::locked;
use crate::search::nearest::Nearest;
use crate::search::nearest::shortlist::Shortlist;

pub(in crate::search) struct Lists {
    lists: Vec<Mutex<Shortlist>>,
    floors: Vec<f64>,
}

impl Lists {
    /// Trims lists of estimates to their wanted points and ties.
    pub(super) fn new(lists: Vec<Shortlist>, estimates: &Estimates) -> Self {
        let lists = lists.into_par_iter().enumerate().map(|(point, mut list)| {
            estimates.trim(point, &mut list);
            let least = list
                .iter()
                .map(|(key, _)| key)
                .min()
                .map_or(0.0, f32::from_bits);
            let sure = (least - (estimates.widened(point, least) - least)).max(0.0);
            (
                Mutex::new(list),
                f64::from(sure) / estimates.scale / estimates.scale,
            )
        });
        let (lists, floors) = lists.unzip();
        Self { lists, floors }
    }

    /// Finds each point's `k` nearest, a panel at a time.
    pub fn from_panels(tiles: &Tiles, k: usize) -> Result<Self> {
        let mut lists = vec![Shortlist::default(); tiles.space.len()];
        let progress = tiles.execution.begin(lists.len());
        let panels = lists.chunks_mut(PANEL).enumerate().par_bridge();
        panels.try_for_each_init(Panel::default, |panel, (index, lists)| {
            tiles.shortlists(index * PANEL, k, panel, lists);
            progress.advance(lists.len())
        })?;
        Ok(Self::new(lists, &tiles.estimates))
    }
}

impl Nearest for Lists {
    type Scratch = ();

    fn shortlists(&self, first: usize, _: usize, (): &mut (), lists: &mut [Shortlist]) {
        for (list, found) in lists.iter_mut().zip(&self.lists[first..]) {
            *list = std::mem::take(&mut locked(found));
        }
    }

    fn floors(&self) -> &[f64] {
        &self.floors
    }
}
