//! Sets of near copies, by single linkage.
//!
//! The minimum spanning tree lies within the Gabriel graph, so the graph's
//! edges give the components of single linkage. Prim's algorithm, started anywhere in a clump,
//! takes in the whole clump before it leaves. It is therefore run from each point, for as long as
//! one of that point's edges could still be the way out. Most points stop at their first edge.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::NeighborGraph;
use crate::error::require;
use crate::{Execution, Result};

/// The edges that leave a growing component: the bits of each length, and its far end.
type Frontier = BinaryHeap<Reverse<(u32, u32)>>;

impl NeighborGraph {
    /// For each row, the smallest point number in its clump, or its own point's number.
    ///
    /// A clump is a component of single linkage with 2 to `max_size` points, whose longest tree
    /// edge is less than `ratio` times the shortest edge that leaves it. Of nested clumps the
    /// largest counts. The graph holds all the edges needed if `max_size` is within its bound.
    ///
    /// # Errors
    /// Unless `ratio` is from 0 to 1, or if the call is cancelled.
    pub fn clumps(&self, ratio: f64, max_size: usize, execution: &Execution) -> Result<Vec<u32>> {
        require!(
            (0.0..=1.0).contains(&ratio),
            "ratio must be from 0 to 1, got {ratio}"
        );
        let points = 0..self.graph.n_rows() as u32;
        let smallest: Vec<AtomicU32> = points.clone().map(AtomicU32::new).collect();
        points.into_par_iter().try_for_each_init(
            || (Vec::new(), Frontier::new()),
            |(members, frontier), start| {
                let clump = self.clump_from(start, ratio, max_size, members, frontier);
                // Clumps are nested or disjoint, so the largest has the smallest number.
                let first = clump.iter().copied().min().unwrap_or(start);
                for &member in clump {
                    smallest[member as usize].fetch_min(first, Relaxed);
                }
                execution.check()
            },
        )?;
        Ok(self.per_row(|point| smallest[point].load(Relaxed)))
    }

    /// A clump around `start`, which holds any whose shortest way out is from `start`.
    fn clump_from<'a>(
        &self,
        start: u32,
        ratio: f64,
        max_size: usize,
        members: &'a mut Vec<u32>,
        frontier: &mut Frontier,
    ) -> &'a [u32] {
        let edges = |point: u32| {
            let entries = self.graph.entries(point as usize);
            entries
                .map(|entry| (self.lengths[entry], self.graph.indices[entry]))
                .filter(move |&(_, other)| other != point)
        };
        let is_gap = |inner: f32, outer: f32| f64::from(inner) < ratio * f64::from(outer);
        let longest_way_out = edges(start).fold(0.0, |longest, edge| edge.0.max(longest));
        if !edges(start).any(|(length, _)| is_gap(length, longest_way_out)) {
            return &[];
        }
        members.clear();
        frontier.clear();
        frontier.push(Reverse((0, start)));
        let (mut longest_inner, mut size) = (0.0, 0);
        while let Some(Reverse((bits, point))) = frontier.pop() {
            if members.contains(&point) {
                continue;
            }
            let length = f32::from_bits(bits);
            if is_gap(longest_inner, length) {
                size = members.len();
            }
            longest_inner = length.max(longest_inner);
            if members.len() >= max_size || !is_gap(longest_inner, longest_way_out) {
                break;
            }
            members.push(point);
            frontier.extend(edges(point).map(|(length, other)| Reverse((length.to_bits(), other))));
        }
        &members[..size]
    }
}
