//! Finding copies among rows that are never in memory together.

use rayon::prelude::*;

use super::copies::word;
use super::rows::Rows;

/// 128 bits for each row, which the rows that [`Copies`](super::Copies) would group share.
pub(crate) fn fingerprints(mut rows: Rows) -> Vec<[u64; 2]> {
    // Each part of the data would have a scale of its own.
    rows.scale = 1.0;
    let buffer = || vec![0.0; rows.dimension()];
    let all = (0..rows.len()).into_par_iter();
    all.map_init(buffer, |values, row| {
        rows.read(row, values);
        let mut halves = [0u64; 2];
        for (column, &value) in (0u64..).zip(&*values) {
            let mixed = mix(word(value));
            for (half, sum) in (1..).zip(&mut halves) {
                let salt = mix(2 * column + half);
                *sum = sum.wrapping_add(mix(mixed.wrapping_add(salt)));
            }
        }
        halves
    })
    .collect()
}

/// The finaliser of SplitMix64: a bijection in which each bit moves all others.
fn mix(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    word = (word ^ word >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    word ^ word >> 31
}
