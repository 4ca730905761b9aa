//! Finding the edges: the choice of search, and what both searches share.

mod bounded;
mod shortlist;
mod tiles;
mod tree;

use rayon::prelude::*;

use crate::edges::{Edges, Sink};
use crate::rule::Rule;
use crate::space::{Copies, Space};
use crate::{Execution, GraphOptions, Result, Search};
use tiles::Tiles;
use tree::Tree;

pub(crate) struct Searcher<'a> {
    space: &'a Space<'a>,
    rule: Rule,
    /// `None` also when the bound is too large to exclude anything.
    max_neighbors: Option<usize>,
    /// There is none without coordinates.
    tree: Option<Tree<'a>>,
    pub execution: &'a Execution,
}

impl<'a> Searcher<'a> {
    pub fn new(space: &'a Space<'a>, options: &GraphOptions, execution: &'a Execution) -> Self {
        Self {
            space,
            rule: Rule::new(options),
            max_neighbors: options.max_neighbors.filter(|&k| k < space.len() - 1),
            tree: match space {
                Space::Coordinates(points) => Some(Tree::new(points)),
                Space::Precomputed(_) => None,
            },
            execution,
        }
    }

    /// Sends every edge to `sink`, those among `copies` first.
    pub fn run(&self, copies: &Copies, sink: Sink) -> Result<()> {
        let mut loops = Edges::default();
        for point in (0..copies.n_points()).filter(|&point| copies.count(point) > 1) {
            loops.extend(point, [point as u32]);
        }
        sink(loops)?;

        let tiles = || Tiles::new(self.space, self.execution);
        match (self.chosen_tree(), self.max_neighbors) {
            (Some(tree), None) => tree.edges(&self.rule, self.execution, sink),
            (None, None) => tiles().edges(&self.rule, self.typical_degree()?, sink),
            (Some(tree), Some(k)) => bounded::edges(self, k, tree, sink),
            (None, Some(k)) => bounded::edges(self, k, &tiles(), sink),
        }
    }

    fn chosen_tree(&self) -> Option<&Tree<'a>> {
        self.tree
            .as_ref()
            .filter(|tree| match self.execution.search {
                Search::Tree => true,
                Search::Tiles => false,
                Search::Auto => {
                    let rival = Tiles::cycles_per_point(
                        self.space.len(),
                        tree.dimension(),
                        self.max_neighbors,
                    );
                    tree.is_cheaper_than(rival, &self.rule, self.max_neighbors, self.execution)
                }
            })
    }

    fn is_edge(&self, i: usize, j: usize) -> bool {
        match &self.tree {
            Some(tree) => tree.is_edge(&self.rule, i, j, self.execution),
            None => !(0..self.space.len()).any(|k| self.space.blocks(&self.rule, i, j, k)),
        }
    }

    /// Tests spread-out pairs from `0..n` until `wanted` are edges or `budget` are tried, and
    /// returns both counts.
    fn sample_pairs(
        &self,
        n: usize,
        wanted: usize,
        budget: usize,
        is_edge: impl Fn(usize, usize) -> bool + Sync,
    ) -> Result<(usize, usize)> {
        // Multiples of these fractions cover the unit square evenly (Roberts' R2 sequence).
        const STEPS: [f64; 2] = [0.754_877_666_246_692_7, 0.569_840_290_998_053_2];
        let (mut found, mut tried) = (0, 0);
        while found < wanted && tried < budget {
            let round = tried..(tried + wanted.max(tried / 2)).min(budget);
            tried = round.end;
            let hits = round.into_par_iter().map(|trial| {
                let [i, j] =
                    STEPS.map(|step| (((trial + 1) as f64 * step).fract() * n as f64) as usize);
                self.execution
                    .check()
                    .map(|()| usize::from(i != j && is_edge(i, j)))
            });
            found += hits.sum::<Result<usize>>()?;
        }
        Ok((found, tried))
    }

    /// A rough mean degree, to size the tile search's lists.
    fn typical_degree(&self) -> Result<usize> {
        let n = self.space.len();
        let (found, tried) = self.sample_pairs(n, 8, n.div_ceil(8), |i, j| self.is_edge(i, j))?;
        Ok(found * n / tried)
    }

    /// A cautious estimate of the graph's directed entries, from a sample of pairs.
    pub fn fewest_entries(&self, vertices: &Copies) -> Result<u64> {
        let n = vertices.n_rows();
        if let Some(k) = self.max_neighbors {
            return Ok(vertices.n_points().min(k) as u64);
        }
        let points = std::sync::OnceLock::new();
        let (found, tried) = self.sample_pairs(n, 16, n.div_ceil(256), |a, b| {
            let points = points.get_or_init(|| vertices.point_of_each_row());
            points[a] == points[b] || self.is_edge(points[a] as usize, points[b] as usize)
        })?;
        // Three standard errors below the count, so that a graph which fits is not refused.
        let share = found as f64 / tried as f64;
        let sure = (found as f64 - 3.0 * (found as f64 * (1.0 - share)).sqrt()).max(0.0);
        Ok((sure / tried as f64 * n as f64 * (n - 1) as f64) as u64)
    }
}
