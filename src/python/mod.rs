//! The extension module `gabriq._core`. It only converts; `gabriq` validates and documents.

mod blocks;
mod convert;
mod neighbor_graph;
mod runner;

/// The Rust core of gabriq.
#[pyo3::pymodule]
mod _core {
    use numpy::{IntoPyArray, PyReadonlyArray1};
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::blocks::{
        cluster_distance_sums, fingerprints, join_lists, nearest_neighbors, silhouettes_from_sums,
    };
    use super::convert::{Array, Csr, CsrArrays, Features, Labels, Options, csr_arrays};
    #[pymodule_export]
    use super::neighbor_graph::NeighborGraph;
    #[pymodule_export]
    use super::runner::Runner;
    use crate::graph::weights::RankWeights;
    use crate::space::Copies;
    use crate::{Graph, Method, Metric, SimdLevel};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const TIE: f64 = crate::rule::TIE;

    /// The cores that this process may use.
    #[pyfunction]
    fn n_cores() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    /// How many instruction sets a `Runner` can choose from on this CPU.
    #[pyfunction]
    fn n_simd_levels() -> usize {
        SimdLevel::available().len()
    }

    /// Raises at the first value that is not finite.
    #[pyfunction]
    fn check_finite(py: Python, x: Features, runner: &Runner) -> PyResult<()> {
        let x = x.matrix()?;
        runner.run(py, |_| x.largest().map(drop))
    }

    /// Raises if a graph of so many rows would refuse the options.
    #[pyfunction]
    fn check_options(options: Options, n_rows: usize) -> PyResult<()> {
        Ok(options.get()?.validate(n_rows)?)
    }

    /// See `gabriq.gabriel_graph`.
    #[pyfunction]
    fn gabriel_graph<'py>(
        py: Python<'py>,
        x: Features,
        options: Options,
        runner: &Runner,
    ) -> PyResult<CsrArrays<'py>> {
        let (x, options) = (x.matrix()?, options.get()?);
        let graph = runner.run(py, |execution| crate::gabriel_graph(x, &options, execution))?;
        Ok(csr_arrays(py, graph.into_csr()))
    }

    /// See `gabriq.GabrielTransformer.transform`.
    #[pyfunction]
    fn gabriel_neighbors<'py>(
        py: Python<'py>,
        x: Features,
        reference: Features,
        options: Options,
        runner: &Runner,
    ) -> PyResult<CsrArrays<'py>> {
        let (x, reference, options) = (x.matrix()?, reference.matrix()?, options.get()?);
        let found = runner.run(py, |execution| {
            crate::gabriel_neighbors(x, reference, &options, execution)
        })?;
        Ok(csr_arrays(py, (found.indptr, found.indices, found.lengths)))
    }

    /// See `gabriq.quality_samples`.
    #[pyfunction]
    fn quality_samples<'py>(
        py: Python<'py>,
        x: Features,
        labels: Labels,
        reference: Option<(Features<'py>, Labels<'py>)>,
        method: Method,
        options: Options,
        runner: &Runner,
    ) -> PyResult<Array<'py, f64>> {
        let (x, labels, options) = (x.matrix()?, labels.as_slice()?, options.get()?);
        let quality = if let Some((rows, known)) = &reference {
            let reference = (rows.matrix()?, known.as_slice()?);
            runner.run(py, |execution| {
                crate::quality_samples_against((x, labels), reference, method, &options, execution)
            })
        } else {
            runner.run(py, |execution| {
                crate::quality_samples(x, labels, method, &options, execution)
            })
        };
        Ok(quality?.into_pyarray(py))
    }

    /// `quality_samples` on a graph built earlier, of rows or of the distinct `points` among them.
    #[pyfunction]
    #[pyo3(signature = (graph, labels, method, runner, points=None))]
    fn quality_samples_on<'py>(
        py: Python<'py>,
        graph: Csr,
        labels: Labels,
        method: Method,
        runner: &Runner,
        points: Option<Labels>,
    ) -> PyResult<Array<'py, f64>> {
        let (build, labels) = (graph.builder(Graph::from_csr)?, labels.as_slice()?);
        let points = points
            .as_ref()
            .map(|points| points.as_slice())
            .transpose()?;
        let quality = runner.run(py, |execution| match points {
            None => crate::quality_samples_on(&build()?, labels, method, execution),
            Some(points) => {
                crate::quality_samples_on_points(&build()?, points, labels, method, execution)
            }
        })?;
        Ok(quality.into_pyarray(py))
    }

    /// For each entry of a graph with lengths, the weight of the "rank" score before scaling.
    #[pyfunction]
    fn rank_weights<'py>(
        py: Python<'py>,
        graph: Csr,
        runner: &Runner,
    ) -> PyResult<Array<'py, f64>> {
        let build = graph.builder(Graph::from_csr)?;
        let weights = runner.run(py, |execution| {
            let graph = build()?;
            let lengths = graph.required_lengths()?;
            RankWeights::from_lengths(&graph, lengths, &Copies::none(graph.n_rows()), execution)
        })?;
        Ok(weights.into_symmetric().into_pyarray(py))
    }

    /// See `gabriq.quality_score`.
    #[pyfunction]
    fn quality_score(samples: PyReadonlyArray1<f64>, method: Method) -> PyResult<f64> {
        Ok(crate::quality_score(samples.as_slice()?, method))
    }

    /// A number for each row, which equal rows share.
    #[pyfunction]
    fn distinct_rows<'py>(
        py: Python<'py>,
        x: Features,
        runner: &Runner,
    ) -> PyResult<Array<'py, u32>> {
        let x = x.matrix()?;
        Ok(runner
            .run(py, |_| crate::distinct_rows(x))?
            .into_pyarray(py))
    }

    /// Each column's standardised ranks, column after column.
    #[pyfunction]
    fn standard_ranks<'py>(
        py: Python<'py>,
        x: Features,
        runner: &Runner,
    ) -> PyResult<Array<'py, f64>> {
        let x = x.matrix()?;
        let ranks = runner.run(py, |execution| {
            crate::space::ranks::standard_ranks(x, execution)
        })?;
        Ok(ranks.into_pyarray(py))
    }

    /// See `gabriq.SupportEdgeClassifier.predict_proba`. The edges and the result are flat.
    #[pyfunction]
    fn support_votes<'py>(
        py: Python<'py>,
        x: Features,
        vertices: (Features<'py>, Labels<'py>),
        edges: Labels,
        n_classes: usize,
        width: f64,
        runner: &Runner,
    ) -> PyResult<Array<'py, f64>> {
        let (x, edges) = (x.matrix()?, edges.as_slice()?.as_chunks().0);
        let vertices = (vertices.0.matrix()?, vertices.1.as_slice()?);
        let votes = runner.run(py, |execution| {
            crate::support_votes(x, vertices, edges, n_classes, width, execution)
        })?;
        Ok(votes.into_pyarray(py))
    }

    /// See `gabriq.metrics.silhouette_samples`.
    #[pyfunction]
    fn silhouette_samples<'py>(
        py: Python<'py>,
        x: Features,
        labels: Labels,
        metric: Metric,
        runner: &Runner,
    ) -> PyResult<Array<'py, f64>> {
        let (x, labels) = (x.matrix()?, labels.as_slice()?);
        let values = runner.run(py, |execution| {
            crate::silhouette_samples(x, labels, metric, execution)
        })?;
        Ok(values.into_pyarray(py))
    }

    /// See `gabriq.metrics.davies_bouldin_score`.
    #[pyfunction]
    fn davies_bouldin_score(
        py: Python,
        x: Features,
        labels: Labels,
        runner: &Runner,
    ) -> PyResult<f64> {
        let (x, labels) = (x.matrix()?, labels.as_slice()?);
        runner.run(py, |execution| {
            crate::davies_bouldin_score(x, labels, execution)
        })
    }

    /// See `gabriq.metrics.calinski_harabasz_score`.
    #[pyfunction]
    fn calinski_harabasz_score(
        py: Python,
        x: Features,
        labels: Labels,
        runner: &Runner,
    ) -> PyResult<f64> {
        let (x, labels) = (x.matrix()?, labels.as_slice()?);
        runner.run(py, |execution| {
            crate::calinski_harabasz_score(x, labels, execution)
        })
    }
}
