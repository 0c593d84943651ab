//! Finds out what a config serves, and what is wrong with it.

use super::catalog_reader::{CatalogReader, PluginReader, ServedEntries, plugin_files};
use super::service::{BASE_URL, ServiceHosts};
use super::{needs, sign_ins};
use crate::browser_sign_in::review_set_up;
use crate::config::{Config, DEFAULT_TENANT, Pinned};
use crate::observe::check_audit_file;
use crate::source::Source;
use crate::store::data::MovedConfig;
use serde_json::Value;
use std::collections::HashSet;
use std::path::PathBuf;
use toolbay_protocol::quirks;
use toolbay_sandbox::{Code, Needs};

/// What one tenant is served.
pub struct Survey {
    pub served: Vec<ServedPlugin>,
    /// How many plugins the tenant has, with those that cannot be served.
    pub plugin_count: usize,
    /// The definitions of all of its tools, as a client gets them.
    pub tools: Vec<Value>,
    /// Why any file, plugin or tool is not served.
    pub problems: Vec<String>,
}

pub struct ServedPlugin {
    pub name: String,
    pub file: PathBuf,
    pub entries: ServedEntries,
}

/// What a check of one or more tenants found. What several tenants share is counted once.
pub struct Findings {
    pub plugin_count: usize,
    pub tool_count: usize,
    pub problems: Vec<String>,
    /// What only some clients reject, what narrow grants leave out, and stored data that is not served.
    pub warnings: Vec<String>,
    /// What the operator must register elsewhere.
    pub notes: Vec<String>,
}

pub async fn survey(catalog: &CatalogReader, tenant: &str) -> anyhow::Result<Survey> {
    let merged = catalog.merged_tools(tenant).await?;
    let plugins = catalog.plugins(tenant)?;
    let mut problems = catalog.file_problems();
    problems.extend(merged.conflicts);

    let mut served = Vec::new();
    for plugin in &plugins {
        let name = plugin.name();
        match plugin.served_entries().await {
            Ok(entries) => {
                problems.extend(entries.left_out.iter().map(|why| format!("{name}: {why}")));
                served.push(ServedPlugin { name: name.into(), file: plugin.file().into(), entries });
            }
            Err(cause) => problems.push(format!("{name} ({}) is not served: {cause}", plugin.file().display())),
        }
    }
    Ok(Survey { served, plugin_count: plugins.len(), tools: merged.definitions, problems })
}

/// Describes each place, and each `reveal`, that one of the tenant's plugins declares for a secret and lacks.
pub async fn missing_secret_terms(catalog: &CatalogReader, tenant: &str) -> anyhow::Result<Vec<String>> {
    let config = catalog.config();
    let mut problems = Vec::new();
    for plugin in catalog.plugins(tenant)? {
        if let Ok(code) = plugin.code().await {
            let missing = needs::missing_terms(&declared_needs(&config, &plugin, &code), plugin.settings());
            problems.extend(missing.iter().map(|terms| terms.describe(plugin.name(), plugin.remedy())));
        }
    }
    Ok(problems)
}

fn declared_needs(config: &Config, plugin: &PluginReader, code: &Code) -> Needs {
    let mut in_manifest = code.manifest.clone().unwrap_or_default().needs;
    if config.sources.get(plugin.name()).is_some_and(Source::is_service)
        && let Some(Pinned { pin: Ok(pin), .. }) = config.pinned.get(plugin.name())
        && let Ok(hosts) = ServiceHosts::of(&pin.source, pin.openapi.as_deref(), &plugin.settings().grants)
    {
        if let Some(host) = hosts.main_host() {
            in_manifest.network.push(host);
        } else {
            in_manifest.env.insert(BASE_URL.into(), "where the API is".into());
        }
    }
    needs::declared(in_manifest, config.sources.get(plugin.name()), plugin.settings())
}

/// Describes each entry of an API's `tools` that opens nothing, as the names that `toolbay list` shows do.
fn patterns_without_operation(config: &Config, plugin: &PluginReader) -> Vec<String> {
    let name = plugin.name();
    let Some(Pinned { pin: Ok(pin), .. }) = config.pinned.get(name) else { return Vec::new() };
    let Some(api) = &pin.openapi else { return Vec::new() };
    let operations: Vec<_> = api.operations.keys().collect();
    let Some(example) = operations.first() else { return Vec::new() };
    let describe = |pattern: String| {
        format!(
            "{name}: {pattern:?} in `tools` matches no operation; name them without the plugin's name, as in {example:?}"
        )
    };
    plugin.settings().filter.tool_patterns_without_match(&operations).into_iter().map(describe).collect()
}

/// Describes each table of the config that applies to no plugin.
pub fn unused_tables(config: &Config) -> Vec<String> {
    let files = plugin_files(config);
    let mut problems = Vec::new();
    for name in config.named() {
        if !files.contains_key(name) && !config.sources.contains_key(name) {
            problems.push(format!("the config has [plugins.{name}], and no plugin has that name"));
        }
    }
    problems
}

/// Without `only_tenant`, this checks every tenant, or the local user if the config has none.
pub async fn check(catalog: &CatalogReader, only_tenant: Option<&str>) -> anyhow::Result<Findings> {
    let config = catalog.config();
    let tenants: Vec<&str> = match (only_tenant, &config.tenants) {
        (Some(tenant), _) => vec![tenant],
        (None, Some(hosted)) if !hosted.rosters.is_empty() => hosted.rosters.keys().map(|name| &**name).collect(),
        (None, _) => vec![DEFAULT_TENANT],
    };
    let unused_tables = unused_tables(&config);
    let mut problems = Vec::new();
    let mut warnings = Vec::new();
    let mut plugin_names = HashSet::new();
    let mut tool_names = HashSet::new();
    let data = catalog.data();
    if data.needs_settling() && data.may_exist() {
        match data.standing().await {
            Ok(standing) => warnings.extend_from_slice(&standing.notices),
            Err(error) if error.is::<MovedConfig>() => problems.push(error.to_string()),
            // A config is often checked where its database cannot be reached.
            Err(error) => warnings.push(format!("the stored data cannot be checked: {error:#}")),
        }
    }
    for tenant in tenants {
        let survey = survey(catalog, tenant).await?;
        let served: HashSet<_> = survey.served.iter().map(|plugin| plugin.name.as_str()).collect();
        problems.extend(survey.problems);
        problems.extend_from_slice(&unused_tables);
        for plugin in catalog.plugins(tenant)? {
            plugin_names.insert(plugin.name().to_owned());
            warnings.extend(patterns_without_operation(&config, &plugin));
            if let Ok(code) = plugin.code().await {
                // The lists of a stateful plugin may have come from a record, which does not show that it still starts.
                if code.summary().is_stateful()
                    && served.contains(plugin.name())
                    && let Err(cause) = plugin.lists_to_pin().await
                {
                    problems.push(format!("{}: {cause}", plugin.name()));
                }
                let declared = declared_needs(&config, &plugin, &code);
                problems.extend(needs::unmet(plugin.name(), &declared, plugin.settings(), plugin.remedy()));
                warnings.extend(needs::narrowed(plugin.name(), &declared, plugin.settings()));
                warnings.extend(needs::narrowed_secrets(plugin.name(), &declared, plugin.settings(), plugin.remedy()));
                problems.extend(needs::unreadable_secrets(plugin.name(), tenant, plugin.settings(), data).await);
                problems
                    .extend(sign_ins::problems(catalog.sign_in_connections(), &config, tenant, plugin.name()).await);
            }
        }
        for plugin in catalog.introduced_in_part(tenant).await? {
            warnings.push(format!(
                "{plugin}: its description and instructions are cut short, since clients take 2 KB for all plugins"
            ));
        }
        let tools: Vec<_> = survey.tools.iter().collect();
        warnings.extend(quirks::rejections(&tools));
        tool_names.extend(tools.iter().map(|tool| tool["name"].to_string()));
    }
    if let Some(audit) = &config.integrations.audit
        && let Err(error) = check_audit_file(audit)
    {
        problems.push(format!("{error:#}"));
    }
    let sign_in_pages = review_set_up(&config, catalog.sign_in_connections(), only_tenant).await;
    problems.extend(sign_in_pages.problems);
    warnings.extend(sign_in_pages.warnings);
    Ok(Findings {
        notes: sign_in_pages.notes,
        plugin_count: plugin_names.len(),
        tool_count: tool_names.len(),
        problems: without_repeats(problems),
        warnings: without_repeats(warnings),
    })
}

fn without_repeats(mut lines: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    lines
}
