//! Everything that can go wrong, worded for the end user.

/// The result of any fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call gave no result. The message names the cause and the remedy.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The graph does not fit in memory.
    #[error(
        "the graph has {edges} edges or so and needs {:.1} GiB, more memory than is free; \
         pass max_neighbors (30, say) to keep only each row's nearest edges, and drop \
         any copies of rows, which are all joined to each other",
        *bytes as f64 / f64::from(1 << 30)
    )]
    TooLarge {
        /// Estimated edge count, or the count reached when memory ran short.
        edges: u64,
        /// Memory needed for that many edges.
        bytes: u64,
    },
    /// [`Progress::cancel`](crate::Progress::cancel) was called.
    #[error("the computation was cancelled")]
    Cancelled,
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
