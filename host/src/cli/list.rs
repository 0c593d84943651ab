//! `toolbay list`

use super::terminal::{emit, note, show};
use super::{Global, grant};
use crate::catalog::{Catalog, Listing, Snapshot, View};
use crate::server::Access;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::ExitCode;

const KINDS: [(toolbay_protocol::List, &str, &str); 4] = [
    (toolbay_protocol::List::Tools, "tools", "tool"),
    (toolbay_protocol::List::Prompts, "prompts", "prompt"),
    (toolbay_protocol::List::Resources, "resources", "resource"),
    (toolbay_protocol::List::Templates, "resourceTemplates", "template"),
];

#[derive(clap::Args)]
pub struct List {
    /// A .wasm file or a folder of them. Without --config, only these are listed
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON, with every definition in full
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tenant: super::ForTenant,
    #[command(flatten)]
    grants: grant::Flags,
}

impl List {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let catalog = Catalog::open(global.config_source(&self.paths, &self.grants)?)?;
        let (snapshot, view) = (catalog.snapshot(), Access::local(&catalog, self.tenant.name())?.tenant.view());
        let (problems, mut plugins) = (problems(&snapshot, &view).await, Vec::new());
        for plugin in view.plugins() {
            let (name, file, Ok(ready)) = (&plugin.name, plugin.path(), plugin.ready().await) else { continue };
            let mut entry = json!({"name": name, "file": file.to_string_lossy(), "digest": ready.binding.code.digest});
            add_definitions(&mut entry, &ready.listing);
            plugins.push(entry);
            if !self.json {
                show(&format!("{name} ({})", file.display()))?;
                show_entries(&ready.listing)?;
            }
        }
        if self.json {
            emit(&format!("{:#}", json!({"plugins": plugins, "problems": problems})))?;
            return Ok(ExitCode::SUCCESS);
        }
        problems.iter().try_for_each(|problem| show(&format!("problem: {problem}")))?;
        if view.plugins().next().is_none() {
            let drop_in = snapshot
                .config
                .folders
                .first()
                .map(|folder| format!(", or copy a .wasm file into {}", folder.display()));
            note(&format!("No plugins. Try `toolbay add time`{}", drop_in.unwrap_or_default()));
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Why any file, plugin or tool is not served.
pub async fn problems(snapshot: &Snapshot, view: &View) -> Vec<String> {
    let mut problems = [&snapshot.problems[..], &view.lists(None).await.conflicts].concat();
    for plugin in view.plugins() {
        match plugin.ready().await {
            Ok(ready) => problems.extend(ready.problems().map(|problem| format!("{}: {problem}", plugin.name))),
            Err(cause) => {
                problems.push(format!("{} ({}) is not served: {cause}", plugin.name, plugin.path().display()))
            }
        }
    }
    let absent = snapshot
        .config
        .named()
        .into_iter()
        .filter(|name| !snapshot.has(name) && !snapshot.config.sources.contains_key(*name));
    problems.extend(absent.map(|name| format!("the config has [plugins.{name}], and no plugin has that name")));
    problems
}

pub fn add_definitions(entry: &mut Value, listing: &Listing) {
    for (list, field, _) in KINDS {
        entry[field] = listing.entries(list).iter().map(|(_, definition)| Value::clone(definition)).collect();
    }
}

pub fn show_entries(listing: &Listing) -> std::io::Result<()> {
    let entries =
        || KINDS.into_iter().flat_map(|(list, _, kind)| listing.entries(list).iter().map(move |entry| (kind, entry)));
    let width = entries().map(|(_, (name, _))| name.len()).max().unwrap_or(0).min(40);
    entries().try_for_each(|(kind, (name, definition))| {
        let description =
            definition["description"].as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        let sentence = description.split_inclusive(". ").next().unwrap_or_default();
        show(
            format!("  {kind:8} {:width$}  {}", name.replace('\n', " "), toolbay_protocol::excerpt(sentence))
                .trim_end(),
        )
    })
}
