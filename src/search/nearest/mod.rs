//! The search under `max_neighbors`: lists of nearest points, and the edges within them.

mod bounded;
mod edges_in_list;
pub(super) mod given;
pub(super) mod scan;
pub(super) mod shortlist;

use crate::Execution;
use crate::rule::Rule;
use crate::space::Space;
use shortlist::Shortlist;

/// A search for the edges from each point to its `k` nearest.
pub(super) struct Bounded<'a> {
    pub space: &'a Space<'a>,
    pub rule: &'a Rule,
    pub k: usize,
    /// Whether the rule is skipped, which leaves plain nearest neighbours.
    pub keeps_blocked: bool,
    pub execution: &'a Execution,
}

/// A search for nearest points.
pub(super) trait Nearest: Sync {
    type Scratch: Default;

    /// Gives each point from `first` on its `k` nearest and all that are tied with the last or
    /// can block it: those within `TIED_AT_CUT * FARTHEST_BLOCKER`. A few farther ones do no harm.
    fn shortlists(
        &self,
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
    fn is_edge(&self, _point: usize, _other: usize) -> Option<bool> {
        None
    }
}
