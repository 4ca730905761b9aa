//! The two searches, the choice between them, and the scores.

mod common;

use criterion::{Criterion, criterion_group, criterion_main};
use gabriq::{Execution, GraphOptions, Matrix, Method, Search, gabriel_graph, quality_samples};

/// Rows, columns and blobs.
type Shape = (usize, usize, u32);

fn time_graphs(
    criterion: &mut Criterion,
    name: &str,
    shapes: &[Shape],
    searches: &[Search],
    max_neighbors: Option<usize>,
) {
    let mut group = criterion.benchmark_group(name);
    let options = GraphOptions {
        max_neighbors,
        ..GraphOptions::default()
    };
    for &(n, dimension, n_blobs) in shapes {
        let (values, _) = common::blobs(n, dimension, n_blobs);
        let x = Matrix::new(&values, dimension).unwrap();
        for &search in searches {
            let execution = Execution {
                search,
                ..Execution::default()
            };
            group.bench_function(
                format!("{n}x{dimension}, {n_blobs} blobs, {search:?}"),
                |bencher| {
                    bencher.iter(|| gabriel_graph(x, &options, &execution).unwrap());
                },
            );
        }
    }
}

fn searches(criterion: &mut Criterion) {
    let all = [Search::Tree, Search::Tiles, Search::Auto];
    time_graphs(
        criterion,
        "small",
        &[(150, 2, 3), (150, 4, 3), (150, 64, 3)],
        &[Search::Auto],
        None,
    );
    time_graphs(
        criterion,
        "tree",
        &[(200_000, 2, 1), (50_000, 3, 20), (20_000, 4, 1)],
        &[Search::Tree],
        None,
    );
    time_graphs(
        criterion,
        "tiles",
        &[(2000, 32, 1), (5000, 16, 20), (2500, 384, 77)],
        &[Search::Tiles],
        None,
    );
    time_graphs(
        criterion,
        "crossover",
        &[(2000, 4, 1), (5000, 5, 1), (10_000, 5, 200)],
        &all,
        None,
    );
    time_graphs(
        criterion,
        "bounded",
        &[(10_000, 6, 1), (20_000, 8, 1), (5000, 128, 20)],
        &all,
        Some(30),
    );
}

fn scores(criterion: &mut Criterion) {
    let (values, labels) = common::blobs(20_000, 4, 10);
    let (x, execution) = (Matrix::new(&values, 4).unwrap(), Execution::default());
    for (method, max_neighbors) in [
        (Method::Rank, Some(30)),
        (Method::Exp, None),
        (Method::Count, None),
    ] {
        let options = GraphOptions {
            max_neighbors,
            ..GraphOptions::default()
        };
        criterion.bench_function(&format!("scores/20000x4, {method:?}"), |bencher| {
            bencher.iter(|| quality_samples(x, &labels, method, &options, &execution).unwrap());
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .measurement_time(std::time::Duration::from_secs(2))
        .warm_up_time(std::time::Duration::from_millis(300));
    targets = searches, scores
}
criterion_main!(benches);
