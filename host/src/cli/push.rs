//! `toolbay push`

use super::options::Global;
use super::prompt::{self, TerminalProgress};
use super::terminal::emit;
use crate::admin::candidate::Candidate;
use crate::admin::sources;
use crate::source::{self, Remote, Source};
use anyhow::{Context, bail};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Push {
    /// The plugin's .wasm file
    file: String,
    /// Where to publish it: oci://REGISTRY/REPOSITORY:TAG
    reference: String,
}

impl Push {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let target = self.reference.parse()?;
        let Source::Remote(Remote::Oci(reference)) = &target else {
            bail!("a plugin is pushed to oci://REGISTRY/REPOSITORY:TAG");
        };
        let config_source = global.config_file()?;
        let name = sources::default_name(&target).unwrap_or("plugin".into());
        let file = sources::parse(&self.file, &config_source.user_folders)?;
        let candidate = Candidate::fetch(&config_source, &name, &file, None, &TerminalProgress).await?;
        let plugin = candidate.compile_without_grants(&TerminalProgress).await?;
        let code = plugin.code().await.map_err(anyhow::Error::msg)?;
        let component = toolbay_sandbox::read_component(&candidate.file)?;
        let spinner = prompt::spinner(format!("Pushing {name}"));
        let pushed = source::push(reference, &name, component.into(), &code).await;
        drop(spinner);
        let digest = pushed.with_context(|| format!("cannot push to {target}"))?;
        emit(&format!("oci://{}/{}@{digest}", reference.registry(), reference.repository()))?;
        Ok(ExitCode::SUCCESS)
    }
}
