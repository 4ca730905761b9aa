//! The classic indices of a clustering, from differences that large offsets cannot cancel.

mod centroid;
pub(crate) mod means;
mod pairwise;
mod silhouette;

pub use centroid::{calinski_harabasz_score, davies_bouldin_score};
pub use silhouette::{cluster_distance_sums, silhouette_samples};

use std::borrow::Cow;

use rayon::prelude::*;

use crate::Result;
use crate::error::require;
use crate::space::labels::{compact, one_label_per_row};

/// A labeling on which the indices are defined.
struct Clusters<'a> {
    labels: Cow<'a, [u32]>,
    /// The rows with each label. Labels with gaps leave zeros.
    sizes: Vec<usize>,
    /// The labels that have rows.
    present: Vec<usize>,
}

impl<'a> Clusters<'a> {
    fn new(labels: &'a [u32], n_rows: usize) -> Result<Self> {
        one_label_per_row(labels, n_rows)?;
        let labels = compact(labels);
        let n_labels = labels
            .iter()
            .copied()
            .max()
            .map_or(0, |largest| largest as usize + 1);
        let count = |labels: &[u32]| {
            let mut sizes = vec![0; n_labels];
            labels.iter().for_each(|&label| sizes[label as usize] += 1);
            sizes
        };
        let add = |a: Vec<usize>, b: Vec<usize>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let sizes = labels
            .par_chunks((1 << 16).max(n_labels))
            .map(count)
            .reduce_with(add)
            .unwrap_or_default();
        let present: Vec<usize> = (0..sizes.len()).filter(|&label| sizes[label] > 0).collect();
        // The first two sentences are scikit-learn's, which callers match on.
        require!(
            (2..n_rows).contains(&present.len()),
            "Number of labels is {}. Valid values are 2 to n_samples - 1 (inclusive): the index \
             is undefined for one cluster, or one per row",
            present.len()
        );
        Ok(Self {
            labels,
            sizes,
            present,
        })
    }
}
