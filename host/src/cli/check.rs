//! `toolbay check`

use super::grant_flags::GrantFlags;
use super::options::{ForTenant, Global};
use super::terminal::{emit, show};
use crate::admin::catalog_reader::CatalogReader;
use crate::admin::survey::{self, Findings};
use crate::transport;
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Check {
    /// A .wasm file or a folder of them. Without --config, only these are checked
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tenant: ForTenant,
    #[command(flatten)]
    grants: GrantFlags,
}

impl Check {
    /// Exits with 1 if there is a problem. What only some clients reject is a warning.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_source(&self.paths, &self.grants)?;
        let config = config_source.load()?;
        let http_outcome = transport::http::check_config(&config);
        let catalog = CatalogReader::new(config_source, config)?;
        let Findings { plugin_count, tool_count, mut problems, warnings, notes } =
            survey::check(&catalog, self.tenant.given()).await?;
        if let Err(error) = http_outcome {
            problems.push(format!("`serve --http` would not start: {error:#}"));
        }

        if self.json {
            let mut report = json!({"problems": problems, "warnings": warnings});
            if !notes.is_empty() {
                report["notes"] = json!(notes);
            }
            emit(&format!("{report:#}"))?;
        } else {
            for problem in &problems {
                show(&format!("problem: {}", problem.replace('\n', "\n  ")))?;
            }
            for warning in &warnings {
                show(&format!("warning: {}", warning.replace('\n', "\n  ")))?;
            }
            for note in &notes {
                show(&format!("note: {note}"))?;
            }
            show(&format!(
                "plugins: {plugin_count}, tools: {tool_count}, problems: {}, warnings: {}",
                problems.len(),
                warnings.len()
            ))?;
        }
        Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
