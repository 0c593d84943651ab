//! Gives each service's secrets names of their own in the store, since most of them are called `TOKEN`.

use crate::admin::arguments::variable_name;
use crate::admin::secrets;
use crate::config::{Config, ConfigSource, DEFAULT_TENANT};
use crate::source::openapi::PinnedApi;
use crate::store::data::SecretName;
use anyhow::bail;
use std::collections::BTreeSet;
use toolbay_sandbox::Grant;
use toolbay_sandbox::secrets::Source as SecretSource;

/// The secret that holds a bearer token.
pub const TOKEN: &str = "TOKEN";

/// Chooses the names for one plugin.
pub struct StoredNames {
    plugin: String,
    /// The secrets whose names the plugin dictates. Any other has a name that the operator chose.
    dictated: BTreeSet<String>,
    of_other_plugins: BTreeSet<String>,
}

impl StoredNames {
    pub fn new(config: &Config, plugin: &str, api: Option<&PinnedApi>) -> Self {
        let of_schemes = api.iter().flat_map(|api| &api.schemes).map(|scheme| scheme.secret.clone());
        Self {
            plugin: plugin.into(),
            dictated: of_schemes.chain([TOKEN.into()]).collect(),
            of_other_plugins: secrets_of_others(config, plugin),
        }
    }

    /// It is `None` unless the config has an `openapi:` or `mcp:` plugin of this name.
    pub fn of_installed(config: &Config, plugin: &str) -> Option<Self> {
        if !config.sources.get(plugin)?.is_service() {
            return None;
        }
        let pin = config.pinned.get(plugin)?.pin.as_ref().ok();
        Some(Self::new(config, plugin, pin.and_then(|pin| pin.openapi.as_deref())))
    }

    /// `PLUGIN_SECRET`, with a number if that is taken.
    pub fn own_name(&self, secret: &str) -> String {
        let usual = format!("{}_{secret}", variable_name(&self.plugin));
        let mut name = usual.clone();
        let mut number = 1;
        while self.of_other_plugins.contains(&name) {
            number += 1;
            name = format!("{usual}_{number}");
        }
        name
    }

    /// Gives its own name to each secret among `grants` that is new to the plugin, and whose name the plugin dictates.
    /// One whose value has been stored under the plain name, and for no other plugin, is left as it is.
    pub async fn give_to(&self, grants: &mut [Grant], config_source: &ConfigSource, config: &Config, tenant: &str) {
        let tables = [tenant, DEFAULT_TENANT].map(|tenant| config.settings(tenant, &self.plugin));
        for grant in grants {
            let Grant::Secret(secret) = grant else { continue };
            let mut held = tables.iter().flatten().flat_map(|settings| &settings.grants.secrets);
            if !self.dictated.contains(&secret.name) || held.any(|held| held.name == secret.name) {
                continue;
            }
            let is_anothers = self.of_other_plugins.contains(&secret.name);
            if is_anothers || !secrets::is_stored(config_source, tenant, &secret.name).await {
                secret.stored = Some(self.own_name(&secret.name));
            }
        }
    }
}

/// Fails if a stored value could become the plugin's own by this name, which the operator did not choose.
///
/// A document can have any title, and anyone can have a host under a name such as `vercel.app`.
pub async fn check_name_claims_no_secret(config_source: &ConfigSource, plugin: &str) -> anyhow::Result<()> {
    let start = format!("{}_", variable_name(plugin));
    let stored = secrets::stored_names(config_source, None).await?;
    if let Some(secret) = stored.iter().find(|secret| secret.name.starts_with(&start)) {
        bail!(
            "the plugin would be named {plugin}, and you have stored the secret {}. If that may be offered to it, add \
             --name {plugin}, or else choose another --name",
            secret.name
        );
    }
    Ok(())
}

/// Whether `add` offers the value of this name to one of the config's services.
pub fn is_offered_to_service(config_source: &ConfigSource, stored_name: &str) -> bool {
    let Ok(config) = config_source.load() else { return false };
    let mut services = config.sources.keys().filter_map(|plugin| StoredNames::of_installed(&config, plugin));
    services.any(|names| names.dictated.iter().any(|secret| names.own_name(secret) == stored_name))
}

/// The stored secrets that this plugin is granted, and no other is. There are none if anything cannot be read.
pub async fn secrets_of_only(config_source: &ConfigSource, plugin: &str) -> BTreeSet<SecretName> {
    let Ok(config) = config_source.load() else { return BTreeSet::new() };
    let names = &secrets_of(&config, |name| name == plugin) - &secrets_of_others(&config, plugin);
    if names.is_empty() {
        return BTreeSet::new();
    }
    let mut stored = secrets::stored_names(config_source, None).await.unwrap_or_default();
    stored.retain(|secret| names.contains(&secret.name));
    stored
}

fn secrets_of_others(config: &Config, plugin: &str) -> BTreeSet<String> {
    secrets_of(config, |name| name != plugin)
}

/// The names of the stored secrets that the plugins whose names pass are granted, for any tenant.
fn secrets_of(config: &Config, passes: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for (_, settings) in config.all_settings().filter(|(name, _)| passes(name)) {
        for secret in &settings.grants.secrets {
            if let SecretSource::Stored(name) | SecretSource::StoredForAll(name) = &secret.source {
                names.insert(name.clone());
            }
        }
    }
    names
}
