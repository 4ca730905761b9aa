//! The "rank" vote: `(W + W @ W, diagonal removed) @ onehot(y)` for the weights `W`.
//!
//! Integer weights make it exact to count a row's own label with the rest and then take it
//! out, so all the rows of a point share one count.

use rayon::prelude::*;

use super::tally::{Slot, Tally};
use crate::graph::fill_rows;
use crate::graph::weights::{ONE, WeightedGraph};
use crate::{Execution, Result};

/// Points whose one-step votes are stored together.
const CHUNK: usize = 64;

pub(super) struct Election<'a> {
    weights: WeightedGraph<'a>,
    tally: &'a Tally,
    /// `W @ onehot(y)`, in which a point's own rows count as well if it has copies.
    first_steps: Vec<Steps>,
}

/// The one-step votes of consecutive points, for the classes that have any.
struct Steps {
    starts: Vec<usize>,
    votes: Vec<(u32, u64)>,
}

impl<'a> Election<'a> {
    pub fn new(
        weights: WeightedGraph<'a>,
        tally: &'a Tally,
        execution: &Execution,
    ) -> Result<Self> {
        let n = weights.n_points();
        let chunks =
            (0..n.div_ceil(CHUNK))
                .into_par_iter()
                .map_init(Ballot::default, |ballot, chunk| {
                    let mut steps = Steps {
                        starts: vec![0],
                        votes: Vec::new(),
                    };
                    for point in chunk * CHUNK..n.min((chunk + 1) * CHUNK) {
                        ballot.clear(tally.n_classes);
                        for (other, weight) in weights.edges(point) {
                            for slot in tally.at(other) {
                                ballot.add(slot.class, weight, slot.count.into());
                            }
                        }
                        steps
                            .votes
                            .extend(ballot.iter().map(|(class, votes)| (class, votes as u64)));
                        steps.starts.push(steps.votes.len());
                    }
                    execution.check().map(|()| steps)
                });
        Ok(Self {
            weights,
            tally,
            first_steps: chunks.collect::<Result<_>>()?,
        })
    }

    /// The score of each slot.
    pub fn scores(&self, execution: &Execution) -> Result<Vec<f64>> {
        let mut scores = vec![0.0; self.tally.slots.len()];
        fill_rows(
            &self.tally.starts,
            &mut scores,
            execution,
            |ballot, point, scores| {
                let own = self.count(point, ballot);
                ballot.score(self.tally.at(point), own, scores);
            },
        )?;
        Ok(scores)
    }

    /// Fills `ballot` with the votes that reach a row of `point` in one step or two, and
    /// returns how many of them come from the row's own label.
    pub fn count(&self, point: usize, ballot: &mut Ballot) -> u128 {
        ballot.clear(self.tally.n_classes);
        let mut own = 0;
        for ((other, weight), returned) in
            self.weights.edges(point).zip(self.weights.returns(point))
        {
            let reached = self.weights.copies.reached(point, other);
            self.add_votes_via(other, weight, reached, ballot);
            own += u128::from(weight * reached) * u128::from(returned);
            if other == point {
                own += u128::from(weight) * u128::from(ONE - weight);
            }
        }
        own
    }

    /// Fills `ballot` with the votes that reach a new row, which is joined to `points` at the
    /// given `distances`, and returns their weights. `lengths` are those of the graph's entries.
    pub fn count_for_query(
        &self,
        points: &[u32],
        distances: &[f64],
        lengths: &[f64],
        ballot: &mut Ballot,
    ) -> Vec<u64> {
        let weights = self.weights.of_query(points, distances, lengths);
        ballot.clear(self.tally.n_classes);
        for (&point, &weight) in points.iter().zip(&weights) {
            let reached = self.weights.copies.count(point as usize) as u64;
            self.add_votes_via(point as usize, weight, reached, ballot);
        }
        weights
    }

    /// Adds the labels at `point`, and the first steps of the `reached` rows there.
    #[inline]
    fn add_votes_via(&self, point: usize, weight: u64, reached: u64, ballot: &mut Ballot) {
        // A row's first steps include its own label, which it must not pass on.
        let direct = ONE - self.weights.of_copies(point);
        for slot in self.tally.at(point) {
            ballot.add(slot.class, weight * u64::from(slot.count), direct);
        }
        let (steps, at) = (&self.first_steps[point / CHUNK], point % CHUNK);
        for &(class, votes) in &steps.votes[steps.starts[at]..steps.starts[at + 1]] {
            ballot.add(class, weight * reached, votes);
        }
    }
}

/// Votes by class, cleared in time proportional to the classes that have any.
#[derive(Default)]
pub(super) struct Ballot {
    votes: Vec<u128>,
    classes: Vec<u32>,
}

impl Ballot {
    pub fn clear(&mut self, n_classes: usize) {
        self.votes.resize(n_classes, 0);
        for class in self.classes.drain(..) {
            self.votes[class as usize] = 0;
        }
    }

    #[inline]
    fn add(&mut self, class: u32, weight: u64, amount: u64) {
        let (votes, added) = (
            &mut self.votes[class as usize],
            u128::from(weight) * u128::from(amount),
        );
        if *votes == 0 && added > 0 {
            self.classes.push(class);
        }
        *votes += added;
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, u128)> {
        self.classes
            .iter()
            .map(|&class| (class, self.votes[class as usize]))
    }

    /// Sets each slot's votes, less its `own`, against those of its strongest rival.
    pub fn score(&self, slots: &[Slot], own: u128, scores: &mut [f64]) {
        let (mut leader, mut best, mut second) = (0, 0, 0);
        for (class, votes) in self.iter() {
            if votes > best {
                (leader, best, second) = (class, votes, best);
            } else {
                second = second.max(votes);
            }
        }
        for (score, slot) in scores.iter_mut().zip(slots) {
            let support = self
                .votes
                .get(slot.class as usize)
                .map_or(0, |votes| votes - own);
            let rival = if slot.class == leader { second } else { best };
            *score = support as f64 / (support + rival) as f64;
        }
    }
}
