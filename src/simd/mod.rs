//! Small kernels that are compiled for each instruction set.

pub(crate) mod kernel;
pub(crate) mod sorting;
