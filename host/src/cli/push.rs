//! `toolbay push`

use super::candidate::{self, Candidate};
use super::terminal::emit;
use super::{Global, prompt};
use crate::config::DEFAULT_TENANT;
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
        let (config_source, name) = (global.config_file()?, candidate::name(&target).unwrap_or("plugin".into()));
        let candidate =
            Candidate::fetch(&config_source, &name, &candidate::source(&self.file, &config_source.user_folders)?, None)
                .await?;
        let code = candidate.load(None, DEFAULT_TENANT).await?.code().await.map_err(anyhow::Error::msg)?;
        let component = toolbay_sandbox::read_component(&candidate.file)?;
        let spinner = prompt::spinner(format!("Pushing {name}"));
        let pushed = source::push(reference, &name, component.into(), &code).await;
        drop(spinner);
        let digest = pushed.with_context(|| format!("cannot push to {target}"))?;
        emit(&format!("oci://{}/{}@{digest}", reference.registry(), reference.repository()))?;
        Ok(ExitCode::SUCCESS)
    }
}
