//! `toolbay inspect`

use super::Global;
use super::candidate::{self, Candidate};
use super::list::{add_definitions, show_entries};
use super::terminal::{emit, show};
use crate::config::DEFAULT_TENANT;
use serde_json::json;
use std::process::ExitCode;
use toolbay_sandbox::{Needs, quote};

#[derive(clap::Args)]
pub struct Inspect {
    /// A .wasm file, a standard plugin's name, an https:// URL or an oci:// reference
    source: String,
    /// Print JSON, with every definition in full
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let source = candidate::source(&self.source, &config_source.user_folders)?;
        let name = candidate::name(&source).unwrap_or("plugin".into());
        let candidate = Candidate::fetch(&config_source, &name, &source, None).await?;
        let plugin = candidate.load(None, DEFAULT_TENANT).await?;
        let (code, size) = (plugin.code().await.map_err(anyhow::Error::msg)?, candidate.file.metadata()?.len());
        // A plugin may need its grants to list anything, and its manifest says which.
        let ready = plugin.ready().await;
        let problems =
            ready.as_ref().map_or_else(|cause| vec![cause.clone()], |ready| ready.problems().cloned().collect());

        if self.json {
            let mut report = json!({"name": name, "size": size, "digest": code.digest, "manifest": code.manifest, "imports": code.imports(), "problems": problems});
            ready.iter().for_each(|ready| add_definitions(&mut report, &ready.listing));
            emit(&format!("{report:#}"))?;
            return Ok(ExitCode::SUCCESS);
        }
        let manifest = code.manifest.clone().unwrap_or_default();
        show(format!("{name} {}\n{}", manifest.version, manifest.description).trim_end())?;
        show(&format!("{}, sha256:{}", bytesize::ByteSize(size), code.digest))?;
        if !manifest.instructions.is_empty() {
            show(&format!("\nTells the model:\n  {}", manifest.instructions.replace('\n', "\n  ")))?;
        }
        let needs = describe(&manifest.needs);
        show(match (&code.manifest, needs.is_empty()) {
            (None, _) => "\nIt has no manifest, so it does not say what it needs.",
            (Some(_), true) => "\nIt asks for no grants.",
            (Some(_), false) => "\nAsks for (grant with `toolbay grant`):",
        })?;
        needs.iter().try_for_each(|need| show(&format!("  {}", need.replace('\n', " "))))?;
        if let Ok(ready) = ready {
            show("\nOffers:")?;
            show_entries(&ready.listing)?;
        }
        problems.iter().try_for_each(|problem| show(&format!("problem: {problem}")))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Each need, as the flag that would meet it.
pub fn describe(needs: &Needs) -> Vec<String> {
    let folders = [("read", &needs.read), ("write", &needs.write)].into_iter();
    let mut lines: Vec<_> =
        folders.filter_map(|(verb, why)| Some(format!("--{verb} DIR  ({})", why.as_ref()?))).collect();
    lines.extend(needs.network.iter().map(|host| format!("--network {}", quote(host))));
    lines.extend(needs.storage.iter().map(|size| format!("--storage {}", quote(size))));
    lines.extend(needs.client.iter().map(|topic| format!("--client {}", quote(topic))));
    lines.extend(needs.env.iter().map(|(name, why)| format!("--env {}=VALUE  ({why})", quote(name))));
    for (name, secret) in &needs.secrets {
        let flags: Vec<_> =
            secret.hosts.iter().map(|host| format!("--secret {}", quote(&format!("{name}@{host}")))).collect();
        let mut line = format!(
            "{}  ({})",
            if flags.is_empty() { format!("the secret {name}") } else { flags.join(" ") },
            secret.description
        );
        if !secret.places.is_empty() {
            line += &format!(", with `in = {:?}` in the config", secret.places);
        }
        if secret.reveal {
            line += ", with `reveal = true` in the config, which shows it the value";
        }
        lines.push(line);
    }
    lines
}
