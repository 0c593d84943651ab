//! `toolbay update`

use super::candidate::Candidate;
use super::prompt::Consent;
use super::review::Offer;
use super::terminal::{note, show};
use super::{ForTenant, Global};
use crate::config::values::PluginName;
use crate::config::{ConfigSource, Draft, Lock, Pinned};
use crate::source::Source;
use anyhow::ensure;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Update {
    /// The plugins to update [default: all that have a remote source]
    #[arg(value_name = "PLUGIN")]
    plugins: Vec<PluginName>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    tenant: ForTenant,
}

impl Update {
    /// Exits with 1 if an update was declined, and with 2 if one failed. Neither stops the others.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let config = config_source.load()?;
        for PluginName(name) in &self.plugins {
            ensure!(config.pinned.contains_key(name), "no plugin named {name} comes from a URL or a registry");
        }
        if config.pinned.is_empty() {
            note("No plugin comes from a URL or a registry, so there is nothing to update.");
        }
        let mut status = 0;
        for (name, pinned) in &config.pinned {
            if !self.plugins.is_empty() && self.plugins.iter().all(|wanted| wanted.0 != *name) {
                continue;
            }
            let (code, text) = match self.update(&config_source, name, pinned).await {
                Ok(Some(done)) => (0, done),
                Ok(None) => (1, format!("{name} is as it was.")),
                Err(error) => (2, format!("error: {name} is as it was: {error:#}")),
            };
            note(&text);
            status = status.max(code);
        }
        Ok(ExitCode::from(status))
    }

    /// What was done, or `None` if it was declined.
    async fn update(
        &self,
        config_source: &ConfigSource,
        name: &str,
        pinned: &Pinned,
    ) -> anyhow::Result<Option<String>> {
        let source = Source::Remote(pinned.source.clone());
        let candidate = Candidate::fetch(config_source, name, &source, pinned.key.as_deref()).await?;
        let lock = Lock::read(&config_source.lock_file())?;
        let old = lock.find(name, &pinned.source).or(lock.plugins.iter().find(|pin| pin.name == name));
        let recorded = old.map(|old| Offer::recorded(old));
        let new = candidate.latest().map(|latest| latest.digest.to_string()).unwrap_or_default();
        let is_same_code = old.is_some_and(|old| old.digest.to_string() == new);

        let shown = match &recorded {
            Some(recorded) if is_same_code => recorded.clone(),
            _ => {
                let offer = candidate.offer().await?;
                if let Some((old, recorded)) = old.zip(recorded.as_ref()) {
                    show(&format!("{name} has new code at {source}\n- {}\n+ {new}", old.digest))?;
                    offer.show_changes(recorded)?;
                } else {
                    offer.show(name)?;
                }
                if !self.consent.given(&format!("Serve this version of {name}, with the grants that the name has?"))? {
                    return Ok(None);
                }
                offer
            }
        };
        let has_tools = recorded.as_ref().is_some_and(|recorded| !recorded.tools.is_empty());
        let Some(offer) =
            candidate.offer_under(config_source.load()?, self.tenant.given(), &shown, &self.consent, has_tools).await?
        else {
            return Ok(None);
        };
        if is_same_code && pinned.pin.is_ok() && recorded.as_ref() == Some(&offer) {
            return Ok(Some(format!("{name} is up to date.")));
        }
        candidate.install(offer, Draft::open(config_source)?)?;
        Ok(Some(format!("Pinned {name} to {new}")))
    }
}
