//! The graph under `max_neighbors`: each point's edges to its nearest points.

use std::ops::Range;

use rayon::prelude::*;

use super::edges_in_list::EdgesInList;
use super::shortlist::Shortlist;
use crate::Result;
use crate::runtime::execution::vectorized;
use crate::runtime::memory::Meter;
use crate::search::Searcher;
use crate::search::edges::{Edges, Sink};

use crate::space::ALIGNMENT;

/// Points whose lists are found together.
const GROUP: usize = ALIGNMENT;

/// A search for nearest points.
pub(in crate::search) trait Nearest: Sync {
    type Scratch: Default;

    /// Gives each point from `first` on its `k` nearest and all that are tied with the last or
    /// can block it: those within `TIED_AT_CUT * FARTHEST_BLOCKER`. A few farther ones do no harm.
    fn shortlists(
        &self,
        searcher: &Searcher,
        first: usize,
        k: usize,
        scratch: &mut Self::Scratch,
        lists: &mut [Shortlist],
    );

    /// For each point, if known, a squared distance within which it has no neighbour.
    fn floors(&self) -> &[f64] {
        &[]
    }

    /// Whether two points are joined, if this search can tell without trying every witness.
    fn is_edge(&self, _: &Searcher, _point: usize, _other: usize) -> Option<bool> {
        None
    }
}

/// Sends every edge to `sink`.
pub(in crate::search) fn edges<N: Nearest>(
    searcher: &Searcher,
    k: usize,
    nearest: &N,
    sink: Sink,
) -> Result<()> {
    // Ties at the cut can make the lists as long as the data.
    let meter = Meter::new(8);
    let found = search(searcher, 0..searcher.space.len(), k, nearest, |edges| {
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
        searcher.execution.check()?;
        sink(once)
    })
}

/// Sends each query's edges to `sink`.
pub(in crate::search) fn join_queries<N: Nearest>(
    searcher: &Searcher,
    k: usize,
    nearest: &N,
    sink: Sink,
) -> Result<()> {
    search(searcher, searcher.space.queries(), k, nearest, sink).map(drop)
}

/// Passes `take` the edges within the lists of each group of `points`, in order.
fn search<N: Nearest, T: Send>(
    searcher: &Searcher,
    points: Range<usize>,
    k: usize,
    nearest: &N,
    take: impl Fn(Edges) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    // A query may be a copy of a point, which does not count towards `k`.
    let wanted = k + usize::from(points.start > 0);
    let scratch = || {
        (
            N::Scratch::default(),
            vec![Shortlist::default(); GROUP],
            EdgesInList::default(),
        )
    };
    let progress = searcher.execution.begin(points.len());
    let firsts = points.clone().into_par_iter().step_by(GROUP);
    let groups = firsts.map_init(scratch, |(scratch, lists, in_list), first| {
        let lists = &mut lists[..GROUP.min(points.end - first)];
        nearest.shortlists(searcher, first, wanted, scratch, lists);
        let mut edges = Edges::default();
        for (point, list) in (first..).zip(&*lists) {
            vectorized!(searcher.execution, simd => in_list.find(simd, searcher, nearest, point, k, list));
            searcher.execution.check()?;
            edges.extend(point, in_list.survivors.iter().copied());
        }
        progress.advance(lists.len())?;
        edges.shrink_to_fit();
        take(edges)
    });
    groups.collect()
}
