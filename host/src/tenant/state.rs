//! What lasts of a tenant from one version of the config to the next.

use super::byte_budget::ByteBudgets;
use super::gate::{CallLimit, CallPermit, Gate, GateRequest};
use super::host_limits::HostLimits;
use super::instances::{InstancePermit, OverlapPermit, UserInstances};
use super::lease::{Lease, Leases};
use super::notices::Notices;
use super::usage::Usage;
use super::workers::Workers;
use crate::config::{Config, Credential, Roster};
use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolbay_protocol::Error;
use toolbay_sandbox::folders::DiskTerms;
use toolbay_sandbox::{Subject, TenantShare};

/// There are few, so that one tenant cannot take every instance that is kept for listing.
const LISTINGS_AT_ONCE: usize = 2;
const NEVER_CLOSED: &str = "the places for listing are never closed";

/// Everything that one tenant's requests are charged to. It is made on first use, and knows no plugin.
pub struct Tenant {
    /// What the sandbox charges to the tenant.
    pub share: Arc<TenantShare>,
    pub budgets: ByteBudgets,
    pub usage: Usage,
    pub workers: Workers,
    pub notices: Notices,
    pub instances: UserInstances,
    /// It stands for `quota.calls`, which the local user does not have.
    calls: ArcSwapOption<CallLimit>,
    own_listings: Arc<Semaphore>,
    host_listings: Arc<Semaphore>,
    leases: Mutex<Leases>,
    /// It counts the times that any of the tenant's plugins may have changed its lists.
    lists_version: AtomicU64,
}

/// The right to have one instance list what it offers, and to compile its schemas.
pub struct ListingPermit {
    _own: OwnedSemaphorePermit,
    _host: OwnedSemaphorePermit,
}

impl Tenant {
    pub fn new(name: &str, host: &HostLimits, config: &Arc<Config>) -> Arc<Self> {
        let quota = config.roster(name).and_then(|roster| roster.quota);
        let listings = if quota.is_some() { LISTINGS_AT_ONCE } else { Semaphore::MAX_PERMITS };
        let tenant = Self {
            share: Arc::new(TenantShare::new(name.into())),
            budgets: if quota.is_some() { host.budgets.for_one_tenant() } else { host.budgets.clone() },
            usage: Usage::default(),
            workers: Workers::new(quota.map_or(config.host.memory, |quota| quota.memory), host.large_json.clone()),
            notices: Notices::default(),
            instances: UserInstances::default(),
            calls: ArcSwapOption::empty(),
            own_listings: Arc::new(Semaphore::new(listings)),
            host_listings: host.listings.clone(),
            leases: Mutex::new(Leases::new(config.clone())),
            lists_version: AtomicU64::new(0),
        };
        tenant.follow(config);
        Arc::new(tenant)
    }

    pub fn name(&self) -> &str {
        &self.share.tenant
    }

    /// Takes on the quota and the credentials of a new config.
    pub fn follow(&self, config: &Arc<Config>) {
        let quota = config.roster(self.name()).and_then(|roster| roster.quota);
        self.share.budget.set_limit(quota.map_or(u64::MAX, |quota| quota.memory));
        self.share.set_disk_terms(config.roster(self.name()).and_then(|roster| disk_terms(roster)));
        let old_quota = self.usage.set_quota(quota);
        let calls = quota.map(|quota| quota.calls);
        if calls != old_quota.map(|quota| quota.calls) {
            self.calls.store(calls.map(|calls| Arc::new(CallLimit::new(calls))));
        }
        self.leases.lock().follow(self.name(), config);
        self.instances.end_revoked();
    }

    pub(super) fn lease(&self, credential: &Credential) -> Option<Arc<Lease>> {
        self.leases.lock().give(self.name(), credential)
    }

    pub fn is_idle(&self) -> bool {
        self.leases.lock().are_idle() && self.instances.may_be_forgotten()
    }

    /// Waits at a plugin's gate, within this tenant's quota.
    pub async fn call_permit(&self, gate: &Gate, plugin: &str, request: GateRequest) -> Result<CallPermit, Error> {
        gate.enter(plugin, self.calls.load_full().as_deref(), request).await
    }

    pub(super) async fn instance_permit(
        &self,
        gate: &Gate,
        plugin: &str,
        subject: Option<&Subject>,
        request: GateRequest,
    ) -> Result<InstancePermit, Error> {
        let instance = self.instances.of(plugin, subject);
        let turn = gate.take_turn(plugin, &instance.turns, self.calls.load_full().as_deref(), request).await?;
        Ok(InstancePermit::new(instance, turn))
    }

    /// Waits until few enough of this user's calls of a plugin that takes turns are under way.
    pub async fn overlap_permit(
        &self,
        gate: &Gate,
        plugin: &str,
        subject: Option<&Subject>,
        request: GateRequest,
        call_id: String,
    ) -> Result<OverlapPermit, Error> {
        let instance = self.instances.of(plugin, subject);
        let places = &instance.overlap(subject.is_some()).places;
        let place = gate.take_turn(plugin, places, self.calls.load_full().as_deref(), request).await?;
        Ok(OverlapPermit::new(instance, place, call_id))
    }

    pub async fn listing_permit(&self) -> ListingPermit {
        let own = self.own_listings.clone().acquire_owned().await.expect(NEVER_CLOSED);
        let host = self.host_listings.clone().acquire_owned().await.expect(NEVER_CLOSED);
        ListingPermit { _own: own, _host: host }
    }

    pub fn lists_version(&self) -> u64 {
        self.lists_version.load(SeqCst)
    }

    pub fn note_lists_changed(&self) {
        self.lists_version.fetch_add(1, SeqCst);
    }
}

/// The local user has no quota, and so no terms.
fn disk_terms(roster: &Roster) -> Option<DiskTerms> {
    Some(DiskTerms {
        limit: roster.quota?.disk,
        folders: roster.write_folders(),
        shared: roster.shared_write_folders(),
    })
}
