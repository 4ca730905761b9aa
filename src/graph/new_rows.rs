//! The Gabriel neighbours of new rows among fixed ones.

use crate::error::require;
use crate::graph::fill_rows;
use crate::runtime::memory::Meter;
use crate::search::Searcher;
use crate::simd::sorting::sort_row;
use crate::space::{Copies, Space};
use crate::{Execution, GraphOptions, Matrix, Metric, Result};

/// A CSR matrix with a row for each new row and a column for each reference row.
#[derive(Debug, Clone, PartialEq)]
pub struct Neighbors {
    /// Where each new row's entries start, and where the last one's end.
    pub indptr: Vec<usize>,
    /// The reference rows, in increasing order for each new row.
    pub indices: Vec<u32>,
    /// The distances to them, if [`GraphOptions::lengths`] is set.
    pub lengths: Option<Vec<f64>>,
}

/// For each row of `x`, the `reference` rows that it would be joined to if it alone were added.
///
/// `max_neighbors` keeps the edges to the new row's own nearest points.
///
/// # Errors
/// If an argument is malformed, the metric is precomputed, the result cannot fit in memory, or
/// the call is cancelled.
pub fn gabriel_neighbors(
    x: Matrix,
    reference: Matrix,
    options: &GraphOptions,
    execution: &Execution,
) -> Result<Neighbors> {
    find(x, reference, options, None, execution)
}

/// For each row of `x`, the `reference` rows at its `k` nearest distinct points, ties included,
/// with their distances. A point equal to the row is listed as well.
///
/// # Errors
/// As [`gabriel_neighbors`].
pub fn nearest_neighbors(
    x: Matrix,
    reference: Matrix,
    k: usize,
    metric: Metric,
    execution: &Execution,
) -> Result<Neighbors> {
    let options = GraphOptions {
        metric,
        max_neighbors: Some(k),
        lengths: true,
        ..GraphOptions::default()
    };
    find(x, reference, &options, Some(k), execution)
}

fn find(
    x: Matrix,
    reference: Matrix,
    options: &GraphOptions,
    nearest: Option<usize>,
    execution: &Execution,
) -> Result<Neighbors> {
    let (space, copies, query_copies) = reference_space(x, reference, options, execution)?;
    let mut searcher = Searcher::new(&space, &copies, options, execution);
    if let Some(k) = nearest {
        searcher = searcher.nearest(k);
    }
    let first = space.queries().start;
    let meter = Meter::new(4 + 4 + 1 + if options.lengths { 8 } else { 0 });
    let lists = searcher.join_queries(|seen, query, points| {
        let mut rows: Vec<u32> = points
            .iter()
            .flat_map(|&point| copies.rows(point as usize))
            .copied()
            .collect();
        meter.add(
            rows.len() * query_copies.count(query - first),
            4 * rows.len(),
        )?;
        sort_row(&mut rows, reference.n_rows(), seen);
        Ok(rows)
    })?;

    let queries = query_copies.point_of_each_row();
    let list = |row: usize| lists[queries[row] as usize].as_deref().unwrap_or_default();
    let mut indptr = vec![0; x.n_rows() + 1];
    for row in 0..x.n_rows() {
        indptr[row + 1] = indptr[row] + list(row).len();
    }
    let mut indices = vec![0; indptr[x.n_rows()]];
    fill_rows(&indptr, &mut indices, execution, |(), row, indices| {
        indices.copy_from_slice(list(row))
    })?;

    let mut lengths = options.lengths.then(|| vec![0.0; indices.len()]);
    if let Some(lengths) = &mut lengths {
        let points = copies.point_of_each_row();
        fill_rows(&indptr, lengths, execution, |(), row, lengths| {
            for (length, &other) in lengths.iter_mut().zip(list(row)) {
                *length = space.distance(
                    first + queries[row] as usize,
                    points[other as usize] as usize,
                );
            }
        })?;
    }
    Ok(Neighbors {
        indptr,
        indices,
        lengths,
    })
}

/// The reference rows with `x` as their queries, and the copies of each.
pub(crate) fn reference_space<'a>(
    x: Matrix,
    reference: Matrix<'a>,
    options: &GraphOptions,
    execution: &Execution,
) -> Result<(Space<'a>, Copies, Copies)> {
    options.validate(reference.n_rows())?;
    require!(
        options.candidates.is_none(),
        "neighbors cannot be combined with reference rows"
    );
    Space::with_queries(reference, x, options.metric, execution)
}
