//! The clustering indices.

mod common;

use criterion::{Criterion, criterion_group, criterion_main};
use gabriq::{
    Execution, Matrix, Metric, calinski_harabasz_score, davies_bouldin_score, silhouette_samples,
};

fn indices(criterion: &mut Criterion) {
    let execution = Execution::default();
    for (n, dimension, k) in [
        (10_000, 3, 10),
        (10_000, 15, 10),
        (10_000, 16, 400),
        (3000, 384, 10),
    ] {
        let (values, labels) = common::blobs(n, dimension, k);
        let x = Matrix::new(&values, dimension).unwrap();
        criterion.bench_function(
            &format!("silhouette/{n}x{dimension}, {k} clusters"),
            |bencher| {
                bencher.iter(|| {
                    silhouette_samples(x, &labels, Metric::Euclidean, &execution).unwrap()
                });
            },
        );
    }
    let (values, labels) = common::blobs(1_000_000, 16, 10);
    let x = Matrix::new(&values, 16).unwrap();
    criterion.bench_function("davies_bouldin/1000000x16", |bencher| {
        bencher.iter(|| davies_bouldin_score(x, &labels, &execution).unwrap());
    });
    criterion.bench_function("calinski_harabasz/1000000x16", |bencher| {
        bencher.iter(|| calinski_harabasz_score(x, &labels, &execution).unwrap());
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = indices
}
criterion_main!(benches);
