//! The "rank" vote class by class, with the neighbours who cast it.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::check_labels;
use super::election::{Ballot, Election};
use super::tally::Tally;
use super::weights::{Weights, point_graph};
use crate::error::require;
use crate::graph::fill_rows;
use crate::search::arrange;
use crate::{Execution, GraphOptions, Matrix, Result};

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

/// The votes behind [`Method::Rank`](crate::Method::Rank). No row's own label counts for it.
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
    let (space, copies) = arrange(x, options, execution)?;
    let graph = point_graph(&space, &copies, options, execution)?;
    let weights = Weights::in_space(&graph, &space, &copies, execution)?;
    drop(space);
    let tally = Tally::new(labels, &copies);
    let dissenters = dissenters(&weights, &tally, n_classes, execution)?;

    let width = Votes::MAX_CLASSES.min(n_classes as usize);
    let strongest = strongest(
        &Election::new(&weights, &tally, execution)?,
        &tally,
        n_classes,
        width,
        execution,
    )?;
    let of_rows = tally.slot_of_row.par_iter().map(|&slot| slot as usize);
    let (mut classes, mut shares) = (
        vec![0; labels.len() * width],
        vec![0.0; labels.len() * width],
    );
    let rows = classes
        .par_chunks_mut(width)
        .zip(shares.par_chunks_mut(width));
    rows.zip(of_rows.clone())
        .for_each(|((classes, shares), slot)| {
            for at in 0..width {
                (classes[at], shares[at]) = strongest[slot * width + at];
            }
        });
    let dissenters = of_rows.map(|slot| dissenters[slot]).collect();
    Ok(Votes {
        width,
        classes,
        shares,
        dissenters,
        points: copies.point_of_each_row(),
    })
}

/// For each slot, `width` classes with their shares.
fn strongest(
    election: &Election,
    tally: &Tally,
    n_classes: u32,
    width: usize,
    execution: &Execution,
) -> Result<Vec<(u32, f64)>> {
    type Ranking = Vec<(Reverse<u128>, u32)>;
    let starts: Vec<usize> = tally.starts.iter().map(|start| start * width).collect();
    let mut strongest = vec![(0, 0.0); tally.slots.len() * width];
    fill_rows(
        &starts,
        &mut strongest,
        execution,
        |(ballot, leaders, ranking): &mut (Ballot, Ranking, Ranking), point, cells| {
            let own = election.count(point, ballot);
            leaders.clear();
            leaders.extend(
                ballot
                    .iter()
                    .filter(|&(class, _)| class < n_classes)
                    .map(|(class, votes)| (Reverse(votes), class)),
            );
            let total: u128 = leaders.iter().map(|(votes, _)| votes.0).sum();
            leaders.sort_unstable();
            // One more may move up when a row's own votes are taken out.
            leaders.truncate(width + 1);
            for (slot, cells) in tally.at(point).iter().zip(cells.chunks_mut(width)) {
                let own_of = |class: u32| {
                    if class == slot.class && class < n_classes {
                        own
                    } else {
                        0
                    }
                };
                ranking.clear();
                ranking.extend(
                    leaders
                        .iter()
                        .map(|&(votes, class)| (Reverse(votes.0 - own_of(class)), class)),
                );
                ranking.sort_unstable();
                let total = (total - own_of(slot.class)).max(1) as f64;
                for (cell, &(votes, class)) in cells.iter_mut().zip(&*ranking) {
                    *cell = (class, votes.0 as f64 / total);
                }
            }
        },
    )?;
    Ok(strongest)
}

/// For each slot, the rows of its heaviest neighbours with another label.
fn dissenters(
    weights: &Weights,
    tally: &Tally,
    n_classes: u32,
    execution: &Execution,
) -> Result<Vec<[i32; Votes::DISSENTERS]>> {
    let mut dissenters = vec![[-1; Votes::DISSENTERS]; tally.slots.len()];
    fill_rows(
        &tally.starts,
        &mut dissenters,
        execution,
        |heaviest: &mut Vec<_>, point, lists| {
            heaviest.clear();
            heaviest.extend(
                weights
                    .edges(point)
                    .map(|(other, weight)| (Reverse(weight), other)),
            );
            heaviest.sort_unstable();
            for (own, list) in tally.at(point).iter().zip(lists) {
                let slots = heaviest.iter().flat_map(|&(_, other)| tally.at(other));
                let differing =
                    slots.filter(|slot| slot.class != own.class && slot.class < n_classes);
                for (cell, &row) in list
                    .iter_mut()
                    .zip(differing.flat_map(|slot| tally.rows(slot)))
                {
                    *cell = row as i32;
                }
            }
        },
    )?;
    Ok(dissenters)
}
