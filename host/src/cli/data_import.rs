//! `toolbay data import`

use super::data_part::{Part, STANDARD_STREAM};
use super::data_report::note_contents;
use super::prompt::{Consent, nothing_changed};
use super::terminal::note;
use crate::admin::import::{ImportRequest, Origin, PendingImport};
use crate::admin::stored::{self, Stored};
use anyhow::Context;
use std::fs::File;
use std::path::PathBuf;
use std::process::ExitCode;
use toolbay_sandbox::quote;

#[derive(clap::Args)]
pub struct Import {
    /// The file to read, or - for stdin
    #[arg(required_unless_present = "from", conflicts_with = "from")]
    file: Option<PathBuf>,
    #[command(flatten)]
    part: Part,
    /// Give the data to this owner, such as a plugin file that is run by its path, and not to the config
    #[arg(long, value_name = "OWNER")]
    to: Option<String>,
    /// Take tenants of one name for the same tenant, even if they have no key in common
    #[arg(long)]
    same_tenants: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Import {
    /// Exits with 1 if it is declined, or leaves anything out.
    pub async fn run(self, stored: &Stored) -> anyhow::Result<ExitCode> {
        let origin = match &self.file {
            Some(file) => file.display().to_string(),
            None => self.part.from.clone().unwrap_or_default(),
        };
        self.import(stored, &origin).await.with_context(|| format!("cannot import {origin}"))
    }

    async fn import(&self, stored: &Stored, name: &str) -> anyhow::Result<ExitCode> {
        let origin = match &self.file {
            Some(file) if file == STANDARD_STREAM => Origin::of_stream(std::io::stdin())?,
            Some(file) if file.is_file() => Origin::Export(File::open(file)?),
            Some(file) => Origin::of_stream(File::open(file)?)?,
            None => Origin::Owner(stored.owner_named(name).await?),
        };
        let request = ImportRequest {
            origin,
            selection: self.part.selection(),
            to: self.to.clone(),
            same_tenants: self.same_tenants,
        };
        let mut pending = PendingImport::prepare(stored, request).await?;
        let is_whole = note_omissions(&pending, stored);
        let place = pending.target.place();
        if !pending.replaced.is_empty() {
            note(&format!("This replaces {} in {place}:", pending.replaced));
            note_contents(&pending.replaced);
        }
        if pending.incoming.is_empty() || (!pending.replaced.is_empty() && !self.consent.given("Replace it?")?) {
            return Ok(nothing_changed());
        }

        let kept_as = pending.import(stored).await?;
        note(&format!("Imported {} into {place}.", pending.incoming));
        let flag = stored.config_source.config_flag();
        if let Some(copy) = kept_as {
            note(&format!(
                "The original is kept. To be rid of it, run: toolbay data delete --from {}{flag}",
                quote(&copy)
            ));
        }
        if self.to.is_none() {
            for tenant in pending.incoming.tenants().iter().filter(|tenant| stored.config.roster(tenant).is_none()) {
                note(&format!(
                    "The config has no tenant {tenant}, so its data is not served. To bring it back, run: toolbay tenant \
                     resume {name}{flag}\nIf it has left for good, run: toolbay tenant remove {name}{flag}",
                    name = quote(tenant)
                ));
            }
            stored::after_edit(&stored.config_source).await.iter().for_each(|notice| note(notice));
        }
        Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// Says what will be missing or of no use, and returns whether nothing will.
fn note_omissions(pending: &PendingImport, stored: &Stored) -> bool {
    for tenant in &pending.strangers {
        note(&format!(
            "warning: {tenant} is left out. It has no key in common with the tenant that has its name here, which may \
             be someone else. If they are the same, add --same-tenants."
        ));
    }
    if !pending.unreadable_secrets.is_empty() {
        note(&format!(
            "warning: no key of this machine opens {} of the secrets, and those replace no value that is here. Add the \
             key that they were exported under as a line of {}, and import them again.",
            pending.unreadable_secrets.len(),
            stored.config_source.user_folders.secrets_key().display()
        ));
    }
    pending.strangers.is_empty() && pending.unreadable_secrets.is_empty()
}
