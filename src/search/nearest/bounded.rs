//! The graph under `max_neighbors`: each point's edges to its nearest points.

use std::ops::Range;

use rayon::prelude::*;

use super::edges_in_list::EdgesInList;
use super::shortlist::Shortlist;
use super::{Bounded, Nearest};
use crate::Result;
use crate::runtime::execution::vectorized;
use crate::runtime::memory::Meter;
use crate::search::edges::{Edges, Sink};

use crate::space::ALIGNMENT;

/// Points whose lists are found together.
const GROUP: usize = ALIGNMENT;

impl Bounded<'_> {
    /// Sends every edge to `sink`.
    pub fn edges<N: Nearest>(&self, nearest: &N, sink: Sink) -> Result<()> {
        // Ties at the cut can make the lists as long as the data.
        let meter = Meter::new(8);
        let found = self.search(0..self.space.len(), nearest, |edges| {
            meter.add(edges.len(), 4 * edges.len()).map(|()| edges)
        })?;
        // An edge that both ends found is sent by the lower one.
        found.par_chunks(32).try_for_each(|groups| {
            let mut once = Edges::default();
            for (point, others) in groups.iter().flat_map(Edges::runs) {
                let is_mine =
                    |other: usize| point < other || !found[other / GROUP].contains(other, point);
                once.extend(
                    point,
                    others
                        .iter()
                        .copied()
                        .filter(|&other| is_mine(other as usize)),
                );
            }
            self.execution.check()?;
            sink(once)
        })
    }

    /// Sends each query's edges to `sink`.
    pub fn join_queries<N: Nearest>(&self, nearest: &N, sink: Sink) -> Result<()> {
        self.search(self.space.queries(), nearest, sink).map(drop)
    }

    /// Passes `take` the edges within the lists of each group of `points`, in order.
    fn search<N: Nearest, T: Send>(
        &self,
        points: Range<usize>,
        nearest: &N,
        take: impl Fn(Edges) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        // A query may be a copy of a point, which does not count towards `k`.
        let wanted = self.k + usize::from(points.start > 0);
        let scratch = || {
            (
                N::Scratch::default(),
                vec![Shortlist::default(); GROUP],
                EdgesInList::default(),
            )
        };
        let progress = self.execution.begin(points.len());
        let firsts = points.clone().into_par_iter().step_by(GROUP);
        let groups = firsts.map_init(scratch, |(scratch, lists, in_list), first| {
            let lists = &mut lists[..GROUP.min(points.end - first)];
            nearest.shortlists(first, wanted, scratch, lists);
            let mut edges = Edges::default();
            for (point, list) in (first..).zip(&*lists) {
                vectorized!(self.execution, simd => in_list.find(simd, self, nearest, point, list));
                self.execution.check()?;
                edges.extend(point, in_list.survivors.iter().copied());
            }
            progress.advance(lists.len())?;
            edges.shrink_to_fit();
            take(edges)
        });
        groups.collect()
    }
}
