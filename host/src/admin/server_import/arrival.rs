//! Adds the plugin for one server and checks it, or else leaves nothing behind.

use super::existing::{find_successor, tools_of};
use super::graph_copy::copy_graph;
use super::replacement::{Replacement, SecretValue};
use crate::admin::add::PendingAdd;
use crate::admin::candidate::ToolsWithGrants;
use crate::admin::data::PendingDeletion;
use crate::admin::progress::Progress;
use crate::admin::remove::remove_plugin;
use crate::admin::secrets::{self, StoredSecret};
use crate::admin::stored::Stored;
use crate::config::{ConfigSource, DEFAULT_TENANT};
use crate::store::data::Selection;
use anyhow::{Context, bail, ensure};
use std::collections::BTreeSet;
use toolbay_sandbox::quote;
use toolbay_sandbox::secrets::Source as SecretSource;

/// A server's plugin, which is in Toolbay and lists its tools.
#[derive(Default)]
pub struct Arrival {
    pub plugin: String,
    pub tool_count: usize,
    /// The names of the stored secrets that it uses.
    pub stored_secrets: Vec<String>,
    /// What the operator should know, each in a sentence.
    pub notes: Vec<String>,
    was_added: bool,
    /// The secrets that were stored for it, and were not there before.
    new_secrets: Vec<String>,
}

impl Arrival {
    /// `reserved` are the names that other servers of this import will get.
    pub async fn of(
        config_source: &ConfigSource,
        server: &str,
        replacement: &Replacement,
        reserved: &BTreeSet<String>,
        progress: &dyn Progress,
    ) -> anyhow::Result<Self> {
        // The plan is not relied on, since the config may have changed and a token may have been typed.
        let successor = find_successor(config_source, server, replacement, reserved).await?;
        let mut arrival = Self { plugin: successor.plugin, ..Self::default() };
        let mut outcome = Ok(());
        if successor.is_new {
            outcome = arrival.add(config_source, replacement, progress).await;
        }
        if outcome.is_ok() {
            outcome = arrival.complete(config_source, replacement).await;
        }
        match outcome {
            Ok(()) => Ok(arrival),
            Err(error) => match arrival.take_back(config_source).await {
                Ok(()) => Err(error),
                Err(also) => bail!("{error:#}\nWhat was added for it could not be taken away: {also:#}"),
            },
        }
    }

    async fn add(
        &mut self,
        config_source: &ConfigSource,
        replacement: &Replacement,
        progress: &dyn Progress,
    ) -> anyhow::Result<()> {
        let mut pending = PendingAdd::prepare(config_source, replacement.add_request(&self.plugin), progress).await?;
        for (name, value) in &replacement.secrets {
            let (key, text) = match value {
                SecretValue::Known(value) => ("stored", self.store(config_source, name, value).await?),
                SecretValue::Variable(variable) => ("env", variable.clone()),
                SecretValue::File(path) => ("file", config_source.user_folders.portable(&path.to_string_lossy())?),
                SecretValue::ToBeTyped => bail!("no value was typed for {name}"),
            };
            if key != "stored" || text != *name {
                pending.set_key(&["secrets", name, key], text.into());
            }
        }
        if let Some(timeout) = replacement.restrictions.timeout {
            pending.set_key(&["limits", "timeout"], humantime::format_duration(timeout).to_string().into());
        }

        let listing = pending.list_with_grants(progress).await?;
        ensure!(!listing.lacks_credential(), refusal_of_credential(replacement, &self.plugin));
        let offer = match listing.tools {
            ToolsWithGrants::AsReviewed => pending.review.offer.clone(),
            ToolsWithGrants::Different(offer) => *offer,
            ToolsWithGrants::Unavailable(cause) => bail!("it cannot list its tools in the sandbox: {cause}"),
        };
        if replacement.restrictions.limits_tools() {
            let tools = offer.tools.keys().filter(|tool| replacement.serves_tool(tool));
            pending.set_key(&["tools"], tools.collect());
            // A list of tools would otherwise close these.
            pending.set_key(&["prompts"], ["*"].into_iter().collect());
            pending.set_key(&["resources"], ["*"].into_iter().collect());
        }
        let left_out = listing.left_out;
        ensure!(left_out.is_empty(), "Toolbay would not serve all of it: {}", left_out.join("; "));
        self.was_added = true;
        self.notes = pending.install(offer).await?.unmet;
        Ok(())
    }

    /// Gives the name that the value is stored under. That is its variable's name, unless another value has it.
    async fn store(&mut self, config_source: &ConfigSource, variable: &str, value: &str) -> anyhow::Result<String> {
        let config = Stored::open_or_empty(config_source)?.config;
        let mut name = variable.to_owned();
        for number in 2.. {
            let secret = StoredSecret::new(config_source, DEFAULT_TENANT, None, &name)?;
            if secret.has_value(value).await? {
                break;
            }
            // A plugin that is granted the name, and has no value yet, must not get this one.
            let is_granted = config.grants_stored_secret(DEFAULT_TENANT, &name);
            if !is_granted && !secrets::is_stored(config_source, DEFAULT_TENANT, &name).await {
                secret.set(value).await.with_context(|| format!("cannot store {name}"))?;
                self.new_secrets.push(name.clone());
                break;
            }
            name = format!("{variable}_{number}");
        }
        Ok(name)
    }

    /// Checks the plugin as it will be served, and gives it the server's data.
    async fn complete(&mut self, config_source: &ConfigSource, replacement: &Replacement) -> anyhow::Result<()> {
        self.tool_count = tools_of(config_source, &self.plugin).await?.served.len();
        ensure!(self.tool_count > 0, "it would serve no tools");
        if let Some(settings) = config_source.load()?.settings(DEFAULT_TENANT, &self.plugin) {
            for secret in &settings.grants.secrets {
                if let SecretSource::Stored(name) = &secret.source {
                    self.stored_secrets.push(name.clone());
                }
            }
        }
        if let Some(file) = &replacement.graph_file {
            let report = copy_graph(config_source, &self.plugin, file).await;
            self.notes.push(report.context("its graph could not be copied whole")?);
        }
        Ok(())
    }

    /// Takes away what was added for it, and nothing that was there before.
    pub(super) async fn take_back(&self, config_source: &ConfigSource) -> anyhow::Result<()> {
        if self.was_added {
            remove_plugin(config_source, &self.plugin)?;
            let stored = Stored::open_or_empty(config_source)?;
            let selection = Selection { plugin: Some(self.plugin.clone()), ..Selection::default() };
            PendingDeletion::prepare(&stored, selection, None).await?.delete(&stored).await?;
        }
        for name in &self.new_secrets {
            StoredSecret::new(config_source, DEFAULT_TENANT, None, name)?.remove().await?;
        }
        Ok(())
    }
}

/// A client keeps the tokens of its sign-ins to itself, so those cannot move.
fn refusal_of_credential(replacement: &Replacement, plugin: &str) -> String {
    if !replacement.secrets.is_empty() {
        return "it answered 401 to the token in its entry".into();
    }
    let mut add = format!("toolbay add {} --name {plugin}", quote(&replacement.source.to_string()));
    if !replacement.args.is_empty() {
        let arguments: Vec<_> = replacement.args.iter().map(|argument| quote(argument)).collect();
        add += &format!(" -- {}", arguments.join(" "));
    }
    format!("it wants you to sign in, or to give a token\nRun this, and then import it again: {add}")
}
