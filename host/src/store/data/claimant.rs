//! Whoever wants data: a config, or a plugin file that is run by its path.

use super::dataset::Dataset;
use super::keyring::Keyring;
use super::record::Record;
use super::secrets::Secrets;
use crate::config::{Config, ConfigSource, DEFAULT_TENANT};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Claimant {
    pub source: ConfigSource,
    pub config: Arc<Config>,
    /// The config's `data`, which changes only on a restart.
    pub data_of: Option<PathBuf>,
    /// Whether it runs plugins for clients. Otherwise it is a command that soon ends.
    pub is_host: bool,
    /// Without a config file, each plugin's file owns its data.
    pub plugin: Option<PluginFile>,
}

#[derive(Clone)]
pub(super) struct PluginFile {
    pub name: String,
    pub path: PathBuf,
}

impl Claimant {
    /// The config's file, or the plugin's.
    pub fn file(&self) -> &Path {
        match &self.plugin {
            Some(plugin) => &plugin.path,
            None => self.source.path(),
        }
    }

    /// The file whose data it uses, which is its own unless the config names another.
    pub fn owning_file(&self) -> &Path {
        self.data_of.as_deref().unwrap_or(self.file())
    }

    pub fn secrets<'a>(&self, dataset: &'a Dataset) -> Secrets<'a> {
        Secrets { dataset, keyring: Keyring::new(&self.config, &self.source.user_folders) }
    }

    /// Whether its grants would open this storage, if it were its own.
    pub fn reaches_storage(&self, tenant: &str, plugin: &str) -> bool {
        let is_its_plugin = self.plugin.as_ref().is_none_or(|own| own.name == plugin);
        is_its_plugin && self.config.settings(tenant, plugin).is_some_and(|settings| settings.grants.storage.is_some())
    }

    /// Whether its grants would open this stored secret, if it were its own.
    pub fn reaches_secret(&self, tenant: &str, name: &str) -> bool {
        self.plugin.is_none() && self.config.grants_stored_secret(tenant, name)
    }

    /// Whether it could have stored this when all configs shared their data. Revoking a grant keeps the data, so
    /// this is wider than what it reaches.
    pub fn may_have_stored(&self, record: &Record) -> bool {
        let is_default = self.source.is_default_file();
        let has = |tenant: &str| self.config.roster(tenant).is_some();
        match (record, &self.plugin) {
            (Record::Space(space), Some(plugin)) => space.tenant == DEFAULT_TENANT && space.plugin == plugin.name,
            (Record::Space(space), None) => has(&space.tenant) && (is_default || self.config.names(&space.plugin)),
            (Record::Secret { of, .. }, None) if of.tenant == DEFAULT_TENANT => {
                is_default || self.reaches_secret(&of.tenant, &of.name)
            }
            (Record::Secret { of, .. }, None) => has(&of.tenant),
            _ => false,
        }
    }
}
