//! The silhouette, in memory linear in the rows.

use rayon::prelude::*;

use super::Clusters;
use super::means::Means;
use super::pairwise::Sorted;
use crate::error::require;
use crate::space::Dissimilarities;
use crate::space::labels::one_label_per_row;
use crate::space::matrix::scale_to;
use crate::space::rows::Rows;
use crate::{Execution, Matrix, Metric, Result};

/// Each row's silhouette, from -1 to 1. A cluster of one row scores 0.
///
/// The cosine distance is `1 - cos`. A precomputed matrix need not be symmetric.
///
/// # Errors
/// If `x` is malformed, there is one cluster or one per row, or the call is cancelled.
pub fn silhouette_samples(
    x: Matrix,
    labels: &[u32],
    metric: Metric,
    execution: &Execution,
) -> Result<Vec<f64>> {
    let clusters = Clusters::new(labels, x.n_rows())?;
    if metric == Metric::Precomputed {
        return precomputed(x, &clusters, execution);
    }
    Sorted::new(&Rows::new(x, metric)?, &clusters.labels, metric)
        .silhouettes(&clusters.sizes, execution)
}

/// For each row of `x`, its sum of distances to the `reference` rows of each of `n_clusters`
/// clusters, row-major. Silhouettes of data that is held in parts are built from these.
///
/// # Errors
/// If an argument is malformed, the metric is precomputed, or the call is cancelled.
pub fn cluster_distance_sums(
    x: Matrix,
    (reference, labels): (Matrix, &[u32]),
    n_clusters: usize,
    metric: Metric,
    execution: &Execution,
) -> Result<Vec<f64>> {
    one_label_per_row(labels, reference.n_rows())?;
    require!(
        labels.iter().all(|&label| (label as usize) < n_clusters),
        "every label must be below n_clusters"
    );
    let (known, new) = Rows::pair(reference, x, metric)?;
    Sorted::new(&known, labels, metric).sums_from(&new, n_clusters, execution)
}

fn precomputed(x: Matrix, clusters: &Clusters, execution: &Execution) -> Result<Vec<f64>> {
    Dissimilarities::check(x, false, execution)?;
    let k = clusters.sizes.len();
    let scratch = || (vec![0.0; k], vec![0u128; k]);
    let rows = (0..x.n_rows())
        .into_par_iter()
        .map_init(scratch, |(scales, sums), row| {
            let entries = || {
                let others = clusters
                    .labels
                    .iter()
                    .enumerate()
                    .filter(move |&(other, _)| other != row);
                others.map(move |(other, &label)| (label as usize, x.get(row, other)))
            };
            // Sums in fixed point, scaled to each cluster's largest entry, ignore the row order.
            scales.fill(0.0);
            for (label, entry) in entries() {
                if entry > scales[label] {
                    scales[label] = entry;
                }
            }
            let common = scale_to(scales.iter().copied().fold(0.0, f64::max), 900);
            scales
                .iter_mut()
                .for_each(|largest| *largest = scale_to(*largest, 62));
            sums.fill(0);
            entries().for_each(|(label, entry)| {
                sums[label] += ((entry * scales[label]) as i64).max(0) as u128
            });

            let mut means = Means::NEW;
            for &label in &clusters.present {
                means.sum = sums[label] as f64 * (common / scales[label]);
                means.close(
                    clusters.sizes[label],
                    label == clusters.labels[row] as usize,
                );
            }
            execution.check().map(|()| means.silhouette())
        });
    rows.collect()
}
