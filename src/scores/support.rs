//! The vote of the support edges: those that join two labels.

use std::hint::select_unpredictable;

use fearless_simd::{f64x8, prelude::*};
use rayon::prelude::*;

use crate::error::require;
use crate::rule::TIE;
use crate::runtime::execution::vectorized;
use crate::simd::kernel::{bits, low_bits, squared_distance};
use crate::space::labels::one_label_per_row;
use crate::space::rows::Rows;
use crate::{Execution, Matrix, Metric, Result};

/// A weight of `exp(-NEGLIGIBLE)` beside the largest, which is about 1, changes no sum.
const NEGLIGIBLE: f64 = 45.0;

const LANES: usize = 8;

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
    let quarters = edges
        .par_iter()
        .map(|&[a, b]| squared_distance(vertex(a), vertex(b)) / 4.0);
    let support = Support {
        vertices: &vertices,
        labels,
        edges,
        quarters: quarters.collect(),
        decay: 2.0 / (width * known.scale).max(f64::MIN_POSITIVE * 4.0),
    };

    let progress = execution.begin(x.n_rows());
    let mut votes = vec![0.0; x.n_rows() * n_classes];
    let scratch = || {
        (
            vec![0.0; d],
            vec![0.0; n],
            vec![f64::INFINITY; edges.len().next_multiple_of(LANES)],
        )
    };
    let rows = votes.par_chunks_mut(n_classes).enumerate();
    rows.try_for_each_init(scratch, |(query, to_ends, to_midpoints), (row, votes)| {
        queries.read(row, query);
        vectorized!(execution, simd => {
            support.measure(query, to_ends, to_midpoints);
            support.vote(simd, to_ends, to_midpoints.as_chunks().0, votes);
        });
        let total: f64 = votes.iter().sum();
        votes.iter_mut().for_each(|votes| *votes /= total);
        progress.advance(1)
    })?;
    Ok(votes)
}

struct Support<'a> {
    vertices: &'a [f64],
    labels: &'a [u32],
    edges: &'a [[u32; 2]],
    /// A quarter of each edge's squared length.
    quarters: Vec<f64>,
    decay: f64,
}

impl Support<'_> {
    /// Sets a query's squared distances to the vertices and to the edges' midpoints.
    #[inline(always)]
    fn measure(&self, query: &[f64], to_ends: &mut [f64], to_midpoints: &mut [f64]) {
        for (squared, vertex) in to_ends
            .iter_mut()
            .zip(self.vertices.chunks_exact(query.len()))
        {
            *squared = squared_distance(query, vertex);
        }
        // Apollonius' theorem gives the distance to a midpoint from those to the ends.
        for ((squared, &[a, b]), quarter) in
            to_midpoints.iter_mut().zip(self.edges).zip(&self.quarters)
        {
            *squared = 0.5 * (to_ends[a as usize] + to_ends[b as usize]) - quarter;
        }
    }

    #[inline(always)]
    fn vote<S: Simd>(
        &self,
        simd: S,
        to_ends: &[f64],
        to_midpoints: &[[f64; LANES]],
        votes: &mut [f64],
    ) {
        let mut least = f64x8::splat(simd, f64::INFINITY);
        for squared in to_midpoints {
            least = least.min(f64x8::load_array_ref(simd, squared));
        }
        // `1 - tanh(r) = 2 e / (1 + e)` with `e = exp(-2 r)`. Taking out the largest `e` keeps a
        // distant query's weights from all underflowing.
        let least = least.reduce_min().max(0.0).sqrt();
        let largest = libm::exp(-self.decay * least);
        let chunks = self.edges.chunks(LANES).zip(self.quarters.chunks(LANES));
        for ((edges, quarters), squared) in chunks.zip(to_midpoints) {
            let exponents =
                (f64x8::load_array_ref(simd, squared).max(0.0).sqrt() - least) * self.decay;
            let counted = exponents.simd_lt(NEGLIGIBLE).to_bitmask() & low_bits(edges.len());
            if counted == 0 {
                continue;
            }
            let relative = decayed(exponents.min(NEGLIGIBLE));
            let weights = (relative / (relative * largest + 1.0)).to_array();
            for lane in bits(counted) {
                let [a, b] = edges[lane].map(|end| end as usize);
                let (gap, band) = (to_ends[a] - to_ends[b], TIE * quarters[lane]);
                if gap.abs() <= band {
                    votes[self.labels[a] as usize] += 0.5 * weights[lane];
                    votes[self.labels[b] as usize] += 0.5 * weights[lane];
                } else {
                    votes[self.labels[select_unpredictable(gap < 0.0, a, b)] as usize] +=
                        weights[lane];
                }
            }
        }
    }
}

/// `exp(-x)` for `x` from 0 to [`NEGLIGIBLE`], to thirteen digits. No operation is fused, so
/// every CPU gives the same bits, at a fraction of the cost of eight scalar calls.
#[inline(always)]
fn decayed<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const HALVINGS: u32 = 7;
    let small = x * (-1.0 / f64::from(1 << HALVINGS));
    let mut value = small * 0.0 + 1.0;
    for degree in (1..=12).rev() {
        value = value * (small * (1.0 / f64::from(degree))) + 1.0;
    }
    for _ in 0..HALVINGS {
        value *= value;
    }
    value
}
