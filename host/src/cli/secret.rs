//! `toolbay secret`

use super::data_report::{aligned, note_old_secret_files};
use super::options::{ForTenant, Global};
use super::terminal::{note, show};
use crate::admin::secrets::{self, StoredSecret};
use crate::admin::service::is_offered_to_service;
use crate::admin::sign_ins;
use crate::admin::stored::Stored;
use crate::config::ConfigSource;
use crate::config::values::{Name, Variable};
use anyhow::{Context, ensure};
use std::io::{IsTerminal, Read};
use std::process::ExitCode;
use toolbay_sandbox::quote;

#[derive(clap::Subcommand)]
pub enum Secret {
    /// Store a secret for this config, encrypted. It asks for the value, or reads it from stdin
    Set {
        name: String,
        /// Only here so that a value given by mistake is refused without being repeated.
        #[arg(hide = true, allow_hyphen_values = true)]
        value: Option<String>,
        #[command(flatten)]
        owner: SecretOwner,
    },
    /// Show the names of the stored secrets and who is signed in, and never a value
    List {
        #[command(flatten)]
        tenant: ForTenant,
    },
    /// Delete a stored secret
    Remove {
        name: Variable,
        #[command(flatten)]
        owner: SecretOwner,
    },
}

#[derive(clap::Args)]
pub struct SecretOwner {
    #[command(flatten)]
    tenant: ForTenant,
    /// For one of the tenant's users, in place of the tenant's value: NAME, key:NAME or token:NAME
    #[arg(long, value_name = "NAME")]
    subject: Option<Name>,
}

impl Secret {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let config_flag = config_source.config_flag();
        let open = |owner: &SecretOwner, name: &str| {
            let subject = owner.subject.as_ref().map(|Name(subject)| subject.as_str());
            StoredSecret::new(&config_source, owner.tenant.name(), subject, name)
        };
        let whose = |secret: &StoredSecret| secret.subject().map(|id| format!(" for {id}")).unwrap_or_default();
        match self {
            Self::Set { name, value, owner } => {
                ensure!(
                    value.is_none() && !name.contains('='),
                    "a secret's value never goes on the command line, where others can see it; type it when asked, or pipe it in"
                );
                let secret = open(&owner, &name)?;
                secret.set(&read_value(&name)?).await?;
                note(&format!("Stored {name}{}{}.", owner.tenant.of_whom(), whose(&secret)));
                if !secret.has_tenant() {
                    let file = config_source.path().display();
                    note(&format!(
                        "warning: {file} has no tenant {}. If it is another config's, add --config.",
                        owner.tenant.name()
                    ));
                } else if !secret.is_granted() && !is_offered_to_service(&config_source, &name) {
                    let flags = owner.tenant.flag() + &config_flag;
                    note(&format!("To let a plugin use it, run: toolbay grant PLUGIN --secret {name}@HOST{flags}"));
                }
                if secret.needs_shared_key() {
                    note(&format!(
                        "It is encrypted under the key in {}. A replica on another machine needs that key, in the \
                         same place or as `secrets-key` in the config.",
                        config_source.user_folders.secrets_key().display()
                    ));
                }
            }
            Self::List { tenant } => list(&config_source, tenant.given()).await?,
            Self::Remove { name: Variable(name), owner } => {
                let secret = open(&owner, &name)?;
                let has_old_copy = secret.remove().await?;
                note(&format!("Removed {name}{}{}", owner.tenant.of_whom(), whose(&secret)));
                if has_old_copy {
                    note(&format!(
                        "The SQLite file still has its value from release 0.1.0, for any config that has yet to take \
                         its copy. To delete all that the tenant has there, run: toolbay data delete --from 0.1.0 \
                         --tenant {}{config_flag}",
                        quote(owner.tenant.name())
                    ));
                }
                note_old_secret_files(&config_source);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn list(config_source: &ConfigSource, tenant: Option<&str>) -> anyhow::Result<()> {
    let stored = Stored::open_or_empty(config_source)?;
    let mut secrets = Vec::new();
    let mut sign_ins = Vec::new();
    for name in secrets::stored_names(config_source, tenant).await? {
        let subject = if name.subject.is_empty() { "-".into() } else { name.subject.clone() };
        if let Some((plugin, secret)) = name.sign_in() {
            let state = match sign_ins::of_stored(&stored, &name).await {
                Some(report) => report.describe(),
                None => format!("not in use. To delete it, see `toolbay data delete --plugin {plugin}`"),
            };
            sign_ins.push(vec![plugin.into(), secret.into(), name.tenant.clone(), subject, state]);
        } else if name.plugin().is_none() {
            secrets.push(vec![name.name, name.tenant, subject]);
        }
    }
    if secrets.is_empty() && sign_ins.is_empty() {
        note("No secret is stored.");
    }
    let needs_gap = !secrets.is_empty() && !sign_ins.is_empty();
    show_table(&["NAME", "TENANT", "SUBJECT"], secrets)?;
    if needs_gap {
        show("")?;
    }
    Ok(show_table(&["PLUGIN", "NAME", "TENANT", "SUBJECT", "SIGN-IN"], sign_ins)?)
}

/// It shows nothing if there are no rows.
fn show_table(header: &[&str], mut rows: Vec<Vec<String>>) -> std::io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    rows.sort();
    rows.insert(0, header.iter().map(ToString::to_string).collect());
    aligned(&rows).iter().try_for_each(|line| show(line))
}

fn read_value(name: &str) -> anyhow::Result<String> {
    let stdin = std::io::stdin();
    if stdin.is_terminal() {
        return Ok(rpassword::prompt_password(format!("Value of {name}: "))?);
    }
    let mut value = String::new();
    // One byte more than the limit is enough to tell that the value is too large.
    stdin.take(secrets::MAX_SIZE + 1).read_to_string(&mut value).context("cannot read the value from stdin")?;
    Ok(value)
}
