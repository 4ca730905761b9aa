//! Every search against the exact definition, on small integers.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/common/mod.rs"]
mod common;

use gabriq::GraphOptions;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&[shape, rule, bound, unit], cells)) = data.split_first_chunk() else {
        return;
    };
    let (dimension, side) = (1 + usize::from(shape % 12), 2 + shape / 12);
    let row = |cells: &[u8]| cells.iter().map(|cell| i64::from(cell % side)).collect();
    let rows: Vec<Vec<i64>> = cells.chunks_exact(dimension).take(160).map(row).collect();
    let options = GraphOptions {
        power: [2.0, 4.0, f64::INFINITY][usize::from(rule % 3)],
        closed: rule > 127,
        max_neighbors: (bound > 127).then_some(1 + usize::from(bound % 16)),
        ..GraphOptions::default()
    };
    if !rows.is_empty() {
        common::assert_exact(
            &rows,
            f64::from(unit),
            [1.0, 0.1, 1e-300, 1e300][usize::from(unit % 4)],
            &options,
        );
    }
});
