//! What all tenants draw on together.

use super::byte_budget::ByteBudgets;
use super::gate::CallLimit;
use super::workers::large_json_places;
use crate::config::Host;
use std::sync::Arc;
use tokio::sync::Semaphore;

pub struct HostLimits {
    pub calls: Arc<CallLimit>,
    pub(super) budgets: ByteBudgets,
    /// Instances that are kept apart for listing, so that busy plugins never hold up a list.
    pub(super) listings: Arc<Semaphore>,
    pub(super) large_json: Arc<Semaphore>,
    /// The most instances that these limits let exist at once.
    pub instances: usize,
}

impl HostLimits {
    pub fn new(host: Host) -> Self {
        let listings = (host.calls / 16).max(8);
        Self {
            calls: Arc::new(CallLimit::new(host.calls)),
            budgets: ByteBudgets::of_host(host.memory),
            listings: Arc::new(Semaphore::new(listings)),
            large_json: large_json_places(host.memory),
            instances: host.calls + listings,
        }
    }
}
