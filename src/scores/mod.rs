//! How well each row's label agrees with its neighbours'.
//!
//! Sums are kept in fixed point, so that no order of addition can change a result.

mod election;
mod poll;
mod reference;
mod share;
mod support;
mod tally;
mod votes;

use rayon::prelude::*;

use crate::error::require;
use crate::graph::weights::{RankWeights, point_graph};
use crate::rule::TIE;
use crate::search::{Searcher, distinct_points};
use crate::space::Copies;
use crate::space::labels::{compact, one_label_per_row};
use crate::{Error, Execution, Graph, GraphOptions, Matrix, Result};
use election::Election;
pub use reference::quality_samples_against;
use share::Shares;
pub use support::support_votes;
use tally::Tally;
pub use votes::{NO_LABEL, SparseVotes, Votes, rank_votes};

/// A way to score a row from its neighbours. Each gives a value from 0 (worst) to 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Method {
    /// The vote for the row's label against its strongest rival, from neighbours up to two
    /// steps away, weighted by distance rank. Meant for `max_neighbors: Some(30)`.
    #[default]
    Rank,
    /// One less the mean over neighbours of `exp(-distance)` where the label differs.
    Exp,
    /// The share of neighbours with the row's label.
    Count,
}

/// Scores each row's label on the Gabriel graph of `x`. Labels are only compared.
///
/// [`Method::Exp`] and [`Method::Count`] never store the graph. Copies of a row cost linear time.
///
/// # Errors
/// If an argument is malformed, a row has no neighbour, or the call is cancelled.
pub fn quality_samples(
    x: Matrix,
    labels: &[u32],
    method: Method,
    options: &GraphOptions,
    execution: &Execution,
) -> Result<Vec<f64>> {
    check_labels(labels, x.n_rows())?;
    let (space, copies) = distinct_points(x, options, execution)?;
    let tally = Tally::new(&compact(labels), &copies);
    let scores = if method == Method::Rank {
        let graph = point_graph(&space, &copies, options, execution)?;
        let weights = RankWeights::in_space(&graph, &space, &copies, execution)?;
        Election::new(weights.on(&graph, &copies), &tally, execution)?.scores(execution)?
    } else {
        let shares = Shares::new(method, &tally, &copies);
        Searcher::new(&space, &copies, options, execution).run(&|edges| {
            edges.runs().try_for_each(|(i, others)| {
                shares.add(i, others, |at| space.distance(i, others[at] as usize));
                execution.check()
            })
        })?;
        shares.scores()
    };
    per_row(&tally, &scores)
}

/// [`quality_samples`] on a graph built earlier, so that many labelings share one build.
///
/// # Errors
/// Also if the method needs edge lengths and the graph has none.
pub fn quality_samples_on(
    graph: &Graph,
    labels: &[u32],
    method: Method,
    execution: &Execution,
) -> Result<Vec<f64>> {
    check_labels(labels, graph.n_rows())?;
    score_graph(
        graph,
        &Copies::none(graph.n_rows()),
        labels,
        method,
        execution,
    )
}

/// [`quality_samples_on`] a graph of distinct points, where `points` names each row's vertex.
///
/// # Errors
/// Also unless every vertex, and no other number, is in `points`.
pub fn quality_samples_on_points(
    graph: &Graph,
    points: &[u32],
    labels: &[u32],
    method: Method,
    execution: &Execution,
) -> Result<Vec<f64>> {
    check_labels(labels, points.len())?;
    let copies = Copies::from_points(points, graph.n_rows())?;
    score_graph(
        &graph.with_loops(|point| copies.count(point) > 1),
        &copies,
        labels,
        method,
        execution,
    )
}

fn score_graph(
    graph: &Graph,
    copies: &Copies,
    labels: &[u32],
    method: Method,
    execution: &Execution,
) -> Result<Vec<f64>> {
    let lengths = if method == Method::Count {
        &[]
    } else {
        graph.required_lengths()?
    };
    let tally = Tally::new(&compact(labels), copies);
    let scores = if method == Method::Rank {
        let weights = RankWeights::from_lengths(graph, lengths, copies, execution)?;
        Election::new(weights.on(graph, copies), &tally, execution)?.scores(execution)?
    } else {
        let shares = Shares::new(method, &tally, copies);
        (0..graph.n_rows()).into_par_iter().try_for_each(|row| {
            let neighbors = graph.neighbors(row);
            let earlier = &neighbors[..neighbors.partition_point(|&other| other as usize <= row)];
            shares.add(row, earlier, |at| lengths[graph.indptr[row] + at]);
            execution.check()
        })?;
        shares.scores()
    };
    per_row(&tally, &scores)
}

/// One value for a data set, from its rows' scores under the same method.
///
/// It is the share of rows above one half for [`Method::Rank`], and otherwise the mean.
pub fn quality_score(samples: &[f64], method: Method) -> f64 {
    const ONE: f64 = (1u64 << 63) as f64;
    let total = match method {
        Method::Rank => samples
            .iter()
            .filter(|&&quality| quality > 0.5 + TIE)
            .count() as f64,
        _ => {
            samples
                .iter()
                .map(|&quality| u128::from((quality * ONE) as u64))
                .sum::<u128>() as f64
                / ONE
        }
    };
    total / samples.len() as f64
}

fn check_labels(labels: &[u32], x_rows: usize) -> Result<()> {
    one_label_per_row(labels, x_rows)?;
    require!(
        x_rows > 1,
        "a label is scored against other rows, so X needs at least 2 rows"
    );
    Ok(())
}

/// Spreads the scores of the tally's slots over the rows. NaN marks a row with no neighbour.
fn per_row(tally: &Tally, scores: &[f64]) -> Result<Vec<f64>> {
    let quality: Vec<f64> = tally
        .slot_of_row
        .par_iter()
        .map(|&slot| scores[slot as usize])
        .collect();
    match quality.iter().position(|quality| quality.is_nan()) {
        None => Ok(quality),
        Some(row) => Err(Error::Invalid(format!(
            "row {row} has no neighbour in the graph, so its label cannot be scored; \
             use the open Gabriel graph, which is connected"
        ))),
    }
}
