//! The edge weights of the "rank" score, which no labeling changes.
//!
//! An edge weighs `1 / sqrt(r_ij * r_ji)`, where `r_ij` is the rank of `j` by distance among
//! `i`'s neighbours, and each row's weights are scaled to sum to one. Copies share one vertex,
//! with an entry on the diagonal for the edges among them.

use crate::assemble::{assemble, lengths};
use crate::graph::fill_rows;
use crate::rule::TIE;
use crate::search::Searcher;
use crate::space::{Copies, Space};
use crate::{Execution, Graph, GraphOptions, Result};

/// An edge in transit, its index, length, rank and weight, and a vote passed along it.
const BYTES_PER_ENTRY: u64 = 2 + 4 + 8 + 4 + 8 + 16;

/// The fixed-point sum of a row's weights.
pub(super) const ONE: u64 = 1 << 56;

/// The graph on the distinct points, and the lengths of its entries in scaled units.
pub(super) fn point_graph(
    space: &Space,
    copies: &Copies,
    options: &GraphOptions,
    execution: &Execution,
) -> Result<(Graph, Vec<f64>)> {
    let searcher = Searcher::new(space, copies, options, execution);
    let graph = assemble(&searcher, &Copies::none(space.len()), BYTES_PER_ENTRY)?;
    drop(searcher);
    let lengths = lengths(&graph, execution, |i, j| space.scaled_distance(i, j))?;
    Ok((graph, lengths))
}

pub(super) struct Weights<'a> {
    graph: &'a Graph,
    copies: &'a Copies,
    /// For each entry, the weight that a row of one end gives each row of the other.
    values: Vec<u64>,
}

impl<'a> Weights<'a> {
    pub fn new(
        graph: &'a Graph,
        lengths: &[f64],
        copies: &'a Copies,
        execution: &Execution,
    ) -> Result<Self> {
        let mut weights = Self {
            graph,
            copies,
            values: Vec::new(),
        };
        let reached =
            |point: usize, at: usize| weights.reached(point, graph.neighbors(point)[at] as usize);
        let mut ranks = vec![0; lengths.len()];
        fill_rows(
            &graph.indptr,
            &mut ranks,
            execution,
            |order, point, ranks| {
                doubled_ranks(
                    &lengths[graph.entries(point)],
                    |at| reached(point, at),
                    order,
                    ranks,
                );
            },
        )?;

        let mut values = vec![0; lengths.len()];
        fill_rows(
            &graph.indptr,
            &mut values,
            execution,
            |(), point, values| {
                for (value, entry) in values.iter_mut().zip(graph.entries(point)) {
                    *value = raw_weight(
                        ranks[entry],
                        ranks[weights.entry(graph.indices[entry] as usize, point)],
                    );
                }
                normalize(values, |at| reached(point, at));
            },
        )?;
        weights.values = values;
        Ok(weights)
    }

    /// The weights that a new row gives each row of `points`, at the given `distances`. The new
    /// row takes a rank among each point's neighbours, whose `lengths` are the graph's.
    pub fn of_query(&self, points: &[u32], distances: &[f64], lengths: &[f64]) -> Vec<u64> {
        let size = |at: usize| self.copies.count(points[at] as usize) as u64;
        let mut ranks = vec![0; points.len()];
        doubled_ranks(distances, size, &mut Vec::new(), &mut ranks);
        let weigh = |((&point, &distance), rank): ((&u32, &f64), u32)| {
            let point = point as usize;
            let behind = self.graph.entries(point).map(|entry| {
                let places = if tied(lengths[entry], distance) {
                    1
                } else {
                    2 * u64::from(lengths[entry] < distance)
                };
                places * self.reached(point, self.graph.indices[entry] as usize)
            });
            raw_weight(rank, 2 + behind.sum::<u64>() as u32)
        };
        let mut values: Vec<u64> = points.iter().zip(distances).zip(ranks).map(weigh).collect();
        normalize(&mut values, size);
        values
    }

    pub fn n_points(&self) -> usize {
        self.graph.n_rows()
    }

    /// The rows of `other` that a row of `point` has as neighbours.
    #[inline]
    pub fn reached(&self, point: usize, other: usize) -> u64 {
        (self.copies.count(other) - usize::from(point == other)) as u64
    }

    #[inline]
    fn entry(&self, point: usize, other: usize) -> usize {
        self.graph
            .position(point, other)
            .expect("the graph is symmetric")
    }

    /// The weight that a row of `point` gives a row of its neighbour `other`.
    #[inline]
    pub fn get(&self, point: usize, other: usize) -> u64 {
        self.values[self.entry(point, other)]
    }

    /// The weight that a row gives each of its own copies.
    #[inline]
    pub fn of_copies(&self, point: usize) -> u64 {
        if self.copies.count(point) > 1 {
            self.get(point, point)
        } else {
            0
        }
    }

    /// A point's neighbours with their weights.
    #[inline]
    pub fn edges(&self, point: usize) -> impl Iterator<Item = (usize, u64)> {
        let others = self
            .graph
            .neighbors(point)
            .iter()
            .map(|&other| other as usize);
        others.zip(self.values[self.graph.entries(point)].iter().copied())
    }
}

fn tied(a: f64, b: f64) -> bool {
    (a - b).abs() <= TIE * a.min(b)
}

/// Twice the rank of each length, which keeps the mean of a tie whole. Each length stands
/// for `size` rows.
fn doubled_ranks(
    lengths: &[f64],
    size: impl Fn(usize) -> u64,
    order: &mut Vec<(f64, usize)>,
    ranks: &mut [u32],
) {
    order.clear();
    order.extend(lengths.iter().map(|length| length + 0.0).zip(0..));
    order.sort_unstable_by_key(|&(length, _)| length.to_bits());
    let mut nearer = 0;
    for tie in order.chunk_by(|a, b| tied(a.0, b.0)) {
        let size: u64 = tie.iter().map(|&(_, at)| size(at)).sum();
        for &(_, at) in tie {
            ranks[at] = (2 * nearer + size + 1) as u32;
        }
        nearer += size;
    }
}

// Casts go through `i64`, for which processors have an instruction.
fn raw_weight(rank: u32, mirror_rank: u32) -> u64 {
    (ONE as f64 / (f64::from(rank) * f64::from(mirror_rank)).sqrt()) as i64 as u64
}

/// Scales weights, each of which stands for `size` rows, to sum to [`ONE`].
fn normalize(weights: &mut [u64], size: impl Fn(usize) -> u64) {
    let terms = weights
        .iter()
        .enumerate()
        .map(|(at, &weight)| u128::from(weight) * u128::from(size(at)));
    let scale = ONE as f64 / terms.sum::<u128>() as f64;
    for weight in weights {
        *weight = (*weight as i64 as f64 * scale) as i64 as u64;
    }
}
