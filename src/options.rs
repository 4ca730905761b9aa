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
pub struct GraphOptions<'a> {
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
    /// Lists from a neighbour index, searched in place of all rows. The graph is then as
    /// approximate as they are.
    pub candidates: Option<Candidates<'a>>,
    /// Whether [`gabriel_graph`](crate::gabriel_graph) also returns edge lengths.
    pub lengths: bool,
}

/// For each row, some rows near it, as in a CSR matrix. A list may hold its own row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Candidates<'a> {
    /// Where each row's list starts, and where the last one ends.
    pub indptr: &'a [usize],
    /// The lists. Negative entries are padding.
    pub indices: &'a [i32],
}

impl Default for GraphOptions<'_> {
    fn default() -> Self {
        Self {
            metric: Metric::Euclidean,
            power: 2.0,
            closed: false,
            max_neighbors: None,
            candidates: None,
            lengths: false,
        }
    }
}

impl GraphOptions<'_> {
    pub(crate) fn validate(&self, n_rows: usize) -> Result<()> {
        require!(
            self.power >= 2.0,
            "power must be at least 2 (the Gabriel graph), got {}",
            self.power
        );
        require!(
            self.max_neighbors != Some(0),
            "max_neighbors must be at least 1, got 0"
        );
        if let Some(Candidates { indptr, indices }) = self.candidates {
            require!(
                indptr.len() == n_rows + 1 && indptr.is_sorted() && indptr[n_rows] <= indices.len(),
                "neighbors must hold one list for each of the {n_rows} rows of X"
            );
            let largest = indices.iter().max().map_or(0, |&row| row.max(0) as usize);
            require!(
                largest < n_rows,
                "neighbors names row {largest}, but X has {n_rows} rows"
            );
        }
        Ok(())
    }
}
