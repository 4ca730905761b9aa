//! The scores that average over a row's neighbours, taking the edges as they come.

use std::sync::Mutex;

use super::Method;
use super::tally::Tally;
use crate::space::Copies;

/// The fixed-point weight of a neighbour that counts in full.
const ONE: u64 = 1 << 63;

/// More threads than this share their running sums, to bound the memory.
const MAX_LEDGERS: usize = 8;

#[derive(Clone, Copy, Default)]
struct Sums {
    degree: u64,
    /// The weight of the neighbours with another label.
    dissent: u128,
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
        let mut ledger = self.ledgers[thread % self.ledgers.len()]
            .lock()
            .expect("no holder of the lock panics");
        for (at, &other) in others.iter().enumerate() {
            // A length is costly in many dimensions, and only a differing label needs it.
            let mut weight = (self.method == Method::Count).then_some(ONE);
            let mut count = |end: usize, neighbor: usize| {
                let size = self.copies.count(neighbor) as u64;
                for (sums, slot) in ledger[self.tally.range(end)]
                    .iter_mut()
                    .zip(self.tally.at(end))
                {
                    sums.degree += size - u64::from(end == neighbor);
                    let differing = size - u64::from(self.tally.count(neighbor, slot.class));
                    if differing > 0 {
                        let weight = weight
                            .get_or_insert_with(|| (libm::exp(-length(at)) * ONE as f64) as u64);
                        sums.dissent += u128::from(differing) * u128::from(*weight);
                    }
                }
            };
            count(point, other as usize);
            if other as usize != point {
                count(other as usize, point);
            }
        }
    }

    /// The score of each slot.
    pub fn scores(self) -> Vec<f64> {
        let ledgers = self
            .ledgers
            .into_iter()
            .map(|ledger| ledger.into_inner().expect("no holder of the lock panics"));
        let ledgers: Vec<_> = ledgers.collect();
        let score = |slot: usize| {
            let whole: u128 = ledgers
                .iter()
                .map(|ledger| u128::from(ledger[slot].degree) * u128::from(ONE))
                .sum();
            let dissent: u128 = ledgers.iter().map(|ledger| ledger[slot].dissent).sum();
            (whole - dissent) as f64 / whole as f64
        };
        (0..self.tally.slots.len()).map(score).collect()
    }
}
