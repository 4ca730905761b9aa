//! From ballots to each class's share, and to the neighbours who disagree.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::election::{Ballot, Election};
use super::tally::Tally;
use crate::error::require;
use crate::graph::fill_rows;
use crate::graph::weights::WeightedGraph;
use crate::space::Copies;
use crate::space::labels::{compact, one_label_per_row};
use crate::{Execution, NO_LABEL, Result, Votes};

/// Rows with another label, heaviest first, padded with -1.
pub(super) type Dissenters = [i32; Votes::DISSENTERS];

/// One labeling of a graph's rows.
pub(super) struct Poll {
    pub tally: Tally,
    /// The caller's code for each class of the tally.
    codes: Vec<u32>,
    /// The classes kept for a row.
    pub width: usize,
}

#[derive(Default)]
pub(super) struct Scratch {
    /// The strongest classes of a ballot, and the votes of all its classes.
    leaders: Vec<(Reverse<u128>, u32)>,
    total: u128,
    /// The leaders, less one row's own votes.
    ranking: Vec<(Reverse<u128>, u32)>,
    neighbors: Vec<(Reverse<u64>, usize)>,
}

impl Scratch {
    /// Sorts points by their weights.
    pub fn heaviest_first(
        &mut self,
        edges: impl Iterator<Item = (usize, u64)>,
    ) -> &[(Reverse<u64>, usize)] {
        self.neighbors.clear();
        self.neighbors
            .extend(edges.map(|(point, weight)| (Reverse(weight), point)));
        self.neighbors.sort_unstable();
        &self.neighbors
    }
}

impl Poll {
    pub fn new(codes: &[u32], n_classes: u32, copies: &Copies) -> Result<Self> {
        one_label_per_row(codes, copies.n_rows())?;
        require!(
            n_classes > 0
                && codes
                    .iter()
                    .all(|&code| code < n_classes || code == NO_LABEL),
            "n_classes must be 1 or more, and exceed every code; got {n_classes}"
        );
        let classes = compact(codes);
        let tally = Tally::new(&classes, copies);
        let mut code_of_class = vec![NO_LABEL; tally.n_classes];
        for (&class, &code) in classes.iter().zip(codes) {
            code_of_class[class as usize] = code;
        }
        Ok(Self {
            tally,
            codes: code_of_class,
            width: Votes::MAX_CLASSES.min(n_classes as usize),
        })
    }

    /// For each slot, `width` codes with their shares, strongest first. Zero marks padding.
    pub fn shares<T: Copy + Default + Send>(
        &self,
        weights: WeightedGraph,
        round: impl Fn(f64) -> T + Sync,
        execution: &Execution,
    ) -> Result<Vec<(u32, T)>> {
        let (tally, width) = (&self.tally, self.width);
        let election = Election::new(weights, tally, execution)?;
        let starts: Vec<usize> = tally.starts.iter().map(|start| start * width).collect();
        let mut cells = vec![(0, T::default()); tally.slots.len() * width];
        fill_rows(
            &starts,
            &mut cells,
            execution,
            |(ballot, scratch): &mut (Ballot, Scratch), point, cells| {
                let own = election.count(point, ballot);
                self.rank_classes(ballot, scratch);
                for (slot, cells) in tally.at(point).iter().zip(cells.chunks_mut(width)) {
                    let code = self.codes[slot.class as usize];
                    let own = (code != NO_LABEL).then_some((code, own));
                    self.write_shares(own, &round, scratch, cells);
                }
            },
        )?;
        Ok(cells)
    }

    /// A row's part of [`Poll::shares`].
    pub fn cells_of<'a, T>(&self, row: usize, cells: &'a [T]) -> &'a [T] {
        &cells[self.tally.slot_of_row[row] as usize * self.width..][..self.width]
    }

    /// Notes the strongest classes of `ballot`, for [`Poll::write_shares`].
    pub fn rank_classes(&self, ballot: &Ballot, scratch: &mut Scratch) {
        let votes = ballot
            .iter()
            .map(|(class, votes)| (Reverse(votes), self.codes[class as usize]));
        let Scratch { leaders, total, .. } = scratch;
        leaders.clear();
        leaders.extend(votes.filter(|&(_, code)| code != NO_LABEL));
        *total = leaders.iter().map(|(votes, _)| votes.0).sum();
        leaders.sort_unstable();
        // One more may move up when a row's own votes are taken out.
        leaders.truncate(self.width + 1);
    }

    /// Writes the strongest classes' shares, without the votes that a row gave its `own` code.
    pub fn write_shares<T>(
        &self,
        own: Option<(u32, u128)>,
        round: impl Fn(f64) -> T,
        scratch: &mut Scratch,
        cells: &mut [(u32, T)],
    ) {
        let (own_code, own_votes) = own.unwrap_or((NO_LABEL, 0));
        let from_others = |&(Reverse(votes), code): &(Reverse<u128>, u32)| {
            let own = if code == own_code { own_votes } else { 0 };
            (Reverse(votes - own), code)
        };
        scratch.ranking.clear();
        scratch
            .ranking
            .extend(scratch.leaders.iter().map(from_others));
        scratch.ranking.sort_unstable();
        let total = (scratch.total - own_votes).max(1) as f64;
        for (cell, &(votes, code)) in cells.iter_mut().zip(&scratch.ranking) {
            *cell = (code, round(votes.0 as f64 / total));
        }
    }

    /// The dissenters of each row.
    pub fn dissenters(
        &self,
        weights: WeightedGraph,
        execution: &Execution,
    ) -> Result<Vec<Dissenters>> {
        let tally = &self.tally;
        let mut of_slots = vec![[-1; Votes::DISSENTERS]; tally.slots.len()];
        fill_rows(
            &tally.starts,
            &mut of_slots,
            execution,
            |scratch: &mut Scratch, point, lists| {
                let heaviest = scratch.heaviest_first(weights.edges(point));
                for (slot, list) in tally.at(point).iter().zip(lists) {
                    *list = self.dissenters_among(heaviest, self.codes[slot.class as usize]);
                }
            },
        )?;
        let slots = tally.slot_of_row.par_iter();
        Ok(slots.map(|&slot| of_slots[slot as usize]).collect())
    }

    /// The first rows at the given points that have a label other than `code`.
    pub fn dissenters_among(&self, heaviest: &[(Reverse<u64>, usize)], code: u32) -> Dissenters {
        let slots = heaviest.iter().flat_map(|&(_, point)| self.tally.at(point));
        let differing =
            slots.filter(|slot| ![code, NO_LABEL].contains(&self.codes[slot.class as usize]));
        let mut rows = differing.flat_map(|slot| self.tally.rows(slot));
        std::array::from_fn(|_| rows.next().map_or(-1, |&row| row as i32))
    }
}
