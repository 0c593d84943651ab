//! Which plugins there are, and what each tenant sees of them.
//!
//! A [`Snapshot`] names the config and a `Slot` of compiled code for each file. A [`Tenant`] makes
//! its [`View`] of a snapshot on first use, with a [`Plugin`] that binds each slot to its grants.

mod arguments;
mod checkpoints;
mod gate;
mod interner;
pub mod json;
mod listing;
mod lists;
mod names;
mod plugin;
mod scan;
mod schema;
mod slot;
mod tenant;
mod view;
mod watch;

pub use gate::{Entrant, Pass};
pub use listing::{Listing, Tool};
pub use names::plugin_name;
pub use plugin::{Plugin, Ready};
pub use scan::Stamp;
pub use tenant::Tenant;
pub use view::{Route, View};

use crate::config::{Config, Origin};
use arc_swap::ArcSwap;
use interner::Interner;
use parking_lot::Mutex;
use slot::Slot;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use tokio::sync::Semaphore;
use toolbay_sandbox::network::Dialer;
use toolbay_sandbox::storage::{Sqlite, Store};
use toolbay_sandbox::{Options, Sandbox};

/// Instances kept apart for listing, so that busy plugins never hold up a list.
const LISTINGS: usize = 8;

pub struct Catalog {
    services: Arc<Services>,
    snapshot: ArcSwap<Snapshot>,
    tenants: Mutex<HashMap<String, Arc<Tenant>>>,
}

/// What every tenant's plugins draw on.
struct Services {
    origin: Origin,
    sandbox: Arc<Sandbox>,
    dialer: Arc<Dialer>,
    store: Arc<dyn Store>,
    calls: Arc<gate::Places>,
    listings: Arc<Semaphore>,
    equal_listings: Interner<Listing>,
    equal_lists: Interner<lists::Lists>,
}

pub struct Snapshot {
    pub config: Arc<Config>,
    slots: BTreeMap<String, Arc<Slot>>,
    /// Why some files and folders give no plugin.
    pub problems: Vec<String>,
}

impl Catalog {
    /// Finds the plugins. Each is compiled when it is first needed.
    pub fn open(origin: Origin) -> anyhow::Result<Arc<Self>> {
        let config = Arc::new(origin.load()?);
        let cache = Some((origin.places.compiled(), config.host.cache));
        let sandbox = Sandbox::new(Options { instances: (config.host.calls + LISTINGS) as u32, cache })?;
        sandbox.budget.set_limit(config.host.memory);
        let found = scan::scan(&config);
        let slots =
            found.files.into_iter().map(|(name, file)| (name.clone(), Slot::new(&sandbox, name, file, None))).collect();
        let services = Services {
            sandbox,
            dialer: Arc::new(Dialer::system()),
            store: Arc::new(Sqlite::new(origin.places.database())),
            calls: Arc::new(gate::Places::new(config.host.calls)),
            listings: Arc::new(Semaphore::new(LISTINGS)),
            equal_listings: Interner::default(),
            equal_lists: Interner::default(),
            origin,
        };
        let snapshot = ArcSwap::from_pointee(Snapshot { config, slots, problems: found.problems });
        Ok(Arc::new(Self { services: Arc::new(services), snapshot, tenants: Mutex::default() }))
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    pub fn remedy(&self, plugin: &str) -> toolbay_sandbox::Remedy {
        self.services.origin.remedy(plugin)
    }

    pub fn tenant(&self, name: &str) -> Arc<Tenant> {
        let mut tenants = self.tenants.lock();
        if let Some(tenant) = tenants.get(name) {
            return tenant.clone();
        }
        let tenant = Tenant::new(name, &self.services, &self.snapshot());
        tenants.insert(name.into(), tenant.clone());
        tenant
    }

    /// Waits until every plugin has compiled, or has failed to.
    pub async fn loaded(&self) {
        futures_util::future::join_all(self.snapshot().slots.values().map(|slot| slot.code())).await;
    }

    fn publish(&self, snapshot: Snapshot) {
        let snapshot = Arc::new(snapshot);
        self.services.sandbox.budget.set_limit(snapshot.config.host.memory);
        // Under the lock, so that a tenant made meanwhile cannot miss this snapshot.
        let tenants = self.tenants.lock();
        self.snapshot.store(snapshot.clone());
        tenants.values().for_each(|tenant| tenant.adopt(&self.services, &snapshot));
    }
}

/// The names of the plugin files that a config finds, without loading any.
pub fn plugin_names(config: &Config) -> Vec<String> {
    scan::scan(config).files.into_keys().collect()
}
