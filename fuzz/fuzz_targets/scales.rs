//! Every search on clumps of very different scales. Run it with limits on time and memory.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/common/mod.rs"]
mod common;

use gabriq::GraphOptions;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&[shape, rule, bound, seed], recipes)) = data.split_first_chunk() else {
        return;
    };
    let (dimension, recipes) = (1 + usize::from(shape % 48), recipes.as_chunks().0);
    let options = GraphOptions {
        power: [2.0, 2.0, 4.0, f64::INFINITY][usize::from(rule % 4)],
        closed: rule > 127,
        max_neighbors: (bound > 127).then_some(1 + usize::from(bound % 32)),
        ..GraphOptions::default()
    };
    let values = common::scales::rows(dimension, &recipes[..recipes.len().min(8)], seed.into());
    common::scales::assert_searches_agree(&values, dimension, &options);
});
