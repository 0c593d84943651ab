//! What all of one tenant's calls draw on together.

use crate::folders::{DiskQuota, DiskQuotas, DiskTerms, Template};
use crate::limits::Budget;
use crate::schedule::CORES;
use anyhow::Context;
use parking_lot::Mutex;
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
    disk_quotas: Mutex<Option<Box<DiskQuotas>>>,
    /// What the temporary folders of the tenant's instances may hold together.
    pub(crate) temporary_space: Arc<Budget>,
}

impl TenantShare {
    pub fn new(tenant: String) -> Self {
        Self {
            tenant,
            budget: Budget::new(u64::MAX),
            queries: Semaphore::new(4),
            turns: Arc::new(Semaphore::new(*CORES)),
            disk_quotas: Mutex::new(None),
            temporary_space: Arc::new(Budget::new(u64::MAX)),
        }
    }

    /// `None` is for the local user, whose folders are not counted.
    pub fn set_disk_terms(&self, terms: Option<DiskTerms>) {
        self.temporary_space.set_limit(terms.as_ref().map_or(u64::MAX, |terms| terms.limit));
        let mut quota = self.disk_quotas.lock();
        match (terms, &mut *quota) {
            (None, _) => *quota = None,
            // A call that is still running may have a folder that the tenant has lost, so the old terms stay.
            (Some(terms), _) if terms.folders.is_empty() => {}
            (Some(terms), Some(existing)) => existing.set_terms(&self.tenant, &terms),
            (Some(terms), None) => *quota = Some(Box::new(DiskQuotas::new(&self.tenant, &terms))),
        }
    }

    pub(crate) fn disk_quota(&self, folder: &Template) -> Option<Arc<DiskQuota>> {
        self.disk_quotas.lock().as_ref().map(|quotas| quotas.of(folder))
    }

    /// Waits until the tenant may query the database. It fails where the queries ahead are stuck.
    pub async fn query_turn(&self) -> anyhow::Result<SemaphorePermit<'_>> {
        let turn = tokio::time::timeout(QUERY_TIMEOUT, self.queries.acquire()).await;
        Ok(turn.context("the database is not available; try again later")??)
    }
}
