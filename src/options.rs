//! Which graph to build.

use crate::Result;
use crate::error::require;

/// How the input matrix gives distances.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Metric {
    /// Rows are coordinates.
    #[default]
    Euclidean,
    /// Euclidean, after scaling each row to unit length.
    Cosine,
    /// The matrix holds dissimilarities: square, symmetric, with a zero diagonal.
    Precomputed,
}

/// The definition of a graph. The default is the plain Gabriel graph.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GraphOptions {
    /// How the input matrix gives distances.
    pub metric: Metric,
    /// Row `k` also blocks `(i, j)` when `d(i,k)^power + d(j,k)^power < d(i,j)^power`.
    /// At least 2; infinity gives the relative neighbourhood graph.
    pub power: f64,
    /// Whether a row on the boundary blocks too. A copy of either end never does.
    pub closed: bool,
    /// Keep only the edges for which one end is among the other's nearest so many
    /// distinct points, ties included.
    pub max_neighbors: Option<usize>,
    /// Whether [`gabriel_graph`](crate::gabriel_graph) also returns edge lengths.
    pub lengths: bool,
}

impl Default for GraphOptions {
    fn default() -> Self {
        Self {
            metric: Metric::Euclidean,
            power: 2.0,
            closed: false,
            max_neighbors: None,
            lengths: false,
        }
    }
}

impl GraphOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        require!(
            self.power >= 2.0,
            "power must be at least 2 (the Gabriel graph), got {}",
            self.power
        );
        require!(
            self.max_neighbors != Some(0),
            "max_neighbors must be at least 1, got 0"
        );
        Ok(())
    }
}
