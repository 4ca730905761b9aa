//! The labels found at each distinct point.

use std::ops::Range;

use rayon::prelude::*;

use crate::space::{Copies, group_of_each_row};

/// One class at one point. Its rows all get the same score.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub class: u32,
    pub count: u32,
    /// Where its rows start in [`Tally::rows`].
    first: u32,
}

pub(super) struct Tally {
    /// Where each point's slots start.
    pub starts: Vec<usize>,
    /// Sorted by class within a point.
    pub slots: Vec<Slot>,
    pub slot_of_row: Vec<u32>,
    rows: Vec<u32>,
    /// Exceeds every class number.
    pub n_classes: usize,
}

impl Tally {
    /// The labels must be [`compact`](crate::space::labels::compact).
    pub fn new(labels: &[u32], copies: &Copies) -> Self {
        // Each row's point and label, side by side in the order of the slots.
        let members = (0..copies.n_points())
            .into_par_iter()
            .flat_map_iter(|point| {
                copies
                    .rows(point)
                    .iter()
                    .map(move |&row| (point as u32, labels[row as usize], row))
            });
        let mut members: Vec<(u32, u32, u32)> = members.collect();
        members
            .par_chunk_by_mut(|a, b| a.0 == b.0)
            .for_each(<[_]>::sort_unstable);

        let (mut starts, mut slots) = (
            Vec::with_capacity(copies.n_points() + 1),
            Vec::with_capacity(copies.n_points()),
        );
        let mut first = 0;
        for alike in members.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let ((point, class, _), count) = (alike[0], alike.len() as u32);
            starts.resize(point as usize + 1, slots.len());
            slots.push(Slot {
                class,
                count,
                first,
            });
            first += count;
        }
        starts.push(slots.len());
        let rows: Vec<u32> = members.par_iter().map(|member| member.2).collect();
        let rows_of =
            |slot: usize| &rows[slots[slot].first as usize..][..slots[slot].count as usize];
        Self {
            slot_of_row: group_of_each_row(rows.len(), slots.len(), rows_of),
            n_classes: labels
                .iter()
                .copied()
                .max()
                .map_or(0, |largest| largest as usize + 1),
            starts,
            slots,
            rows,
        }
    }

    #[inline]
    pub fn range(&self, point: usize) -> Range<usize> {
        self.starts[point]..self.starts[point + 1]
    }

    #[inline]
    pub fn at(&self, point: usize) -> &[Slot] {
        &self.slots[self.range(point)]
    }

    pub fn rows(&self, slot: &Slot) -> &[u32] {
        &self.rows[slot.first as usize..][..slot.count as usize]
    }

    /// The number of a point's rows that have this class.
    #[inline]
    pub fn count(&self, point: usize, class: u32) -> u32 {
        let slots = self.at(point);
        slots
            .binary_search_by_key(&class, |slot| slot.class)
            .map_or(0, |at| slots[at].count)
    }
}
