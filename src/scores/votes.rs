//! The "rank" vote class by class, with the neighbours who cast it.

use rayon::prelude::*;

use super::check_labels;
use super::election::{Ballot, Election};
use super::poll::{Dissenters, Poll, Scratch};
use super::tally::Tally;
use crate::error::require;
use crate::graph::assemble::lengths;
use crate::graph::fill_rows;
use crate::graph::new_rows::reference_space;
use crate::search::Searcher;
use crate::space::labels::{compact, one_label_per_row};
use crate::{Execution, GraphOptions, Matrix, NeighborGraph, Result};

/// The code of a row that has no label, and so casts no vote.
pub const NO_LABEL: u32 = u32::MAX;

/// What the rows of a [`NeighborGraph`] say of some rows: a CSR matrix of rows by classes.
#[derive(Debug, Clone, PartialEq)]
pub struct SparseVotes {
    /// Where each row's entries start, and where the last one's end.
    pub indptr: Vec<usize>,
    /// Each row's most voted classes, at most [`Votes::MAX_CLASSES`], in increasing order.
    pub classes: Vec<u32>,
    /// Their shares of all the row's votes.
    pub shares: Vec<f32>,
    /// Each row's heaviest neighbours with another label, padded with -1.
    pub dissenters: Vec<[i32; Votes::DISSENTERS]>,
}

impl SparseVotes {
    /// Collects each row's classes with their shares, of which zero marks padding.
    fn new<'a>(
        cells: impl Fn(usize) -> &'a [(u32, f32)] + Sync,
        dissenters: Vec<Dissenters>,
        execution: &Execution,
    ) -> Result<Self> {
        let voted = |row: usize| cells(row).iter().filter(|cell| cell.1 > 0.0);
        let mut indptr = vec![0; dissenters.len() + 1];
        let counts = indptr[1..].par_iter_mut().enumerate();
        counts.for_each(|(row, count)| *count = voted(row).count());
        for row in 0..dissenters.len() {
            indptr[row + 1] += indptr[row];
        }
        let mut classes = vec![0; indptr[dissenters.len()]];
        fill_rows(&indptr, &mut classes, execution, |(), row, classes| {
            for (class, cell) in classes.iter_mut().zip(voted(row)) {
                *class = cell.0;
            }
            classes.sort_unstable();
        })?;
        let mut shares = vec![0.0; classes.len()];
        fill_rows(&indptr, &mut shares, execution, |(), row, shares| {
            let classes = &classes[indptr[row]..indptr[row + 1]];
            for &(class, share) in voted(row) {
                shares[classes.partition_point(|&other| other < class)] = share;
            }
        })?;
        Ok(Self {
            indptr,
            classes,
            shares,
            dissenters,
        })
    }
}

impl NeighborGraph {
    /// The votes behind [`Method::Rank`](crate::Method::Rank). No row's own label counts for it.
    ///
    /// # Errors
    /// Unless each row has a code below `n_classes` or [`NO_LABEL`], or if the call is cancelled.
    pub fn vote(
        &self,
        codes: &[u32],
        n_classes: u32,
        execution: &Execution,
    ) -> Result<SparseVotes> {
        let poll = Poll::new(codes, n_classes, &self.copies)?;
        let cells = poll.shares(self.weighted(), |share| share as f32, execution)?;
        let dissenters = poll.dissenters(self.weighted(), execution)?;
        SparseVotes::new(|row| poll.cells_of(row, &cells), dissenters, execution)
    }

    /// [`NeighborGraph::vote`] on new rows, each as if it were the only newcomer.
    ///
    /// `known` must be the rows that the graph was built on. `new_codes` only select the dissenters.
    ///
    /// # Errors
    /// As [`NeighborGraph::vote`] and [`gabriel_neighbors`](crate::gabriel_neighbors).
    pub fn vote_on(
        &self,
        (new, new_codes): (Matrix, &[u32]),
        (known, codes): (Matrix, &[u32]),
        n_classes: u32,
        execution: &Execution,
    ) -> Result<SparseVotes> {
        one_label_per_row(new_codes, new.n_rows())?;
        one_label_per_row(codes, known.n_rows())?;
        let poll = Poll::new(codes, n_classes, &self.copies)?;
        let (space, copies, query_copies) = reference_space(new, known, &self.options, execution)?;

        // The new rows may change the scale, and with it the numbering of the points.
        let (in_graph, in_space) = (self.point_of_row(), copies.point_of_each_row());
        let to_graph = |&point: &u32| in_graph[copies.rows(point as usize)[0] as usize];
        let to_space = |point: usize| in_space[self.copies.rows(point)[0] as usize] as usize;
        let lengths = lengths(&self.graph, execution, |i, j| {
            space.scaled_distance(to_space(i), to_space(j))
        })?;

        let election = Election::new(self.weighted(), &poll.tally, execution)?;
        let asked = Tally::new(&compact(new_codes), &query_copies);
        let searcher = Searcher::new(&space, &copies, &self.options, execution);
        let found =
            searcher.join_queries(|(ballot, scratch): &mut (Ballot, Scratch), query, points| {
                let distances = space.scaled_distances(query, points);
                let points: Vec<u32> = points.iter().map(to_graph).collect();
                let weights = election.count_for_query(&points, &distances, &lengths, ballot);
                let mut cells = vec![(0, 0.0); poll.width];
                poll.rank_classes(ballot, scratch);
                poll.write_shares(None, |share| share as f32, scratch, &mut cells);

                let points = points.iter().map(|&point| point as usize);
                let heaviest = scratch.heaviest_first(points.zip(weights));
                let slots = asked.at(query - space.queries().start).iter();
                let codes = slots.map(|slot| new_codes[asked.rows(slot)[0] as usize]);
                let dissenters = codes.map(|code| poll.dissenters_among(heaviest, code));
                Ok((cells, dissenters.collect::<Vec<_>>()))
            })?;

        let query_of_row = query_copies.point_of_each_row();
        let of_row = |row: usize| found[query_of_row[row] as usize].as_ref();
        let dissenters = (0..new.n_rows()).into_par_iter().map(|row| {
            let slot = asked.slot_of_row[row] as usize - asked.starts[query_of_row[row] as usize];
            of_row(row).map_or([-1; Votes::DISSENTERS], |(_, lists)| lists[slot])
        });
        let cells = |row: usize| of_row(row).map_or(&[][..], |(cells, _)| cells);
        SparseVotes::new(cells, dissenters.collect(), execution)
    }
}

/// What the other rows say of each row. The tables are row-major.
#[derive(Debug, Clone, PartialEq)]
pub struct Votes {
    /// The columns of `classes` and `shares`: at most [`Votes::MAX_CLASSES`].
    pub width: usize,
    /// Each row's most voted classes, strongest first.
    pub classes: Vec<u32>,
    /// Their shares of all the row's votes. Zero marks padding.
    pub shares: Vec<f64>,
    /// Each row's heaviest neighbours with another label, padded with -1.
    pub dissenters: Vec<[i32; Self::DISSENTERS]>,
    /// A number that identical rows share.
    pub points: Vec<u32>,
}

impl Votes {
    /// The classes kept for a row, so that many classes need no dense table.
    pub const MAX_CLASSES: usize = 16;
    /// The dissenters kept for a row.
    pub const DISSENTERS: usize = 5;
}

/// Builds a [`NeighborGraph`] for one vote, and gives the shares in double precision.
///
/// Labels are below `n_classes`. A row labelled `n_classes` has no label: it casts no vote.
///
/// # Errors
/// If an argument is malformed, the graph cannot fit in memory, or the call is cancelled.
pub fn rank_votes(
    x: Matrix,
    labels: &[u32],
    n_classes: u32,
    options: &GraphOptions,
    execution: &Execution,
) -> Result<Votes> {
    check_labels(labels, x.n_rows())?;
    require!(
        (1..=labels.len()).contains(&(n_classes as usize))
            && labels.iter().all(|&label| label <= n_classes),
        "n_classes must be from 1 to the number of rows, and no label may exceed it"
    );
    let graph = NeighborGraph::new(x, options, execution)?;
    let code = |&label: &u32| if label == n_classes { NO_LABEL } else { label };
    let codes: Vec<u32> = labels.iter().map(code).collect();
    let poll = Poll::new(&codes, n_classes, &graph.copies)?;
    let cells = poll.shares(graph.weighted(), |share| share, execution)?;
    let rows = (0..labels.len()).flat_map(|row| poll.cells_of(row, &cells));
    let (classes, shares) = rows.copied().unzip();
    Ok(Votes {
        width: poll.width,
        classes,
        shares,
        dissenters: poll.dissenters(graph.weighted(), execution)?,
        points: graph.point_of_row(),
    })
}
