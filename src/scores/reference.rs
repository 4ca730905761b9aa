//! Scoring new rows against a fixed set of labelled rows.

use super::election::{Ballot, Election};
use super::share::{Sums, weight};
use super::tally::Tally;
use super::{Method, per_row};
use crate::graph::assemble::lengths;
use crate::graph::new_rows::reference_space;
use crate::graph::weights::{RankWeights, point_graph};
use crate::search::Searcher;
use crate::space::labels::{compact, one_label_per_row};
use crate::{Execution, GraphOptions, Matrix, Result};

/// Scores each row of `x` against the `reference` rows alone, as if it were the only newcomer.
///
/// For [`Method::Rank`] the second step follows the reference rows' own graph.
///
/// # Errors
/// As [`gabriel_neighbors`](crate::gabriel_neighbors), or if the labels do not match the rows.
pub fn quality_samples_against(
    (x, labels): (Matrix, &[u32]),
    (reference, reference_labels): (Matrix, &[u32]),
    method: Method,
    options: &GraphOptions,
    execution: &Execution,
) -> Result<Vec<f64>> {
    one_label_per_row(labels, x.n_rows())?;
    one_label_per_row(reference_labels, reference.n_rows())?;
    let (space, copies, query_copies) = reference_space(x, reference, options, execution)?;
    let all_labels = [labels, reference_labels].concat();
    let all_labels = compact(&all_labels);
    let (labels, reference_labels) = all_labels.split_at(labels.len());
    let (asked, known) = (
        Tally::new(labels, &query_copies),
        Tally::new(reference_labels, &copies),
    );
    let slots = |query: usize| asked.at(query - space.queries().start);
    let searcher = Searcher::new(&space, &copies, options, execution);

    let scores = if method == Method::Rank {
        let graph = point_graph(&space, &copies, options, execution)?;
        let lengths = lengths(&graph, execution, |i, j| space.scaled_distance(i, j))?;
        let weights = RankWeights::from_lengths(&graph, &lengths, &copies, execution)?;
        let election = Election::new(weights.on(&graph, &copies), &known, execution)?;
        searcher.join_queries(|ballot: &mut Ballot, query, points| {
            let distances = space.scaled_distances(query, points);
            election.count_for_query(points, &distances, &lengths, ballot);
            let mut scores = vec![0.0; slots(query).len()];
            ballot.score(slots(query), 0, &mut scores);
            Ok(scores)
        })?
    } else {
        searcher.join_queries(|(), query, points| {
            let score = |class: u32| {
                let mut sums = Sums::default();
                for point in points.iter().map(|&point| point as usize) {
                    let (size, length) = (copies.count(point), || space.distance(query, point));
                    sums.add(size, size - known.count(point, class) as usize, || {
                        weight(method, length)
                    });
                }
                sums.score()
            };
            Ok(slots(query).iter().map(|slot| score(slot.class)).collect())
        })?
    };
    let unjoined = |query: usize| vec![f64::NAN; asked.at(query).len()];
    let scores = scores
        .into_iter()
        .enumerate()
        .flat_map(|(query, scores)| scores.unwrap_or_else(|| unjoined(query)));
    per_row(&asked, &scores.collect::<Vec<_>>())
}
