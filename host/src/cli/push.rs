//! `toolbay push`

use super::options::Global;
use super::prompt::{self, TerminalProgress};
use super::terminal::emit;
use crate::admin::candidate::Candidate;
use crate::admin::sources;
use crate::config::ConfigSource;
use crate::config::values::PluginName;
use crate::source::{self, Pin, Remote, Source};
use anyhow::{Context, bail};
use std::process::ExitCode;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Push {
    /// A .wasm file, or the name of a plugin that is pinned, such as one that was built of an npm package
    plugin: String,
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
        let candidate = match self.pin_of_plugin(&config_source)? {
            Some(pin) => Candidate::restore(&config_source, &pin, &TerminalProgress).await?,
            None => {
                let source = sources::parse(&self.plugin, &config_source.user_folders)?;
                Candidate::fetch(&config_source, &name, &source, None, &TerminalProgress).await?
            }
        };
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

    /// It is `None` unless the config has a remote plugin of that name.
    fn pin_of_plugin(&self, config_source: &ConfigSource) -> anyhow::Result<Option<Arc<Pin>>> {
        if self.plugin.parse::<PluginName>().is_err() {
            return Ok(None);
        }
        match config_source.load()?.pinned.remove(&self.plugin) {
            Some(pinned) => pinned.pin.map(Some).map_err(anyhow::Error::msg),
            None => Ok(None),
        }
    }
}
