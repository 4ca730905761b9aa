//! Nearest points by a pass over all, in double precision.
//!
//! It is for points to which very many others are tied in single precision, as a tight clump is
//! when seen from outside.

use fearless_simd::{f64x8, prelude::*};

use super::edges_in_list::list_reach;
use super::shortlist::Shortlist;
use crate::simd::kernel::{Lanes, bits, differences, transpose};
use crate::space::Space;

const LANES: usize = 8;

/// Rows whose running sums fit the registers together.
const TOGETHER: usize = 4;

/// One point's nearest so far.
struct Leaders {
    /// Squared distances with their points.
    entries: Vec<(f64, usize)>,
    capacity: usize,
    /// The largest squared distance that can still belong in the list.
    bound: f64,
}

impl Leaders {
    #[inline(always)]
    fn offer(&mut self, squared: f64, point: usize, k: usize, space: &Space) {
        self.entries.push((squared, point));
        if self.entries.len() >= self.capacity {
            self.trim(k, space);
        }
    }

    fn trim(&mut self, k: usize, space: &Space) {
        if self.entries.len() >= k {
            let (_, last, _) = self
                .entries
                .select_nth_unstable_by_key(k - 1, |entry| entry.0.to_bits());
            self.bound = list_reach(last.0, space);
            self.entries.retain(|entry| entry.0 <= self.bound);
            // Growing with the ties keeps the total work linear.
            self.capacity = 2 * self.entries.len();
        }
    }
}

/// Makes the dropped ones among the `lists` of the points from `first` on.
#[inline(always)]
pub(in crate::search) fn remake_dropped<S: Simd>(
    simd: S,
    space: &Space,
    first: usize,
    k: usize,
    lists: &mut [Shortlist],
) {
    let origins: Vec<usize> = (first..first + lists.len())
        .filter(|&point| lists[point - first].is_dropped())
        .collect();
    let empty = |_| Leaders {
        entries: Vec::new(),
        capacity: 2 * k,
        bound: f64::INFINITY,
    };
    let mut leaders: Vec<Leaders> = origins.iter().map(empty).collect();
    for_each_tile(
        simd,
        space,
        &origins,
        #[inline(always)]
        |start, other, squared| {
            let leaders = &mut leaders[start..origins.len().min(start + LANES)];
            let bounds =
                std::array::from_fn(|lane| leaders.get(lane).map_or(-1.0, |own| own.bound));
            for lane in bits(
                squared
                    .simd_le(f64x8::load_array(simd, bounds))
                    .to_bitmask(),
            ) {
                if other != origins[start + lane] {
                    leaders[lane].offer(squared[lane], other, k, space);
                }
            }
        },
    );
    for (origin, mut leaders) in origins.into_iter().zip(leaders) {
        leaders.trim(k, space);
        let list = &mut lists[origin - first];
        list.reset(k);
        leaders
            .entries
            .iter()
            .for_each(|&(_, other)| list.offer(0, other));
    }
}

/// Passes `take` a place in `origins`, a point, and its squared distances to eight from there on.
#[inline(always)]
fn for_each_tile<S: Simd>(
    simd: S,
    space: &Space,
    origins: &[usize],
    mut take: impl FnMut(usize, usize, f64x8<S>),
) {
    let (n, starts) = (space.len(), (0..origins.len()).step_by(LANES));
    let Space::Coordinates(points) = space else {
        for (start, other) in starts.flat_map(|start| (0..n).map(move |other| (start, other))) {
            let origin = |lane: usize| origins[(start + lane).min(origins.len() - 1)];
            let squared = std::array::from_fn(|lane| space.squared(origin(lane), other));
            take(start, other, f64x8::load_array(simd, squared));
        }
        return;
    };
    let mut buffers: [Vec<f64>; LANES] = Default::default();
    let mut columns = vec![Lanes([0.0; LANES]); starts.len() * points.dimension];
    for (columns, origins) in columns
        .chunks_mut(points.dimension)
        .zip(origins.chunks(LANES))
    {
        let rows = origins.iter().zip(&mut buffers);
        transpose(
            rows.map(|(&origin, buffer)| points.row(origin, buffer)),
            columns,
        );
    }
    for first in (0..n).step_by(TOGETHER) {
        let mut rows: [&[f64]; TOGETHER] = [&[]; TOGETHER];
        for ((other, row), buffer) in (first..).zip(&mut rows).zip(&mut buffers) {
            *row = points.row(other.min(n - 1), buffer);
        }
        for (start, columns) in starts.clone().zip(columns.chunks(points.dimension)) {
            let tile: [f64x8<S>; TOGETHER] = differences(simd, rows, columns);
            for (other, squared) in (first..n).zip(tile) {
                take(start, other, squared);
            }
        }
    }
}
