//! Opens a config's stored data for a command.

use crate::config::{Config, ConfigSource, Draft};
use crate::sign_in::Connections;
use crate::store::data::{self, ConfigData, Dataset, MovedConfig, Owner, Standing};
use anyhow::{Context, bail};
use std::sync::Arc;
use toolbay_sandbox::network::Dialer;

/// A config as it is now, and the way to its data. Nothing is opened until it is asked for.
pub struct Stored {
    pub config_source: ConfigSource,
    pub config: Arc<Config>,
    pub data: Arc<ConfigData>,
}

impl Stored {
    pub fn open(config_source: &ConfigSource) -> anyhow::Result<Self> {
        Self::of(config_source, config_source.load()?)
    }

    /// For a command that would make the config if there were none.
    pub fn open_or_empty(config_source: &ConfigSource) -> anyhow::Result<Self> {
        let text = Draft::open(config_source)?.text();
        Self::of(config_source, config_source.interpret(&text)?)
    }

    fn of(config_source: &ConfigSource, config: Config) -> anyhow::Result<Self> {
        let config = Arc::new(config);
        let data = ConfigData::new(config_source, config.clone(), &Dialer::system())?;
        Ok(Self { config_source: config_source.clone(), config, data })
    }

    pub fn connections(&self) -> Connections {
        Connections { data: self.data.clone(), dialer: Arc::new(Dialer::system()) }
    }

    /// `None` if nothing has ever been stored here, and then no file is made.
    pub async fn standing(&self) -> anyhow::Result<Option<Arc<Standing>>> {
        if self.data.may_exist() { self.data.standing().await.map(Some) } else { Ok(None) }
    }

    /// What is served, and then each other place that has this config's data because it once used SQLite.
    pub async fn own_datasets(&self) -> anyhow::Result<Vec<Dataset>> {
        let Some(standing) = self.standing().await? else { return Ok(Vec::new()) };
        let mut datasets = vec![standing.dataset.clone()];
        if let Some(local) = &standing.local {
            if standing.dataset.is_shared() {
                datasets.push(local.clone());
            }
            let copies = self.data.local_owners().await?.into_iter().filter(|owner| owner.is_copy_of(local));
            datasets.extend(copies.map(|owner| owner.dataset));
        }
        Ok(datasets)
    }

    /// The owner in the SQLite file that has this name, or whose file is at this path.
    pub async fn owner_named(&self, name: &str) -> anyhow::Result<Owner> {
        let user_folders = &self.config_source.user_folders;
        let file = user_folders.absolute(name, &std::env::current_dir().unwrap_or_default());
        let mut owners = self.data.local_owners().await?;
        let exact = owners.iter().position(|owner| owner.name() == name);
        let found = exact.or_else(|| owners.iter().position(|owner| owner.is_named_by(&file, user_folders)));
        let found = found.with_context(|| {
            let flag = self.config_source.config_flag();
            format!("no data on this machine belongs to {name}; to see whose there is, run: toolbay data usage{flag}")
        })?;
        Ok(owners.swap_remove(found))
    }

    /// Fails if an earlier tenant of this name left something, which a new one must not get unasked.
    pub async fn check_tenant_name_is_free(&self, standing: &Standing, tenant: &str) -> anyhow::Result<()> {
        match data::leftovers(&standing.dataset, &self.config, tenant).await? {
            None => Ok(()),
            Some(leftovers) if leftovers.is_empty() => data::forget_tenant(&standing.dataset, tenant).await,
            Some(leftovers) => {
                bail!(data::describe_earlier_tenant(tenant, &leftovers, &self.config_source.config_flag()))
            }
        }
    }
}

/// A config's data, for a command that edits the config and can do without it.
pub struct BeforeEdit {
    pub stored: Stored,
    pub standing: Arc<Standing>,
}

/// Lets the store see the config as it is before an edit: who has left it, and how old it is.
///
/// A config may be edited where its database cannot be reached, or to mend it, so those give `None`. The host
/// checks tenants' names for itself, but not those of keys.
pub async fn before_edit(config_source: &ConfigSource) -> anyhow::Result<Option<BeforeEdit>> {
    let Ok(stored) = Stored::open_or_empty(config_source) else { return Ok(None) };
    match stored.standing().await {
        Ok(standing) => Ok(standing.map(|standing| BeforeEdit { stored, standing })),
        Err(error) if error.is::<MovedConfig>() => Err(error),
        Err(_) => Ok(None),
    }
}

/// Like `before_edit`, for an edit that gives a tenant a table if it has none.
pub async fn before_granting(config_source: &ConfigSource, tenant: Option<&str>) -> anyhow::Result<Option<BeforeEdit>> {
    let before = before_edit(config_source).await?;
    if let Some(BeforeEdit { stored, standing }) = &before
        && let Some(tenant) = tenant
        && !stored.config.has_table_for(tenant)
    {
        stored.check_tenant_name_is_free(standing, tenant).await?;
    }
    Ok(before)
}

/// Lets the store see the config after an edit, and gives what the operator should know of its data.
pub async fn after_edit(config_source: &ConfigSource) -> Vec<String> {
    match before_edit(config_source).await {
        Ok(Some(after)) => after.standing.notices.clone(),
        _ => Vec::new(),
    }
}
