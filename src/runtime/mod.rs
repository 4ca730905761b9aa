//! The threads, progress and memory of a call. Nothing here changes a result.

pub(crate) mod execution;
pub(crate) mod memory;
pub(crate) mod progress;
