//! The bounds on one call, and the memory budgets that calls share.

use crate::Fault;
use crate::trace::Trace;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) const STACK: usize = 1 << 20;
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
}

/// Memory that several calls draw on.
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

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    /// The error holds the limit.
    fn take(&self, bytes: u64) -> Result<(), u64> {
        let limit = self.limit.load(Relaxed);
        let within = |used: u64| used.checked_add(bytes).filter(|total| *total <= limit);
        self.used.fetch_update(Relaxed, Relaxed, within).map(drop).map_err(|_| limit)
    }

    fn give(&self, bytes: u64) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}

/// Counts one instance's memory against the call's limit, its tenant's budget and the host's.
pub(crate) struct Meter {
    trace: Arc<Trace>,
    used: u64,
    /// The last refusal. A guest may survive one, so it explains a trap and does not cause it.
    pub refusal: Option<Fault>,
}

impl Meter {
    pub fn new(trace: Arc<Trace>) -> Self {
        Self { trace, used: 0, refusal: None }
    }

    pub fn used(&self) -> u64 {
        self.used
    }

    pub fn take(&mut self, bytes: u64) -> Result<(), Fault> {
        let binding = &self.trace.binding;
        let limit = binding.terms.limits.memory;
        if self.used.saturating_add(bytes) > limit {
            return Err(Fault::Memory(limit));
        }
        binding.terms.share.budget.take(bytes).map_err(Fault::TenantMemory)?;
        binding
            .sandbox
            .budget
            .take(bytes)
            .map_err(Fault::HostMemory)
            .inspect_err(|_| binding.terms.share.budget.give(bytes))?;
        self.used += bytes;
        Ok(())
    }

    /// Like `take`, for memory without which the call cannot go on.
    pub fn insist(&mut self, bytes: u64) -> wasmtime::Result<()> {
        Ok(self.take(bytes).inspect_err(|fault| self.refusal = Some(fault.clone()))?)
    }

    pub fn give(&mut self, bytes: u64) {
        self.used -= bytes;
        self.trace.binding.terms.share.budget.give(bytes);
        self.trace.binding.sandbox.budget.give(bytes);
    }

    fn allow(&mut self, bytes: usize) -> bool {
        self.take(bytes as u64).map_err(|fault| self.refusal = Some(fault)).is_ok()
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.give(self.used);
    }
}

impl wasmtime::ResourceLimiter for Meter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(self.allow(desired - current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired > MAX_TABLE_ELEMENTS {
            self.refusal = Some(Fault::Table);
            return Ok(false);
        }
        Ok(self.allow((desired - current) * size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        MAX_CORE_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        MAX_TABLES as usize
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES as usize
    }
}
