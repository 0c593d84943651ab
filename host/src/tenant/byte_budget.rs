//! Bounds the memory of the messages that the host holds for its clients, and each tenant's part of it.

use bytes::Bytes;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolbay_protocol::json::MAX_VALUES;
use toolbay_protocol::{Error, MAX_MESSAGE};

/// What a message costs besides its own bytes. This also bounds their number.
const OVERHEAD: usize = 8 << 10;
/// However little memory the host has, it has room for a few of the largest messages.
const LEAST_FOR_HOST: usize = 4 * MAX_MESSAGE;
const MOST_FOR_HOST: usize = 1 << 31;
const NEVER_CLOSED: &str = "a budget is never closed";

/// One budget for each kind of thing that waits, so that no kind can starve another.
#[derive(Clone)]
pub struct ByteBudgets {
    /// Requests that are not yet answered.
    pub requests: ByteBudget,
    /// Responses that are not yet read.
    pub unread: ByteBudget,
    pub listeners: ByteBudget,
    /// Tasks and their results.
    pub tasks: ByteBudget,
    /// Questions that wait for a client, with the state and the answers that their calls have so far.
    pub questions: ByteBudget,
}

/// The bytes that are free for one tenant, and for the host as a whole.
#[derive(Clone)]
pub struct ByteBudget {
    /// It is `None` for the local user, who may have all of the host's.
    tenant: Option<Arc<Semaphore>>,
    host: Arc<Semaphore>,
    /// The most that this tenant can have.
    total: usize,
    /// What a refusal says that there are too many of.
    contents: &'static str,
}

/// Bytes of a budget, which are free again when this is dropped.
pub struct BytesPermit {
    tenant: Option<OwnedSemaphorePermit>,
    host: OwnedSemaphorePermit,
}

impl ByteBudgets {
    /// They are in proportion to the memory that calls may take.
    pub fn of_host(memory: u64) -> Self {
        const REQUESTS: &str = "requests in progress";
        Self {
            requests: ByteBudget::of_host(memory / 8, REQUESTS),
            unread: ByteBudget::of_host(memory / 8, REQUESTS),
            listeners: ByteBudget::of_host(memory / 16, REQUESTS),
            tasks: ByteBudget::of_host(memory / 16, REQUESTS),
            questions: ByteBudget::of_host(memory / 16, "questions waiting for answers (host.memory)"),
        }
    }

    /// One tenant's budgets, which can fill a quarter of the host's.
    pub fn for_one_tenant(&self) -> Self {
        Self {
            requests: self.requests.quarter(2 * MAX_MESSAGE),
            unread: self.unread.quarter(2 * MAX_MESSAGE),
            listeners: self.listeners.quarter(2 * MAX_MESSAGE),
            tasks: self.tasks.quarter(2 * MAX_MESSAGE),
            questions: self.questions.quarter(MAX_MESSAGE),
        }
    }
}

impl ByteBudget {
    fn of_host(bytes: u64, contents: &'static str) -> Self {
        let total = bytes.clamp(LEAST_FOR_HOST as u64, MOST_FOR_HOST as u64) as usize;
        Self { tenant: None, host: Arc::new(Semaphore::new(total)), total, contents }
    }

    fn quarter(&self, least: usize) -> Self {
        let total = (self.total / 4).max(least);
        Self { tenant: Some(Arc::new(Semaphore::new(total))), total, ..self.clone() }
    }

    /// Something that is larger than the whole budget can still have it alone.
    fn cost(&self, bytes: usize) -> u32 {
        (bytes + OVERHEAD).min(self.total) as u32
    }

    /// The most values that one message may have. The host's own limit is higher only where memory is scarce.
    pub fn max_json_values(&self) -> usize {
        MAX_VALUES.min(self.total / size_of::<serde_json::Value>())
    }

    pub async fn wait_for(&self, bytes: usize) -> BytesPermit {
        let cost = self.cost(bytes);
        let mut tenant = None;
        if let Some(free) = &self.tenant {
            tenant = Some(free.clone().acquire_many_owned(cost).await.expect(NEVER_CLOSED));
        }
        let host = self.host.clone().acquire_many_owned(cost).await.expect(NEVER_CLOSED);
        BytesPermit { tenant, host }
    }

    pub fn take(&self, bytes: usize) -> Result<BytesPermit, Error> {
        self.take_exactly(self.cost(bytes))
    }

    fn take_exactly(&self, cost: u32) -> Result<BytesPermit, Error> {
        let full = |code, who| Error::new(code, format!("{who} has too many {}; try again later", self.contents));
        let mut tenant = None;
        if let Some(free) = &self.tenant {
            let taken = free.clone().try_acquire_many_owned(cost);
            tenant = Some(taken.map_err(|_| full(Error::OVER_QUOTA, "this tenant"))?);
        }
        let host = self.host.clone().try_acquire_many_owned(cost).map_err(|_| full(Error::BUSY, "the host"))?;
        Ok(BytesPermit { tenant, host })
    }

    /// Makes a permit of this budget's cover `bytes`. After an error it covers what it did before.
    pub fn resize(&self, permit: &mut BytesPermit, bytes: usize) -> Result<(), Error> {
        let held = permit.host.num_permits();
        let wanted = self.cost(bytes) as usize;
        if wanted <= held {
            drop(permit.host.split(held - wanted));
            if let Some(tenant) = &mut permit.tenant {
                drop(tenant.split(held - wanted));
            }
            return Ok(());
        }
        let more = self.take_exactly((wanted - held) as u32)?;
        permit.host.merge(more.host);
        if let Some(tenant) = &mut permit.tenant
            && let Some(more) = more.tenant
        {
            tenant.merge(more);
        }
        Ok(())
    }

    /// The same bytes, which count against this budget until the last of them has been written or dropped.
    pub async fn charge(&self, bytes: Bytes) -> Bytes {
        if bytes.len() < OVERHEAD {
            return bytes;
        }
        let permit = self.wait_for(bytes.len()).await;
        Bytes::from_owner(ChargedBytes { bytes, _permit: permit })
    }
}

struct ChargedBytes {
    bytes: Bytes,
    _permit: BytesPermit,
}

impl AsRef<[u8]> for ChargedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::FutureExt;

    const MIB: usize = 1 << 20;

    fn refusal(budget: &ByteBudget, bytes: usize) -> Option<i64> {
        budget.take(bytes).err().map(|error| error.code)
    }

    #[test]
    fn a_full_tenant_is_over_its_quota_and_leaves_room_for_another() {
        let host = ByteBudgets::of_host(0);
        let greedy = host.for_one_tenant().questions;
        let held = greedy.take(15 * MIB).unwrap();
        assert_eq!(refusal(&greedy, MIB), Some(Error::OVER_QUOTA));
        assert_eq!(refusal(&host.for_one_tenant().questions, 15 * MIB), None);
        drop(held);
        assert_eq!(refusal(&greedy, MIB), None);
    }

    #[test]
    fn a_full_host_is_busy_and_a_refusal_costs_the_tenant_nothing() {
        let host = ByteBudgets::of_host(0);
        let held = host.requests.take(LEAST_FOR_HOST).unwrap();
        let tenant = host.for_one_tenant().requests;
        assert_eq!(refusal(&tenant, 31 * MIB), Some(Error::BUSY));
        drop(held);
        assert_eq!(refusal(&tenant, 31 * MIB), None);
    }

    #[test]
    fn a_permit_grows_and_shrinks_and_is_unchanged_by_a_refusal() {
        let budget = ByteBudgets::of_host(0).for_one_tenant().questions;
        let _other = budget.take(4 * MIB).unwrap();
        let mut permit = budget.take(0).unwrap();
        budget.resize(&mut permit, 10 * MIB).unwrap();
        assert!(budget.resize(&mut permit, 13 * MIB).is_err());
        assert_eq!(refusal(&budget, 2 * MIB), Some(Error::OVER_QUOTA));
        assert_eq!(refusal(&budget, MIB), None);
        budget.resize(&mut permit, MIB).unwrap();
        assert_eq!(refusal(&budget, 10 * MIB), None);
    }

    #[test]
    fn charged_bytes_count_until_their_last_slice_is_dropped() {
        let budget = ByteBudgets::of_host(0).for_one_tenant().unread;
        let charged = budget.charge(vec![7; 20 * MIB].into()).now_or_never().unwrap();
        let tail = charged.slice(20 * MIB - 1..);
        drop(charged);
        assert!(budget.wait_for(20 * MIB).now_or_never().is_none());
        drop(tail);
        assert!(budget.wait_for(20 * MIB).now_or_never().is_some());
    }
}
