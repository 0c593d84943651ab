//! `toolbay rollback`

use super::api_review::show_api;
use super::options::{ForTenant, Global};
use super::package_review::show_packages;
use super::prompt::{Consent, TerminalProgress};
use super::review;
use super::terminal::{note, show};
use crate::admin::offer::Offer;
use crate::admin::rollback::{PendingRollback, RollbackReview};
use crate::admin::service::advice_on_moved_host;
use crate::config::values::PluginName;
use crate::source::Remote;
use crate::source::openapi::ApiReport;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Rollback {
    /// The plugin's name, as `toolbay list` shows it
    plugin: PluginName,
    /// Go back even to a version from another URL or repository, which gets the name's grants and stored data
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    tenant: ForTenant,
}

impl Rollback {
    /// Exits with 1 if it is declined.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let PluginName(name) = &self.plugin;
        let pending = PendingRollback::prepare(&config_source, name, self.replace, &TerminalProgress).await?;
        show_review(name, &pending.review)?;
        if !self.consent.given(&format!("Serve this version of {name} to all, with the grants that the name has?"))? {
            return Ok(declined(name));
        }

        let earlier = pending.review.earlier.clone();
        let listing = pending.list_with_grants(self.tenant.given(), &TerminalProgress).await?;
        let Some(accepted) = review::confirm_tools(name, &Offer::recorded(&earlier), listing.tools, &self.consent)?
        else {
            return Ok(declined(name));
        };
        review::show_left_out(name, &listing.left_out)?;
        pending.install(accepted)?;

        note(&format!("Rolled {name} back to {}. What it stored is not rolled back.", earlier.digest));
        if let Remote::Url(_) | Remote::Openapi(_) = earlier.source {
            let file = earlier.path(&config_source.user_folders.store());
            note(&format!(
                "If its {} no longer holds this version, a machine that never served it needs a copy of {}",
                if earlier.openapi.is_some() { "source" } else { "URL" },
                file.display()
            ));
        }
        if let Some(advice) = advice_on_moved_host(&config_source, name, self.tenant.given()) {
            note(&advice);
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn show_review(name: &str, RollbackReview { current, earlier }: &RollbackReview) -> std::io::Result<()> {
    show(&format!("{name} goes back to its earlier version"))?;
    show(&format!("- {} from {}", current.digest, current.source))?;
    show(&format!("+ {} from {}", earlier.digest, earlier.source))?;
    show_packages(current.npm.as_deref(), earlier.npm.as_deref())?;
    review::show_changes(&Offer::recorded(current), &Offer::recorded(earlier))?;
    show_api(current.openapi.as_deref(), earlier.openapi.as_ref().map(ApiReport::recorded).as_ref())
}

fn declined(name: &str) -> ExitCode {
    note(&format!("{name} is as it was."));
    ExitCode::FAILURE
}
