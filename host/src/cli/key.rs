//! `toolbay key`

use super::Global;
use super::terminal::{emit, note, show};
use crate::config::values::{KeyDigest, Name};
use crate::config::{Draft, TEMPLATE};
use anyhow::ensure;
use serde_json::{Value, json};
use std::process::ExitCode;
use toolbay_sandbox::quote;

#[derive(clap::Subcommand)]
pub enum Key {
    /// Make a key and print it, once. The config keeps only its digest
    Add {
        tenant: Name,
        /// Who or what will use it
        subject: Name,
        /// Revoke the key that this subject has now
        #[arg(long)]
        replace: bool,
    },
    /// Show who has a key
    List {
        tenant: Option<Name>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Revoke a key. Its calls, tasks and streams end within a second, and its data stays
    Revoke { tenant: Name, subject: Name },
}

impl Key {
    pub fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        match self {
            Self::Add { tenant: Name(tenant), subject: Name(subject), replace } => {
                ensure!(tenant != TEMPLATE, "\"*\" is the template for OAuth's tenants, and cannot have keys");
                let key = format!("tbk_{}{}", crate::random_id(), crate::random_id());
                let is_new = global.config.as_ref().is_some_and(|file| !file.exists());
                let mut draft = Draft::open(&config_source)?;
                draft.add_key(&tenant, &subject, KeyDigest::of(&key), replace)?;
                draft.save(false)?;
                emit(&key)?;
                note(&format!("This is the key of {subject} in {tenant}. It is not shown again."));
                let config = config_source.load()?;
                if is_new {
                    note(
                        "There was no such config, so it has been made. Only a Toolbay that serves it knows this key.",
                    );
                }
                if config.http.oauth.is_some() && !replace {
                    note(&format!(
                        "If {subject} also signs in with OAuth, this key now has that user's data, and their token is refused."
                    ));
                }
                if config.roster(&tenant).is_some_and(|roster| roster.plugins.is_empty()) {
                    let config = config_source.config_flag();
                    note(&format!(
                        "{tenant} has no plugins. To give it one, run: toolbay grant PLUGIN --tenant {}{config}",
                        quote(&tenant)
                    ));
                }
            }
            Self::Revoke { tenant: Name(tenant), subject: Name(subject) } => {
                let mut draft = Draft::open(&config_source)?;
                draft.revoke_key(&tenant, &subject)?;
                draft.save(true)?;
                note(&format!("Revoked the key of {subject} in {tenant}"));
            }
            Self::List { tenant, json } => {
                let keys = config_source.load()?.tenants.unwrap_or_default().keys.into_iter();
                let mut keys: Vec<_> = keys
                    .filter(|(_, holder)| tenant.as_ref().is_none_or(|only| *only.0 == *holder.tenant))
                    .map(|(digest, holder)| (holder.tenant, holder.subject.unwrap_or_default(), digest.to_string()))
                    .collect();
                keys.sort();
                if json {
                    let keys = keys.iter().map(
                        |(tenant, subject, digest)| json!({"tenant": tenant, "subject": subject, "digest": digest}),
                    );
                    emit(&format!("{:#}", keys.collect::<Value>()))?;
                } else {
                    keys.iter().try_for_each(|(tenant, subject, digest)| {
                        show(&format!("{tenant}\t{subject}\t{}", &digest[..19]))
                    })?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
