//! Whether a search needs its own copy of the points.

use super::Searcher;
use crate::space::rows::Rows;
use crate::space::{Copies, Space};
use crate::{Execution, GraphOptions, Matrix, Metric, Result, Search};

/// With no more columns than this, the lists of neighbours outweigh a copy.
const NARROW: usize = 32;

/// The rows on which the tree is tried before all are copied for it.
const SAMPLE: usize = 1024;

/// Very wide rows give a smaller sample, since the trial holds three copies of it.
const SAMPLE_VALUES: usize = 1 << 20;

/// Checks the arguments, and collapses the copies in `x`.
///
/// Large, wide rows are read in place under a bound on the neighbours, unless the tree suits them.
pub(crate) fn distinct_points<'a>(
    x: Matrix<'a>,
    options: &GraphOptions,
    execution: &Execution,
) -> Result<(Space<'a>, Copies)> {
    options.validate(x.n_rows())?;
    if options.metric == Metric::Precomputed {
        return Space::precomputed(x, execution);
    }
    let rows = Rows::new(x, options.metric)?;
    let is_large =
        x.n_columns() > NARROW && execution.is_costly_to_copy(x.n_rows() * x.n_columns());
    let is_bounded = options.max_neighbors.is_some_and(|k| k < x.n_rows() / 2);
    let in_place = is_large
        && (options.candidates.is_some()
            || (is_bounded && !suits_tree(&rows, options, execution)?));
    Space::coordinates(rows, in_place, execution)
}

fn suits_tree(rows: &Rows, options: &GraphOptions, execution: &Execution) -> Result<bool> {
    if execution.search != Search::Auto {
        return Ok(execution.search == Search::Tree);
    }
    let size = SAMPLE.min(SAMPLE_VALUES.div_ceil(rows.dimension()));
    let sample: Vec<u32> = (0..rows.len() as u32)
        .step_by(rows.len().div_ceil(size))
        .collect();
    let values = rows.gather(&sample);
    let sample = Rows::new(Matrix::new(&values, rows.dimension())?, Metric::Euclidean)?;
    let (space, copies) = Space::coordinates(sample, false, execution)?;
    Ok(Searcher::new(&space, &copies, options, execution)
        .chosen_tree()
        .is_some())
}
