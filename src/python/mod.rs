//! The extension module `gabriq._core`. It only converts; `gabriq` validates and documents.

mod convert;
mod runner;

/// The Rust core of gabriq.
#[pyo3::pymodule]
mod _core {
    use numpy::{IntoPyArray, PyReadonlyArray1};
    use pyo3::prelude::*;

    use super::convert::{Array, Csr, CsrArrays, Features, Options, csr_arrays};
    #[pymodule_export]
    use super::runner::Runner;
    use crate::{Method, SimdLevel};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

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

    /// See `gabriq.gabriel_graph`.
    #[pyfunction]
    fn gabriel_graph<'py>(
        py: Python<'py>,
        x: Features<'py>,
        options: Options,
        runner: &Runner,
    ) -> PyResult<CsrArrays<'py>> {
        let x = x.matrix()?;
        let graph = runner.run(py, |execution| {
            crate::gabriel_graph(x, &options.0, execution)
        })?;
        Ok(csr_arrays(py, graph))
    }

    /// See `gabriq.quality_samples`.
    #[pyfunction]
    fn quality_samples<'py>(
        py: Python<'py>,
        x: Features<'py>,
        labels: PyReadonlyArray1<'py, u32>,
        method: Method,
        options: Options,
        runner: &Runner,
    ) -> PyResult<Array<'py, f64>> {
        let (x, labels) = (x.matrix()?, labels.as_slice()?);
        let quality = runner.run(py, |execution| {
            crate::quality_samples(x, labels, method, &options.0, execution)
        })?;
        Ok(quality.into_pyarray(py))
    }

    /// `quality_samples` on a graph built earlier.
    #[pyfunction]
    fn quality_samples_on<'py>(
        py: Python<'py>,
        graph: Csr<'py>,
        labels: PyReadonlyArray1<'py, u32>,
        method: Method,
        runner: &Runner,
    ) -> PyResult<Array<'py, f64>> {
        let (build, labels) = (graph.builder()?, labels.as_slice()?);
        let quality = runner.run(py, |execution| {
            crate::quality_samples_on(&build()?, labels, method, execution)
        })?;
        Ok(quality.into_pyarray(py))
    }

    /// See `gabriq.quality_score`.
    #[pyfunction]
    fn quality_score(samples: PyReadonlyArray1<f64>, method: Method) -> PyResult<f64> {
        Ok(crate::quality_score(samples.as_slice()?, method))
    }
}
