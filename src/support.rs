//! The vote of the support edges: those that join two labels.

use rayon::prelude::*;

use crate::error::require;
use crate::execution::vectorized;
use crate::kernel::squared_distance;
use crate::matrix::one_label_per_row;
use crate::rows::Rows;
use crate::rule::TIE;
use crate::{Execution, Matrix, Metric, Result};

/// A weight of `exp(-NEGLIGIBLE)` beside the largest, which is about 1, changes no sum.
const NEGLIGIBLE: f64 = 45.0;

/// For each row of `x`, the share of the votes for each of `n_classes` classes, row-major.
///
/// An edge between two of the `vertices` votes for the label of its nearer end, or half for each.
/// Its weight is `1 - tanh(distance to its midpoint / width)`.
///
/// # Errors
/// If an argument is malformed or the call is cancelled.
pub fn support_votes(
    x: Matrix,
    (vertices, labels): (Matrix, &[u32]),
    edges: &[[u32; 2]],
    n_classes: usize,
    width: f64,
    execution: &Execution,
) -> Result<Vec<f64>> {
    let (d, n) = (vertices.n_columns(), vertices.n_rows());
    one_label_per_row(labels, n)?;
    require!(
        !edges.is_empty()
            && edges.as_flattened().iter().all(|&end| (end as usize) < n)
            && labels.iter().all(|&label| (label as usize) < n_classes),
        "there must be at least one edge, between given vertices with labels below n_classes"
    );
    require!(
        width > 0.0 && width.is_finite(),
        "width must be positive and finite, got {width}"
    );
    let (known, queries) = Rows::pair(vertices, x, Metric::Euclidean)?;
    let vertices = known.gather(&(0..n as u32).collect::<Vec<_>>());
    let vertex = |end: u32| &vertices[end as usize * d..][..d];
    let quarters: Vec<f64> = edges
        .par_iter()
        .map(|&[a, b]| squared_distance(vertex(a), vertex(b)) / 4.0)
        .collect();
    let decay = 2.0 / (width * known.scale).max(f64::MIN_POSITIVE * 4.0);

    let progress = execution.begin(x.n_rows());
    let mut votes = vec![0.0; x.n_rows() * n_classes];
    let scratch = || (vec![0.0; d], vec![0.0; n], vec![0.0; edges.len()]);
    votes.par_chunks_mut(n_classes).enumerate().try_for_each_init(scratch, |(query, to_ends, to_midpoints), (row, votes)| {
        queries.read(row, query);
vectorized!(execution, _ => for (squared, vertex) in to_ends.iter_mut().zip(vertices.chunks_exact(d)) {
            *squared = squared_distance(query, vertex);
        });
        // Apollonius' theorem gives the distance to a midpoint from those to the ends.
        let mut least = f64::INFINITY;
        for ((distance, &[a, b]), quarter) in to_midpoints.iter_mut().zip(edges).zip(&quarters) {
            *distance = (0.5 * (to_ends[a as usize] + to_ends[b as usize]) - quarter).max(0.0).sqrt();
            least = if *distance < least { *distance } else { least };
        }
        // `1 - tanh(r) = 2 e / (1 + e)` with `e = exp(-2 r)`. Taking out the largest `e` keeps a
        // distant query's weights from all underflowing.
        let largest = libm::exp(-decay * least);
        for ((distance, &[a, b]), quarter) in to_midpoints.iter().zip(edges).zip(&quarters) {
            let exponent = decay * (distance - least);
            if exponent < NEGLIGIBLE {
                let relative = libm::exp(-exponent);
                let weight = relative / (1.0 + relative * largest);
                let (first, second) = (to_ends[a as usize], to_ends[b as usize]);
                let band = TIE * quarter;
                let share = 0.5 * (f64::from(first < second - band) + f64::from(first <= second + band));
                votes[labels[a as usize] as usize] += share * weight;
                votes[labels[b as usize] as usize] += (1.0 - share) * weight;
            }
        }
        let total: f64 = votes.iter().sum();
        votes.iter_mut().for_each(|votes| *votes /= total);
        progress.advance(1)
    })?;
    Ok(votes)
}
