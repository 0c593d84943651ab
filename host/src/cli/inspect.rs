//! `toolbay inspect`

use super::api_review::{api_as_json, show_api};
use super::entries::{add_definitions, show_entries};
use super::options::Global;
use super::prompt::TerminalProgress;
use super::review::{HAS_OPERATIONS, STATEFUL, describe_needs};
use super::skill_review::show_files_of_skill;
use super::terminal::{emit, show};
use crate::admin::candidate::{Candidate, StandIns};
use crate::admin::source_hints::with_prefix_advice;
use crate::admin::sources;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Inspect {
    /// A .wasm file, a standard plugin's name, an https:// URL, an oci:// reference, npm:PACKAGE,
    /// openapi:PATH_OR_URL or mcp:URL
    source: String,
    /// Print JSON, with every definition in full
    #[arg(long)]
    json: bool,
    /// Print the files of this skill, and nothing else
    #[arg(long, value_name = "NAME", conflicts_with = "json")]
    skill: Option<String>,
}

impl Inspect {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        self.inspect(global).await.map_err(|error| with_prefix_advice(&self.source, error))
    }

    async fn inspect(&self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let source = sources::parse(&self.source, &config_source.user_folders)?;
        let mut name = sources::default_name(&source).unwrap_or("plugin".into());
        let mut candidate = Candidate::fetch(&config_source, &name, &source, None, &TerminalProgress).await?;
        let api = candidate.api();
        if api.is_some() {
            name = sources::name_of_document(&source, &candidate.title()?).unwrap_or(name);
            candidate.name.clone_from(&name);
        }
        candidate.stand_ins = StandIns::of_source(&source);
        let plugin = candidate.compile_without_grants(&TerminalProgress).await?;
        let code = plugin.code().await.map_err(anyhow::Error::msg)?;
        if let Some(skill) = &self.skill {
            show_files_of_skill(&code, skill)?;
            return Ok(ExitCode::SUCCESS);
        }
        let size = candidate.file.metadata()?.len();
        // A plugin may need its grants to list anything, and its manifest says which.
        let served = plugin.served_entries().await;
        let problems = match &served {
            Ok(served) => served.left_out.clone(),
            Err(cause) => vec![cause.clone()],
        };

        if self.json {
            let mut report = json!({"name": name, "size": size, "digest": code.digest, "manifest": code.manifest, "imports": code.imports(), "problems": problems});
            if let Ok(served) = &served {
                add_definitions(&mut report, served);
            }
            if let Some(api) = &api {
                report["api"] = api_as_json(api);
            }
            emit(&format!("{report:#}"))?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut manifest = code.manifest.clone().unwrap_or_default();
        if let Ok(served) = &served
            && !served.instructions.is_empty()
        {
            manifest.instructions = served.instructions.clone();
        }
        show(format!("{name} {}\n{}", manifest.version, manifest.description).trim_end())?;
        show(&format!("{}, sha256:{}", bytesize::ByteSize(size), code.digest))?;
        if manifest.stateful {
            show(STATEFUL)?;
        }
        if manifest.operations {
            show(HAS_OPERATIONS)?;
        }
        if !manifest.instructions.is_empty() {
            show(&format!("\nTells the model:\n  {}", manifest.instructions.replace('\n', "\n  ")))?;
        }
        let needs = describe_needs(&manifest.needs);
        show(match (&code.manifest, needs.is_empty()) {
            (None, _) => "\nIt has no manifest, so it does not say what it needs.",
            (Some(_), true) if source.is_service() => "\n`toolbay add` offers the hosts and secrets that it needs.",
            (Some(_), true) => "\nIt asks for no grants.",
            (Some(_), false) => "\nAsks for (grant with `toolbay grant`):",
        })?;
        needs.iter().try_for_each(|need| show(&format!("  {}", need.replace('\n', " "))))?;
        show_api(None, api.as_ref())?;
        if let Ok(served) = &served {
            show("\nOffers:")?;
            show_entries(served)?;
        }
        problems.iter().try_for_each(|problem| show(&format!("problem: {problem}")))?;
        Ok(ExitCode::SUCCESS)
    }
}
