//! Finding the edges: the choice of search, and what both searches share.

mod cube;
pub(crate) mod edges;
mod nearest;
mod plan;
mod tiles;
mod tree;

use std::sync::{Mutex, OnceLock};

use rayon::prelude::*;

use crate::rule::Rule;
use crate::runtime::execution::locked;
use crate::search::edges::{Edges, Sink};
use crate::space::{Copies, Space};
use crate::{Candidates, Execution, GraphOptions, Result, Search};
use nearest::Bounded;
use nearest::given::Given;
pub(crate) use plan::distinct_points;
use tiles::{Lists, Mutual, Tiles};
use tree::{Tree, TreeLists};

/// From so many coordinates for each neighbour wanted, pairs of groups beat panels
/// (`benches/graph.rs`).
const LARGE_VALUES_PER_NEIGHBOR: usize = 16_000;

pub(crate) struct Searcher<'a> {
    space: &'a Space<'a>,
    copies: &'a Copies,
    rule: Rule,
    /// `None` also when the bound is too large to exclude anything.
    max_neighbors: Option<usize>,
    candidates: Option<Candidates<'a>>,
    /// There is none without coordinates, and no need for one with candidates.
    tree: Option<Tree<'a>>,
    /// Whether a bounded search skips the rule, and so finds plain nearest neighbours.
    keeps_blocked: bool,
    pub execution: &'a Execution,
}

impl<'a> Searcher<'a> {
    pub fn new(
        space: &'a Space<'a>,
        copies: &'a Copies,
        options: &GraphOptions<'a>,
        execution: &'a Execution,
    ) -> Self {
        let most_neighbors = space.len() - usize::from(space.queries().is_empty());
        Self {
            space,
            copies,
            rule: Rule::new(options),
            max_neighbors: options.max_neighbors.filter(|&k| k < most_neighbors),
            candidates: options.candidates,
            tree: match space {
                Space::Coordinates(points) if options.candidates.is_none() => Tree::new(points),
                _ => None,
            },
            keeps_blocked: false,
            execution,
        }
    }

    /// Finds the `k` nearest points, with their ties, whether or not they are blocked.
    pub fn nearest(self, k: usize) -> Self {
        Self {
            max_neighbors: Some(k.min(self.space.len())),
            keeps_blocked: true,
            ..self
        }
    }

    /// Sends every edge to `sink`, those among copies first.
    pub fn run(&self, sink: Sink) -> Result<()> {
        let mut loops = Edges::default();
        for point in (0..self.space.len()).filter(|&point| self.copies.count(point) > 1) {
            loops.extend(point, [point as u32]);
        }
        sink(loops)?;

        if let Some(candidates) = self.candidates {
            let given = Given {
                candidates,
                copies: self.copies,
                point_of_row: self.copies.point_of_each_row(),
            };
            let k = self.max_neighbors.unwrap_or(self.space.len());
            return self.bounded(k).edges(&given, sink);
        }
        let is_plain = self.rule.is_open_ball() && self.max_neighbors.is_none();
        if is_plain && self.execution.search == Search::Auto && cube::has_only_corners(self.space) {
            return cube::edges(self.space.len(), self.execution, sink);
        }
        let tiles = || Tiles::new(self.space, self.execution);
        match (self.chosen_tree(), self.max_neighbors) {
            (Some(tree), None) => tree.edges(&self.rule, self.execution, sink),
            (None, None) => tiles().edges(&self.rule, self.typical_degree()?, sink),
            (Some(tree), Some(k)) => self.bounded(k).edges(&self.lists_of(tree), sink),
            (None, Some(k)) => {
                let lists = match self.space {
                    Space::Coordinates(points) if self.is_large(k) => {
                        Mutual::lists(self.space, points, k, self.execution)
                    }
                    _ => Lists::from_panels(&tiles(), k),
                };
                self.bounded(k).edges(&lists?, sink)
            }
        }
    }

    /// Maps each query, with the points that it is joined to, to a value. A query that has no
    /// edge gives `None`.
    pub fn join_queries<T: Send, Scratch: Default>(
        &self,
        map: impl Fn(&mut Scratch, usize, &[u32]) -> Result<T> + Sync,
    ) -> Result<Vec<Option<T>>> {
        let queries = self.space.queries();
        let results = Mutex::new(queries.clone().map(|_| None).collect::<Vec<_>>());
        let sink: Sink = &|edges| {
            let mut scratch = Scratch::default();
            edges.runs().try_for_each(|(query, points)| {
                let value = map(&mut scratch, query, points)?;
                locked(&results)[query - queries.start] = Some(value);
                self.execution.check()
            })
        };
        let tiles = || Tiles::new(self.space, self.execution);
        match (self.chosen_tree(), self.max_neighbors) {
            (Some(tree), None) => tree.join_queries(&self.rule, self.execution, sink),
            (None, None) => tiles().join_queries(&self.rule, self.typical_degree()?, sink),
            (Some(tree), Some(k)) => self.bounded(k).join_queries(&self.lists_of(tree), sink),
            (None, Some(k)) => self.bounded(k).join_queries(&tiles(), sink),
        }?;
        Ok(std::mem::take(&mut locked(&results)))
    }

    fn bounded(&self, k: usize) -> Bounded<'_> {
        Bounded {
            space: self.space,
            rule: &self.rule,
            k,
            keeps_blocked: self.keeps_blocked,
            execution: self.execution,
        }
    }

    fn lists_of<'s>(&'s self, tree: &'s Tree<'s>) -> TreeLists<'s> {
        TreeLists {
            tree,
            rule: &self.rule,
            execution: self.execution,
        }
    }

    /// Whether halving the distances repays lists that take more offers.
    fn is_large(&self, k: usize) -> bool {
        let values = self.space.len() * self.space.dimension();
        values > LARGE_VALUES_PER_NEIGHBOR * k || self.execution.is_costly_to_copy(values)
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
        if self.max_neighbors.is_some() || self.candidates.is_some() {
            // Only copies can make a bounded graph huge, and they are counted first.
            return Ok(0);
        }
        let points = OnceLock::new();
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
