//! Refusing a graph before it exhausts memory.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sysinfo::System;

use super::cgroup;
use crate::{Error, Result};

/// Below this many bytes, asking the system costs more than it can save.
pub(crate) const NEGLIGIBLE: u64 = 64 << 20;

/// Fails unless a graph of `entries` directed edges fits, given the bytes it holds already.
pub(crate) fn ensure_room(entries: u64, bytes_per_entry: u64, held: u64) -> Result<()> {
    // Past 2^31 entries, a CSR matrix needs a second copy of its indices, 64 bits wide.
    let widening = if entries > i32::MAX as u64 { 8 } else { 0 };
    let bytes = entries.saturating_mul(bytes_per_entry + widening);
    let needed = bytes.saturating_sub(held);
    if needed < NEGLIGIBLE || (needed < free_bytes() / 10 * 9 && can_reserve(needed)) {
        return Ok(());
    }
    Err(Error::TooLarge {
        edges: entries / 2,
        bytes,
    })
}

/// Watches a graph grow, and fails as soon as it cannot fit.
pub(crate) struct Meter {
    bytes_per_entry: u64,
    entries: AtomicU64,
    held: AtomicU64,
    next_check: AtomicU64,
}

impl Meter {
    pub fn new(bytes_per_entry: u64) -> Self {
        Self {
            bytes_per_entry,
            entries: 0.into(),
            held: 0.into(),
            next_check: 0.into(),
        }
    }

    pub fn entries(&self) -> u64 {
        self.entries.load(Relaxed)
    }

    /// Counts more directed entries, and the bytes already allocated for them.
    pub fn add(&self, entries: usize, held: usize) -> Result<()> {
        let entries = self.entries.fetch_add(entries as u64, Relaxed) + entries as u64;
        let held = self.held.fetch_add(held as u64, Relaxed) + held as u64;
        if entries < self.next_check.load(Relaxed) {
            return Ok(());
        }
        self.next_check.store(entries + entries / 16, Relaxed);
        ensure_room(entries, self.bytes_per_entry, held)
    }
}

/// Detects a cap on the address space. The pages are never touched.
fn can_reserve(bytes: u64) -> bool {
    let mut probe = Vec::<u8>::new();
    let reserved = usize::try_from(bytes).is_ok_and(|bytes| probe.try_reserve_exact(bytes).is_ok());
    std::hint::black_box(probe);
    reserved
}

/// The memory that the machine and this process's containers can still give.
fn free_bytes() -> u64 {
    let on_machine = System::new().map_or(u64::MAX, |mut system| {
        system.refresh_memory();
        system.available_memory()
    });
    let membership = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    on_machine.min(cgroup::free_bytes("/sys/fs/cgroup".as_ref(), &membership))
}
