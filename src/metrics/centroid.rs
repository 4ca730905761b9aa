//! The indices built on centroids: Davies-Bouldin and Calinski-Harabasz.
//!
//! Both take two passes over the rows, in place. Sums carry twice the precision of a float, so
//! their rounded values do not depend on the order of the terms.

use fearless_simd::{f64x4, prelude::*};
use rayon::prelude::*;

use super::Clusters;
use crate::runtime::execution::vectorized;
use crate::space::matrix::LARGEST_EXPONENT;
use crate::space::matrix::{Real, scale_to, with_values};
use crate::{Execution, Matrix, Result};

/// The columns handled at once.
const LANES: usize = 4;

/// The values between two checks for cancellation.
const CHUNK: usize = 1 << 18;

/// The Davies-Bouldin index: for each cluster the worst ratio of spread to separation, averaged.
///
/// Lower is better. It is infinite if two centroids coincide, unless all rows are equal.
///
/// # Errors
/// If `x` is not finite, or there is one cluster or one per row.
pub fn davies_bouldin_score(x: Matrix, labels: &[u32], execution: &Execution) -> Result<f64> {
    let clusters = Clusters::new(labels, x.n_rows())?;
    let centroids = Centroids::new(x, &clusters, execution)?;
    let spreads = centroids.scatter(x, &clusters, f64::sqrt, execution)?;
    let spread = |cluster: usize| spreads[cluster] / clusters.sizes[cluster] as f64;
    let first = centroids.get(clusters.present[0]);
    if clusters
        .present
        .iter()
        .all(|&cluster| spread(cluster) == 0.0 && centroids.get(cluster) == first)
    {
        return Ok(0.0);
    }
    let worst = clusters.present.par_iter().map(|&cluster| {
        let ratio = |&other: &usize| match separation(centroids.get(cluster), centroids.get(other))
        {
            _ if other == cluster => 0.0,
            0.0 => f64::INFINITY,
            squared => (spread(cluster) + spread(other)) / squared.sqrt(),
        };
        execution
            .check()
            .map(|()| clusters.present.iter().map(ratio).fold(0.0, f64::max))
    });
    Ok(worst.collect::<Result<Vec<_>>>()?.iter().sum::<f64>() / clusters.present.len() as f64)
}

/// The Calinski-Harabasz index: the variance between clusters over that within them.
///
/// Higher is better. It is infinite if every cluster is one point, and 1 if all rows are equal.
///
/// # Errors
/// If `x` is not finite, or there is one cluster or one per row.
pub fn calinski_harabasz_score(x: Matrix, labels: &[u32], execution: &Execution) -> Result<f64> {
    let clusters = Clusters::new(labels, x.n_rows())?;
    let centroids = Centroids::new(x, &clusters, execution)?;
    let within: f64 = centroids
        .scatter(x, &clusters, |squared| squared, execution)?
        .iter()
        .sum();
    let overall = centroids.get(clusters.sizes.len());
    let weighted = |&cluster: &usize| {
        clusters.sizes[cluster] as f64 * separation(centroids.get(cluster), overall)
    };
    let between: f64 = clusters.present.iter().map(weighted).sum();
    let (n, k) = (x.n_rows() as f64, clusters.present.len() as f64);
    Ok(if between == 0.0 && within == 0.0 {
        1.0
    } else {
        between / within * (n - k) / (k - 1.0)
    })
}

/// A number as a float and the part that its rounding lost.
#[derive(Clone, Copy, Default, PartialEq)]
struct Precise<T>(T, T);

impl<T: Copy + std::ops::Add<Output = T> + std::ops::Sub<Output = T>> Precise<T> {
    /// Knuth's exact sum of two floats.
    #[inline(always)]
    fn plus(self, term: T) -> Self {
        let sum = self.0 + term;
        let absorbed = sum - self.0;
        Self(
            sum,
            self.1 + ((self.0 - (sum - absorbed)) + (term - absorbed)),
        )
    }

    fn merged(self, other: Self) -> Self {
        Self(self.0, self.1 + other.1).plus(other.0)
    }
}

impl Precise<f64> {
    fn divided(self, count: f64) -> Self {
        let quotient = (self.0 + self.1) / count;
        let rest = (libm::fma(-quotient, count, self.0) + self.1) / count;
        Self(quotient, 0.0).plus(rest)
    }
}

type Columns = Precise<[f64; LANES]>;

fn lanewise(mut columns: Columns, change: impl Fn(usize, Precise<f64>) -> Precise<f64>) -> Columns {
    for lane in 0..LANES {
        Precise(columns.0[lane], columns.1[lane]) =
            change(lane, Precise(columns.0[lane], columns.1[lane]));
    }
    columns
}

fn merged(a: Columns, b: &Columns) -> Columns {
    lanewise(a, |lane, sum| sum.merged(Precise(b.0[lane], b.1[lane])))
}

fn separation(a: &[Columns], b: &[Columns]) -> f64 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for (lane, sum) in sums.iter_mut().enumerate() {
            let gap = (a.0[lane] - b.0[lane]) + (a.1[lane] - b.1[lane]);
            *sum += gap * gap;
        }
    }
    sums.iter().sum()
}

struct Centroids {
    /// Each cluster's centroid and then the overall one, scaled.
    values: Vec<Columns>,
    width: usize,
    scale: f64,
}

impl Centroids {
    fn new(x: Matrix, clusters: &Clusters, execution: &Execution) -> Result<Self> {
        let width = x.n_columns().div_ceil(LANES);
        // The first pass also finds the scale. Only extreme or bad values need it made again.
        let (mut sums, mut largest) = column_sums(x, clusters, 1.0, execution)?;
        let mut applied = 1.0;
        if !(1e-250..1e290).contains(&largest)
            || sums
                .iter()
                .any(|sum| sum.0.iter().any(|value| value.is_nan()))
        {
            applied = scale_to(x.largest()?, 0);
            (sums, largest) = column_sums(x, clusters, applied, execution)?;
        }
        // Room is left for a sum of squares over every value.
        let scale = scale_to(largest / applied, LARGEST_EXPONENT - 16);
        for column in 0..width {
            let overall = sums[..clusters.sizes.len() * width]
                .iter()
                .skip(column)
                .step_by(width)
                .fold(Columns::default(), merged);
            sums.push(overall);
        }
        let (sizes, factor) = (
            clusters.sizes.iter().copied().chain([x.n_rows()]),
            scale / applied,
        );
        for (sums, size) in sums.chunks_mut(width).zip(sizes) {
            for sum in sums {
                *sum = lanewise(*sum, |_, sum| {
                    Precise(sum.0 * factor, sum.1 * factor).divided(size.max(1) as f64)
                });
            }
        }
        Ok(Self {
            values: sums,
            width,
            scale,
        })
    }

    #[inline(always)]
    fn get(&self, cluster: usize) -> &[Columns] {
        &self.values[cluster * self.width..][..self.width]
    }

    /// For each cluster, the sum of `measure` of its rows' squared distances to its centroid.
    fn scatter(
        &self,
        x: Matrix,
        clusters: &Clusters,
        measure: impl Fn(f64) -> f64 + Sync,
        execution: &Execution,
    ) -> Result<Vec<f64>> {
        let d = x.n_columns();
        let blank = || vec![Precise(0.0, 0.0); clusters.sizes.len()];
        let parts = with_values!(x, values => {
            fold_rows(values, d, clusters, execution, blank, |sums, rows, labels| {
                vectorized!(execution, simd => for (row, &label) in rows.chunks_exact(d).zip(labels) {
                    let squared = self.squared_distance(simd, row, label as usize);
                    sums[label as usize] = sums[label as usize].plus(measure(squared));
                });
            })
        })?;
        let total = |cluster: usize| {
            parts
                .iter()
                .fold(Precise(0.0, 0.0), |sum, part| sum.merged(part[cluster]))
        };
        Ok((0..clusters.sizes.len())
            .map(total)
            .map(|sum| sum.0 + sum.1)
            .collect())
    }

    #[inline(always)]
    fn squared_distance<S: Simd, T: Real>(&self, simd: S, row: &[T], cluster: usize) -> f64 {
        let mut sum = f64x4::splat(simd, 0.0);
        for (at, centroid) in self.get(cluster).iter().enumerate() {
            let gap = load(simd, row, at) * self.scale
                - f64x4::load_array(simd, centroid.0)
                - f64x4::load_array(simd, centroid.1);
            sum += gap * gap;
        }
        sum.reduce_sum()
    }
}

/// The sum of each cluster's scaled rows, and the largest magnitude.
fn column_sums(
    x: Matrix,
    clusters: &Clusters,
    scale: f64,
    execution: &Execution,
) -> Result<(Vec<Columns>, f64)> {
    let (d, width) = (x.n_columns(), x.n_columns().div_ceil(LANES));
    let blank = || {
        (
            vec![Columns::default(); clusters.sizes.len() * width],
            0.0f64,
        )
    };
    let parts = with_values!(x, values => {
        fold_rows(values, d, clusters, execution, blank, |(sums, largest), rows, labels| {
            let found = vectorized!(execution, simd => add_rows(simd, rows, d, labels, scale, sums));
            *largest = largest.max(found);
        })
    })?;
    let total = parts.into_iter().reduce(|(sums, largest), (more, other)| {
        (
            sums.into_iter()
                .zip(&more)
                .map(|(a, b)| merged(a, b))
                .collect(),
            largest.max(other),
        )
    });
    Ok(total.unwrap_or_default())
}

#[inline(always)]
fn add_rows<S: Simd, T: Real>(
    simd: S,
    rows: &[T],
    d: usize,
    labels: &[u32],
    scale: f64,
    sums: &mut [Columns],
) -> f64 {
    let (width, mut largest) = (d.div_ceil(LANES), f64x4::splat(simd, 0.0));
    for (row, &label) in rows.chunks_exact(d).zip(labels) {
        for (at, sum) in sums[label as usize * width..][..width]
            .iter_mut()
            .enumerate()
        {
            let values = load(simd, row, at) * scale;
            largest = largest.max(values.abs());
            let updated = Precise(
                f64x4::load_array(simd, sum.0),
                f64x4::load_array(simd, sum.1),
            )
            .plus(values);
            *sum = Precise(updated.0.to_array(), updated.1.to_array());
        }
    }
    largest.reduce_max()
}

/// The `at`-th group of a row's columns, padded with zeros.
#[inline(always)]
fn load<S: Simd, T: Real>(simd: S, row: &[T], at: usize) -> f64x4<S> {
    let (whole, rest) = row.as_chunks::<LANES>();
    let values = match whole.get(at) {
        Some(values) => values.map(Real::widen),
        None => std::array::from_fn(|lane| rest.get(lane).map_or(0.0, |value| value.widen())),
    };
    f64x4::load_array(simd, values)
}

/// Gives each thread a share of the rows, with their labels, to `add` to a state of its own.
fn fold_rows<T: Real, State: Send>(
    values: &[T],
    d: usize,
    clusters: &Clusters,
    execution: &Execution,
    blank: impl Fn() -> State + Sync,
    add: impl Fn(&mut State, &[T], &[u32]) + Sync,
) -> Result<Vec<State>> {
    let share = clusters
        .labels
        .len()
        .div_ceil(rayon::current_num_threads())
        .max(clusters.sizes.len());
    let step = CHUNK.div_ceil(d);
    let shares = values
        .par_chunks(share * d)
        .zip(clusters.labels.par_chunks(share));
    let states = shares.map(|(rows, labels)| {
        let mut state = blank();
        for (rows, labels) in rows.chunks(step * d).zip(labels.chunks(step)) {
            execution.check()?;
            add(&mut state, rows, labels);
        }
        Ok(state)
    });
    states.collect()
}
