//! The steps of a computation on data that is held in blocks.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::convert::{Array, Csr, CsrArrays, Features, Labels, csr_arrays};
use super::runner::Runner;
use crate::space::rows::Rows;
use crate::{Graph, Metric};

/// Checks the rows, which an error names by their `numbers`, and gives two words for each.
#[pyfunction]
pub(super) fn fingerprints<'py>(
    py: Python<'py>,
    x: Features,
    numbers: PyReadonlyArray1<usize>,
    metric: Metric,
    runner: &Runner,
) -> PyResult<Array<'py, u64>> {
    let (x, numbers) = (x.matrix()?, numbers.as_slice()?);
    let found = runner.run(py, |_| {
        let rows = Rows::numbered(x, metric, |row| numbers.get(row).copied().unwrap_or(row))?;
        Ok(crate::space::fingerprints::fingerprints(rows))
    })?;
    Ok(found.into_flattened().into_pyarray(py))
}

/// A block's part of a distributed search for nearest neighbours.
#[pyfunction]
pub(super) fn nearest_neighbors<'py>(
    py: Python<'py>,
    x: Features,
    reference: Features,
    k: usize,
    metric: Metric,
    runner: &Runner,
) -> PyResult<CsrArrays<'py>> {
    let (x, reference) = (x.matrix()?, reference.matrix()?);
    let found = runner.run(py, |execution| {
        crate::nearest_neighbors(x, reference, k, metric, execution)
    })?;
    Ok(csr_arrays(py, (found.indptr, found.indices, found.lengths)))
}

/// A block's part of a distributed silhouette. The result is flat.
#[pyfunction]
pub(super) fn cluster_distance_sums<'py>(
    py: Python<'py>,
    x: Features,
    reference: (Features<'py>, Labels<'py>),
    n_clusters: usize,
    metric: Metric,
    runner: &Runner,
) -> PyResult<Array<'py, f64>> {
    let (x, reference) = (
        x.matrix()?,
        (reference.0.matrix()?, reference.1.as_slice()?),
    );
    let sums = runner.run(py, |execution| {
        crate::cluster_distance_sums(x, reference, n_clusters, metric, execution)
    })?;
    Ok(sums.into_pyarray(py))
}

/// The graph on the rows, from each distinct point's list of edges.
#[pyfunction]
pub(super) fn join_lists<'py>(
    py: Python<'py>,
    lists: Csr,
    point_of_row: Labels,
    has_lengths: bool,
    runner: &Runner,
) -> PyResult<CsrArrays<'py>> {
    let (build, points) = (lists.builder(Graph::from_lists)?, point_of_row.as_slice()?);
    let graph = runner.run(py, |execution| {
        crate::graph::assemble::lists::join_lists(&build()?, points, has_lengths, execution)
    })?;
    Ok(csr_arrays(py, graph.into_csr()))
}

/// Each row's silhouette, from the flat result of `cluster_distance_sums`.
#[pyfunction]
pub(super) fn silhouettes_from_sums<'py>(
    py: Python<'py>,
    sums: PyReadonlyArray1<f64>,
    labels: Labels,
    sizes: PyReadonlyArray1<usize>,
    are_members: bool,
) -> PyResult<Array<'py, f64>> {
    let (sums, labels, sizes) = (sums.as_slice()?, labels.as_slice()?, sizes.as_slice()?);
    let found = crate::metrics::means::silhouettes_from_sums(sums, labels, sizes, are_members)?;
    Ok(found.into_pyarray(py))
}
