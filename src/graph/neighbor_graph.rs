//! A weighted graph that outlives its search, and knows no labels.

use rayon::prelude::*;

use super::weights::{ONE, RankWeights, WeightedGraph, point_graph, rank_entries};
use crate::error::require;
use crate::graph::assemble::lengths;
use crate::graph::fill_rows;
use crate::search::distinct_points;
use crate::space::Copies;
use crate::space::matrix::scale_to;
use crate::{Execution, Graph, GraphOptions, Matrix, Result};

/// The Gabriel graph of the distinct rows, with the weights of [`Method::Rank`](crate::Method).
///
/// One search serves any number of votes, averages and groupings. The coordinates are not kept.
pub struct NeighborGraph {
    pub(crate) graph: Graph,
    pub(crate) copies: Copies,
    pub(crate) options: GraphOptions<'static>,
    /// For each entry, in units of their own: only their ratios have a meaning.
    pub(crate) lengths: Vec<f32>,
    weights: RankWeights,
    /// For each point, in the caller's units.
    nearest_distances: Vec<f64>,
}

impl NeighborGraph {
    /// Searches the rows of `x`. Meant for `max_neighbors: Some(30)`.
    ///
    /// # Errors
    /// If an argument is malformed, the graph cannot fit in memory, or the call is cancelled.
    pub fn new(x: Matrix, options: &GraphOptions, execution: &Execution) -> Result<Self> {
        require!(
            x.n_rows() > 1,
            "each row is compared with the others, so X needs at least 2 rows"
        );
        let (space, copies) = distinct_points(x, options, execution)?;
        let graph = point_graph(&space, &copies, options, execution)?;
        let exact = lengths(&graph, execution, |i, j| space.scaled_distance(i, j))?;
        let scale = space.scale();
        drop(space);

        let nearest_distances = (0..graph.n_rows()).into_par_iter().map(|point| {
            let to_others = graph
                .entries(point)
                .filter(|&entry| graph.indices[entry] as usize != point);
            to_others.fold(f64::INFINITY, |nearest, entry| exact[entry].min(nearest)) / scale
        });
        let nearest_distances = nearest_distances.collect();
        let ranks = rank_entries(&graph, |_, entry| exact[entry], &copies, execution)?;
        // The longest edge goes to the top of the range, which leaves the most room below.
        let longest = exact.par_iter().copied().reduce(|| 0.0, f64::max);
        let unit = scale_to(longest, f32::MAX_EXP - 1);
        let lengths = exact.par_iter().map(|length| (length * unit) as f32);
        let lengths = lengths.collect();
        drop(exact);
        Ok(Self {
            weights: RankWeights::new(&graph, ranks, &copies, execution)?,
            options: GraphOptions {
                metric: options.metric,
                power: options.power,
                closed: options.closed,
                max_neighbors: options.max_neighbors,
                ..GraphOptions::default()
            },
            graph,
            copies,
            lengths,
            nearest_distances,
        })
    }

    /// The number of rows, copies included.
    pub fn n_rows(&self) -> usize {
        self.copies.n_rows()
    }

    /// For each row, the number of its distinct point. The values alone set the numbering.
    pub fn point_of_row(&self) -> Vec<u32> {
        self.copies.point_of_each_row()
    }

    /// For each row, the distance to the nearest other point, or infinity if it is joined to none.
    pub fn nearest_distances(&self) -> Vec<f64> {
        self.per_row(|point| self.nearest_distances[point])
    }

    /// The CSR arrays of the weights between points. Each row sums to one, and the diagonal holds
    /// the weight that a row gives its copies.
    ///
    /// # Errors
    /// If the call is cancelled.
    pub fn weights(&self, execution: &Execution) -> Result<(Vec<usize>, Vec<u32>, Vec<f32>)> {
        let (graph, weighted) = (&self.graph, self.weighted());
        let mut shares = vec![0.0; graph.indices.len()];
        fill_rows(
            &graph.indptr,
            &mut shares,
            execution,
            |(), point, shares| {
                for (share, (other, weight)) in shares.iter_mut().zip(weighted.edges(point)) {
                    *share =
                        ((weight * self.copies.reached(point, other)) as f64 / ONE as f64) as f32;
                }
            },
        )?;
        Ok((graph.indptr.clone(), graph.indices.clone(), shares))
    }

    pub(crate) fn weighted(&self) -> WeightedGraph<'_> {
        self.weights.on(&self.graph, &self.copies)
    }

    /// Gives each row the value of its point.
    pub(crate) fn per_row<T: Send>(&self, of_point: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let points = self.point_of_row().into_par_iter();
        points.map(|point| of_point(point as usize)).collect()
    }
}
