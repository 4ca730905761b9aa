//! A slow, exact definition on small integers, shared by the property tests and the fuzzer.

pub mod scales;

use gabriq::{Execution, GraphOptions, Matrix, Search, SimdLevel, gabriel_graph};

fn squared(a: &[i64], b: &[i64]) -> i128 {
    a.iter().zip(b).map(|(a, b)| i128::from(a - b).pow(2)).sum()
}

/// Each row's neighbours, for a power of 2, 4 or infinity.
pub fn neighbors(rows: &[Vec<i64>], options: &GraphOptions) -> Vec<Vec<u32>> {
    let n = rows.len();
    let distances: Vec<Vec<i128>> = rows
        .iter()
        .map(|a| rows.iter().map(|b| squared(a, b)).collect())
        .collect();
    let cut = |i: usize| {
        let distinct = (0..n).filter(|&j| distances[i][j] > 0 && !distances[j][..j].contains(&0));
        let mut lengths: Vec<i128> = distinct.map(|j| distances[i][j]).collect();
        lengths.sort_unstable();
        options
            .max_neighbors
            .and_then(|k| lengths.get(k - 1).copied())
            .unwrap_or(i128::MAX)
    };
    let cuts: Vec<i128> = (0..n).map(cut).collect();
    let blocks = |ij: i128, ik: i128, jk: i128| {
        let (detour, direct) = match options.power {
            2.0 => (ik + jk, ij),
            4.0 => (ik * ik + jk * jk, ij * ij),
            _ => (ik.max(jk), ij),
        };
        ik > 0 && jk > 0 && (detour < direct || (options.closed && detour == direct))
    };
    let is_edge = |i: usize, j: usize| {
        let ij = distances[i][j];
        i != j
            && ij <= cuts[i].max(cuts[j])
            && !(0..n).any(|k| blocks(ij, distances[i][k], distances[j][k]))
    };
    (0..n)
        .map(|i| {
            (0..n)
                .filter(|&j| is_edge(i, j))
                .map(|j| j as u32)
                .collect()
        })
        .collect()
}

/// Every search at every SIMD level, and the tiles with hardly any memory.
pub fn executions() -> Vec<Execution> {
    let base = Execution::default;
    let mut all = vec![
        base(),
        Execution {
            search: Search::Tiles,
            working_memory: 600,
            ..base()
        },
    ];
    for simd in SimdLevel::available() {
        all.extend([Search::Tree, Search::Tiles].map(|search| Execution {
            search,
            simd,
            ..base()
        }));
    }
    all
}

/// Asserts that every execution finds the definition's graph on `(rows + shift) * unit`.
pub fn assert_exact(rows: &[Vec<i64>], shift: f64, unit: f64, options: &GraphOptions) {
    let values: Vec<f64> = rows
        .iter()
        .flatten()
        .map(|&value| (value as f64 + shift) * unit)
        .collect();
    let (x, expected) = (
        Matrix::new(&values, rows[0].len()).unwrap(),
        neighbors(rows, options),
    );
    for execution in executions() {
        let graph = gabriel_graph(x, options, &execution).unwrap();
        for (row, expected) in expected.iter().enumerate() {
            assert_eq!(
                graph.neighbors(row),
                expected,
                "row {row}, {options:?}, {execution:?}"
            );
        }
    }
}
