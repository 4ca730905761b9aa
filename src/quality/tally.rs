//! The labels found at each distinct point.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use crate::space::Copies;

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

/// Renumbers large labels, so that an array over the classes stays small.
pub(crate) fn compact(labels: &[u32]) -> Cow<'_, [u32]> {
    if labels
        .iter()
        .max()
        .is_none_or(|&largest| (largest as usize) < labels.len())
    {
        return labels.into();
    }
    let mut distinct = labels.to_vec();
    distinct.par_sort_unstable();
    distinct.dedup();
    labels
        .iter()
        .map(|&label| distinct.partition_point(|&other| other < label) as u32)
        .collect()
}

impl Tally {
    /// The labels must be [`compact`].
    pub fn new(labels: &[u32], copies: &Copies) -> Self {
        let mut tally = Self {
            starts: vec![0],
            slots: Vec::with_capacity(copies.n_points()),
            slot_of_row: vec![0; labels.len()],
            rows: Vec::with_capacity(labels.len()),
            n_classes: labels
                .iter()
                .max()
                .map_or(0, |&largest| largest as usize + 1),
        };
        let mut members = Vec::new();
        for point in 0..copies.n_points() {
            members.clear();
            members.extend(
                copies
                    .rows(point)
                    .iter()
                    .map(|&row| (labels[row as usize], row)),
            );
            members.sort_unstable();
            for alike in members.chunk_by(|a, b| a.0 == b.0) {
                for &(_, row) in alike {
                    tally.slot_of_row[row as usize] = tally.slots.len() as u32;
                }
                tally.slots.push(Slot {
                    class: alike[0].0,
                    count: alike.len() as u32,
                    first: tally.rows.len() as u32,
                });
                tally.rows.extend(alike.iter().map(|&(_, row)| row));
            }
            tally.starts.push(tally.slots.len());
        }
        tally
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
