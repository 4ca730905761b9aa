//! The edge weights of the "rank" score, which no labeling changes.
//!
//! An edge weighs `1 / sqrt(r_ij * r_ji)`, where `r_ij` is the rank of `j` by distance among
//! `i`'s neighbours, and each row's weights are scaled to sum to one. Copies share one vertex,
//! with an entry on the diagonal for the edges among them.

use rayon::prelude::*;

use crate::graph::assemble::assemble;
use crate::graph::fill_rows;
use crate::rule::TIE;
use crate::runtime::execution::vectorized;
use crate::search::Searcher;
use crate::simd::sorting::sort_by_length;
use crate::space::{Copies, Space};
use crate::{Execution, Graph, GraphOptions, Result};

/// An edge in transit, its index, rank and weight, and a vote passed along it.
const BYTES_PER_ENTRY: u64 = 2 + 4 + 4 + 8 + 16;

/// The fixed-point sum of a row's weights.
pub(crate) const ONE: u64 = 1 << 56;

/// The graph on the distinct points.
pub(crate) fn point_graph(
    space: &Space,
    copies: &Copies,
    options: &GraphOptions,
    execution: &Execution,
) -> Result<Graph> {
    let searcher = Searcher::new(space, copies, options, execution);
    assemble(&searcher, &Copies::none(space.len()), BYTES_PER_ENTRY)
}

/// For each entry, twice its rank by length among its point's neighbours.
///
/// `length` takes a point and one of its entries.
pub(crate) fn rank_entries(
    graph: &Graph,
    length: impl Fn(usize, usize) -> f64 + Sync,
    copies: &Copies,
    execution: &Execution,
) -> Result<Vec<u32>> {
    let mut ranks = vec![0; graph.indices.len()];
    fill_rows(
        &graph.indptr,
        &mut ranks,
        execution,
        |order: &mut Vec<_>, point, ranks| {
            order.clear();
            vectorized!(execution, _ => {
                for (at, entry) in graph.entries(point).enumerate() {
                    order.push((length(point, entry) + 0.0, at));
                }
                let neighbors = graph.neighbors(point);
                doubled_ranks(order, |at| copies.reached(point, neighbors[at] as usize), ranks);
            });
        },
    )?;
    Ok(ranks)
}

/// The weights of a graph's entries.
pub(crate) struct RankWeights {
    /// For each entry, its weight before scaling, which both ends share.
    raw: Vec<f64>,
    /// For each point, the factor that makes its rows' weights sum to [`ONE`].
    scales: Vec<f64>,
}

impl RankWeights {
    /// Takes the result of [`rank_entries`].
    pub fn new(
        graph: &Graph,
        ranks: Vec<u32>,
        copies: &Copies,
        execution: &Execution,
    ) -> Result<Self> {
        let mut raw = vec![0.0; ranks.len()];
        fill_rows(&graph.indptr, &mut raw, execution, |(), point, raw| {
            vectorized!(execution, _ => {
                for (product, entry) in raw.iter_mut().zip(graph.entries(point)) {
                    *product = f64::from(ranks[entry]) * f64::from(ranks[graph.mirror(point, entry)]);
                }
                // On their own, the roots and divisions fill whole vectors.
                raw.iter_mut().for_each(|value| *value = raw_weight(*value));
            });
        })?;
        let scales = (0..graph.n_rows()).into_par_iter().map(|point| {
            let neighbors = graph.neighbors(point);
            scale_of(&raw[graph.entries(point)], |at| {
                copies.reached(point, neighbors[at] as usize)
            })
        });
        Ok(Self {
            scales: scales.collect(),
            raw,
        })
    }

    /// The weights of a graph with one of `lengths` for each entry.
    pub fn from_lengths(
        graph: &Graph,
        lengths: &[f64],
        copies: &Copies,
        execution: &Execution,
    ) -> Result<Self> {
        let ranks = rank_entries(graph, |_, entry| lengths[entry], copies, execution)?;
        Self::new(graph, ranks, copies, execution)
    }

    /// The weights of the [`point_graph`] of `space`, whose lengths are never stored.
    pub fn in_space(
        graph: &Graph,
        space: &Space,
        copies: &Copies,
        execution: &Execution,
    ) -> Result<Self> {
        let ranks = rank_entries(
            graph,
            #[inline(always)]
            |point, entry| space.scaled_distance(point, graph.indices[entry] as usize),
            copies,
            execution,
        )?;
        Self::new(graph, ranks, copies, execution)
    }

    /// For each entry, `1 / sqrt(r_ij * r_ji)`, before the rows are scaled.
    #[cfg(feature = "python")]
    pub fn into_symmetric(mut self) -> Vec<f64> {
        // The ranks were doubled.
        self.raw.iter_mut().for_each(|raw| *raw *= 2.0 / ONE as f64);
        self.raw
    }

    /// Joins the weights to the graph and the copies that they were made for.
    pub fn on<'a>(&'a self, graph: &'a Graph, copies: &'a Copies) -> WeightedGraph<'a> {
        WeightedGraph {
            graph,
            copies,
            raw: &self.raw,
            scales: &self.scales,
        }
    }
}

/// A graph of points with its [`RankWeights`].
#[derive(Clone, Copy)]
pub(crate) struct WeightedGraph<'a> {
    pub graph: &'a Graph,
    pub copies: &'a Copies,
    raw: &'a [f64],
    scales: &'a [f64],
}

impl WeightedGraph<'_> {
    /// The weights that a new row gives each row of `points`, at the given `distances`. The new
    /// row takes a rank among each point's neighbours, whose `lengths` are the graph's.
    pub fn of_query(&self, points: &[u32], distances: &[f64], lengths: &[f64]) -> Vec<u64> {
        let size = |at: usize| self.copies.count(points[at] as usize) as u64;
        let mut ranks = vec![0; points.len()];
        let mut order: Vec<_> = distances.iter().copied().zip(0..).collect();
        doubled_ranks(&mut order, size, &mut ranks);
        let weigh = |((&point, &distance), rank): ((&u32, &f64), u32)| {
            let point = point as usize;
            let behind = self.graph.entries(point).map(|entry| {
                let places = if tied(lengths[entry], distance) {
                    1
                } else {
                    2 * u64::from(lengths[entry] < distance)
                };
                places
                    * self
                        .copies
                        .reached(point, self.graph.indices[entry] as usize)
            });
            raw_weight(f64::from(rank) * (2 + behind.sum::<u64>()) as f64)
        };
        let raw: Vec<f64> = points.iter().zip(distances).zip(ranks).map(weigh).collect();
        let scale = scale_of(&raw, size);
        raw.iter().map(|raw| whole(raw * scale)).collect()
    }

    pub fn n_points(&self) -> usize {
        self.graph.n_rows()
    }

    /// The weight that a row gives each of its own copies.
    #[inline]
    pub fn of_copies(&self, point: usize) -> u64 {
        let has_copies = self.copies.count(point) > 1;
        let entry = has_copies
            .then(|| self.graph.position(point, point))
            .flatten();
        entry.map_or(0, |entry| whole(self.raw[entry] * self.scales[point]))
    }

    /// A point's neighbours, with the weight that a row of the point gives each row of theirs.
    #[inline]
    pub fn edges(&self, point: usize) -> impl Iterator<Item = (usize, u64)> {
        let scale = self.scales[point];
        let raw = &self.raw[self.graph.entries(point)];
        let pairs = self.graph.neighbors(point).iter().zip(raw);
        pairs.map(move |(&other, raw)| (other as usize, whole(raw * scale)))
    }

    /// For each of [`WeightedGraph::edges`], the weight that the neighbour gives back.
    #[inline]
    pub fn returns(&self, point: usize) -> impl Iterator<Item = u64> {
        let raw = &self.raw[self.graph.entries(point)];
        let pairs = self.graph.neighbors(point).iter().zip(raw);
        pairs.map(|(&other, raw)| whole(raw * self.scales[other as usize]))
    }
}

fn tied(a: f64, b: f64) -> bool {
    (a - b).abs() <= TIE * a.min(b)
}

/// Twice the rank of each length, which keeps the mean of a tie whole. Each length comes with
/// its place in `ranks`, and stands for `size` rows.
#[inline(always)]
fn doubled_ranks(order: &mut [(f64, usize)], size: impl Fn(usize) -> u64, ranks: &mut [u32]) {
    sort_by_length(order);
    let mut nearer = 0;
    for tie in order.chunk_by(|a, b| tied(a.0, b.0)) {
        let size: u64 = tie.iter().map(|&(_, at)| size(at)).sum();
        for &(_, at) in tie {
            ranks[at] = (2 * nearer + size + 1) as u32;
        }
        nearer += size;
    }
}

#[inline(always)]
fn raw_weight(product_of_ranks: f64) -> f64 {
    ONE as f64 / product_of_ranks.sqrt()
}

/// The cast goes through `i64`, for which processors have an instruction.
#[inline]
fn whole(weight: f64) -> u64 {
    weight as i64 as u64
}

/// The factor that takes weights, each of which stands for `size` rows, to a sum of [`ONE`].
fn scale_of(raw: &[f64], size: impl Fn(usize) -> u64) -> f64 {
    let terms = raw
        .iter()
        .enumerate()
        .map(|(at, &raw)| u128::from(whole(raw)) * u128::from(size(at)));
    ONE as f64 / terms.sum::<u128>() as f64
}
