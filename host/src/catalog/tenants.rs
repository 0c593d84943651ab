//! The current snapshot, and each active tenant's view of it.

use super::lister::Lister;
use super::resources::HostResources;
use super::scan;
use super::slot::Slot;
use super::snapshot::Snapshot;
use super::trial::{FailedTrial, Trial};
use super::view::{View, table_of};
use super::withheld::WITHHELD;
use crate::config::{Config, Credential, DEFAULT_TENANT, Principal};
use crate::sign_in::Connections;
use crate::source::Machine;
use crate::store::data::ConfigData;
use crate::tenant::{Access, Tenant};
use anyhow::Context;
use arc_swap::ArcSwap;
use parking_lot::RwLock;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;
use toolbay_protocol::Error;
use toolbay_sandbox::KeptFigures;

/// Says which plugins a tenant has now. A reload replaces whole views, so a request never sees half of one.
pub struct Catalog {
    pub(super) resources: Arc<HostResources>,
    snapshot: ArcSwap<Snapshot>,
    views: RwLock<HashMap<String, Arc<View>>>,
}

impl Catalog {
    /// Deletes what instances have on disk. It comes last before the process ends.
    pub fn close_sandbox(&self) {
        self.resources.sandbox.close();
    }

    /// Finds the plugins. Each is compiled when it is first needed.
    pub fn new(resources: HostResources, config: Arc<Config>) -> Arc<Self> {
        resources.sandbox.budget.set_limit(config.host.memory);
        let found = scan::scan(&config);
        for problem in &found.problems {
            tracing::warn!(target: WITHHELD, problem, "skipped");
        }
        let mut slots = BTreeMap::new();
        for (name, file) in found.files {
            slots.insert(name.clone(), Slot::new(&resources, name, file, None));
        }
        let snapshot = Snapshot { config, slots, problems: found.problems };
        Arc::new(Self {
            resources: Arc::new(resources),
            snapshot: ArcSwap::from_pointee(snapshot),
            views: RwLock::default(),
        })
    }

    /// What an account of this config is made with.
    pub fn sign_in_connections(&self) -> &Connections {
        &self.resources.sign_ins.connections
    }

    pub fn sign_ins(&self) -> &crate::sign_in::SignIns {
        &self.resources.sign_ins
    }

    pub fn data(&self) -> &Arc<ConfigData> {
        &self.resources.data
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    pub fn config(&self) -> Arc<Config> {
        self.snapshot.load().config.clone()
    }

    /// Like `config`, for a quick look on the path of every request. It writes to nothing that the cores share.
    pub fn with_config<T>(&self, look: impl FnOnce(&Config) -> T) -> T {
        look(&self.snapshot.load().config)
    }

    /// `None` if the config has no such tenant, or does not honour the credential.
    pub fn access(&self, principal: Principal, credential: &Credential) -> Option<Access> {
        // The lease is taken under the lock, so that the tenant cannot be forgotten in between.
        if let Some(view) = self.views.read().get(&*principal.tenant) {
            return Access::new(&view.tenant, principal, credential);
        }
        let mut views = self.views.write();
        let snapshot = self.snapshot();
        snapshot.config.roster(&principal.tenant)?;
        if views.len() == views.capacity() {
            views.retain(|_, view| !view.tenant.is_idle());
        }
        let view = views.entry(principal.tenant.to_string()).or_insert_with(|| {
            let tenant = Tenant::new(&principal.tenant, &self.resources.limits, &snapshot.config);
            View::new(&self.resources, &snapshot, tenant, None)
        });
        Access::new(&view.tenant, principal, credential)
    }

    /// The access of whoever runs the command.
    pub fn local_access(&self, tenant: &str) -> anyhow::Result<Arc<Access>> {
        let access = self.access(Principal { tenant: tenant.into(), subject: None }, &Credential::Local);
        access.map(Arc::new).with_context(|| format!("the config has no tenant {tenant:?}"))
    }

    /// What whoever runs the command sees as this tenant.
    pub fn local_view(&self, tenant: &str) -> anyhow::Result<Arc<View>> {
        Ok(self.view(&*self.local_access(tenant)?)?)
    }

    /// It fails once the access's tenant has left the config, even if another has come under its name.
    pub fn view(&self, access: &Access) -> Result<Arc<View>, Error> {
        match self.active_view(access.tenant.name()) {
            Some(view) if Arc::ptr_eq(&view.tenant, &access.tenant) => Ok(view),
            _ => Err(Access::revocation()),
        }
    }

    /// A tenant's view, if anything has used that tenant lately.
    pub fn active_view(&self, tenant: &str) -> Option<Arc<View>> {
        self.views.read().get(tenant).cloned()
    }

    pub fn active_views(&self) -> Vec<Arc<View>> {
        self.views.read().values().cloned().collect()
    }

    pub fn running_calls(&self) -> usize {
        self.resources.limits.calls.taken()
    }

    pub fn kept_instances(&self) -> KeptFigures {
        self.resources.sandbox.evictor.figures()
    }

    /// The bytes of memory that the running calls and the idle instances have.
    pub fn memory_of_calls(&self) -> u64 {
        self.resources.sandbox.budget.used()
    }

    /// Waits until every plugin has compiled or has failed to, apart from those that are loaded only when needed.
    pub async fn compiled(&self) {
        let config_source = &self.resources.config_source;
        futures_util::future::join_all(self.snapshot().slots.values().map(|slot| slot.prepare(config_source))).await;
    }

    /// What this host's sandbox and runtimes offer to a build.
    pub fn machine(&self) -> Machine {
        let sandbox = self.resources.sandbox.clone();
        self.resources.config_source.machine(Box::new(move || Ok(sandbox.clone())))
    }

    /// Loads `draft` as the local user's plugin `name` would be loaded from `file`. Nothing that is served changes.
    pub async fn try_draft(&self, name: &str, file: &Path, draft: &Path) -> anyhow::Result<Result<Trial, FailedTrial>> {
        let access = self.local_access(DEFAULT_TENANT)?;
        let config = self.config();
        let remedy = Arc::new(self.resources.config_source.remedy(table_of(&config, DEFAULT_TENANT)));
        let lister = Lister::new(&self.resources, &config, &access.tenant, &remedy, name, file);
        Ok(Trial::run(lister.with_context(|| format!("the config does not serve {name}"))?, draft).await)
    }

    pub(super) fn publish(&self, snapshot: Snapshot) {
        let snapshot = Arc::new(snapshot);
        self.resources.sandbox.budget.set_limit(snapshot.config.host.memory);
        self.resources.data.follow(&snapshot.config);
        // It all happens under the lock, so that a tenant made meanwhile cannot miss this snapshot.
        let mut views = self.views.write();
        self.snapshot.store(snapshot.clone());
        for view in views.values_mut() {
            view.tenant.follow(&snapshot.config);
            *view = view.successor(&snapshot);
        }
        views.retain(|name, _| snapshot.config.roster(name).is_some());
    }
}
