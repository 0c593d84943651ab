//! `toolbay list`

use super::entries::{add_definitions, show_entries};
use super::grant_flags::GrantFlags;
use super::options::{ForTenant, Global};
use super::terminal::{emit, note, show};
use crate::admin::catalog_reader::CatalogReader;
use crate::admin::sign_ins::{self, SignInReport};
use crate::admin::survey::{ServedPlugin, missing_secret_terms, survey, unused_tables};
use crate::config::{Config, Pinned};
use anyhow::ensure;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct List {
    /// A .wasm file or a folder of them. Without --config, only these are listed
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON, with every definition in full
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tenant: ForTenant,
    #[command(flatten)]
    grants: GrantFlags,
}

impl List {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        for path in &self.paths {
            let is_bare_word = !path.to_string_lossy().contains(['/', '\\', '.']);
            ensure!(
                !is_bare_word || path.exists(),
                "cannot read {path:?}: there is no such file or folder; `toolbay list` alone shows each plugin by name"
            );
        }
        let config_source = global.config_source(&self.paths, &self.grants)?;
        let config = config_source.load()?;
        let catalog = CatalogReader::new(config_source, config)?;
        let config = catalog.config();
        let survey = survey(&catalog, self.tenant.name()).await?;
        let missing_terms = missing_secret_terms(&catalog, self.tenant.name()).await?;
        let problems = [survey.problems, missing_terms, unused_tables(&config)].concat();

        let mut sign_ins = Vec::new();
        for plugin in config.named() {
            sign_ins
                .extend(sign_ins::of_plugin(catalog.sign_in_connections(), &config, self.tenant.name(), plugin).await);
        }

        if self.json {
            let plugins: Vec<_> = survey.served.iter().map(as_json).collect();
            let mut report = json!({"plugins": plugins, "problems": problems});
            if !sign_ins.is_empty() {
                report["sign_ins"] = sign_ins.iter().map(sign_in_as_json).collect();
            }
            emit(&format!("{report:#}"))?;
            return Ok(ExitCode::SUCCESS);
        }
        for plugin in &survey.served {
            show(&format!("{} ({})", plugin.name, origin_of(plugin, &config)))?;
            show_entries(&plugin.entries)?;
        }
        for report in &sign_ins {
            show(&format!("{} ({}): {}", report.account.plugin, report.account.secret.name, report.describe()))?;
        }
        for problem in &problems {
            show(&format!("problem: {problem}"))?;
        }
        if survey.plugin_count == 0 {
            let other_way = match config.folders.first() {
                Some(folder) => format!(", or copy a .wasm file into {}", folder.display()),
                None => String::new(),
            };
            note(&format!("No plugins. Try `toolbay add time`{other_way}"));
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The file of a plugin that has a runtime is only a build in the store, so its source says more.
fn origin_of(plugin: &ServedPlugin, config: &Config) -> String {
    if let Some(Pinned { source, pin: Ok(pin), .. }) = config.pinned.get(&plugin.name)
        && let Some(server) = pin.npm.as_ref().and_then(|packages| packages.server())
    {
        return format!("{source}, version {}", server.version);
    }
    if let Some(source) = config.sources.get(&plugin.name).filter(|source| source.is_service()) {
        return source.to_string();
    }
    plugin.file.display().to_string()
}

fn as_json(plugin: &ServedPlugin) -> Value {
    let mut report =
        json!({"name": plugin.name, "file": plugin.file.to_string_lossy(), "digest": plugin.entries.digest});
    add_definitions(&mut report, &plugin.entries);
    report
}

fn sign_in_as_json(report: &SignInReport) -> Value {
    let account = &report.account;
    json!({"plugin": account.plugin, "secret": account.secret.name, "usable": report.is_usable(), "state": report.describe()})
}
