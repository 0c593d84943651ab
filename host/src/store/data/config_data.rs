//! One config's data, through each version of that config.

use super::claimant::{Claimant, PluginFile};
use super::dataset::Dataset;
use super::keyring::Keyring;
use super::ledger;
use super::owners::{self, IfMoved, MovedConfig, Owner};
use super::secrets::Secrets;
use super::serving::ServingLock;
use super::standing::{Databases, Standing};
use crate::config::{Config, ConfigSource};
use crate::store::database::Database;
use crate::store::postgres::Postgres;
use crate::store::sqlite::Sqlite;
use crate::store::state::SchemaTooNew;
use crate::store::tenant_quota::{Room, Totals};
use anyhow::{Context, anyhow, bail};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use toolbay_sandbox::network::Dialer;
use toolbay_sandbox::{DEFAULT_TENANT, Subject, quote};

/// The log's target for notices, which a command that reports shows by itself.
pub const NOTICES: &str = "toolbay::data";
/// How long a call waits for the store to be settled.
const TIMEOUT: Duration = Duration::from_secs(10);
const START_TIMEOUT: Duration = Duration::from_secs(2);
const UNAVAILABLE: &str = "the database is not available; try again later";

type Settled = Result<Arc<Standing>, Arc<anyhow::Error>>;

/// Nothing is opened or connected to until it is needed.
pub struct ConfigData {
    databases: Databases,
    state: Mutex<State>,
    default_config: OnceLock<Arc<Self>>,
    pub(super) totals: Totals,
}

struct State {
    claimant: Claimant,
    /// The newest attempt to settle. It runs as a task, so that a call that gives up does not undo a migration.
    attempt: Option<Shared<BoxFuture<'static, Settled>>>,
    /// Whether the config or the store has changed since that attempt began.
    is_outdated: bool,
}

impl ConfigData {
    pub fn new(source: &ConfigSource, config: Arc<Config>, dialer: &Dialer) -> anyhow::Result<Arc<Self>> {
        let mut postgres = None;
        if let Some(database) = &config.integrations.database {
            postgres = Some(Postgres::new(database, dialer).context("cannot use the config's `database`")?);
        }
        let sqlite = Sqlite::new(source.user_folders.database());
        let databases = Databases { sqlite, postgres, serves_postgres: Arc::default() };
        Ok(Self::of(
            databases,
            Claimant {
                source: source.clone(),
                data_of: config.integrations.data.clone(),
                config,
                is_host: false,
                plugin: None,
            },
        ))
    }

    fn of(databases: Databases, claimant: Claimant) -> Arc<Self> {
        let state = Mutex::new(State { claimant, attempt: None, is_outdated: false });
        Arc::new(Self { databases, state, default_config: OnceLock::new(), totals: Totals::default() })
    }

    /// The data of a plugin that is run by its path, with no config.
    pub fn of_plugin_file(&self, name: &str, path: &Path) -> Arc<Self> {
        let plugin = Some(PluginFile { name: name.into(), path: path.into() });
        let claimant = Claimant { plugin, ..self.state.lock().claimant.clone() };
        Self::of(self.databases.clone(), claimant)
    }

    /// The newest version of the config.
    pub fn config(&self) -> Arc<Config> {
        self.state.lock().claimant.config.clone()
    }

    /// What a command needs at its end to use this config.
    pub fn config_flag(&self) -> String {
        self.state.lock().claimant.source.config_flag()
    }

    pub fn keyring(&self) -> Keyring {
        let claimant = &self.state.lock().claimant;
        Keyring::new(&claimant.config, &claimant.source.user_folders)
    }

    pub fn postgres(&self) -> Option<&Arc<Postgres>> {
        self.databases.postgres.as_ref()
    }

    pub fn secrets<'a>(&'a self, dataset: &'a Dataset) -> Secrets<'a> {
        self.state.lock().claimant.secrets(dataset)
    }

    /// Whether anything can have been stored, for this config or for another.
    pub fn may_exist(&self) -> bool {
        self.databases.postgres.is_some() || self.databases.has_local_data(&self.state.lock().claimant)
    }

    /// Whether there is anything to settle before a plugin asks: data to find, or tenants to record.
    pub fn needs_settling(&self) -> bool {
        let claimant = self.state.lock().claimant.clone();
        claimant.source.file.is_some() && (claimant.config.tenants.is_some() || self.may_exist())
    }

    /// Call this before any plugin runs for a client.
    pub fn mark_as_host(&self) {
        self.state.lock().claimant.is_host = true;
    }

    /// Begins to settle, for a host that is starting. It fails only if the config seems to have been moved, so a
    /// database that is down or busy stops nothing that can do without it.
    pub async fn start(&self) -> anyhow::Result<()> {
        if !self.needs_settling() {
            return Ok(());
        }
        let attempt = self.attempt(IfMoved::Refuse);
        if self.postgres().is_none()
            && let Ok(Err(error)) = tokio::time::timeout(START_TIMEOUT, attempt).await
            && error.is::<MovedConfig>()
        {
            return Err(for_operator(error));
        }
        Ok(())
    }

    /// Moves to a new version of the config. A tenant that it lacks is recorded as gone at once.
    pub fn follow(&self, config: &Arc<Config>) {
        {
            let mut state = self.state.lock();
            if Arc::ptr_eq(&state.claimant.config, config) {
                return;
            }
            state.claimant.config = config.clone();
            state.is_outdated = true;
        }
        if self.needs_settling() {
            self.start_settling(&mut self.state.lock(), IfMoved::Refuse);
        }
    }

    /// Each attempt waits for the one before it, so the ledger sees the versions of the config in their order.
    fn start_settling(&self, state: &mut State, if_moved: IfMoved) {
        let earlier = state.attempt.take();
        let databases = self.databases.clone();
        let claimant = state.claimant.clone();
        let task = tokio::spawn(async move {
            let earlier = match earlier {
                Some(earlier) => Some(earlier.await),
                None => None,
            };
            let settled = databases.settle(&claimant, if_moved).await.map(Arc::new).map_err(Arc::new);
            log_news(earlier.as_ref(), &settled);
            settled
        });
        let finished = async { task.await.unwrap_or_else(|error| Err(Arc::new(error.into()))) };
        state.attempt = Some(finished.boxed().shared());
        state.is_outdated = false;
    }

    /// The attempt to wait for, which is a new one if the last has failed.
    fn attempt(&self, if_moved: IfMoved) -> Shared<BoxFuture<'static, Settled>> {
        let mut state = self.state.lock();
        match state.attempt.clone() {
            // An attempt that nobody waited for has its outcome only once it is polled.
            Some(last) if !state.is_outdated && !matches!(last.clone().now_or_never(), Some(Err(_))) => last,
            _ => {
                self.start_settling(&mut state, if_moved);
                state.attempt.clone().expect("one has been started")
            }
        }
    }

    /// For a command. The error is [`MovedConfig`] if the config seems to have been moved away from its data.
    pub async fn standing(&self) -> anyhow::Result<Arc<Standing>> {
        self.attempt(IfMoved::Refuse).await.map_err(for_operator)
    }

    /// Like `standing`, for the command that brings a moved config its data.
    pub async fn standing_even_if_moved(&self) -> anyhow::Result<Arc<Standing>> {
        self.attempt(IfMoved::GoOn).await.map_err(for_operator)
    }

    /// For a call. It fails if the tenant is held, and its error's own message is fit for that tenant to read.
    pub(super) async fn standing_for(&self, tenant: &str) -> anyhow::Result<Arc<Standing>> {
        let mut standing = self.standing_in_time().await?;
        if standing.held.contains_key(tenant) {
            // The operator may have released it. Only then do other tenants wait for the store to be settled again.
            let config = self.state.lock().claimant.config.clone();
            let leftovers = ledger::leftovers(&standing.dataset, &config, tenant).await.context(UNAVAILABLE)?;
            if leftovers.is_none_or(|leftovers| leftovers.is_empty()) {
                self.state.lock().is_outdated = true;
                standing = self.standing_in_time().await?;
            }
        }
        if standing.held.contains_key(tenant) {
            bail!("an earlier tenant of this name left data here, which the operator must first hand over or delete");
        }
        Ok(standing)
    }

    async fn standing_in_time(&self) -> anyhow::Result<Arc<Standing>> {
        let settled = tokio::time::timeout(TIMEOUT, self.attempt(IfMoved::Refuse)).await.context(UNAVAILABLE)?;
        settled.map_err(|error| {
            let claimant = &self.state.lock().claimant;
            let is_for_operator = !claimant.is_host || (claimant.config.tenants.is_none() && self.postgres().is_none());
            if is_for_operator { for_operator(error) } else { for_operator(error).context(UNAVAILABLE) }
        })
    }

    /// How much more the tenant may store.
    pub(super) async fn room(&self, dataset: &Dataset, tenant: &str) -> anyhow::Result<Room> {
        let quota = self.state.lock().claimant.config.roster(tenant).and_then(|roster| roster.quota);
        let Some(quota) = quota else { return Ok(Room::UNLIMITED) };
        let total = match self.totals.get(tenant) {
            Some(total) => total,
            None => {
                let total = dataset.total_of(tenant).await?;
                self.totals.set(tenant, total);
                total
            }
        };
        Ok(Room { total, quota: quota.storage })
    }

    /// The command that stores a secret where this config looks for it.
    pub(super) fn how_to_set(&self, name: &str, tenant: &str, subject: Option<&Subject>) -> String {
        let mut command = format!("toolbay secret set {name}");
        if tenant != DEFAULT_TENANT {
            command += &format!(" --tenant {}", quote(tenant));
        }
        if let Some(subject) = subject {
            command += &format!(" --subject {}", quote(subject.id()));
        }
        command + &self.config_flag()
    }

    /// A plugin that is run by its path has the stored secrets of the default config.
    pub(super) fn holder_of_secrets(&self) -> anyhow::Result<&Self> {
        if let Some(default_config) = self.default_config.get() {
            return Ok(default_config);
        }
        let user_folders = match &self.state.lock().claimant.source {
            ConfigSource { file: None, user_folders, .. } => user_folders.clone(),
            _ => return Ok(self),
        };
        let source = ConfigSource::from_file(user_folders.clone(), user_folders.config_file());
        let data = Self::new(&source, Arc::new(source.load()?), &Dialer::system())?;
        Ok(self.default_config.get_or_init(|| data))
    }

    /// Every owner in the SQLite file, this config among them.
    pub async fn local_owners(&self) -> anyhow::Result<Vec<Owner>> {
        let claimant = self.state.lock().claimant.clone();
        if !self.databases.has_local_data(&claimant) {
            return Ok(Vec::new());
        }
        owners::all_after_migration(&Database::Sqlite(self.databases.sqlite.clone()), &claimant).await
    }

    /// Whether a running host serves this dataset of the SQLite file.
    pub fn is_served(&self, dataset: &Dataset) -> anyhow::Result<bool> {
        Ok(ServingLock::to_move(&self.databases.sqlite, dataset)?.is_none())
    }

    /// Leaves no trace in the SQLite file of what has been deleted from it.
    pub async fn erase_deleted(&self) -> anyhow::Result<()> {
        self.databases.sqlite.erase_deleted().await
    }

    pub async fn close(&self) {
        self.databases.sqlite.close().await;
    }
}

/// The error is shared by all who waited for it, so each gets its words.
fn for_operator(error: Arc<anyhow::Error>) -> anyhow::Error {
    if let Some(moved) = error.downcast_ref::<MovedConfig>() {
        return moved.clone().into();
    }
    match error.downcast_ref::<SchemaTooNew>() {
        Some(too_new) => anyhow!(*too_new).context(error.to_string()),
        None => anyhow!("{error:#}"),
    }
}

/// Logs what the attempt before did not.
fn log_news(earlier: Option<&Settled>, settled: &Settled) {
    match settled {
        Ok(standing) => {
            for notice in &standing.notices {
                if !matches!(earlier, Some(Ok(earlier)) if earlier.notices.contains(notice)) {
                    tracing::warn!(target: NOTICES, notice, "some stored data is not served");
                }
            }
        }
        Err(error) if error.is::<MovedConfig>() || matches!(earlier, Some(Err(_))) => {}
        Err(error) => tracing::warn!(target: NOTICES, cause = format!("{error:#}"), "cannot open the stored data"),
    }
}
