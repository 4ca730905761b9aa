//! Each column's ranks, for the audit.

use rayon::prelude::*;

use crate::{Execution, Matrix, Result};

/// The ranks within each column, centred and scaled to unit variance, column after column.
///
/// Ties share their mean rank, and a constant column gives zeros.
pub(crate) fn standard_ranks(x: Matrix, execution: &Execution) -> Result<Vec<f64>> {
    let n = x.n_rows();
    let mut ranks = vec![0.0; n * x.n_columns()];
    ranks
        .par_chunks_mut(n)
        .enumerate()
        .try_for_each(|(column, ranks)| {
            // Adding zero turns -0.0 into 0.0.
            let mut order: Vec<(f64, usize)> =
                (0..n).map(|row| (x.get(row, column) + 0.0, row)).collect();
            order.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let ties = || {
                order.chunk_by(|a, b| a.0 == b.0).scan(0, |below, tie| {
                    *below += tie.len();
                    Some((tie, *below as f64 - (tie.len() + n) as f64 / 2.0))
                })
            };
            let squares: f64 = ties()
                .map(|(tie, rank)| tie.len() as f64 * rank * rank)
                .sum();
            let spread = (squares / n as f64).sqrt().max(f64::MIN_POSITIVE);
            for (tie, rank) in ties() {
                tie.iter().for_each(|&(_, row)| ranks[row] = rank / spread);
            }
            execution.check()
        })?;
    Ok(ranks)
}
