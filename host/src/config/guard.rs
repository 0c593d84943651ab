//! Keeps granted folders away from the host's own files.

use super::config_source::ConfigSource;
use super::database_parameters::DatabaseParameters;
use super::resolved::Config;
use anyhow::Context;
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use toolbay_sandbox::folders::{Guard, Protected};

/// Fails if a grant would reach anything of the host's own.
pub(super) fn build_guard(config_source: &ConfigSource, config: &Config) -> anyhow::Result<Guard> {
    let mut granted = Vec::new();
    let mut writable = BTreeSet::new();
    for (plugin, settings) in config.all_settings() {
        for folder in &settings.grants.folders {
            granted.push((plugin, folder));
            if folder.write {
                writable.insert(folder.path.fixed_part());
            }
        }
    }
    let guard = Guard::new(protected_paths(config_source, config), writable);

    // Many tenants may have the same folder, and checking one takes system calls.
    let mut checked = HashSet::new();
    for (plugin, folder) in granted {
        if checked.insert((&folder.path, folder.write)) {
            let path = folder.path.as_path();
            let verb = if folder.write { "write" } else { "read" };
            guard.check(path, folder.write).with_context(|| format!("cannot let {plugin} {verb} {path:?}"))?;
        }
    }
    Ok(guard)
}

fn protected_paths(config_source: &ConfigSource, config: &Config) -> BTreeSet<Protected> {
    let hidden = |path: PathBuf, what| Protected { path, what, readable: false };
    let read_only = |path: PathBuf, what| Protected { path, what, readable: true };

    let mut protected: BTreeSet<_> = config_source.user_folders.protected().collect();
    if let Some(file) = &config_source.file {
        protected.insert(hidden(file.clone(), "Toolbay's config"));
        protected.insert(read_only(config_source.lock_file(), "Toolbay's lock file"));
    }
    for key in config.pinned.values().flat_map(|pinned| &pinned.key) {
        protected.insert(read_only(key.clone(), "a signer's key"));
    }
    for secret in config.all_settings().flat_map(|(_, settings)| &settings.grants.secrets) {
        if let Some(file) = secret.file() {
            protected.insert(hidden(file.fixed_part(), "a secret"));
        }
    }
    if let Some(file) = config.http.oauth.as_ref().and_then(|oauth| oauth.client_secret.as_ref()?.file()) {
        protected.insert(hidden(file.fixed_part(), "a secret"));
    }
    for (file, what) in config.integrations.clone().files() {
        protected.insert(hidden(file.clone(), what));
    }
    // A URL that cannot be read here stops whichever command goes on to use the database.
    if let Some(Ok(parameters)) = config.integrations.database.as_ref().map(DatabaseParameters::of) {
        for file in parameters.credential_files() {
            protected.insert(hidden(file, "the database's credentials"));
        }
    }
    // Whoever can write a plugin's file gets that plugin's grants.
    let plugin_files = config.files.iter().map(|(_, file)| file);
    for path in config.folders.iter().chain(plugin_files) {
        protected.insert(read_only(path.clone(), "plugins that Toolbay runs"));
    }
    if let Ok(program) = std::env::current_exe() {
        protected.insert(read_only(program, "the toolbay program"));
    }
    protected
}
