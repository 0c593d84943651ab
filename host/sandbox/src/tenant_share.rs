//! What all of one tenant's calls draw on together.

use crate::limits::Budget;
use crate::schedule::CORES;
use anyhow::Context;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Semaphore, SemaphorePermit};

/// The tenant of every request that is not authenticated.
pub const DEFAULT_TENANT: &str = "default";

const QUERY_TIMEOUT: Duration = Duration::from_secs(9);

/// A tenant's share of the machine.
pub struct TenantShare {
    pub tenant: String,
    /// The memory of the tenant's calls.
    pub budget: Budget,
    /// There are few, so that one tenant cannot take every connection to the database.
    pub queries: Semaphore,
    /// A long call needs one of these for each time slice that it runs in the background.
    pub(crate) turns: Arc<Semaphore>,
}

impl TenantShare {
    pub fn new(tenant: String) -> Self {
        Self {
            tenant,
            budget: Budget::new(u64::MAX),
            queries: Semaphore::new(4),
            turns: Arc::new(Semaphore::new(*CORES)),
        }
    }

    /// Waits until the tenant may query the database. It fails where the queries ahead are stuck.
    pub async fn query_turn(&self) -> anyhow::Result<SemaphorePermit<'_>> {
        let turn = tokio::time::timeout(QUERY_TIMEOUT, self.queries.acquire()).await;
        Ok(turn.context("the database is not available; try again later")??)
    }
}
