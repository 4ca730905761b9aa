//! How a call runs. Nothing here changes a result.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use fearless_simd::Level;

use crate::{Progress, Result};

/// 1.25 GiB.
const DEFAULT_WORKING_MEMORY: usize = 1280 << 20;

/// A copy of the points is cheap if the working memory would hold so many.
const CHEAP_COPIES: usize = 64;

/// The algorithm that finds the edges.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Search {
    /// Try the tree on a few points, and keep it if it beats the tiles' known cost.
    #[default]
    Auto,
    /// Prune a k-d tree: for data of low intrinsic dimension. Needs coordinates.
    Tree,
    /// Sweep tiles of the distance matrix: for everything else.
    Tiles,
}

/// A vector instruction set that this CPU has.
#[derive(Debug, Clone, Copy)]
pub struct SimdLevel(pub(crate) Level);

impl SimdLevel {
    /// Every level that this CPU can run, widest first.
    pub fn available() -> Vec<Self> {
        let widest = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if widest.as_sse2().is_some() {
            let levels = [
                widest.as_avx512().map(Level::Avx512),
                widest.as_avx2().map(Level::Avx2),
                widest.as_sse4_2().map(Level::Sse4_2),
                widest.as_sse2().map(Level::Sse2),
            ];
            return levels.into_iter().flatten().map(Self).collect();
        }
        vec![Self(widest)]
    }
}

/// The resources of a call, and the means to watch or stop it.
#[derive(Debug, Clone)]
pub struct Execution {
    /// The algorithm that finds the edges.
    pub search: Search,
    /// The instruction set; the widest by default.
    pub simd: SimdLevel,
    /// Bytes that the tile search may hold beyond its copies of the points.
    pub working_memory: usize,
    /// Shared by clones, so that another thread can hold it.
    pub progress: Arc<Progress>,
}

impl Default for Execution {
    fn default() -> Self {
        Self {
            search: Search::Auto,
            simd: SimdLevel(Level::new()),
            working_memory: DEFAULT_WORKING_MEMORY,
            progress: Arc::default(),
        }
    }
}

impl Execution {
    /// Whether a copy of so many values in double precision is worth avoiding.
    pub(crate) fn is_costly_to_copy(&self, n_values: usize) -> bool {
        size_of::<f64>() * n_values > self.working_memory / CHEAP_COPIES
    }

    /// Starts a stage of so many steps.
    pub(crate) fn begin(&self, total: usize) -> &Progress {
        self.progress.begin(total);
        &self.progress
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        self.progress.check()
    }
}

/// A panic under the lock reaches the caller through rayon, so poisoning adds nothing.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Evaluates an expression compiled for the execution's instruction set.
///
/// Only code inlined into the expression gains, hence `#[inline(always)]` on the kernels.
macro_rules! vectorized {
    ($execution:expr, $simd:pat => $body:expr) => {
        fearless_simd::dispatch!($execution.simd.0, $simd => $body)
    };
}
pub(crate) use vectorized;
