//! Builds the parts of a running host, and joins them.

use crate::allocator;
use crate::catalog::{self, Catalog, HostResources};
use crate::config::{Config, ConfigSource};
use crate::observe::{Observer, StdoutUse};
use crate::store::Store;
use crate::store::data::ConfigData;
use crate::tenant::HostLimits;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;
use toolbay_sandbox::network::Dialer;
use toolbay_sandbox::{Options, Sandbox};

/// All that a call needs, whoever makes it. There is one in a process.
pub struct App {
    pub catalog: Arc<Catalog>,
    pub store: Store,
    pub observer: Arc<Observer>,
    /// It is cancelled when the host begins to stop.
    pub stopping: CancellationToken,
}

/// Which compilers a host may use.
#[derive(Clone, Copy, PartialEq)]
enum Compilers {
    Optimizing,
    /// A large plugin first runs on the code of a quick one.
    QuickThenOptimizing,
}

impl App {
    /// For a command that makes a call and ends. It reads the config once, and compiles only what it needs.
    pub fn open(source: ConfigSource) -> anyhow::Result<Arc<Self>> {
        let config = source.load()?;
        Self::open_with(source, config)
    }

    /// Like `open`, with a config that has not been saved.
    pub fn open_with(source: ConfigSource, config: Config) -> anyhow::Result<Arc<Self>> {
        Self::new(source, config, Compilers::Optimizing, StdoutUse::Answers)
    }

    /// For a server. It compiles every plugin now, and follows changes from here on.
    pub fn serve(source: ConfigSource, stdout_use: StdoutUse) -> anyhow::Result<Arc<Self>> {
        let stamp = catalog::config_stamp(&source);
        let config = source.load()?;
        // A host for tenants runs for long, and does without a second compiler to trust.
        let compilers = if config.tenants.is_some() { Compilers::Optimizing } else { Compilers::QuickThenOptimizing };
        let app = Self::new(source, config, compilers, stdout_use)?;
        allocator::configure(app.catalog.config().host.memory);
        // The watcher wakes each second anyway, and a timer of the heap's own would wake an idle host as often again.
        catalog::watch(&app.catalog, stamp, allocator::give_back_free_pages);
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
        Ok(Arc::new(Self { catalog, store, observer, stopping: CancellationToken::new() }))
    }

    /// Writes out what is still waiting. It comes last before the process ends.
    pub async fn close(&self) {
        self.observer.close();
        self.store.close().await;
    }
}

/// For a command that looks at plugins and calls none, and so needs no audit log.
pub fn catalog_of(source: ConfigSource, config: Config) -> anyhow::Result<Arc<Catalog>> {
    build_catalog(source, config, Compilers::Optimizing)
}

fn build_catalog(source: ConfigSource, config: Config, compilers: Compilers) -> anyhow::Result<Arc<Catalog>> {
    let limits = HostLimits::new(config.host);
    let sandbox = Sandbox::new(Options {
        instances: limits.instances as u32,
        cache: Some((source.user_folders.compiled(), config.host.cache)),
        quick_start: compilers == Compilers::QuickThenOptimizing,
    })?;
    let dialer = Arc::new(Dialer::system());
    let config = Arc::new(config);
    let data = ConfigData::new(&source, config.clone(), &dialer)?;
    let resources = HostResources::new(source, sandbox, dialer, data, limits);
    Ok(Catalog::new(resources, config))
}
