//! The scores that average over a row's neighbours, taking the edges as they come.

use std::cell::LazyCell;
use std::sync::Mutex;

use super::Method;
use super::tally::Tally;
use crate::runtime::execution::locked;
use crate::space::Copies;

/// The fixed-point weight of a neighbour that counts in full.
const ONE: u64 = 1 << 63;

/// More threads than this share their running sums, to bound the memory.
const MAX_LEDGERS: usize = 8;

/// What a row's score needs of its neighbours.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    degree: u64,
    /// The weight of the neighbours with another label.
    dissent: u128,
}

impl Sums {
    /// Counts `size` neighbours, of which so many are `differing`.
    #[inline]
    pub fn add(&mut self, size: usize, differing: usize, weight: impl FnOnce() -> u64) {
        self.degree += size as u64;
        if differing > 0 {
            self.dissent += differing as u128 * u128::from(weight());
        }
    }

    pub fn score(self) -> f64 {
        let whole = u128::from(self.degree) * u128::from(ONE);
        (whole - self.dissent) as f64 / whole as f64
    }
}

/// The weight of a neighbour with another label.
#[inline]
pub(super) fn weight(method: Method, length: impl FnOnce() -> f64) -> u64 {
    if method == Method::Count {
        ONE
    } else {
        (libm::exp(-length()) * ONE as f64) as u64
    }
}

pub(super) struct Shares<'a> {
    method: Method,
    tally: &'a Tally,
    copies: &'a Copies,
    /// Running sums for every slot, one set per thread.
    ledgers: Vec<Mutex<Vec<Sums>>>,
}

impl<'a> Shares<'a> {
    pub fn new(method: Method, tally: &'a Tally, copies: &'a Copies) -> Self {
        let n_ledgers = rayon::current_num_threads().min(MAX_LEDGERS);
        let ledgers = (0..n_ledgers).map(|_| Mutex::new(vec![Sums::default(); tally.slots.len()]));
        Self {
            method,
            tally,
            copies,
            ledgers: ledgers.collect(),
        }
    }

    /// Counts the edges from `point` to `others` at both ends. `length` takes a place in `others`.
    pub fn add(&self, point: usize, others: &[u32], length: impl Fn(usize) -> f64) {
        let thread = rayon::current_thread_index().unwrap_or(0);
        let mut ledger = locked(&self.ledgers[thread % self.ledgers.len()]);
        for (at, &other) in others.iter().enumerate() {
            // A length is costly in many dimensions, and only a differing label needs it.
            let weight = LazyCell::new(|| weight(self.method, || length(at)));
            let mut count = |end: usize, neighbor: usize| {
                let size = self.copies.count(neighbor);
                for (sums, slot) in ledger[self.tally.range(end)]
                    .iter_mut()
                    .zip(self.tally.at(end))
                {
                    let differing = size - self.tally.count(neighbor, slot.class) as usize;
                    sums.add(size - usize::from(end == neighbor), differing, || *weight);
                }
            };
            count(point, other as usize);
            if other as usize != point {
                count(other as usize, point);
            }
        }
    }

    /// The score of each slot.
    pub fn scores(&self) -> Vec<f64> {
        let ledgers: Vec<_> = self.ledgers.iter().map(locked).collect();
        let total = |slot: usize| Sums {
            degree: ledgers.iter().map(|ledger| ledger[slot].degree).sum(),
            dissent: ledgers.iter().map(|ledger| ledger[slot].dissent).sum(),
        };
        (0..self.tally.slots.len())
            .map(|slot| total(slot).score())
            .collect()
    }
}
