//! Builds a catalog for one operation, and reads it. No other file in `admin` uses the catalog's types.

use crate::app;
use crate::catalog::instructions::cut_short;
use crate::catalog::{Catalog, Plugin, Waiting};
use crate::config::{Config, ConfigSource, Settings};
use crate::sign_in::Connections;
use crate::store::data::ConfigData;
use serde_json::Value;
use std::path::Path;
use std::sync::Arc;
use toolbay_protocol::List;
use toolbay_sandbox::{Code, Remedy};

pub use crate::catalog::{ListsToPin, plugin_files, plugin_name};

/// A catalog that serves nobody, and does not follow changes to its files.
pub struct CatalogReader {
    catalog: Arc<Catalog>,
}

/// One plugin as one tenant has it. It is compiled when it is first asked about. Each error is a cause in words.
pub struct PluginReader {
    plugin: Arc<Plugin>,
}

/// What a client would be shown of one plugin.
pub struct ServedEntries {
    /// The digest of the code that listed them.
    pub digest: String,
    /// What takes the place of the manifest's instructions, unless it is empty.
    pub instructions: String,
    pub entries: Vec<ServedEntry>,
    /// Why each entry that the plugin has, and a client would not be shown, is left out.
    pub left_out: Vec<String>,
}

/// A tool, prompt, resource, template or skill.
pub struct ServedEntry {
    pub list: List,
    /// The name or URI that a client uses.
    pub name: String,
    pub definition: Arc<Value>,
}

/// What a client would be shown of all of a tenant's plugins together.
pub struct MergedTools {
    pub definitions: Vec<Value>,
    /// The names and URIs that are not served, because two plugins could answer for them.
    pub conflicts: Vec<String>,
}

impl CatalogReader {
    pub fn new(config_source: ConfigSource, config: Config) -> anyhow::Result<Self> {
        Ok(Self { catalog: app::catalog_of(config_source, config)? })
    }

    pub fn config(&self) -> Arc<Config> {
        self.catalog.config()
    }

    pub fn sign_in_connections(&self) -> &Connections {
        self.catalog.sign_in_connections()
    }

    pub fn data(&self) -> &ConfigData {
        self.catalog.data()
    }

    /// Why some files and folders give no plugin.
    pub fn file_problems(&self) -> Vec<String> {
        self.catalog.snapshot().problems.clone()
    }

    /// The tenant's plugins, in order of name.
    pub fn plugins(&self, tenant: &str) -> anyhow::Result<Vec<PluginReader>> {
        Ok(self.catalog.local_view(tenant)?.plugins().map(|plugin| PluginReader { plugin: plugin.clone() }).collect())
    }

    /// The tenant's plugins whose description and instructions a model does not get in full.
    pub async fn introduced_in_part(&self, tenant: &str) -> anyhow::Result<Vec<String>> {
        let introductions = self.catalog.local_view(tenant)?.introductions(None, Waiting::UntilLoaded).await;
        Ok(cut_short(&introductions).into_iter().map(String::from).collect())
    }

    pub async fn merged_tools(&self, tenant: &str) -> anyhow::Result<MergedTools> {
        let lists = self.catalog.local_view(tenant)?.lists(None, Waiting::UntilLoaded).await;
        let definitions = lists.items(List::Tools).cloned().collect();
        Ok(MergedTools { definitions, conflicts: lists.conflicts.clone() })
    }
}

impl PluginReader {
    pub fn name(&self) -> &str {
        self.plugin.name()
    }

    pub fn file(&self) -> &Path {
        self.plugin.path()
    }

    pub fn settings(&self) -> &Settings {
        self.plugin.settings()
    }

    pub fn remedy(&self) -> &Remedy {
        self.plugin.remedy()
    }

    pub async fn code(&self) -> Result<Arc<Code>, String> {
        self.plugin.code().await
    }

    /// It runs the plugin, whatever is on record.
    pub async fn lists_to_pin(&self) -> Result<ListsToPin, String> {
        self.plugin.lists_to_pin().await.map_err(|error| error.cause)
    }

    pub async fn served_entries(&self) -> Result<ServedEntries, String> {
        let loaded = self.plugin.loaded_afresh().await.map_err(|error| error.cause)?;
        let mut entries = Vec::new();
        for list in List::ALL {
            for (name, definition) in loaded.listing.entries(list) {
                entries.push(ServedEntry { list, name: name.clone(), definition: definition.clone() });
            }
        }
        let left_out = loaded.problems().cloned().collect();
        Ok(ServedEntries {
            digest: loaded.binding.code.digest.clone(),
            instructions: loaded.listing.instructions.clone(),
            entries,
            left_out,
        })
    }
}
