//! A symmetric graph in compressed sparse rows.

use std::ops::Range;

use rayon::prelude::*;

use crate::Result;
use crate::error::require;

/// An undirected graph with one vertex per row, each edge stored at both ends.
#[derive(Debug, Clone, PartialEq)]
pub struct Graph {
    pub(crate) indptr: Vec<usize>,
    pub(crate) indices: Vec<u32>,
    pub(crate) lengths: Option<Vec<f64>>,
}

impl Graph {
    /// Takes the arrays of a CSR matrix.
    ///
    /// # Errors
    /// Unless the matrix is symmetric, with sorted rows, an empty diagonal and lengths
    /// that are finite and not negative.
    pub fn from_csr(
        indptr: Vec<usize>,
        indices: Vec<u32>,
        lengths: Option<Vec<f64>>,
    ) -> Result<Self> {
        Self::from_lists(indptr, indices, lengths)?.checked(Self::check_symmetry)
    }

    /// [`Graph::from_csr`] for lists in which an edge may be at one end only.
    pub(crate) fn from_lists(
        indptr: Vec<usize>,
        indices: Vec<u32>,
        lengths: Option<Vec<f64>>,
    ) -> Result<Self> {
        require!(
            indptr.first() == Some(&0)
                && indptr.is_sorted()
                && indptr.last() == Some(&indices.len())
                && lengths
                    .as_ref()
                    .is_none_or(|lengths| lengths.len() == indices.len()),
            "the graph's indptr, indices and lengths do not form a CSR matrix"
        );
        let graph = Self {
            indptr,
            indices,
            lengths,
        };
        graph.checked(Self::check_row)
    }

    fn checked(self, check: fn(&Self, usize) -> Result<()>) -> Result<Self> {
        let rows = (0..self.n_rows()).into_par_iter();
        rows.find_map_first(|row| check(&self, row).err())
            .map_or(Ok(self), Err)
    }

    fn check_row(&self, row: usize) -> Result<()> {
        let neighbors = self.neighbors(row);
        require!(
            neighbors.is_sorted_by(|a, b| a < b)
                && neighbors
                    .last()
                    .is_none_or(|&last| (last as usize) < self.n_rows()),
            "row {row} of the graph must list distinct rows of the graph, in order"
        );
        require!(
            self.position(row, row).is_none(),
            "the graph joins row {row} to itself; remove its diagonal"
        );
        require!(
            self.lengths(row)
                .into_iter()
                .flatten()
                .all(|length| (0.0..f64::INFINITY).contains(length)),
            "row {row} of the graph has a length that is negative or not finite"
        );
        Ok(())
    }

    fn check_symmetry(&self, row: usize) -> Result<()> {
        for entry in self.entries(row) {
            let other = self.indices[entry] as usize;
            let same_length =
                |back: usize| self.lengths.as_ref().is_none_or(|l| l[back] == l[entry]);
            require!(
                self.position(other, row).is_some_and(same_length),
                "the graph is not symmetric: its entries ({row}, {other}) and ({other}, {row}) \
                 differ; build it with gabriel_graph"
            );
        }
        Ok(())
    }

    /// The CSR arrays `indptr`, `indices` and, if they were asked for, the lengths.
    pub fn into_csr(self) -> (Vec<usize>, Vec<u32>, Option<Vec<f64>>) {
        (self.indptr, self.indices, self.lengths)
    }

    /// The number of vertices.
    pub fn n_rows(&self) -> usize {
        self.indptr.len() - 1
    }

    /// The number of undirected edges.
    pub fn n_edges(&self) -> usize {
        self.indices.len() / 2
    }

    /// The rows joined to `row`, in increasing order.
    #[inline]
    pub fn neighbors(&self, row: usize) -> &[u32] {
        &self.indices[self.entries(row)]
    }

    /// The distances to [`Graph::neighbors`], if the graph has lengths.
    #[inline]
    pub fn lengths(&self, row: usize) -> Option<&[f64]> {
        self.lengths
            .as_ref()
            .map(|lengths| &lengths[self.entries(row)])
    }

    /// The length of every entry, for a caller that cannot do without.
    pub(crate) fn required_lengths(&self) -> Result<&[f64]> {
        require!(
            self.lengths.is_some(),
            "this method needs edge lengths, and the graph has none; build it with mode=\"distance\""
        );
        Ok(self.lengths.as_deref().unwrap_or_default())
    }

    /// A copy with an entry of length zero on the diagonal of the chosen rows.
    pub(crate) fn with_loops(&self, is_chosen: impl Fn(usize) -> bool) -> Self {
        let mut looped = Self {
            indptr: vec![0],
            indices: Vec::new(),
            lengths: self.lengths.as_ref().map(|_| Vec::new()),
        };
        for row in 0..self.n_rows() {
            let split = self
                .neighbors(row)
                .partition_point(|&other| (other as usize) < row);
            let (before, after) = self.neighbors(row).split_at(split);
            looped.indices.extend(
                before
                    .iter()
                    .chain(is_chosen(row).then_some(&(row as u32)))
                    .chain(after),
            );
            if let Some((all, lengths)) = looped.lengths.as_mut().zip(self.lengths(row)) {
                all.extend(
                    lengths[..split]
                        .iter()
                        .chain(is_chosen(row).then_some(&0.0))
                        .chain(&lengths[split..]),
                );
            }
            looped.indptr.push(looped.indices.len());
        }
        looped
    }

    #[inline]
    pub(crate) fn entries(&self, row: usize) -> Range<usize> {
        self.indptr[row]..self.indptr[row + 1]
    }

    /// Where the other end stores an entry of `row`.
    #[inline(always)]
    pub(crate) fn mirror(&self, row: usize, entry: usize) -> usize {
        let other = self.indices[entry] as usize;
        let (neighbors, row) = (self.neighbors(other), row as u32);
        // A count has no chain of cache misses, as a binary search does.
        let before = if neighbors.len() <= 128 {
            neighbors
                .iter()
                .map(|&neighbor| u32::from(neighbor < row))
                .sum::<u32>() as usize
        } else {
            neighbors.partition_point(|&neighbor| neighbor < row)
        };
        self.indptr[other] + before
    }

    /// Where the entry `(row, other)` is stored.
    #[inline]
    pub(crate) fn position(&self, row: usize, other: usize) -> Option<usize> {
        let offset = self.neighbors(row).binary_search(&(other as u32)).ok()?;
        Some(self.indptr[row] + offset)
    }
}

/// Calls `fill` in parallel with scratch space, a row, and that row's part of `values`.
pub(crate) fn fill_rows<T: Send, Scratch: Default>(
    indptr: &[usize],
    mut values: &mut [T],
    execution: &crate::Execution,
    fill: impl Fn(&mut Scratch, usize, &mut [T]) + Sync,
) -> Result<()> {
    let task = (values.len() / (16 * rayon::current_num_threads())).clamp(16, 1 << 13);
    let n_rows = indptr.len() - 1;
    let (mut tasks, mut first) = (Vec::new(), 0);
    while first < n_rows {
        let end = indptr[..n_rows].partition_point(|&start| start < indptr[first] + task);
        let (part, rest) = values.split_at_mut(indptr[end] - indptr[first]);
        tasks.push((first..end, part));
        (values, first) = (rest, end);
    }
    tasks
        .into_par_iter()
        .try_for_each_init(Scratch::default, |scratch, (rows, part)| {
            let base = indptr[rows.start];
            for row in rows {
                fill(
                    scratch,
                    row,
                    &mut part[indptr[row] - base..indptr[row + 1] - base],
                );
            }
            execution.check()
        })
}
