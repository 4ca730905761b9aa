//! The search under `max_neighbors`: lists of nearest points, and the edges within them.

pub(super) mod bounded;
mod edges_in_list;
pub(super) mod given;
pub(super) mod shortlist;
