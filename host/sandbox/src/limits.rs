//! The bounds on one call, and the memory budgets that calls share.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) const STACK: usize = 2 << 20;
pub(crate) const MAX_CORE_INSTANCES: u32 = 64;
pub(crate) const MAX_MEMORIES: u32 = 4;
pub(crate) const MAX_TABLES: u32 = 8;
pub(crate) const MAX_TABLE_ELEMENTS: usize = 200_000;
pub(crate) const MAX_RANDOM: u64 = 1 << 20;
pub(crate) const MAX_HTTP_FIELDS: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Bytes of all memories and tables together.
    pub memory: u64,
    /// Bytes of a result.
    pub output: u64,
    /// Open files, streams and other resources.
    pub handles: usize,
    /// Bytes in the temporary folder.
    pub temporary: u64,
}

/// Memory, or space on disk, that several calls draw on.
pub struct Budget {
    limit: AtomicU64,
    used: AtomicU64,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self { limit: limit.into(), used: 0.into() }
    }

    pub fn set_limit(&self, limit: u64) {
        self.limit.store(limit, Relaxed);
    }

    pub(crate) fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    /// The error holds the limit.
    pub(crate) fn take(&self, bytes: u64) -> Result<(), u64> {
        let limit = self.limit.load(Relaxed);
        let within = |used: u64| used.checked_add(bytes).filter(|total| *total <= limit);
        self.used.fetch_update(Relaxed, Relaxed, within).map(drop).map_err(|_| limit)
    }

    pub(crate) fn give(&self, bytes: u64) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}
