//! The environment variables that Toolbay reads, and how they get past a client that withholds them.
//!
//! A value that could be a secret is never written into a client's settings.

use super::client::Client;
use crate::config::{Config, DEFAULT_TENANT};
use serde_json::{Map, Value};
use std::collections::BTreeSet;
use toolbay_sandbox::secrets::Source;

/// These say where Toolbay's files are.
pub const FOLDER_VARIABLES: [&str; 3] = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"];
const CERTIFICATE_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];
/// A proxy's address may hold a password.
const PROXY_VARIABLES: [&str; 6] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"];
const REGISTRY_VARIABLES: [&str; 2] = ["DOCKER_CONFIG", "DOCKER_AUTH_CONFIG"];
const TIME_ZONE_VARIABLE: &str = "TZ";

/// Whether `connect` may have written this variable's value, which then is no secret.
pub fn is_copied(name: &str) -> bool {
    FOLDER_VARIABLES.contains(&name) || CERTIFICATE_VARIABLES.contains(&name) || name == TIME_ZONE_VARIABLE
}

/// Whether Toolbay itself reads this variable, for the connections of all its plugins.
pub fn is_about_connections(name: &str) -> bool {
    PROXY_VARIABLES.contains(&name) || CERTIFICATE_VARIABLES.contains(&name)
}

/// What one config reads from the environment.
pub struct Variables {
    /// Those that only this config reads, such as the ones that hold its secrets.
    configured: BTreeSet<String>,
}

impl Variables {
    pub fn of(config: &Config, tenant: Option<&str>) -> Self {
        let mut configured = BTreeSet::new();
        if let Some(roster) = config.roster(tenant.unwrap_or(DEFAULT_TENANT)) {
            for secret in roster.plugins.values().flat_map(|settings| &settings.grants.secrets) {
                if let Source::Variable(name) = secret.supplied_source() {
                    configured.insert(name.clone());
                }
            }
        }
        let integrations = &config.integrations;
        if let Some(key) = &integrations.secrets_key {
            configured.extend(key.env.clone());
        }
        if let Some(database) = &integrations.database {
            configured.extend(database.env.clone());
            configured.extend(names_set_now("PG"));
        }
        if integrations.traces.is_some() {
            configured.extend(names_set_now("OTEL_"));
        }
        Self { configured }
    }

    /// Every name, for a client that can be told which variables to pass on.
    pub fn names(&self) -> Vec<String> {
        let usual = [
            &PROXY_VARIABLES[..],
            &CERTIFICATE_VARIABLES,
            &FOLDER_VARIABLES,
            &REGISTRY_VARIABLES,
            &[TIME_ZONE_VARIABLE],
        ];
        usual.concat().into_iter().map(String::from).chain(self.configured.iter().cloned()).collect()
    }

    /// The variables that the client's entry sets.
    pub fn for_entry(&self, client: Client) -> Map<String, Value> {
        // Every entry has the folders, so that the client serves the config that this command has seen.
        let mut copied = Vec::from(FOLDER_VARIABLES);
        let mut referred_to = Vec::new();
        match client {
            // It passes on almost nothing, and its settings cannot refer to a variable.
            Client::ClaudeDesktop => {
                copied.extend(CERTIFICATE_VARIABLES);
                copied.push(TIME_ZONE_VARIABLE);
            }
            // It withholds a variable whose name or value looks like a secret's, which `CERT` does too.
            Client::Gemini => {
                copied.extend(CERTIFICATE_VARIABLES);
                referred_to.extend(self.configured.iter().map(String::as_str));
                let inherited = PROXY_VARIABLES.into_iter().chain(REGISTRY_VARIABLES);
                referred_to.extend(inherited.filter(|name| std::env::var_os(name).is_some()));
            }
            _ => {}
        }
        let mut variables = Map::new();
        for name in copied {
            if let Ok(value) = std::env::var(name) {
                variables.insert(name.into(), value.into());
            }
        }
        for name in referred_to {
            variables.insert(name.into(), client.reference_to(name).into());
        }
        variables
    }
}

fn names_set_now(prefix: &str) -> impl Iterator<Item = String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(move |name| name.starts_with(prefix))
}
