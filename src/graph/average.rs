//! The weighted mean of a value over each row's neighbours.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::NeighborGraph;
use super::weights::ONE;
use crate::error::require;
use crate::{Execution, Result};

/// A weighted sum of values, and the sum of their weights.
#[derive(Clone, Copy, Default)]
struct Sum {
    values: f64,
    weights: f64,
}

impl Sum {
    fn plus(self, other: Self, weight: f64) -> Self {
        Self {
            values: self.values + weight * other.values,
            weights: self.weights + weight * other.weights,
        }
    }
}

impl NeighborGraph {
    /// For each row `i`, `Σ W[i, j] values[j] / Σ W[i, j]` over the other rows `j`, copies included.
    ///
    /// NaN values do not count, and a row with no other value among its neighbours gets NaN.
    ///
    /// # Errors
    /// Unless there is one value for each row and none is infinite, or if the call is cancelled.
    pub fn average(&self, values: &[f64], execution: &Execution) -> Result<Vec<f64>> {
        require!(
            values.len() == self.n_rows() && !values.iter().any(|value| value.is_infinite()),
            "values must hold one finite number or NaN for each of the {} rows",
            self.n_rows()
        );
        let (copies, weighted) = (&self.copies, self.weighted());
        // Sums are taken in order of value, which no order of the rows can change.
        let sorted_at = |point: usize, sorted: &mut Vec<f64>| {
            let known = copies.rows(point).iter().map(|&row| values[row as usize]);
            sorted.clear();
            sorted.extend(known.filter(|value| !value.is_nan()));
            sorted.sort_unstable_by(f64::total_cmp);
        };
        // Each row enters with its share of its point, so that no sum can overflow.
        let add_row = |point: usize, sum: Sum, value: f64| {
            let row = Sum {
                values: value,
                weights: 1.0,
            };
            sum.plus(row, 1.0 / copies.count(point) as f64)
        };
        let points = (0..copies.n_points()).into_par_iter();
        let totals = points.clone().map_init(Vec::new, |sorted, point| {
            sorted_at(point, sorted);
            let add = |sum, &value| add_row(point, sum, value);
            sorted.iter().fold(Sum::default(), add)
        });
        let totals: Vec<Sum> = totals.collect();
        let of_all_rows =
            |point: usize, weight: u64| weight as f64 / ONE as f64 * copies.count(point) as f64;

        let means: Vec<AtomicU64> = bytemuck::zeroed_vec(values.len());
        points.try_for_each_init(
            || (Vec::new(), Vec::new(), Vec::new()),
            |(sorted, below, above), point| {
                let others = weighted.edges(point).filter(|&(other, _)| other != point);
                let outside = others.fold(Sum::default(), |sum, (other, weight)| {
                    sum.plus(totals[other], of_all_rows(other, weight))
                });
                // Subtracting a row's value from the total would leave a trace of it, so its
                // copies are summed from both ends.
                sorted_at(point, sorted);
                let add = |sum, &value| add_row(point, sum, value);
                running_sums(sorted.iter(), add, below);
                running_sums(sorted.iter().rev(), add, above);
                let weight = of_all_rows(point, weighted.of_copies(point));
                for &row in copies.rows(point) {
                    let own = values[row as usize];
                    let of_copies = if own.is_nan() {
                        totals[point]
                    } else {
                        let at = sorted.partition_point(|value| value.total_cmp(&own).is_lt());
                        below[at].plus(above[sorted.len() - 1 - at], 1.0)
                    };
                    let sum = outside.plus(of_copies, weight);
                    let mean = sum.values / sum.weights;
                    means[row as usize].store(mean.to_bits(), Relaxed);
                }
                execution.check()
            },
        )?;
        let means = means.into_iter();
        Ok(means
            .map(|bits| f64::from_bits(bits.into_inner()))
            .collect())
    }
}

/// Sets `sums[i]` to the sum of the items before the `i`-th.
fn running_sums<T>(
    items: impl Iterator<Item = T>,
    add: impl Fn(Sum, T) -> Sum,
    sums: &mut Vec<Sum>,
) {
    sums.clear();
    items.fold(Sum::default(), |sum, item| {
        sums.push(sum);
        add(sum, item)
    });
}
