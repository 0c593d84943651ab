//! One tenant's use of one plugin: the binding, what it lists, and the gate for its calls.

use super::Services;
use super::gate::{Entrant, Gate, Pass};
use super::ready::{self, Ready};
use super::scan::Version;
use super::slot::{Earlier, Slot};
use super::tenant::Commons;
use crate::config::{Config, Settings};
use crate::source::Definitions;
use arc_swap::{ArcSwap, ArcSwapOption};
use futures_util::TryFutureExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::sync::OnceCell;
use toolbay_protocol::notice::Change;
use toolbay_protocol::{Error, List};
use toolbay_sandbox::folders::Guard;
use toolbay_sandbox::{Binding, Code, Manifest, Remedy, Terms};

const FIRST_RETRY: Duration = Duration::from_secs(2);

type Loaded = Result<Arc<Ready>, String>;

pub struct Plugin {
    pub name: String,
    pub settings: Arc<Settings>,
    slot: Arc<Slot>,
    guard: Arc<Guard>,
    pub remedy: Arc<Remedy>,
    services: Arc<Services>,
    commons: Arc<Commons>,
    gate: Arc<Gate>,
    /// What a reload put in its place. A call that began here may still change the lists.
    successor: ArcSwapOption<Self>,
    loaded: ArcSwap<OnceCell<Loaded>>,
    last_ready: ArcSwapOption<Ready>,
    retries: AtomicU32,
    retry_is_due: AtomicBool,
}

impl Plugin {
    pub(super) fn new(
        services: &Arc<Services>,
        commons: &Arc<Commons>,
        slot: &Arc<Slot>,
        settings: &Arc<Settings>,
        config: &Config,
        remedy: &Arc<Remedy>,
        replaces: Option<&Arc<Self>>,
    ) -> Arc<Self> {
        let settings = settings.clone();
        // The calls that are still running count against the same places.
        let same_gate =
            replaces.filter(|old| (old.settings.calls, old.settings.queue) == (settings.calls, settings.queue));
        let plugin = Arc::new(Self {
            name: slot.name.clone(),
            gate: same_gate
                .map_or_else(|| Arc::new(Gate::new(&settings, services.calls.clone())), |old| old.gate.clone()),
            settings,
            slot: slot.clone(),
            guard: config.guard.clone(),
            remedy: remedy.clone(),
            services: services.clone(),
            commons: commons.clone(),
            loaded: ArcSwap::default(),
            last_ready: ArcSwapOption::empty(),
            retries: 0.into(),
            retry_is_due: false.into(),
            successor: ArcSwapOption::empty(),
        });
        replaces.inspect(|old| old.successor.store(Some(plugin.clone())));
        plugin
    }

    pub(super) fn is_current(
        &self,
        slot: &Arc<Slot>,
        settings: &Arc<Settings>,
        config: &Config,
        remedy: &Remedy,
    ) -> bool {
        let same_guard = self.settings.grants.folders.is_empty() || self.guard == config.guard;
        Arc::ptr_eq(&self.slot, slot) && self.settings == *settings && same_guard && *self.remedy == *remedy
    }

    fn is_hosted(&self) -> bool {
        matches!(*self.remedy, Remedy::Grant { table: Some(_), .. })
    }

    pub fn path(&self) -> &Path {
        &self.slot.file.path
    }

    pub async fn code(&self) -> Result<Arc<Code>, String> {
        self.slot.code().await
    }

    pub async fn manifest(&self) -> Option<Manifest> {
        match self.last_ready() {
            Some(ready) => ready.binding.code.manifest.clone(),
            None => self.slot.manifest().await,
        }
    }

    pub async fn enter(&self, entrant: Entrant) -> Result<Pass, Error> {
        self.gate.enter(&self.name, self.commons.places.load_full().as_deref(), entrant).await
    }

    /// Waits for the plugin to compile and to list what it has. The error says why it cannot.
    pub async fn ready(self: &Arc<Self>) -> Loaded {
        if let Some(loaded) = self.loaded.load().get() {
            return loaded.clone();
        }
        // Spawned, so that no cancelled or stalled request can hold up the others that wait.
        let (this, cell) = (self.clone(), self.loaded.load_full());
        let loading = tokio::spawn(async move { cell.get_or_init(|| this.load()).await.clone() });
        loading.await.unwrap_or_else(|error| Err(error.to_string()))
    }

    /// Like `ready`, with the lists that this subject sees.
    pub async fn ready_for(self: &Arc<Self>, subject: Option<&str>) -> Loaded {
        self.ready().await?.for_subject(&self.services, &self.settings, subject).await
    }

    pub(super) fn last_ready(&self) -> Option<Arc<Ready>> {
        self.last_ready.load_full()
    }

    /// Tells subscribers of a change. A list is read again when it is next needed.
    pub fn changed(&self, change: Change) {
        if let Change::List(_) = change {
            self.forget_lists();
        }
        self.commons.announce(change);
    }

    pub fn forget_lists(&self) {
        self.loaded.store(Arc::default());
        std::iter::successors(self.successor.load_full(), |later| later.successor.load_full())
            .for_each(|later| later.loaded.store(Arc::default()));
        self.commons.lists_changed();
    }

    async fn load(self: &Arc<Self>) -> Loaded {
        let (plugin, file, tenant) = (&self.name, self.path(), self.is_hosted().then_some(&self.commons.share.tenant));
        let mut ready = self.slot.code().and_then(|code| self.bind(code, &self.slot.file.version)).await;
        // A file that compiles may have failed to list for a reason that passes.
        if ready.is_err() && self.slot.code().await.is_ok() && !self.retry_is_due.swap(true, Relaxed) {
            retry(Arc::downgrade(self), FIRST_RETRY * (1 << self.retries.fetch_add(1, Relaxed).min(8)));
        }
        match &ready {
            Ok(_) => self.slot.prove(),
            Err(cause) => {
                if let Some(earlier) = self.stand_in().await {
                    tracing::error!(
                        plugin,
                        tenant,
                        ?file,
                        cause,
                        "the new file is broken, so the old version is still served"
                    );
                    ready = Ok(earlier);
                }
            }
        }
        let ready = ready.map(Arc::new);
        let before = self.last_ready.swap(ready.clone().ok());
        match &ready {
            Ok(ready) if before.is_some_and(|before| before.listing.digest == ready.listing.digest) => {}
            Ok(_) if self.is_hosted() => tracing::debug!(plugin, tenant, "loaded"),
            Ok(ready) => {
                tracing::info!(
                    plugin,
                    tools = ready.listing.entries(List::Tools).len(),
                    digest = &ready.binding.code.digest[..12],
                    "loaded"
                );
                ready.problems().for_each(|problem| tracing::warn!(plugin, problem, "left out"));
            }
            Err(cause) => tracing::error!(plugin, tenant, ?file, cause, "cannot load"),
        }
        ready
    }

    /// Every tool that it lists now, whatever the settings leave out.
    pub async fn definitions(&self) -> Result<Definitions, String> {
        let binding = self.binding(self.code().await?);
        Ok(ready::list(&self.services, &self.settings, &binding, None).await?.0.definitions())
    }

    async fn stand_in(&self) -> Option<Ready> {
        for Earlier { code, version } in self.slot.stand_ins() {
            if let Ok(ready) = code.and_then(|code| self.bind(code, &version)).await {
                return Some(ready);
            }
        }
        None
    }

    async fn bind(&self, code: Arc<Code>, version: &Version) -> Result<Ready, String> {
        let record = match version {
            Version::Pinned(pin) if !self.settings.dynamic => Some(pin.clone()),
            _ => None,
        };
        Ready::new(&self.services, &self.settings, self.binding(code), record, None).await
    }

    fn binding(&self, code: Arc<Code>) -> Arc<Binding> {
        if let Some(ready) = self.last_ready().filter(|ready| Arc::ptr_eq(&ready.binding.code, &code)) {
            return ready.binding.clone();
        }
        let (settings, services) = (&self.settings, &self.services);
        let terms = Terms {
            plugin: self.name.clone(),
            share: self.commons.share.clone(),
            remedy: self.remedy.clone(),
            limits: settings.limits,
            grants: settings.grants.clone(),
            guard: self.guard.clone(),
            home: services.origin.user_folders.home.as_path().into(),
            dialer: services.dialer.clone(),
            storage: services.store.clone(),
        };
        Binding::new(services.sandbox.clone(), code, terms)
    }
}

/// Tries again in the background, so that no request waits for a plugin that is known to fail.
fn retry(plugin: Weak<Plugin>, delay: Duration) {
    let attempt: futures_util::future::BoxFuture<()> = Box::pin(async move {
        tokio::time::sleep(delay).await;
        let Some(plugin) = plugin.upgrade().filter(|plugin| plugin.successor.load().is_none()) else { return };
        plugin.retry_is_due.store(false, Relaxed);
        let served = plugin.last_ready().map(|ready| ready.binding.code.digest.clone());
        if let Some(ready) =
            plugin.load().await.ok().filter(|ready| served.as_ref() != Some(&ready.binding.code.digest))
        {
            plugin.loaded.store(Arc::new(OnceCell::from(Ok(ready.clone()))));
            plugin.commons.lists_changed();
            let lists =
                [List::Tools, List::Prompts, List::Resources].into_iter().filter(|list| ready.listing.has(*list));
            lists.for_each(|list| plugin.commons.announce(Change::List(list)));
        }
    });
    tokio::spawn(attempt);
}
