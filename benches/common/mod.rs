//! Seeded inputs for the benchmarks.

/// Rows scattered with unit variance around `n_blobs` centres, with each row's blob.
pub fn blobs(n: usize, dimension: usize, n_blobs: u32) -> (Vec<f64>, Vec<u32>) {
    let mut rng = fastrand::Rng::with_seed(0);
    let labels: Vec<u32> = (0..n).map(|_| rng.u32(..n_blobs)).collect();
    // The Box-Muller transform.
    let mut normal =
        || (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    let centres: Vec<f64> = (0..n_blobs as usize * dimension)
        .map(|_| 4.0 * normal())
        .collect();
    let centre_of = |&label: &u32| &centres[label as usize * dimension..][..dimension];
    (
        labels
            .iter()
            .flat_map(centre_of)
            .map(|centre| centre + normal())
            .collect(),
        labels,
    )
}
