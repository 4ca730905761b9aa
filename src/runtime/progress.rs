//! How far a call has come.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{Error, Result};

/// The state that a running call shares with whoever watches it.
#[derive(Debug, Default)]
pub struct Progress {
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// Makes the call return [`Error::Cancelled`] promptly.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The steps done in the current stage, and the steps that it has.
    pub fn steps(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.total.load(Relaxed))
    }

    pub(crate) fn begin(&self, total: usize) {
        self.done.store(0, Relaxed);
        self.total.store(total as u64, Relaxed);
    }

    pub(crate) fn advance(&self, steps: usize) -> Result<()> {
        self.done.fetch_add(steps as u64, Relaxed);
        self.check()
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            return Err(Error::Cancelled);
        }
        Ok(())
    }
}
