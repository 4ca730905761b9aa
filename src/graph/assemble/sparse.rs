//! Storing a sparse graph, by a counting sort of its entries.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::graph::fill_rows;
use crate::runtime::execution::vectorized;
use crate::search::edges::Edges;
use crate::simd::sorting::sort_row;
use crate::space::Copies;
use crate::{Execution, Result};

/// The arrays `indptr` and `indices`, with `vertices` standing for each point.
pub(super) fn csr(
    batches: Vec<Edges>,
    vertices: &Copies,
    execution: &Execution,
) -> Result<(Vec<usize>, Vec<u32>)> {
    let (indptr, mut indices) = scatter(batches, vertices, execution)?;
    fill_rows(&indptr, &mut indices, execution, |seen, _, row| {
        vectorized!(execution, _ => sort_row(row, vertices.n_rows(), seen));
    })?;
    Ok((indptr, indices))
}

/// A parallel counting sort of the entries by row. Each share of the batches has its own
/// cursors, so no two threads write to one place.
fn scatter(
    batches: Vec<Edges>,
    vertices: &Copies,
    execution: &Execution,
) -> Result<(Vec<usize>, Vec<u32>)> {
    const MAX_SHARES: usize = 8;
    let n_shares = rayon::current_num_threads().min(MAX_SHARES);
    let share = |index: usize| {
        batches
            .chunks(batches.len().div_ceil(n_shares).max(1))
            .nth(index)
            .into_iter()
            .flatten()
    };
    let added = |point: usize, other: usize| {
        let count = vertices.count(other);
        count - usize::from(point == other && count > 1)
    };

    let cursors = (0..n_shares).into_par_iter().map(|index| {
        let mut counts = vec![0; vertices.n_points()];
        for edges in share(index) {
            edges.for_each_direction(|point, other| counts[point] += added(point, other));
            execution.check()?;
        }
        Ok(counts)
    });
    let mut cursors: Vec<Vec<usize>> = cursors.collect::<Result<_>>()?;

    let indptr: Vec<AtomicUsize> = bytemuck::zeroed_vec(vertices.n_rows() + 1);
    (0..vertices.n_points()).into_par_iter().for_each(|point| {
        let degree = cursors.iter().map(|counts| counts[point]).sum();
        for &row in vertices.rows(point) {
            indptr[row as usize + 1].store(degree, Relaxed);
        }
    });
    let mut indptr: Vec<usize> = indptr.into_iter().map(AtomicUsize::into_inner).collect();
    for row in 0..vertices.n_rows() {
        indptr[row + 1] += indptr[row];
    }
    // A cursor points into the first of its point's rows.
    let first_start = |point: usize| indptr[vertices.rows(point)[0] as usize];
    let mut next: Vec<usize> = (0..vertices.n_points())
        .into_par_iter()
        .map(first_start)
        .collect();
    for counts in &mut cursors {
        counts
            .par_iter_mut()
            .zip(&mut next)
            .for_each(|(count, next)| (*count, *next) = (*next, *next + *count));
    }
    drop(next);

    let indices: Vec<AtomicU32> = bytemuck::zeroed_vec(indptr[vertices.n_rows()]);
    let write = |cursors: &mut [usize], point: usize, other: usize| {
        let offset = cursors[point] - first_start(point);
        cursors[point] += added(point, other);
        for &row in vertices
            .rows(point)
            .iter()
            .take_while(|_| execution.check().is_ok())
        {
            let is_loop = |other: u32| other == row && vertices.count(point) > 1;
            let others = vertices
                .rows(other)
                .iter()
                .filter(|&&other| !is_loop(other));
            for (slot, &other) in indices[indptr[row as usize] + offset..].iter().zip(others) {
                slot.store(other, Relaxed);
            }
        }
    };
    cursors
        .into_par_iter()
        .enumerate()
        .try_for_each(|(index, mut cursors)| {
            share(index).try_for_each(|edges| {
                edges.for_each_direction(
                    #[inline(always)]
                    |point, other| {
                        if let ([_], &[row]) = (vertices.rows(point), vertices.rows(other)) {
                            indices[cursors[point]].store(row, Relaxed);
                            cursors[point] += 1;
                        } else {
                            write(&mut cursors, point, other);
                        }
                    },
                );
                execution.check()
            })
        })?;
    Ok((
        indptr,
        indices.into_iter().map(AtomicU32::into_inner).collect(),
    ))
}
