//! Which plugins there are, and what each tenant sees of them.
//!
//! A [`Snapshot`] names the config and a `Slot` of compiled code for each file. A [`Tenant`] makes
//! its [`View`] of a snapshot on first use, with a [`Plugin`] that binds each slot to its grants.

mod arguments;
mod checkpoints;
mod gate;
mod intake;
mod interner;
pub mod json;
mod listing;
mod lists;
mod names;
mod plugin;
mod ready;
mod record;
mod scan;
mod schema;
mod slot;
mod tenant;
mod usage;
mod view;
mod watch;

pub use gate::{Entrant, Pass};
pub use intake::{Intakes, Room, holding};
pub use listing::{Listing, Tool};
pub use names::plugin_name;
pub use plugin::Plugin;
pub use ready::Ready;
pub use scan::Stamp;
pub use tenant::{News, Tenant};
pub use usage::Seat;
pub use view::{Route, View};

use crate::config::{Config, ConfigSource};
use crate::database::Database;
use anyhow::Context;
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
fn listings(calls: usize) -> usize {
    (calls / 16).max(8)
}

pub struct Catalog {
    pub database: Option<Arc<Database>>,
    services: Arc<Services>,
    snapshot: ArcSwap<Snapshot>,
    tenants: Mutex<HashMap<String, Arc<Tenant>>>,
}

/// What every tenant's plugins draw on.
struct Services {
    origin: ConfigSource,
    sandbox: Arc<Sandbox>,
    dialer: Arc<Dialer>,
    store: Arc<dyn Store>,
    calls: Arc<gate::Places>,
    intakes: Intakes,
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

impl Snapshot {
    pub fn has(&self, plugin: &str) -> bool {
        self.slots.contains_key(plugin)
    }
}

impl Catalog {
    /// Finds the plugins. Each is compiled when it is first needed.
    pub fn open(origin: ConfigSource) -> anyhow::Result<Arc<Self>> {
        let config = origin.load()?;
        Self::with(origin, config)
    }

    /// Like `open`, and it compiles every plugin now and follows changes from here on.
    pub fn serve(origin: ConfigSource) -> anyhow::Result<Arc<Self>> {
        let (stamp, config) = (scan::config_stamp(&origin), origin.load()?);
        // A host for tenants runs for long, and does without a second compiler to trust.
        let quick_start = config.tenants.is_none();
        Self::new(origin, config, quick_start).inspect(|catalog| catalog.watch(stamp))
    }

    /// For a config that is not the file's.
    pub fn with(origin: ConfigSource, config: Config) -> anyhow::Result<Arc<Self>> {
        Self::new(origin, config, false)
    }

    fn new(origin: ConfigSource, config: Config, quick_start: bool) -> anyhow::Result<Arc<Self>> {
        let config = Arc::new(config);
        let cache = Some((origin.user_folders.compiled(), config.host.cache));
        let sandbox = Sandbox::new(Options {
            instances: (config.host.calls + listings(config.host.calls)) as u32,
            cache,
            quick_start,
        })?;
        sandbox.budget.set_limit(config.host.memory);

        let dialer = Arc::new(Dialer::system());
        let database = config.integrations.database.as_ref().map(|database| Database::new(database, &dialer));
        let database = database.transpose().context("cannot use the config's `database`")?;
        let services = Services {
            sandbox,
            dialer,
            store: match &database {
                Some(database) => database.clone(),
                None => Arc::new(Sqlite::new(origin.user_folders.database())),
            },
            intakes: Intakes::of_host(config.host.memory),
            calls: Arc::new(gate::Places::new(config.host.calls)),
            listings: Arc::new(Semaphore::new(listings(config.host.calls))),
            equal_listings: Interner::default(),
            equal_lists: Interner::default(),
            origin,
        };
        let found = scan::scan(&config);
        let slots = found
            .files
            .into_iter()
            .map(|(name, file)| (name.clone(), Slot::new(&services, name, file, None)))
            .collect();
        let snapshot = ArcSwap::from_pointee(Snapshot { config, slots, problems: found.problems });
        Ok(Arc::new(Self { database, services: Arc::new(services), snapshot, tenants: Mutex::default() }))
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    /// `None` if the config has no such tenant.
    pub fn tenant(&self, name: &str) -> Option<Arc<Tenant>> {
        let mut tenants = self.tenants.lock();
        if let Some(tenant) = tenants.get(name) {
            return Some(tenant.clone());
        }
        let snapshot = self.snapshot();
        snapshot.config.roster(name)?;
        if tenants.len() == tenants.capacity() {
            tenants.retain(|_, tenant| !tenant.is_idle());
        }
        let tenant = Tenant::new(name, &self.services, &snapshot);
        tenants.insert(name.into(), tenant.clone());
        Some(tenant)
    }

    /// The tenant, if anything has used it lately.
    pub fn active_tenant(&self, name: &str) -> Option<Arc<Tenant>> {
        self.tenants.lock().get(name).cloned()
    }

    pub fn active_tenants(&self) -> Vec<Arc<Tenant>> {
        self.tenants.lock().values().cloned().collect()
    }

    /// The calls that are running, and the bytes of memory that they have.
    pub fn load(&self) -> (usize, u64) {
        (self.services.calls.taken(), self.services.sandbox.budget.used())
    }

    pub async fn has_stored(&self, plugin: &str) -> anyhow::Result<bool> {
        self.services.store.has(plugin.into()).await
    }

    /// Deletes all that a plugin has stored.
    pub async fn forget(&self, plugin: &str) -> anyhow::Result<()> {
        self.services.store.forget(plugin.into()).await
    }

    /// Waits until every plugin has compiled, or has failed to.
    pub async fn loaded(&self) {
        futures_util::future::join_all(self.snapshot().slots.values().map(|slot| slot.code())).await;
    }

    fn publish(&self, snapshot: Snapshot) {
        let snapshot = Arc::new(snapshot);
        self.services.sandbox.budget.set_limit(snapshot.config.host.memory);
        // Under the lock, so that a tenant made meanwhile cannot miss this snapshot.
        let mut tenants = self.tenants.lock();
        self.snapshot.store(snapshot.clone());
        tenants.values().for_each(|tenant| tenant.adopt(&self.services, &snapshot));
        tenants.retain(|name, _| snapshot.config.roster(name).is_some());
    }
}

/// Each plugin that a config finds and its file, without loading any.
pub fn plugin_files(config: &Config) -> BTreeMap<String, std::path::PathBuf> {
    scan::scan(config).files.into_iter().map(|(name, file)| (name, file.path)).collect()
}
