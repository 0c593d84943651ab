//! Builds the parts of a running host, and joins them.

use crate::allocator;
use crate::browser_sign_in::SignInPages;
use crate::catalog::{self, BuildGate, Catalog, FileWatch, HostResources};
use crate::config::{Config, ConfigSource};
use crate::observe::{Observer, StdoutUse};
use crate::sign_in::finish_refreshes;
use crate::source::Machine;
use crate::store::Store;
use crate::store::data::ConfigData;
use crate::tenant::HostLimits;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio_util::sync::CancellationToken;
use toolbay_sandbox::network::Dialer;
use toolbay_sandbox::{Compilers, Options, Sandbox};

const SHARED_IDLE_LIMIT: Duration = Duration::from_secs(30 * 60);

/// All that a call needs, whoever makes it. There is one in a process.
pub struct App {
    pub catalog: Arc<Catalog>,
    pub store: Store,
    pub observer: Arc<Observer>,
    pub sign_in_pages: SignInPages,
    /// How long a stateful plugin's instance is kept without a call, unless the config says.
    pub default_idle_limit: Option<Duration>,
    /// It is cancelled when the host begins to stop.
    pub stopping: CancellationToken,
    /// Only a server follows changes.
    pub file_watch: OnceLock<FileWatch>,
    /// Only `toolbay dev` has one.
    pub build_gate: OnceLock<BuildGate>,
}

impl App {
    /// For a command that makes a call and ends. It reads the config once, and compiles only what it needs.
    pub fn open(source: ConfigSource, compilers: Compilers) -> anyhow::Result<Arc<Self>> {
        let config = source.load()?;
        Self::new(source, config, compilers, StdoutUse::Answers)
    }

    /// Like `open`, with a config that has not been saved.
    pub fn open_with(source: ConfigSource, config: Config) -> anyhow::Result<Arc<Self>> {
        Self::new(source, config, Compilers::Optimizing, StdoutUse::Answers)
    }

    /// For a server. It compiles every plugin now, and follows changes from here on.
    pub fn serve(source: ConfigSource, compilers: Compilers, stdout_use: StdoutUse) -> anyhow::Result<Arc<Self>> {
        let stamp = catalog::config_stamp(&source);
        let config = source.load()?;
        // A host for tenants runs for long, and does without a second compiler to trust.
        let compilers = if config.tenants.is_some() { Compilers::Optimizing } else { compilers };
        let app = Self::new(source, config, compilers, stdout_use)?;
        allocator::configure(app.catalog.config().host.memory);
        // The watcher wakes each second anyway, and a timer of the heap's own would wake an idle host as often again.
        app.file_watch.get_or_init(|| catalog::watch(&app.catalog, stamp, allocator::give_back_free_pages));
        Ok(app)
    }

    fn new(
        source: ConfigSource,
        config: Config,
        compilers: Compilers,
        stdout_use: StdoutUse,
    ) -> anyhow::Result<Arc<Self>> {
        let catalog = build_catalog(source, config, compilers)?;
        catalog.data().mark_as_host();
        let store = Store::new(catalog.data().clone());
        let observer = Observer::new(&catalog.config().integrations, stdout_use)?;
        // A host that answers on stdout has one client, and ends when that client goes.
        let default_idle_limit = if stdout_use == StdoutUse::Answers { None } else { Some(SHARED_IDLE_LIMIT) };
        let sign_in_pages = SignInPages::new(catalog.sign_in_connections().clone());
        Ok(Arc::new(Self {
            catalog,
            store,
            observer,
            sign_in_pages,
            default_idle_limit,
            stopping: CancellationToken::new(),
            file_watch: OnceLock::new(),
            build_gate: OnceLock::new(),
        }))
    }

    /// Writes out what is still waiting. It comes last before the process ends.
    pub async fn close(&self) {
        self.observer.close();
        finish_refreshes().await;
        self.store.close().await;
        self.catalog.close_sandbox();
    }
}

/// For a command that looks at plugins and calls none, and so needs no audit log.
pub fn catalog_of(source: ConfigSource, config: Config) -> anyhow::Result<Arc<Catalog>> {
    build_catalog(source, config, Compilers::Optimizing)
}

/// For a command that fetches plugins. It makes a sandbox only for a source that must be built.
pub fn machine_of(source: &ConfigSource) -> Machine {
    let empty = ConfigSource::empty(source.user_folders.clone());
    source.machine(Box::new(move || build_sandbox(&empty, &empty.load()?, Compilers::Optimizing)))
}

fn build_sandbox(source: &ConfigSource, config: &Config, compilers: Compilers) -> anyhow::Result<Arc<Sandbox>> {
    Sandbox::new(Options {
        instances: HostLimits::new(config.host).instances as u32,
        cache: Some((source.user_folders.compiled(), config.host.cache)),
        temporary: source.user_folders.temporary(),
        compilers,
    })
}

pub fn build_catalog(source: ConfigSource, config: Config, compilers: Compilers) -> anyhow::Result<Arc<Catalog>> {
    let limits = HostLimits::new(config.host);
    let sandbox = build_sandbox(&source, &config, compilers)?;
    let dialer = Arc::new(Dialer::system());
    let config = Arc::new(config);
    let data = ConfigData::new(&source, config.clone(), &dialer)?;
    let resources = HostResources::new(source, sandbox, dialer, data, limits);
    Ok(Catalog::new(resources, config))
}
