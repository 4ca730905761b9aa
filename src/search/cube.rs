//! Corners of a box, as one-hot and boolean rows are. They lie on one sphere, so no corner is
//! inside the ball of two others, and their open graph is complete.

use rayon::prelude::*;

use crate::search::edges::{Edges, Sink};
use crate::space::Space;
use crate::{Execution, Result};

/// Whether no column has more than two values. No term of the rule can then be negative.
pub(super) fn has_only_corners(space: &Space) -> bool {
    let Space::Coordinates(points) = space else {
        return false;
    };
    let mut buffer = Vec::new();
    let first = points.row(0, &mut buffer).to_vec();
    let mut second = first.clone();
    (1..points.len()).all(|point| {
        let sides = first.iter().zip(&mut second);
        points
            .row(point, &mut buffer)
            .iter()
            .zip(sides)
            .all(|(&value, (&first, second))| {
                if *second == first {
                    *second = value;
                }
                value == first || value == *second
            })
    })
}

/// Sends every pair of `n` points to `sink`.
pub(super) fn edges(n: usize, execution: &Execution, sink: Sink) -> Result<()> {
    let progress = execution.begin(n);
    (0..n).par_bridge().try_for_each(|point| {
        let mut edges = Edges::default();
        edges.extend(point, point as u32 + 1..n as u32);
        progress.advance(1)?;
        sink(edges)
    })
}
