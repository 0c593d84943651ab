//! `toolbay secret`

use super::terminal::note;
use super::{ForTenant, Global};
use crate::config::UserFolders;
use crate::config::values::Variable;
use anyhow::{Context, ensure};
use std::io::{IsTerminal, Read};
use std::process::ExitCode;
use toolbay_sandbox::private;

const MAX_SIZE: u64 = 64 << 10;

#[derive(clap::Subcommand)]
pub enum Secret {
    /// Store a secret that only you can read. It asks for the value, or reads it from stdin
    Set {
        name: String,
        /// Only here so that a value given by mistake is refused without being repeated.
        #[arg(hide = true, allow_hyphen_values = true)]
        value: Option<String>,
        #[command(flatten)]
        tenant: ForTenant,
    },
    /// Delete a stored secret
    Remove {
        name: Variable,
        #[command(flatten)]
        tenant: ForTenant,
    },
}

impl Secret {
    pub fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let user_folders = &config_source.user_folders;
        match self {
            Self::Set { name, value, tenant } => {
                ensure!(
                    value.is_none() && !name.contains('='),
                    "a secret's value never goes on the command line, where others can see it; type it when asked, or pipe it in"
                );
                ensure!(
                    tenant.name() != crate::config::TEMPLATE,
                    "each tenant has its own secrets; name one, or mark the secret `shared = true` and leave out --tenant"
                );
                let Variable(name) = name.parse().map_err(anyhow::Error::msg)?;
                let mut value = String::new();
                if std::io::stdin().is_terminal() {
                    value = rpassword::prompt_password(format!("Value of {name}: "))?;
                } else {
                    std::io::stdin()
                        .take(MAX_SIZE + 1)
                        .read_to_string(&mut value)
                        .context("cannot read the value from stdin")?;
                }
                store(user_folders, tenant.name(), &name, &value)?;
                let flags = tenant.flag() + &config_source.config_flag();
                note(&format!(
                    "Stored {name}. To let a plugin use it, run: toolbay grant PLUGIN --secret {name}@HOST{flags}"
                ));
            }
            Self::Remove { name: Variable(name), tenant } => {
                std::fs::remove_file(user_folders.secret(tenant.name(), &name))
                    .with_context(|| format!("cannot remove the secret {name}"))?;
                note(&format!("Removed {name}"));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn store(user_folders: &UserFolders, tenant: &str, name: &str, value: &str) -> anyhow::Result<()> {
    ensure!(!value.trim().is_empty(), "the value is empty");
    ensure!(value.len() as u64 <= MAX_SIZE, "the value is larger than 64 KiB");
    let file = user_folders.secret(tenant, name);
    private::folder(file.parent().context("the secret has no folder")?)?;
    private::replace(&file, value.as_bytes())
}
