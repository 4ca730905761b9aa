//! From a stream of edges to a stored graph.

mod dense;
#[cfg(feature = "python")]
pub(crate) mod lists;
mod sparse;

use std::sync::Mutex;

use crate::graph::fill_rows;
use crate::runtime::execution::{locked, vectorized};
use crate::runtime::memory::{Meter, NEGLIGIBLE, ensure_room};
use crate::search::edges::{Edges, Sink};
use crate::search::{Searcher, distinct_points};
use crate::space::Copies;
use crate::{Execution, Graph, GraphOptions, Matrix, Result};

/// Bytes per directed entry: half an edge in transit, an index, and a flag for the caller.
const INDEX_BYTES: u64 = 2 + 4 + 1;

/// Once one pair in so many is an edge, a bit for each pair takes less room than the edges do.
const DENSE: u64 = 16;

/// Builds the Gabriel graph of the rows of `x`.
///
/// Copies of a row are joined to each other and share their neighbours.
///
/// # Errors
/// If `x` or `options` is malformed, the graph cannot fit in memory, or the call is cancelled.
pub fn gabriel_graph(x: Matrix, options: &GraphOptions, execution: &Execution) -> Result<Graph> {
    let (space, copies) = distinct_points(x, options, execution)?;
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
    store(
        |sink| searcher.run(sink),
        vertices,
        bytes_per_entry,
        searcher.execution,
    )
}

/// Stores the edges that `send` gives to its sink.
fn store(
    send: impl FnOnce(Sink) -> Result<()>,
    vertices: &Copies,
    bytes_per_entry: u64,
    execution: &Execution,
) -> Result<Graph> {
    let (n, meter) = (vertices.n_rows() as u64, Meter::new(bytes_per_entry));
    let batches = collect(send, vertices, &meter)?;
    let (indptr, indices) = if meter.entries() > n * n / DENSE {
        dense::csr(batches, vertices, execution)?
    } else {
        sparse::csr(batches, vertices, execution)?
    };
    Ok(Graph {
        indptr,
        indices,
        lengths: None,
    })
}

/// Gathers the edges, and stops as soon as the graph that they make cannot fit.
fn collect(
    send: impl FnOnce(Sink) -> Result<()>,
    vertices: &Copies,
    meter: &Meter,
) -> Result<Vec<Edges>> {
    let batches = Mutex::new(Vec::new());
    send(&|mut edges| {
        edges.shrink_to_fit();
        let mut entries = 0;
        edges.for_each_direction(|point, other| {
            entries += vertices.count(point) * vertices.count(other)
        });
        meter.add(entries, 4 * edges.len())?;
        locked(&batches).push(edges);
        Ok(())
    })?;
    Ok(std::mem::take(&mut locked(&batches)))
}
