//! The threads, progress and memory of a call. Nothing here changes a result.

mod cgroup;
pub(crate) mod execution;
pub(crate) mod memory;
pub(crate) mod progress;
