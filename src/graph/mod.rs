//! Stored graphs: from a search's edges to compressed rows, and the weights on them.

pub(crate) mod assemble;
mod average;
mod clumps;
mod csr;
mod neighbor_graph;
pub(crate) mod new_rows;
pub(crate) mod weights;

pub use csr::Graph;
pub(crate) use csr::fill_rows;
pub use neighbor_graph::NeighborGraph;
