//! `toolbay add`

use super::grant_flags::{GrantFlags, SharedFlag};
use super::options::{ForTenant, Global};
use super::prompt::{Consent, TerminalProgress};
use super::terminal::note;
use super::{interview, review};
use crate::admin::add::{AddRequest, AddReview, Added, PendingAdd};
use crate::admin::offer::Offer;
use crate::admin::sources;
use crate::config::ConfigSource;
use crate::config::values::PluginName;
use crate::source::{Remote, Source};
use anyhow::Context;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Add {
    /// A standard plugin's name, a .wasm file, an https:// URL, an oci:// reference or npm:PACKAGE[@VERSION]
    source: String,
    /// The plugin's name [default: the last part of the source]
    #[arg(long)]
    name: Option<PluginName>,
    /// Which of an npm package's programs to run, or which file of it [default: the one that npx would run]
    #[arg(long, value_name = "NAME")]
    bin: Option<String>,
    /// Take the place of the plugin that has this name, with its grants and stored data
    #[arg(long)]
    replace: bool,
    /// Require a cosign signature by this public key, now and at each update
    #[arg(long, value_name = "FILE")]
    signed_by: Option<String>,
    /// Serve its tools even when their definitions differ from those recorded
    #[arg(long)]
    dynamic: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    tenant: ForTenant,
    #[command(flatten)]
    grants: GrantFlags,
    #[command(flatten)]
    shared: SharedFlag,
    /// The plugin's arguments, in which '${NAME}' stands for a granted secret or variable
    #[arg(last = true, value_name = "ARGUMENT")]
    args: Vec<String>,
}

impl Add {
    /// Exits with 1 if it is declined.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let user_folders = &config_source.user_folders;
        let mut source = sources::parse(&self.source, user_folders)?;
        if let Some(bin) = &self.bin {
            let package = source.npm().context("--bin is for an npm: source")?;
            source = Source::Remote(Remote::Npm(package.clone().with_bin(bin)?));
        }
        let name = match &self.name {
            Some(PluginName(name)) => name.clone(),
            None => sources::default_name(&source)?,
        };
        let grants = self.grants.to_grant(user_folders)?;
        let request = AddRequest {
            name: name.clone(),
            source: source.clone(),
            tenant: self.tenant.given().map(String::from),
            sharing: self.shared.sharing_of(&grants)?,
            grants,
            args: self.given_args(),
            signed_by: self.signed_by.as_deref().map(|key| user_folders.portable(key)).transpose()?,
            dynamic: self.dynamic,
            replace: self.replace,
        };

        let mut pending = PendingAdd::prepare(&config_source, request, &TerminalProgress).await?;
        self.show_review(&name, &pending.review, &config_source)?;
        if !self.consent.given(&format!("Add {name} from {source}?"))? {
            return Ok(declined(&name));
        }
        if self.consent.can_ask() {
            let chosen = interview::ask_for_grants(&name, &pending, &config_source, self.tenant.name()).await?;
            pending.add_grants(chosen);
            interview::ask_for_secrets(pending.grants(), &config_source, self.tenant.name()).await?;
        }
        let listing = pending.list_with_grants(&TerminalProgress).await?;
        let Some(accepted) = review::confirm_tools(&name, &pending.review.offer, listing.tools, &self.consent)? else {
            return Ok(declined(&name));
        };
        let added = pending.install(accepted).await?;
        show_added(&name, &source, &added);
        review::show_left_out(&name, &listing.left_out)?;
        Ok(ExitCode::SUCCESS)
    }

    /// A `--` with nothing after it asks for no arguments. The parser does not tell that from no `--` at all.
    fn given_args(&self) -> Option<Vec<String>> {
        let ends_with_dashes = std::env::args_os().next_back().is_some_and(|last| last == "--");
        if self.args.is_empty() && !ends_with_dashes { None } else { Some(self.args.clone()) }
    }

    /// Shows what is offered, or how it differs from what it replaces, and what else adding it would do.
    fn show_review(&self, name: &str, review: &AddReview, config_source: &ConfigSource) -> anyhow::Result<()> {
        if let Some(cause) = &review.listing_failure {
            note(&format!("With no grants, {cause}"));
        }
        match &review.replaced_version {
            Some(old) => {
                note(&format!("This replaces {}.", old.source));
                review::show_changes(&Offer::recorded(old), &review.offer)?;
            }
            None => review::show_offer(name, &review.offer)?,
        }
        if review.takes_over_name {
            note(&format!("It gets all that {name} has now: its grants, secrets and stored data."));
        }
        if review.makes_tenant {
            let tenant = self.tenant.name();
            note(&format!(
                "This makes the tenant {tenant}. With tenants, HTTP serves only those who have a key or a token."
            ));
        }
        if review.finds_earlier_data {
            let config_flag = config_source.config_flag();
            note(&format!("An earlier {name} left stored data, which this one can read if it is granted storage."));
            note(&format!("To delete that first, run: toolbay data delete --plugin {name}{config_flag}"));
        }
        Ok(())
    }
}

fn declined(name: &str) -> ExitCode {
    note(&format!("{name} was not added."));
    ExitCode::FAILURE
}

fn show_added(name: &str, source: &Source, added: &Added) {
    match (&added.pinned_to, source) {
        (Some(digest), _) => note(&format!("Added {name}, pinned to {digest}")),
        (None, Source::Path(path)) => note(&format!("Added {name}. It is served from {path}, and follows that file.")),
        (None, _) => note(&format!("Added {name}")),
    }
    for grant in &added.grants {
        note(&format!("Granted to {name}: {grant}"));
    }
    for unmet in &added.unmet {
        note(unmet);
    }
}
