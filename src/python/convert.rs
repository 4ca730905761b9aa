//! Arrays, options and errors between Python and Rust.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};
use pyo3::prelude::*;

use crate::{Candidates, Error, Graph, GraphOptions, Matrix, Method, Metric, Result, Search};

pub(super) type Array<'py, T> = Bound<'py, PyArray1<T>>;
pub(super) type Labels<'py> = PyReadonlyArray1<'py, u32>;
pub(super) type CsrArrays<'py> = (Array<'py, usize>, Array<'py, u32>, Option<Array<'py, f64>>);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => PyValueError::new_err(message),
            Error::TooLarge { .. } => PyMemoryError::new_err(error.to_string()),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        }
    }
}

/// Lets Python name an enum's variants by strings, and lists them when one is mistyped.
macro_rules! from_name {
    ($type:ident, $argument:literal, $($name:literal => $variant:ident),+) => {
        impl FromPyObject<'_, '_> for $type {
            type Error = PyErr;

            fn extract(name: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
                match name.extract::<String>().as_deref() {
                    $(Ok($name) => Ok(Self::$variant),)+
                    _ => Err(PyValueError::new_err(format!(
                        "{} must be one of {:?}, got {}", $argument, [$($name),+], name.repr()?
                    ))),
                }
            }
        }
    };
}
from_name!(Metric, "metric", "euclidean" => Euclidean, "cosine" => Cosine, "precomputed" => Precomputed);
from_name!(Method, "method", "rank" => Rank, "exp" => Exp, "count" => Count);
from_name!(Search, "search", "auto" => Auto, "tree" => Tree, "tiles" => Tiles);

/// The fields of [`GraphOptions`], in order.
pub(super) struct Options<'py> {
    plain: GraphOptions<'static>,
    candidates: Option<(PyReadonlyArray1<'py, usize>, PyReadonlyArray1<'py, i32>)>,
}

impl<'py> FromPyObject<'_, 'py> for Options<'py> {
    type Error = PyErr;

    fn extract(fields: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (metric, power, closed, max_neighbors, candidates, lengths) = fields.extract()?;
        let plain = GraphOptions {
            metric,
            power,
            closed,
            max_neighbors,
            candidates: None,
            lengths,
        };
        Ok(Self { plain, candidates })
    }
}

impl Options<'_> {
    pub fn get(&self) -> PyResult<GraphOptions<'_>> {
        let mut options = self.plain;
        if let Some((indptr, indices)) = &self.candidates {
            options.candidates = Some(Candidates {
                indptr: indptr.as_slice()?,
                indices: indices.as_slice()?,
            });
        }
        Ok(options)
    }
}

#[derive(FromPyObject)]
pub(super) enum Features<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
}

impl Features<'_> {
    pub fn matrix(&self) -> PyResult<Matrix<'_>> {
        // `as_slice` also accepts column-major arrays, whose rows it would scramble.
        Ok(match self {
            Self::Double(x) if x.is_c_contiguous() => Matrix::new(x.as_slice()?, x.shape()[1])?,
            Self::Single(x) if x.is_c_contiguous() => {
                Matrix::from_f32(x.as_slice()?, x.shape()[1])?
            }
            _ => return Err(PyValueError::new_err("X must be C-contiguous")),
        })
    }
}

type Build = fn(Vec<usize>, Vec<u32>, Option<Vec<f64>>) -> Result<Graph>;

#[derive(FromPyObject)]
pub(super) struct Csr<'py>(
    PyReadonlyArray1<'py, usize>,
    PyReadonlyArray1<'py, u32>,
    Option<PyReadonlyArray1<'py, f64>>,
);

impl Csr<'_> {
    /// Puts off copying the arrays for `build`, which checks them, until the GIL is released.
    pub fn builder(&self, build: Build) -> PyResult<impl FnOnce() -> Result<Graph> + Send> {
        let (indptr, indices) = (self.0.as_slice()?, self.1.as_slice()?);
        let lengths = self
            .2
            .as_ref()
            .map(|lengths| lengths.as_slice())
            .transpose()?;
        Ok(move || {
            build(
                indptr.to_vec(),
                indices.to_vec(),
                lengths.map(<[f64]>::to_vec),
            )
        })
    }
}

pub(super) fn csr_arrays(
    py: Python<'_>,
    (indptr, indices, lengths): (Vec<usize>, Vec<u32>, Option<Vec<f64>>),
) -> CsrArrays<'_> {
    (
        indptr.into_pyarray(py),
        indices.into_pyarray(py),
        lengths.map(|lengths| lengths.into_pyarray(py)),
    )
}
