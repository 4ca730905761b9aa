//! Joining edges that were found elsewhere, each by one or both of its ends.

use rayon::prelude::*;

use super::{INDEX_BYTES, lengths, store};
use crate::search::edges::{Edges, Sink};
use crate::space::Copies;
use crate::{Execution, Graph, Result};

/// The points whose edges are sent together.
const BATCH: usize = 1024;

/// The graph on the rows, in which copies are joined and share their neighbours.
///
/// `lists` holds some edges of each point, with their lengths, and need not be symmetric.
pub(crate) fn join_lists(
    lists: &Graph,
    point_of_row: &[u32],
    has_lengths: bool,
    execution: &Execution,
) -> Result<Graph> {
    let n = lists.n_rows();
    let copies = Copies::from_points(point_of_row, n)?;
    let send = |sink: Sink| {
        (0..n).into_par_iter().step_by(BATCH).try_for_each(|first| {
            let mut edges = Edges::default();
            for point in first..n.min(first + BATCH) {
                // An edge that both ends list is sent by the lower one.
                let others = lists.neighbors(point).iter().copied().filter(|&other| {
                    point < other as usize || lists.position(other as usize, point).is_none()
                });
                let among_copies = (copies.count(point) > 1).then_some(point as u32);
                edges.extend(point, others.chain(among_copies));
            }
            execution.check()?;
            sink(edges)
        })
    };
    let bytes_per_entry = INDEX_BYTES + if has_lengths { 8 } else { 0 };
    let mut graph = store(send, &copies, bytes_per_entry, execution)?;
    if has_lengths {
        let listed = lists.required_lengths()?;
        graph.lengths = Some(lengths(&graph, execution, |a, b| {
            let (a, b) = (point_of_row[a] as usize, point_of_row[b] as usize);
            let entry = lists.position(a, b).or_else(|| lists.position(b, a));
            entry.map_or(0.0, |entry| listed[entry])
        })?);
    }
    Ok(graph)
}
