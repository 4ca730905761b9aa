//! Running a call: its threads, the GIL and Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;

use crate::{Error, Execution, Result, Search, SimdLevel};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The resources of a call. The search, SIMD level and memory are there for tests and benchmarks.
#[pyclass(frozen, module = "gabriq._core")]
pub(super) struct Runner {
    n_threads: usize,
    execution: Execution,
    /// Called now and then with the steps done and the steps in all, and with none at the end.
    observer: Option<Py<PyAny>>,
}

#[pymethods]
impl Runner {
    #[new]
    #[pyo3(signature = (n_threads, observer=None, *, search=None, simd_level=0, working_memory=None))]
    fn new(
        n_threads: usize,
        observer: Option<Py<PyAny>>,
        search: Option<Search>,
        simd_level: usize,
        working_memory: Option<usize>,
    ) -> PyResult<Self> {
        let simd = SimdLevel::available().get(simd_level).copied();
        let default = Execution::default();
        let execution = Execution {
            search: search.unwrap_or_default(),
            simd: simd.ok_or_else(|| PyValueError::new_err("this CPU has no such SIMD level"))?,
            working_memory: working_memory.unwrap_or(default.working_memory),
            ..default
        };
        Ok(Self {
            n_threads,
            execution,
            observer,
        })
    }
}

impl Runner {
    /// Runs `work` without the GIL, and cancels it if a signal handler or the observer raises.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Execution) -> Result<T> + Send,
    ) -> PyResult<T> {
        // A pool of its own survives `fork`, which rayon's global pool does not.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.n_threads)
            .build();
        let pool = pool.map_err(|error| {
            PyOSError::new_err(format!("cannot start threads ({error}); lower n_jobs"))
        })?;
        let execution = &Execution {
            progress: Default::default(),
            ..self.execution.clone()
        };
        let watch = |py: Python| {
            py.check_signals()?;
            self.observer.as_ref().map_or(Ok(()), |observer| {
                observer.call1(py, (execution.progress.steps(),)).map(drop)
            })
        };
        let result = py.detach(|| {
            pool.in_place_scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                scope.spawn(move |_| drop(sender.send(work(execution))));
                // Only the calling thread can see signals, so it watches while the pool works.
                loop {
                    match receiver.recv_timeout(SIGNAL_INTERVAL) {
                        Ok(result) => return Ok(result?),
                        // The work panicked, and the scope passes that on.
                        Err(RecvTimeoutError::Disconnected) => return Err(Error::Cancelled.into()),
                        Err(RecvTimeoutError::Timeout) => {
                            let watched = Python::try_attach(watch).unwrap_or(Ok(()));
                            watched.inspect_err(|_| execution.progress.cancel())?;
                        }
                    }
                }
            })
        });
        if let Some(observer) = &self.observer {
            observer.call1(py, (py.None(),))?;
        }
        result
    }
}
