//! `toolbay key`

use super::options::Global;
use super::terminal::{emit, note, show};
use crate::admin::keys::{self, ExistingKey, KeyHolder};
use crate::config::values::Name;
use serde_json::{Value, json};
use std::process::ExitCode;
use toolbay_sandbox::quote;

/// A listed digest is cut to `sha256:` and twelve hex digits.
const SHORT_DIGEST: usize = 19;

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
        match self {
            Self::Add { tenant: Name(tenant), subject: Name(subject), replace } => {
                let existing = if replace { ExistingKey::Replace } else { ExistingKey::Keep };
                add(global, &tenant, &subject, existing)?;
            }
            Self::Revoke { tenant: Name(tenant), subject: Name(subject) } => {
                keys::revoke(&global.config_file()?, &tenant, &subject)?;
                note(&format!("Revoked the key of {subject} in {tenant}"));
            }
            Self::List { tenant, json } => {
                let only_tenant = tenant.as_ref().map(|Name(name)| name.as_str());
                let holders = keys::list(&global.config_file()?, only_tenant)?;
                if json {
                    emit(&format!("{:#}", holders.iter().map(as_json).collect::<Value>()))?;
                } else {
                    for KeyHolder { tenant, subject, digest } in &holders {
                        show(&format!("{tenant}\t{subject}\t{}", &digest[..SHORT_DIGEST]))?;
                    }
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn add(global: &Global, tenant: &str, subject: &str, existing: ExistingKey) -> anyhow::Result<()> {
    let config_source = global.config_file()?;
    let makes_config = global.config.as_ref().is_some_and(|file| !file.exists());
    let new_key = keys::add(&config_source, tenant, subject, existing)?;
    emit(&new_key.key)?;
    note(&format!("This is the key of {subject} in {tenant}. It is not shown again."));
    if makes_config {
        note("There was no such config, so it has been made. Only a Toolbay that serves it knows this key.");
    }
    if new_key.may_displace_oauth_user {
        note(&format!(
            "If {subject} also signs in with OAuth, this key now has that user's data, and their token is refused."
        ));
    }
    if new_key.tenant_has_no_plugins {
        let flags = format!("--tenant {}{}", quote(tenant), config_source.config_flag());
        note(&format!("{tenant} has no plugins. To give it one, run: toolbay grant PLUGIN {flags}"));
    }
    Ok(())
}

fn as_json(holder: &KeyHolder) -> Value {
    json!({"tenant": holder.tenant, "subject": holder.subject, "digest": holder.digest})
}
