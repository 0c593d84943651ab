//! `toolbay update`

use super::api_review::show_api;
use super::options::{ForTenant, Global};
use super::package_review::show_packages;
use super::prompt::{Consent, TerminalProgress};
use super::review;
use super::terminal::{note, show};
use crate::admin::offer::Offer;
use crate::admin::service::advice_on_moved_host;
use crate::admin::update::{self, PendingUpdate, UpdateReview, Updated};
use crate::config::values::PluginName;
use crate::config::{ConfigSource, Pinned};
use crate::source::Remote;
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
        let wanted: Vec<_> = self.plugins.iter().map(|PluginName(name)| name.clone()).collect();
        let selected = update::select(&config, &wanted)?;
        if selected.is_empty() {
            note("No plugin comes from a URL or a registry, so there is nothing to update.");
        }
        let mut status = 0;
        for (name, pinned) in selected {
            match self.update_plugin(&config_source, name, pinned).await {
                Ok(Some(Updated::AlreadyUpToDate)) => note(&format!("{name} is up to date.")),
                Ok(Some(Updated::PinnedTo(_))) if pinned.source.is_server() => {
                    note(&format!("Pinned {name} to the definitions that it lists now"));
                }
                Ok(Some(Updated::PinnedTo(digest))) => {
                    note(&format!("Pinned {name} to {digest}"));
                    if let Some(advice) = advice_on_moved_host(&config_source, name, self.tenant.given()) {
                        note(&advice);
                    }
                }
                Ok(None) => {
                    note(&format!("{name} is as it was."));
                    status = status.max(1);
                }
                Err(error) => {
                    note(&format!("error: {name} is as it was: {error:#}"));
                    status = 2;
                }
            }
        }
        Ok(ExitCode::from(status))
    }

    /// Returns `None` if the update was declined.
    async fn update_plugin(
        &self,
        config_source: &ConfigSource,
        name: &str,
        pinned: &Pinned,
    ) -> anyhow::Result<Option<Updated>> {
        let pending = PendingUpdate::prepare(config_source, name, pinned, &TerminalProgress).await?;
        if pending.review.has_new_code() {
            show_review(name, &pinned.source, &pending.review)?;
            if !self.consent.given(&format!("Serve this version of {name}, with the grants that the name has?"))? {
                return Ok(None);
            }
        }
        let listing = pending.list_with_grants(self.tenant.given(), &TerminalProgress).await?;
        let Some(accepted) =
            review::confirm_tools(name, &pending.review.offer_to_show(), listing.tools, &self.consent)?
        else {
            return Ok(None);
        };
        review::show_left_out(name, &listing.left_out)?;
        Ok(Some(pending.install(accepted)?))
    }
}

fn show_review(name: &str, source: &Remote, review: &UpdateReview) -> std::io::Result<()> {
    if let Some(cause) = &review.listing_failure {
        review::note_failure_without_grants(cause);
    }
    match &review.old_version {
        Some(old) => {
            let what = if review.api.is_some() { "a new document" } else { "new code" };
            show(&format!("{name} has {what} at {source}\n- {}\n+ {}", old.digest, review.digest))?;
            show_packages(old.npm.as_deref(), review.packages.as_deref())?;
            review::show_changes(&Offer::recorded(old), &review.offer_to_show())?;
            show_api(old.openapi.as_deref(), review.api.as_ref())
        }
        None => {
            show_packages(None, review.packages.as_deref())?;
            review::show_offer(name, &review.offer)?;
            show_api(None, review.api.as_ref())
        }
    }
}
