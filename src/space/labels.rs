//! The labels of rows, as numbers.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::Result;
use crate::error::require;

pub(crate) fn one_label_per_row(labels: &[u32], n_rows: usize) -> Result<()> {
    require!(
        labels.len() == n_rows,
        "X has {n_rows} rows but there are {} labels; give one label per row",
        labels.len()
    );
    Ok(())
}

/// Renumbers large labels, so that an array over the classes stays small.
pub(crate) fn compact(labels: &[u32]) -> Cow<'_, [u32]> {
    if labels
        .iter()
        .copied()
        .max()
        .is_none_or(|largest| (largest as usize) < labels.len())
    {
        return labels.into();
    }
    let mut distinct = labels.to_vec();
    distinct.par_sort_unstable();
    distinct.dedup();
    labels
        .iter()
        .map(|&label| distinct.partition_point(|&other| other < label) as u32)
        .collect()
}
