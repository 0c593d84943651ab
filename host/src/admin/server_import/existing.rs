//! What Toolbay has already: a plugin that does a server's job, and names that are taken.

use super::replacement::{Replacement, SecretValue};
use crate::admin::add::config_after_adding;
use crate::admin::catalog_reader::{CatalogReader, plugin_files, plugin_name};
use crate::admin::secrets::StoredSecret;
use crate::admin::stored::Stored;
use crate::config::{ConfigSource, DEFAULT_TENANT, Settings};
use crate::source::npm::{Location, NpmSource};
use crate::source::{Remote, Source};
use crate::store::data::Selection;
use anyhow::{Context, ensure};
use std::collections::BTreeSet;
use std::path::Path;
use toolbay_sandbox::folders::Folder;
use toolbay_sandbox::secrets::{self, Secret};

/// A tool's name begins with its plugin's, and some clients take no more than 50 characters.
const LONGEST_NAME_TO_KEEP: usize = 24;
/// This setting only says how much a result may hold.
const RESULT_SIZE_SETTING: &str = "MAX_RESULT_BYTES";

/// The plugin that a server's tools will come from.
pub struct Successor {
    pub plugin: String,
    pub is_new: bool,
    /// How a plugin that exists differs from the server, each in a sentence.
    pub differences: Vec<String>,
}

/// The tools of a plugin, by its own names for them.
pub struct Tools {
    pub all: Vec<String>,
    pub served: Vec<String>,
}

/// `reserved` are the names that other servers of this import will get. The error is why the server stays.
pub async fn find_successor(
    config_source: &ConfigSource,
    server: &str,
    replacement: &Replacement,
    reserved: &BTreeSet<String>,
) -> anyhow::Result<Successor> {
    let stored = Stored::open_or_empty(config_source)?;
    let new_name = free_name(&stored, server, replacement, reserved).await?;
    let with_new_plugin = config_after_adding(config_source, replacement.add_request(&new_name))?;
    let wanted = with_new_plugin.settings(DEFAULT_TENANT, &new_name).context("the config would not serve it")?;
    for (plugin, source) in &stored.config.sources {
        if is_same_code(source, &replacement.source)
            && let Some(settings) = stored.config.settings(DEFAULT_TENANT, plugin)
            && has_what_it_needs(settings, wanted)
            && has_same_secrets(config_source, settings, replacement).await?
            && serves_its_tools(config_source, plugin, replacement).await?
        {
            let differences = differences(settings, wanted, replacement);
            return Ok(Successor { plugin: plugin.clone(), is_new: false, differences });
        }
    }
    Ok(Successor { plugin: new_name, is_new: true, differences: Vec::new() })
}

/// Asks the plugin, as the saved config has it, for its tools.
pub async fn tools_of(config_source: &ConfigSource, name: &str) -> anyhow::Result<Tools> {
    let catalog = CatalogReader::new(config_source.clone(), config_source.load()?)?;
    let plugin = catalog.plugins(DEFAULT_TENANT)?.into_iter().find(|plugin| plugin.name() == name);
    let plugin = plugin.with_context(|| format!("{name} is not served; `toolbay check` says why"))?;
    let lists =
        plugin.lists_to_pin().await.map_err(|cause| anyhow::anyhow!("{name} cannot list its tools: {cause}"))?;
    let all: Vec<String> = lists.tools.into_keys().collect();
    let served = all.iter().filter(|tool| plugin.settings().filter.opens_tool(tool)).cloned().collect();
    Ok(Tools { all, served })
}

/// A name is not free while an earlier plugin's data is stored under it.
async fn free_name(
    stored: &Stored,
    server: &str,
    replacement: &Replacement,
    reserved: &BTreeSet<String>,
) -> anyhow::Result<String> {
    let mut taken = reserved.clone();
    taken.extend(stored.config.named().into_iter().map(String::from));
    taken.extend(plugin_files(&stored.config).into_keys());
    if let Some(standing) = stored.standing().await? {
        let contents = standing.dataset.contents(&Selection::default()).await?;
        taken.extend(contents.spaces.into_keys().map(|space| space.plugin));
    }

    let own_name = plugin_name(Path::new(&format!("{}.wasm", server.replace(['/', '\\'], "-"))));
    let mut choices: Vec<String> = own_name.into_iter().filter(|name| name.len() <= LONGEST_NAME_TO_KEEP).collect();
    // The docs know a standard plugin by its name, and the user knows an npm server by the one that they gave it.
    if choices.is_empty() || matches!(replacement.source, Source::Standard(_)) {
        choices.insert(0, replacement.usual_name.clone());
    }
    let numbered = (2..).map(|number| format!("{}-{number}", choices[0]));
    choices.iter().cloned().chain(numbered).find(|name| !taken.contains(name)).context("no name is free")
}

/// Any version will do for a server that does not ask for one.
fn is_same_code(existing: &Source, wanted: &Source) -> bool {
    match (existing, wanted) {
        (Source::Remote(Remote::Npm(existing)), Source::Remote(Remote::Npm(wanted))) if takes_any_version(wanted) => {
            existing.is_version_of(wanted)
        }
        _ => existing == wanted,
    }
}

fn takes_any_version(package: &NpmSource) -> bool {
    matches!(package.location, Location::Registry { wanted: None, .. })
}

fn has_what_it_needs(existing: &Settings, wanted: &Settings) -> bool {
    let variables = |settings: &Settings| -> BTreeSet<(String, String)> {
        settings.grants.env.iter().filter(|(name, _)| name != RESULT_SIZE_SETTING).cloned().collect()
    };
    let has = &existing.grants;
    let needs = &wanted.grants;
    has.args == needs.args
        && variables(existing) == variables(wanted)
        && needs.folders.iter().all(|folder| has.folders.iter().any(|own| takes_in(own, folder)))
        && needs.network.iter().all(|rule| has.network.contains(rule))
        && (needs.storage.is_none() || has.storage.is_some())
}

fn takes_in(outer: &Folder, inner: &Folder) -> bool {
    outer.at.is_none() && inner.path.as_path().starts_with(outer.path.as_path()) && (outer.write || !inner.write)
}

async fn has_same_secrets(
    config_source: &ConfigSource,
    existing: &Settings,
    replacement: &Replacement,
) -> anyhow::Result<bool> {
    // An entry has no token where its client signs in, and a plugin that signs in does the same job.
    if replacement.secrets.is_empty() && replacement.source.is_server() {
        return Ok(existing.grants.secrets.iter().all(|secret| secret.oauth().is_some()));
    }
    if existing.grants.secrets.len() != replacement.secrets.len() {
        return Ok(false);
    }
    for secret in &existing.grants.secrets {
        match replacement.secrets.get(&secret.name) {
            Some(wanted) if has_value(config_source, secret, wanted).await? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// A plugin that reads a variable will not do for a token that is written out, since this client may not have it.
async fn has_value(config_source: &ConfigSource, secret: &Secret, wanted: &SecretValue) -> anyhow::Result<bool> {
    let (stored_name, value) = match (&secret.source, wanted) {
        (secrets::Source::Variable(own), SecretValue::Variable(name)) => return Ok(own == name),
        (secrets::Source::File(own), SecretValue::File(path)) => return Ok(own.as_path() == path),
        (secrets::Source::Stored(name), SecretValue::Known(value)) => (name, value.clone()),
        (secrets::Source::Stored(name), SecretValue::Variable(variable)) => {
            (name, std::env::var(variable).unwrap_or_default())
        }
        _ => return Ok(false),
    };
    StoredSecret::new(config_source, DEFAULT_TENANT, None, stored_name)?.has_value(&value).await
}

/// It fails if the plugin serves more than the client allows. A second plugin would not help, as the client gets both.
async fn serves_its_tools(
    config_source: &ConfigSource,
    plugin: &str,
    replacement: &Replacement,
) -> anyhow::Result<bool> {
    let tools = tools_of(config_source, plugin).await?;
    let too_many: Vec<_> = tools.served.iter().filter(|tool| !replacement.serves_tool(tool)).cloned().collect();
    ensure!(
        too_many.is_empty(),
        "Toolbay has it as {plugin}, which serves tools that this client switches off: {}\nTo move it, give {plugin} a \
         `tools` list without them in Toolbay's config",
        too_many.join(", ")
    );
    let is_needed = |tool: &&String| replacement.serves_tool(tool) && !replacement.added_tools.contains(&tool.as_str());
    Ok(tools.all.iter().filter(is_needed).all(|tool| tools.served.contains(tool)))
}

fn differences(existing: &Settings, wanted: &Settings, replacement: &Replacement) -> Vec<String> {
    let mut differences = Vec::new();
    for folder in &existing.grants.folders {
        if !wanted.grants.folders.iter().any(|own| takes_in(own, folder)) {
            let verb = if folder.write { "change" } else { "read" };
            differences.push(format!("That plugin may also {verb} {}.", folder.path.as_path().display()));
        }
    }
    for rule in existing.grants.network.iter().filter(|rule| !wanted.grants.network.contains(rule)) {
        differences.push(format!("That plugin may also connect to {rule}."));
    }
    if replacement.restrictions.timeout.is_some_and(|timeout| timeout != existing.timeout) {
        differences
            .push(format!("That plugin keeps its own timeout of {}.", humantime::format_duration(existing.timeout)));
    }
    differences
}
