//! Exact Gabriel graphs in any dimension, and label quality scores built on them.
//!
//! Two rows are joined when no other row lies inside the ball that has them as its
//! diameter. Results do not depend on the CPU, the thread count or the row order.
//! Work runs on the current rayon pool.
//!
//! ```
//! use gabriq::{Execution, GraphOptions, Matrix, Method, gabriel_graph, quality_samples};
//!
//! let x = Matrix::new(&[0.0, 0.0, 9.0, 0.0, 4.0, 1.0, 20.0, 3.0], 2)?;
//! let (options, execution) = (GraphOptions::default(), Execution::default());
//!
//! let graph = gabriel_graph(x, &options, &execution)?;
//! assert_eq!(graph.neighbors(1), [2, 3]);
//!
//! let quality = quality_samples(x, &[0, 1, 0, 1], Method::Count, &options, &execution)?;
//! assert_eq!(quality, [1.0, 0.5, 0.5, 1.0]);
//! # Ok::<(), gabriq::Error>(())
//! ```

mod error;
mod graph;
mod metrics;
mod options;
#[cfg(feature = "python")]
mod python;
mod rule;
mod runtime;
mod scores;
mod search;
mod simd;
mod space;

pub use error::{Error, Result};
pub use graph::assemble::gabriel_graph;
pub use graph::new_rows::{Neighbors, gabriel_neighbors, nearest_neighbors};
pub use graph::{Graph, NeighborGraph};
pub use metrics::{
    calinski_harabasz_score, cluster_distance_sums, davies_bouldin_score, silhouette_samples,
};
pub use options::{Candidates, GraphOptions, Metric};
pub use runtime::execution::{Execution, Search, SimdLevel};
pub use runtime::progress::Progress;
pub use scores::{
    Method, NO_LABEL, SparseVotes, Votes, quality_samples, quality_samples_against,
    quality_samples_on, quality_samples_on_points, quality_score, rank_votes, support_votes,
};
pub use space::distinct_rows;
pub use space::matrix::Matrix;
