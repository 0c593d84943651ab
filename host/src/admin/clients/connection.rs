//! Toolbay's own entry in a client's settings.

use super::client::{Client, Target};
use super::codex;
use super::document::Document;
use super::entry::Entry;
use super::files::Files;
use super::settings_file::SettingsFile;
use super::variables::Variables;
use crate::config::Config;
use anyhow::{Context, bail, ensure};
use serde_json::Value;
use std::path::Path;
use url::Url;

pub const DEFAULT_NAME: &str = "toolbay";

/// What is to be written, so that a client uses Toolbay.
pub struct Connection {
    client: Client,
    /// The entry's name in the client.
    name: String,
    entry: Value,
    /// What a Toolbay that the client starts reads from its environment. It is `None` for a hosted one.
    variables: Option<Variables>,
}

/// What becomes of an entry that has the name already.
#[derive(Clone, Copy, PartialEq)]
pub enum ExistingEntry {
    /// It is brought up to date, unless that would lose something.
    Update,
    Replace,
}

impl Connection {
    /// `key` names the environment variable from which the client takes its bearer key.
    pub fn hosted(client: Client, name: &str, url: &Url, key: Option<String>) -> anyhow::Result<Self> {
        ensure!(
            crate::source::is_secure(url),
            "over plain http, anyone on the way could read the client's key; use https"
        );
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the address holds a login, which would be written into the client's settings; \
             leave it out, and name the key's variable with --key-env"
        );
        let url = if url.path() == "/" { url.join("mcp")? } else { url.clone() };
        Ok(Self { client, name: name.into(), entry: client.entry(Target::Hosted { url, key })?, variables: None })
    }

    /// `config_file` and `tenant` go into the entry if they are given.
    pub fn local(
        client: Client,
        name: &str,
        config: &Config,
        config_file: Option<&Path>,
        tenant: Option<&str>,
    ) -> anyhow::Result<Self> {
        let text = |path: &Path| path.to_str().map(String::from).context("a path is not UTF-8");
        let mut args = vec!["serve".to_owned()];
        if let Some(file) = config_file {
            args.extend(["--config".into(), text(file)?]);
        }
        if let Some(tenant) = tenant {
            ensure!(config.roster(tenant).is_some(), "the config has no tenant named {tenant}");
            args.extend(["--tenant".into(), tenant.into()]);
        }
        let variables = Variables::of(config, tenant);
        let command = text(&std::env::current_exe()?)?;
        let entry = client.entry(Target::Local { command, args, env: variables.for_entry(client) })?;
        Ok(Self { client, name: name.into(), entry, variables: Some(variables) })
    }

    /// The keys that lead to the entry.
    pub fn keys(&self) -> [&str; 2] {
        [self.client.section(), &self.name]
    }

    pub fn file_to_edit(&self, files: &Files) -> anyhow::Result<SettingsFile> {
        // opencode merges its files, so a second entry would be mixed with the first.
        for path in files.in_force(self.client) {
            let file = SettingsFile::read(path)?;
            if file.document.get(&self.keys()).is_some() {
                return Ok(file);
            }
        }
        SettingsFile::read(files.main())
    }

    /// Why writing this over the entry that is there would lose something.
    pub fn conflict_with(&self, found: &Value) -> Option<&'static str> {
        Entry(found).conflict_with(&Entry(&self.entry))
    }

    /// Says whether it has also told Codex to wait for its servers.
    pub fn write(&self, document: &mut Document, existing: ExistingEntry) -> anyhow::Result<bool> {
        let keys = self.keys();
        let mut entry = self.entry.clone();
        if let Some(found) = document.get(&keys) {
            if existing == ExistingEntry::Replace {
                // Another server's entry may hold its token, which must not be sent to this one.
                for (key, _) in found.as_object().into_iter().flatten() {
                    document.remove(&keys, key)?;
                }
            } else if let Some(why) = self.conflict_with(&found) {
                bail!("its entry {:?} {why}; add --replace, or choose a --name", self.name);
            } else if let Some(Value::Object(variables)) = entry.get_mut("env") {
                // A reference to a variable must not take the place of what may be a secret's only copy.
                for (name, _) in Entry(&found).users_variables() {
                    variables.shift_remove(name);
                }
            }
        }
        document.merge(&keys, &entry)?;
        if self.client != Client::Codex {
            return Ok(false);
        }
        if let Some(variables) = &self.variables {
            codex::complete_local_entry(document, &keys, &variables.names())?;
        }
        codex::wait_for_servers(document)
    }
}
