//! Rows of very different scales, on which the searches must agree with each other.

use gabriq::{GraphOptions, Matrix, gabriel_graph, gabriel_neighbors};

/// Clumps within clumps, far apart, and missing-value codes: each recipe makes one group of rows.
///
/// A recipe is the group's size, the decimal exponents of its width and of its distance from an
/// earlier row, and bits that choose whole numbers and a move in one column only.
pub fn rows(dimension: usize, recipes: &[[u8; 4]], seed: u64) -> Vec<f64> {
    const EXPONENTS: [i32; 16] = [
        -40, -26, -14, -10, -7, -5, -3, 0, 0, 0, 3, 4, 6, 20, 38, 100,
    ];
    let (mut rng, mut values) = (fastrand::Rng::with_seed(seed), vec![0.0; dimension]);
    for &[size, width, distance, kind] in recipes {
        let [width, distance] =
            [width, distance].map(|at| 10f64.powi(EXPONENTS[usize::from(at % 16)]));
        let mut centre =
            values[rng.usize(..values.len() / dimension) * dimension..][..dimension].to_vec();
        for value in centre
            .iter_mut()
            .take(if kind & 1 == 0 { dimension } else { 1 })
        {
            *value += distance * f64::from(rng.i8(-4..=4));
        }
        for _ in 0..size % 100 {
            let mut offset = || {
                if kind & 2 == 0 {
                    rng.f64()
                } else {
                    rng.u8(..3).into()
                }
            };
            values.extend(centre.iter().map(|centre| centre + width * offset()));
        }
    }
    values
}

/// Asserts that every execution finds the same edges, among the rows and from new ones.
///
/// The tree, which works in the coordinates of each cell, shares no estimate with the tiles.
pub fn assert_searches_agree(values: &[f64], dimension: usize, options: &GraphOptions) {
    let x = Matrix::new(values, dimension).unwrap();
    let known = values.len().div_ceil(2 * dimension) * dimension;
    let known = Matrix::new(&values[..known], dimension).unwrap();
    let mut results = super::executions().into_iter().map(|execution| {
        let graph = gabriel_graph(x, options, &execution).unwrap();
        let of_new_rows = gabriel_neighbors(x, known, options, &execution).unwrap();
        (graph, of_new_rows, execution)
    });
    let expected = results.next().unwrap();
    for (graph, of_new_rows, execution) in results {
        assert!(graph == expected.0, "the graph under {execution:?}");
        assert!(of_new_rows == expected.1, "new rows under {execution:?}");
    }
}
