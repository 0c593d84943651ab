//! Counts the memory of one instance.

use crate::call_context::CallContext;
use crate::fault::Fault;
use crate::limits::{Budget, MAX_CORE_INSTANCES, MAX_MEMORIES, MAX_TABLE_ELEMENTS, MAX_TABLES};
use crate::tenant_share::TenantShare;
use std::sync::Arc;

/// Counts one instance's memory against the call's limit, its tenant's budget and the host's.
pub(crate) struct Meter {
    call: Arc<CallContext>,
    used: u64,
    /// The last refusal. A guest may survive one, so it explains a trap and does not cause it.
    pub refusal: Option<Fault>,
}

/// Memory that outlives its instance, such as a large output, and still counts for the tenant and the host.
pub struct MemoryCharge {
    share: Arc<TenantShare>,
    host_budget: Arc<Budget>,
    bytes: u64,
}

impl MemoryCharge {
    /// Memory that the host holds for a call, outside its instance.
    pub(crate) fn take(call: &CallContext, bytes: u64) -> Result<Self, Fault> {
        take_or_evict(call, bytes)?;
        Ok(Self::of(call, bytes))
    }

    /// Like `take`, for memory that is not worth ending an idle instance for.
    pub(crate) fn take_if_free(call: &CallContext, bytes: u64) -> Option<Self> {
        take_from_budgets(call, bytes).ok()?;
        Some(Self::of(call, bytes))
    }

    /// For bytes that have been taken from the budgets.
    fn of(call: &CallContext, bytes: u64) -> Self {
        Self { share: call.terms.share.clone(), host_budget: call.resources.host_budget.clone(), bytes }
    }

    /// It does nothing if the charge is that large already.
    pub(crate) fn raise_to(&mut self, call: &CallContext, bytes: u64) -> Result<(), Fault> {
        if bytes > self.bytes {
            take_or_evict(call, bytes - self.bytes)?;
            self.bytes = bytes;
        }
        Ok(())
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }
}

/// Where a budget has too little left, idle instances give way.
fn take_or_evict(call: &CallContext, bytes: u64) -> Result<(), Fault> {
    let share = &call.terms.share;
    let evictor = &call.resources.evictor;
    while let Err(fault) = take_from_budgets(call, bytes) {
        let has_evicted = match fault {
            Fault::TenantMemory(_) => evictor.evict_for_tenant(share, bytes),
            _ => evictor.evict_for_host(&call.resources.host_budget, share, bytes),
        };
        if !has_evicted {
            return Err(fault);
        }
    }
    Ok(())
}

fn take_from_budgets(call: &CallContext, bytes: u64) -> Result<(), Fault> {
    call.terms.share.budget.take(bytes).map_err(Fault::TenantMemory)?;
    if let Err(limit) = call.resources.host_budget.take(bytes) {
        call.terms.share.budget.give(bytes);
        return Err(Fault::HostMemory(limit));
    }
    Ok(())
}

impl Drop for MemoryCharge {
    fn drop(&mut self) {
        self.share.budget.give(self.bytes);
        self.host_budget.give(self.bytes);
    }
}

impl Meter {
    pub fn new(call: Arc<CallContext>) -> Self {
        Self { call, used: 0, refusal: None }
    }

    /// Goes on counting for the same tenant's next call.
    pub fn hand_over(&mut self, call: Arc<CallContext>) {
        self.call = call;
        self.refusal = None;
    }

    pub fn used(&self) -> u64 {
        self.used
    }

    pub fn take(&mut self, bytes: u64) -> Result<(), Fault> {
        let terms = &self.call.terms;
        if self.used.saturating_add(bytes) > terms.limits.memory {
            return Err(Fault::Memory(terms.limits.memory));
        }
        take_or_evict(&self.call, bytes)?;
        self.used += bytes;
        Ok(())
    }

    /// Like `take`, for memory without which the call cannot go on.
    pub fn insist(&mut self, bytes: u64) -> wasmtime::Result<()> {
        if let Err(fault) = self.take(bytes) {
            self.refusal = Some(fault.clone());
            return Err(fault.into());
        }
        Ok(())
    }

    pub fn give(&mut self, bytes: u64) {
        self.used -= bytes;
        self.call.terms.share.budget.give(bytes);
        self.call.resources.host_budget.give(bytes);
    }

    /// Moves up to `bytes` of what the instance has taken into a charge of their own.
    pub fn split_off(&mut self, bytes: u64) -> MemoryCharge {
        let bytes = bytes.min(self.used);
        self.used -= bytes;
        MemoryCharge::of(&self.call, bytes)
    }

    fn allow(&mut self, bytes: usize) -> bool {
        if let Err(fault) = self.take(bytes as u64) {
            self.refusal = Some(fault);
            return false;
        }
        true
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

/// Counts the memory of a spare, which is charged to the call that takes it.
#[derive(Default)]
pub(crate) struct SpareMeter {
    pub used: u64,
}

impl wasmtime::ResourceLimiter for SpareMeter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.used += (desired - current) as u64;
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.used += ((desired - current) * size_of::<usize>()) as u64;
        Ok(desired <= MAX_TABLE_ELEMENTS)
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
