//! From a stream of edges to a stored graph.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::edges::Edges;
use crate::execution::{locked, vectorized};
use crate::graph::fill_rows;
use crate::kernel::bits;
use crate::memory::{Meter, NEGLIGIBLE, ensure_room};
use crate::search::{Searcher, arrange};
use crate::space::Copies;
use crate::{Execution, Graph, GraphOptions, Matrix, Result};

/// Bytes per directed entry: half an edge in transit, an index, and a flag for the caller.
const INDEX_BYTES: u64 = 2 + 4 + 1;

/// Builds the Gabriel graph of the rows of `x`.
///
/// Copies of a row are joined to each other and share their neighbours.
///
/// # Errors
/// If `x` or `options` is malformed, the graph cannot fit in memory, or the call is cancelled.
pub fn gabriel_graph(x: Matrix, options: &GraphOptions, execution: &Execution) -> Result<Graph> {
    let (space, copies) = arrange(x, options, execution)?;
    let bytes_per_entry = INDEX_BYTES + if options.lengths { 8 } else { 0 };
    let searcher = Searcher::new(&space, &copies, options, execution);
    let mut graph = assemble(&searcher, &copies, bytes_per_entry)?;
    drop(searcher);
    if options.lengths {
        let points = copies.point_of_each_row();
        let length = |a: usize, b: usize| space.distance(points[a] as usize, points[b] as usize);
        graph.lengths = Some(lengths(&graph, execution, length)?);
    }
    Ok(graph)
}

/// The length of every entry of `graph`.
pub(crate) fn lengths(
    graph: &Graph,
    execution: &Execution,
    length: impl Fn(usize, usize) -> f64 + Sync,
) -> Result<Vec<f64>> {
    let mut lengths = vec![0.0; graph.indices.len()];
    fill_rows(
        &graph.indptr,
        &mut lengths,
        execution,
        |(), row, lengths| {
            vectorized!(execution, _ => for (slot, &other) in lengths.iter_mut().zip(graph.neighbors(row)) {
                *slot = length(row, other as usize);
            });
        },
    )?;
    Ok(lengths)
}

/// Runs the search and stores its edges, with `vertices` standing for each point.
///
/// Where one vertex stands for a point with copies, it gets an entry on the diagonal.
pub(crate) fn assemble(
    searcher: &Searcher,
    vertices: &Copies,
    bytes_per_entry: u64,
) -> Result<Graph> {
    let n = vertices.n_rows() as u64;
    if (n * n).saturating_mul(bytes_per_entry) > NEGLIGIBLE
        && ensure_room(n * n, bytes_per_entry, 0).is_err()
    {
        ensure_room(searcher.fewest_entries(vertices)?, bytes_per_entry, 0)?;
    }
    let batches = collect(searcher, vertices, bytes_per_entry)?;
    let (indptr, mut indices) = scatter(batches, vertices, searcher.execution)?;
    fill_rows(&indptr, &mut indices, searcher.execution, |seen, _, row| {
        sort_row(row, vertices.n_rows(), seen);
    })?;
    Ok(Graph {
        indptr,
        indices,
        lengths: None,
    })
}

/// Gathers the edges, and stops as soon as the graph that they make cannot fit.
fn collect(searcher: &Searcher, vertices: &Copies, bytes_per_entry: u64) -> Result<Vec<Edges>> {
    let (batches, meter) = (Mutex::new(Vec::new()), Meter::new(bytes_per_entry));
    searcher.run(&|mut edges| {
        edges.shrink_to_fit();
        let mut entries = 0;
        for_each_direction(&edges, |point, other| {
            entries += vertices.count(point) * vertices.count(other)
        });
        meter.add(entries, 4 * edges.len())?;
        locked(&batches).push(edges);
        Ok(())
    })?;
    Ok(std::mem::take(&mut locked(&batches)))
}

#[inline(always)]
fn for_each_direction(edges: &Edges, mut visit: impl FnMut(usize, usize)) {
    for (point, others) in edges.runs() {
        for &other in others {
            visit(point, other as usize);
            if other as usize != point {
                visit(other as usize, point);
            }
        }
    }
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
            for_each_direction(edges, |point, other| counts[point] += added(point, other));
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
                for_each_direction(
                    edges,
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

/// Sorts distinct values below `n`; a full row goes through a bit set, in linear time.
pub(crate) fn sort_row(row: &mut [u32], n: usize, seen: &mut Vec<u64>) {
    if row.len() < 32.max(n / 512) {
        return row.sort_unstable();
    }
    seen.resize(n.div_ceil(64), 0);
    for &value in row.iter() {
        seen[value as usize / 64] |= 1 << (value % 64);
    }
    let mut filled = 0;
    for (index, word) in seen.iter_mut().enumerate() {
        for bit in bits(std::mem::take(word)) {
            row[filled] = (64 * index + bit) as u32;
            filled += 1;
        }
    }
}
