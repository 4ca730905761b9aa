//! The class behind `gabriq._graph.neighbor_graph.NeighborGraph`.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::convert::{Array, Features, Labels, Options};
use super::runner::Runner;
use crate::SparseVotes;

type Shares<'py> = (Array<'py, usize>, Array<'py, u32>, Array<'py, f32>);
type Votes<'py> = (Shares<'py>, Array<'py, i32>);

/// See the Rust type of the same name.
#[pyclass(frozen, module = "gabriq._core")]
pub(super) struct NeighborGraph(crate::NeighborGraph);

#[pymethods]
impl NeighborGraph {
    #[new]
    fn new(py: Python, x: Features, options: Options, runner: &Runner) -> PyResult<Self> {
        let (x, options) = (x.matrix()?, options.get()?);
        let build = |execution: &_| crate::NeighborGraph::new(x, &options, execution);
        runner.run(py, build).map(Self)
    }

    fn point_of_row<'py>(&self, py: Python<'py>, runner: &Runner) -> PyResult<Array<'py, u32>> {
        let points = runner.run(py, |_| Ok(self.0.point_of_row()))?;
        Ok(points.into_pyarray(py))
    }

    fn nearest_distances<'py>(
        &self,
        py: Python<'py>,
        runner: &Runner,
    ) -> PyResult<Array<'py, f64>> {
        let distances = runner.run(py, |_| Ok(self.0.nearest_distances()))?;
        Ok(distances.into_pyarray(py))
    }

    fn vote<'py>(
        &self,
        py: Python<'py>,
        codes: Labels,
        n_classes: u32,
        runner: &Runner,
    ) -> PyResult<Votes<'py>> {
        let codes = codes.as_slice()?;
        let found = runner.run(py, |execution| self.0.vote(codes, n_classes, execution))?;
        Ok(votes(py, found))
    }

    fn vote_on<'py>(
        &self,
        py: Python<'py>,
        new: (Features<'py>, Labels<'py>),
        known: (Features<'py>, Labels<'py>),
        n_classes: u32,
        runner: &Runner,
    ) -> PyResult<Votes<'py>> {
        let new = (new.0.matrix()?, new.1.as_slice()?);
        let known = (known.0.matrix()?, known.1.as_slice()?);
        let found = runner.run(py, |execution| {
            self.0.vote_on(new, known, n_classes, execution)
        })?;
        Ok(votes(py, found))
    }

    fn weights<'py>(&self, py: Python<'py>, runner: &Runner) -> PyResult<Shares<'py>> {
        let weights = runner.run(py, |execution| self.0.weights(execution))?;
        Ok(shares(py, weights))
    }

    fn average<'py>(
        &self,
        py: Python<'py>,
        values: PyReadonlyArray1<f64>,
        runner: &Runner,
    ) -> PyResult<Array<'py, f64>> {
        let values = values.as_slice()?;
        let means = runner.run(py, |execution| self.0.average(values, execution))?;
        Ok(means.into_pyarray(py))
    }

    fn clumps<'py>(
        &self,
        py: Python<'py>,
        ratio: f64,
        max_size: usize,
        runner: &Runner,
    ) -> PyResult<Array<'py, u32>> {
        let clumps = runner.run(py, |execution| self.0.clumps(ratio, max_size, execution))?;
        Ok(clumps.into_pyarray(py))
    }
}

fn shares(
    py: Python<'_>,
    (indptr, indices, values): (Vec<usize>, Vec<u32>, Vec<f32>),
) -> Shares<'_> {
    (
        indptr.into_pyarray(py),
        indices.into_pyarray(py),
        values.into_pyarray(py),
    )
}

fn votes(py: Python<'_>, votes: SparseVotes) -> Votes<'_> {
    (
        shares(py, (votes.indptr, votes.classes, votes.shares)),
        votes.dissenters.into_flattened().into_pyarray(py),
    )
}
