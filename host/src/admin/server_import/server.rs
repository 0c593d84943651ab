//! A server in a client's settings, whichever client's they are.

use super::env_file;
use super::reference::{Given, References};
use crate::admin::clients::client::Client;
use crate::admin::clients::entry::Entry;
use crate::admin::clients::files::Files;
use crate::admin::clients::settings_file::SettingsFile;
use crate::config::UserFolders;
use anyhow::{Context, bail, ensure};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The variables that a server gets, by name.
pub type Variables = BTreeMap<String, Given>;

/// One file of a client's, as it was when it was read.
pub struct ClientSettings {
    pub path: PathBuf,
    pub values: Value,
}

pub struct ClientServer {
    pub name: String,
    /// The one project that it is for. Only Claude Code keeps such servers in this file.
    pub project: Option<String>,
    pub file: PathBuf,
    pub entry: Value,
    pub references: References,
}

pub fn read_settings(client: Client, files: &Files) -> anyhow::Result<Vec<ClientSettings>> {
    let mut all = Vec::new();
    for path in files.in_force(client) {
        let values = SettingsFile::read(path)?.document.get(&[]).unwrap_or_default();
        let section = client.section();
        let has_object = |value: &Value| value.is_object() || value.is_null();
        ensure!(has_object(&values), "{} is not a JSON object", path.display());
        ensure!(has_object(&values[section]), "in {}, `{section}` is not an object", path.display());
        all.push(ClientSettings { path: path.clone(), values });
    }
    Ok(all)
}

impl ClientSettings {
    /// What Claude Code keeps for each project, by the project's folder.
    pub fn projects(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.values["projects"].as_object().into_iter().flatten()
    }

    pub fn servers(&self, client: Client, user_folders: &UserFolders) -> Vec<ClientServer> {
        let mut scopes = vec![(None, &self.values)];
        if client == Client::ClaudeCode {
            scopes.extend(self.projects().map(|(folder, values)| (Some(folder), values)));
        }
        let folder = self.path.parent().unwrap_or(Path::new("")).to_owned();
        let references = References { client, user_folders: user_folders.clone(), folder };
        let mut servers = Vec::new();
        for (project, values) in scopes {
            for (name, entry) in values[client.section()].as_object().into_iter().flatten() {
                servers.push(ClientServer {
                    name: name.clone(),
                    project: project.cloned(),
                    file: self.path.clone(),
                    entry: entry.clone(),
                    references: references.clone(),
                });
            }
        }
        servers
    }
}

impl ClientServer {
    pub fn client(&self) -> Client {
        self.references.client
    }

    /// The program and its arguments, with their references still in them.
    pub fn words(&self) -> anyhow::Result<Vec<String>> {
        let mut values = match &self.entry["command"] {
            Value::Null => bail!("its entry has no command"),
            Value::Array(words) => words.clone(),
            program => vec![program.clone()],
        };
        match &self.entry["args"] {
            Value::Null => {}
            Value::Array(arguments) => values.extend(arguments.iter().cloned()),
            _ => bail!("its `args` is not a list"),
        }
        values.iter().map(|value| as_text(value).context("its command has a part that is not text")).collect()
    }

    /// The variables that its entry names.
    pub fn variables(&self) -> anyhow::Result<Variables> {
        let mut variables = Variables::new();
        for passed_on in self.entry["env_vars"].as_array().into_iter().flatten() {
            ensure!(passed_on["source"] != "remote", "it takes a variable from another machine");
            let name = passed_on.as_str().or(passed_on["name"].as_str());
            let name = name.context("its `env_vars` has an item that is no name")?;
            variables.insert(name.into(), Given::variable(name));
        }
        for (name, value) in Entry(&self.entry).variables() {
            // VS Code takes `null` to mean that the variable is not set.
            if !value.is_null() {
                let text = as_text(value).with_context(|| format!("its variable {name} is not text"))?;
                variables.insert(name.clone(), self.references.read(&text));
            }
        }
        Ok(variables)
    }

    /// The variables of its `envFile`, which other programs may use too. Those of the entry count more.
    pub fn variables_in_file(&self) -> anyhow::Result<Variables> {
        let Some(written) = self.entry["envFile"].as_str() else { return Ok(Variables::new()) };
        let read = || {
            let text = std::fs::read_to_string(self.path(&self.references.read(written))?)?;
            env_file::parse(&text)
        };
        let assignments = read().context("its `envFile` cannot be read")?;
        Ok(assignments.into_iter().map(|(name, value)| (name, Given::written(&value))).collect())
    }

    /// Where a path in its entry leads, if that is the same in every project.
    pub fn path(&self, given: &Given) -> anyhow::Result<PathBuf> {
        let user_folders = &self.references.user_folders;
        let mut working_folder = PathBuf::new();
        if let Some(written) = self.entry["cwd"].as_str()
            && let Ok(folder) = self.references.read(written).value()
        {
            working_folder = user_folders.absolute(folder, Path::new(""));
        }
        let path = user_folders.absolute(given.value()?, &working_folder);
        ensure!(path.is_absolute(), "it is a relative path, which depends on the project that is open");
        Ok(path)
    }
}

/// People write a port or a flag without quotes, and most clients take that.
fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
