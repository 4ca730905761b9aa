//! The crate's public functions, without Python.

mod common;

use gabriq::{
    Error, Execution, Graph, GraphOptions, Matrix, Method, Metric, calinski_harabasz_score,
    davies_bouldin_score, gabriel_graph, gabriel_neighbors, quality_samples, quality_samples_on,
    quality_samples_on_points, silhouette_samples,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Small integers, which force ties and copies.
fn lattice() -> impl Strategy<Value = Vec<Vec<i64>>> {
    let dimension = prop_oneof![1..6usize, 6..40usize];
    (dimension, prop::sample::select(vec![2i64, 3, 6, 30])).prop_flat_map(|(dimension, side)| {
        prop::collection::vec(prop::collection::vec(0..side, dimension), 2..260)
    })
}

fn options() -> impl Strategy<Value = GraphOptions<'static>> {
    let power = prop::sample::select(vec![2.0, 2.0, 4.0, f64::INFINITY]);
    (power, any::<bool>(), prop::option::of(1..12usize)).prop_map(
        |(power, closed, max_neighbors)| GraphOptions {
            power,
            closed,
            max_neighbors,
            ..GraphOptions::default()
        },
    )
}

fn floats(rows: &[Vec<i64>]) -> Vec<f64> {
    rows.iter().flatten().map(|&value| value as f64).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_search_matches_the_definition_in_any_units(
        rows in lattice(),
        options in options(),
        shift in -50..50i32,
        unit in prop::sample::select(vec![1.0, 0.1, -2.54, 1e-200, 1e200]),
    ) {
        common::assert_exact(&rows, shift.into(), unit, &options);
    }

    #[test]
    fn every_search_agrees_on_mixed_scales(
        dimension in prop_oneof![1..6usize, 6..40usize],
        recipes in prop::collection::vec(any::<[u8; 4]>(), 1..6),
        seed: u64,
        options in options(),
    ) {
        let values = common::scales::rows(dimension, &recipes, seed);
        common::scales::assert_searches_agree(&values, dimension, &options);
    }

    #[test]
    fn scores_ignore_row_order_and_threads(rows in lattice(), n_threads in 1..5usize) {
        let labels: Vec<u32> = (0..rows.len() as u32).map(|row| row % 3 * 1_000_000).collect();
        let (reversed_rows, reversed_labels): (Vec<_>, Vec<u32>) = rows.iter().cloned().zip(&labels).rev().unzip();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(n_threads).build().unwrap();
        let options = GraphOptions { max_neighbors: Some(30), lengths: true, ..GraphOptions::default() };
        let (values, reversed_values, execution) = (floats(&rows), floats(&reversed_rows), Execution::default());
        let x = Matrix::new(&values, rows[0].len())?;
        let reversed = Matrix::new(&reversed_values, rows[0].len())?;
        let graph = gabriel_graph(x, &options, &execution)?;
        for method in [Method::Rank, Method::Exp, Method::Count] {
            let mut scores = pool.install(|| {
                quality_samples(reversed, &reversed_labels, method, &options, &execution)
            })?;
            scores.reverse();
            prop_assert!(scores.iter().all(|score| (0.0..=1.0).contains(score)));
            prop_assert_eq!(scores, quality_samples_on(&graph, &labels, method, &execution)?);
        }
    }

    #[test]
    fn the_vote_between_two_labels_is_the_rank_score(rows in lattice()) {
        let (values, execution) = (floats(&rows), Execution::default());
        let (x, options) = (Matrix::new(&values, rows[0].len())?, GraphOptions::default());
        let labels: Vec<u32> = (0..rows.len() as u32).map(|row| row % 2).collect();
        let votes = gabriq::rank_votes(x, &labels, 2, &options, &execution)?;
        let scores = quality_samples(x, &labels, Method::Rank, &options, &execution)?;
        for (row, score) in scores.into_iter().enumerate() {
            let own = (2 * row..2 * row + 2).filter(|&at| votes.classes[at] == labels[row]);
            prop_assert_eq!(own.map(|at| votes.shares[at]).sum::<f64>(), score);
        }
    }

    #[test]
    fn a_new_row_gets_the_edges_it_would_have_in_the_graph(rows in lattice(), options in options()) {
        let options = GraphOptions { max_neighbors: None, ..options };
        let (values, dimension) = (floats(&rows), rows[0].len());
        let (known, new) = values.split_at(values.len() - dimension);
        let expected = common::neighbors(&rows, &options).pop().unwrap();
        let (known, new) = (Matrix::new(known, dimension)?, Matrix::new(new, dimension)?);
        for execution in common::executions() {
            let found = gabriel_neighbors(new, known, &options, &execution)?;
            prop_assert_eq!(&found.indices, &expected);
        }
    }
}

#[test]
fn a_graph_of_distinct_points_scores_their_copies() -> gabriq::Result<()> {
    let (options, execution) = (
        GraphOptions {
            lengths: true,
            ..GraphOptions::default()
        },
        Execution::default(),
    );
    let graph = gabriel_graph(Matrix::new(&[0.0, 1.0, 3.0], 1)?, &options, &execution)?;
    let (rows, points, labels) = (
        Matrix::new(&[1.0, 0.0, 3.0, 1.0, 1.0], 1)?,
        [1, 0, 2, 1, 1],
        [0, 0, 1, 1, 0],
    );
    for method in [Method::Rank, Method::Exp, Method::Count] {
        assert_eq!(
            quality_samples_on_points(&graph, &points, &labels, method, &execution)?,
            quality_samples(rows, &labels, method, &options, &execution)?
        );
    }
    Ok(())
}

#[test]
fn indices_of_two_pairs() -> gabriq::Result<()> {
    let (x, labels, execution) = (
        Matrix::from_f32(&[0.0, 2.0, 10.0, 12.0], 1)?,
        [900, 900, 3, 3],
        Execution::default(),
    );
    assert_eq!(davies_bouldin_score(x, &labels, &execution)?, 0.2);
    assert_eq!(calinski_harabasz_score(x, &labels, &execution)?, 50.0);
    let silhouettes = silhouette_samples(x, &labels, Metric::Euclidean, &execution)?;
    assert_eq!(silhouettes, [9.0 / 11.0, 7.0 / 9.0, 7.0 / 9.0, 9.0 / 11.0]);
    Ok(())
}

#[test]
fn bad_input_is_an_error() {
    assert!(Matrix::new(&[], 2).is_err());
    assert!(Matrix::new(&[1.0, 2.0, 3.0], 2).is_err());
    assert!(Graph::from_csr(vec![0, 1, 9], vec![1, 0], None).is_err());
    assert!(Graph::from_csr(vec![0, 1, 2], vec![7, 0], None).is_err());
    let x = Matrix::new(&[0.0, 1.0, 2.0, f64::NAN], 2).unwrap();
    let error = gabriel_graph(x, &GraphOptions::default(), &Execution::default()).unwrap_err();
    assert!(error.to_string().contains("NaN at row 1, column 1"));
}

#[test]
fn a_cancelled_call_stops() {
    let (x, execution) = (
        Matrix::new(&[0.0, 1.0, 2.0], 1).unwrap(),
        Execution::default(),
    );
    execution.progress.cancel();
    assert_eq!(
        gabriel_graph(x, &GraphOptions::default(), &execution),
        Err(Error::Cancelled)
    );
}
