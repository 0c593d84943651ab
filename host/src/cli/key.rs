//! `toolbay key`

use super::options::Global;
use super::terminal::{emit, note, show};
use crate::admin::keys::{self, EarlierKey, KeyHolder, KeyRequest};
use crate::config::parse_time;
use crate::config::values::Name;
use jiff::Timestamp;
use serde_json::{Value, json};
use std::process::ExitCode;
use toolbay_sandbox::quote;

/// A listed digest is cut to `sha256:` and twelve hex digits.
const SHORT_DIGEST: usize = 19;

#[derive(clap::Subcommand)]
pub enum Key {
    /// Make a key and print it, once. The config keeps only its digest
    Add(Add),
    /// Show who has a key, when it was made and when it expires
    List {
        tenant: Option<Name>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Revoke a subject's keys. Their calls, tasks and streams end within a second, and its data stays
    Revoke {
        tenant: Name,
        subject: Name,
        /// Revoke only the key that has this digest, as `toolbay key list` shows it
        #[arg(long)]
        digest: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Add {
    tenant: Name,
    /// Who or what will use it
    subject: Name,
    /// When it stops working: a time from now such as 90d, or a date such as 2030-01-31
    #[arg(long, value_name = "WHEN", value_parser = parse_end)]
    expires: Option<Timestamp>,
    /// Revoke the key that this subject has now
    #[arg(long)]
    replace: bool,
    /// Let the key that this subject has now work until then, such as 24h
    #[arg(long, value_name = "WHEN", value_parser = parse_end, conflicts_with = "replace")]
    overlap: Option<Timestamp>,
    /// Give it the data of a revoked key that had this name
    #[arg(long)]
    keep_data: bool,
}

fn parse_end(text: &str) -> Result<Timestamp, String> {
    let Ok(span) = humantime::parse_duration(text) else {
        return parse_time(text).map_err(|expected| format!("{expected}, or a time from now such as 90d"));
    };
    Timestamp::now().checked_add(span).map_err(|_| "that is too far from now".into())
}

impl Key {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        match self {
            Self::Add(add) => add.run(global).await?,
            Self::Revoke { tenant: Name(tenant), subject: Name(subject), digest } => {
                let config_source = global.config_file()?;
                keys::revoke(&config_source, &tenant, &subject, digest.as_deref()).await?;
                note(&format!("Revoked the key of {subject} in {tenant}"));
            }
            Self::List { tenant, json } => {
                let only_tenant = tenant.as_ref().map(|Name(name)| name.as_str());
                let holders = keys::list(&global.config_file()?, only_tenant)?;
                if json {
                    emit(&format!("{:#}", holders.iter().map(as_json).collect::<Value>()))?;
                } else {
                    holders.iter().try_for_each(|holder| show(&as_line(holder)))?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Add {
    async fn run(self, global: &Global) -> anyhow::Result<()> {
        let Name(tenant) = &self.tenant;
        let Name(subject) = &self.subject;
        let earlier_key = match self.overlap {
            Some(end) => EarlierKey::OverlapUntil(end),
            None if self.replace => EarlierKey::Replace,
            None => EarlierKey::Unexpected,
        };
        let config_source = global.config_file()?;
        let makes_config = global.config.as_ref().is_some_and(|file| !file.exists());
        let request = KeyRequest { tenant, subject, expires: self.expires, earlier_key, keeps_data: self.keep_data };
        let new_key = keys::add(&config_source, request, emit).await?;
        note(&format!("This is the key of {subject} in {tenant}. It is not shown again."));
        if let Some(expires) = self.expires {
            note(&format!("It expires at {expires:.0}."));
        } else if new_key.old_key_had_expiry {
            note("Unlike the key before it, it never expires. To change that, make one with --replace --expires.");
        }
        if self.replace && !new_key.had_key {
            note(&format!("warning: {subject} had no key in {tenant}, so none was revoked."));
        }
        if new_key.is_unchecked {
            note(&format!(
                "warning: the database cannot be reached. If an earlier {subject} left data, this key opens it."
            ));
        }
        if let Some(end) = self.overlap {
            note(&format!("Any earlier key of {subject} stops working by {end:.0}."));
        }
        if makes_config {
            note("There was no such config, so it has been made. Only a Toolbay that serves it knows this key.");
        }
        let name = quote(tenant);
        let flag = config_source.config_flag();
        if new_key.tenant_has_no_plugins {
            note(&format!("{tenant} has no plugins. To give it one, run: toolbay grant PLUGIN --tenant {name}{flag}"));
        }
        if new_key.tenant_is_suspended {
            note(&format!("{tenant} is suspended. To let it in, run: toolbay tenant resume {name}{flag}"));
        }
        Ok(())
    }
}

fn as_line(KeyHolder { tenant, subject, key }: &KeyHolder) -> String {
    let mut line = format!("{tenant}\t{subject}\t{}", &key.digest.to_string()[..SHORT_DIGEST]);
    if let Some(created) = key.created {
        line += &format!("\tcreated {created:.0}");
    }
    if let Some(expires) = key.expires {
        line += &format!("\t{} {expires:.0}", if key.has_expired() { "expired" } else { "expires" });
    }
    line
}

fn as_json(KeyHolder { tenant, subject, key }: &KeyHolder) -> Value {
    json!({
        "tenant": tenant,
        "subject": subject,
        "digest": key.digest.to_string(),
        "created": key.created.map(|time| time.to_string()),
        "expires": key.expires.map(|time| time.to_string()),
    })
}
