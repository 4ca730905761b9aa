//! The "rank" score: a vote of the neighbours up to two steps away.
//!
//! An edge weighs `1 / sqrt(r_ij * r_ji)`, where `r_ij` is the rank of `j` by distance among
//! `i`'s neighbours, and each row's weights `W` are scaled to sum to one. The votes are
//! `(W + W @ W, diagonal removed) @ onehot(y)`.
//!
//! Copies share one vertex, with an entry on the diagonal for the edges among them. Integer
//! weights make it exact to count a row's own label with the rest and then take it out.

use rayon::prelude::*;

use super::tally::Tally;
use crate::graph::fill_rows;
use crate::rule::TIE;
use crate::space::Copies;
use crate::{Execution, Graph, Result};

/// An edge in transit, its index, length, rank and weight, and a vote passed along it.
pub(super) const BYTES_PER_ENTRY: u64 = 2 + 4 + 8 + 4 + 8 + 16;

/// The fixed-point sum of a row's weights.
const ONE: u64 = 1 << 56;

/// Points whose one-step votes are stored together.
const CHUNK: usize = 256;

/// The weights of a graph's edges, which no labeling changes.
pub(super) struct Voters<'a> {
    graph: &'a Graph,
    copies: &'a Copies,
    /// For each entry, the weight that a row of one end gives each row of the other.
    weights: Vec<u64>,
}

impl<'a> Voters<'a> {
    pub fn new(
        graph: &'a Graph,
        lengths: &[f64],
        copies: &'a Copies,
        execution: &Execution,
    ) -> Result<Self> {
        let mut voters = Self {
            graph,
            copies,
            weights: Vec::new(),
        };
        let mut doubled_ranks = vec![0u32; lengths.len()];
        fill_rows(
            &graph.indptr,
            &mut doubled_ranks,
            execution,
            |order, point, ranks| {
                voters.rank(point, &lengths[graph.entries(point)], order, ranks);
            },
        )?;

        let mut weights = vec![0; lengths.len()];
        fill_rows(
            &graph.indptr,
            &mut weights,
            execution,
            |(), point, weights| {
                let mut total = 0;
                for (weight, entry) in weights.iter_mut().zip(graph.entries(point)) {
                    let other = graph.indices[entry] as usize;
                    let product = f64::from(doubled_ranks[entry])
                        * f64::from(doubled_ranks[voters.mirror(point, other)]);
                    *weight = (ONE as f64 / product.sqrt()) as i64 as u64;
                    total += u128::from(*weight) * u128::from(voters.reached(point, other));
                }
                let scale = ONE as f64 / total as f64;
                weights
                    .iter_mut()
                    .for_each(|weight| *weight = (*weight as i64 as f64 * scale) as i64 as u64);
            },
        )?;
        voters.weights = weights;
        Ok(voters)
    }

    /// The rows of `other` that a row of `point` has as neighbours.
    #[inline]
    fn reached(&self, point: usize, other: usize) -> u64 {
        (self.copies.count(other) - usize::from(point == other)) as u64
    }

    #[inline]
    fn mirror(&self, point: usize, other: usize) -> usize {
        self.graph
            .position(other, point)
            .expect("the graph is symmetric")
    }

    /// Twice the rank of each of a point's neighbours, which keeps the mean of a tie whole.
    fn rank(
        &self,
        point: usize,
        lengths: &[f64],
        order: &mut Vec<(f64, usize)>,
        ranks: &mut [u32],
    ) {
        order.clear();
        order.extend(lengths.iter().map(|length| length + 0.0).zip(0..));
        order.sort_unstable_by_key(|&(length, _)| length.to_bits());
        let neighbors = self.graph.neighbors(point);
        let mut nearer = 0;
        for tied in order.chunk_by(|a, b| b.0 - a.0 <= TIE * a.0) {
            let size: u64 = tied
                .iter()
                .map(|&(_, at)| self.reached(point, neighbors[at] as usize))
                .sum();
            for &(_, at) in tied {
                ranks[at] = (2 * nearer + size + 1) as u32;
            }
            nearer += size;
        }
    }

    #[inline]
    fn edges(&self, point: usize) -> impl Iterator<Item = (usize, u64)> {
        let others = self
            .graph
            .neighbors(point)
            .iter()
            .map(|&other| other as usize);
        others.zip(self.weights[self.graph.entries(point)].iter().copied())
    }

    /// The weight that a row gives each of its own copies.
    #[inline]
    fn weight_of_copies(&self, point: usize) -> u64 {
        if self.copies.count(point) > 1 {
            self.weights[self.mirror(point, point)]
        } else {
            0
        }
    }

    /// The score of each slot.
    pub fn scores(&self, tally: &Tally, execution: &Execution) -> Result<Vec<f64>> {
        let first_steps = self.first_steps(tally, execution)?;
        let mut scores = vec![0.0; tally.slots.len()];
        fill_rows(
            &tally.starts,
            &mut scores,
            execution,
            |ballot: &mut Ballot, point, scores| {
                let own = self.vote(point, tally, &first_steps, ballot);
                let (mut leader, mut best, mut second) = (0, 0, 0);
                for (class, votes) in ballot.iter() {
                    if votes > best {
                        (leader, best, second) = (class, votes, best);
                    } else {
                        second = second.max(votes);
                    }
                }
                for (score, slot) in scores.iter_mut().zip(tally.at(point)) {
                    let support = ballot.votes[slot.class as usize] - own;
                    let rival = if slot.class == leader { second } else { best };
                    *score = support as f64 / (support + rival) as f64;
                }
            },
        )?;
        Ok(scores)
    }

    /// `W @ onehot(y)`, in which a point's own rows count as well if it has copies.
    fn first_steps(&self, tally: &Tally, execution: &Execution) -> Result<Vec<Steps>> {
        let n = self.graph.n_rows();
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
                        for (other, weight) in self.edges(point) {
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
        chunks.collect()
    }

    /// Fills `ballot` with the votes that reach a row of `point` in one step or two, and
    /// returns how many of them come from the row's own label.
    fn vote(
        &self,
        point: usize,
        tally: &Tally,
        first_steps: &[Steps],
        ballot: &mut Ballot,
    ) -> u128 {
        ballot.clear(tally.n_classes);
        let mut own = 0;
        for (other, weight) in self.edges(point) {
            // A neighbour's first steps include its own label, which it must not pass on.
            let direct = ONE - self.weight_of_copies(other);
            for slot in tally.at(other) {
                ballot.add(slot.class, weight * u64::from(slot.count), direct);
            }
            let through = weight * self.reached(point, other);
            let steps = &first_steps[other / CHUNK];
            for &(class, votes) in
                &steps.votes[steps.starts[other % CHUNK]..steps.starts[other % CHUNK + 1]]
            {
                ballot.add(class, through, votes);
            }
            own += u128::from(through) * u128::from(self.weights[self.mirror(point, other)]);
            if other == point {
                own += u128::from(weight) * u128::from(direct);
            }
        }
        own
    }
}

/// The one-step votes of consecutive points, for the classes that have any.
struct Steps {
    starts: Vec<usize>,
    votes: Vec<(u32, u64)>,
}

/// Votes by class, cleared in time proportional to the classes that have any.
#[derive(Default)]
struct Ballot {
    votes: Vec<u128>,
    classes: Vec<u32>,
}

impl Ballot {
    fn clear(&mut self, n_classes: usize) {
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

    fn iter(&self) -> impl Iterator<Item = (u32, u128)> {
        self.classes
            .iter()
            .map(|&class| (class, self.votes[class as usize]))
    }
}
