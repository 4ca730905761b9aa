//! Every entry point on arbitrary floats: no panic, no NaN, and one answer from both searches.
#![no_main]

use gabriq::*;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&[shape, rule, bound], cells)) = data.split_first_chunk() else {
        return;
    };
    let dimension = 1 + usize::from(shape % 8);
    // Two bytes reach every exponent, and a third the last bits.
    let float =
        |&[high, low, last]: &[u8; 3]| f64::from_be_bytes([high, low, 0, 0, 0, 0, 0, last % 4]);
    let mut values: Vec<f64> = cells
        .as_chunks()
        .0
        .iter()
        .take(150 * dimension)
        .map(float)
        .collect();
    values.truncate(values.len() / dimension * dimension);
    let Ok(x) = Matrix::new(&values, dimension) else {
        return;
    };
    let labels: Vec<u32> = cells[..x.n_rows()]
        .iter()
        .map(|&cell| u32::from(cell % 3))
        .collect();
    let options = GraphOptions {
        metric: [Metric::Euclidean, Metric::Cosine, Metric::Precomputed]
            [usize::from(shape / 8 % 3)],
        power: [2.0, 2.0, 3.0, f64::INFINITY][usize::from(rule % 4)],
        closed: rule > 127,
        max_neighbors: (bound > 127).then_some(1 + usize::from(bound % 8)),
        ..GraphOptions::default()
    };
    let [tree, tiles] = [Search::Tree, Search::Tiles].map(|search| Execution {
        search,
        ..Execution::default()
    });
    assert_eq!(
        gabriel_graph(x, &options, &tree),
        gabriel_graph(x, &options, &tiles)
    );
    assert_eq!(
        gabriel_neighbors(x, x, &options, &tree),
        gabriel_neighbors(x, x, &options, &tiles)
    );

    let method = [Method::Rank, Method::Exp, Method::Count][usize::from(bound % 3)];
    let results = [
        quality_samples(x, &labels, method, &options, &tree),
        quality_samples_against((x, &labels), (x, &labels), method, &options, &tree),
        rank_votes(x, &labels, 2, &options, &tree).map(|votes| votes.shares),
        silhouette_samples(x, &labels, options.metric, &tree),
        davies_bouldin_score(x, &labels, &tree).map(|score| vec![score]),
        calinski_harabasz_score(x, &labels, &tree).map(|score| vec![score]),
        support_votes(x, (x, &labels), &[[0, 1]], 3, 1.0, &tree),
    ];
    for (index, values) in results.iter().enumerate() {
        assert!(
            !values.iter().flatten().any(|value| value.is_nan()),
            "NaN from entry point {index}"
        );
    }
});
