//! `toolbay secret`

use super::options::{ForTenant, Global};
use super::terminal::note;
use crate::admin::secrets::{self, StoredSecret};
use crate::config::values::Variable;
use anyhow::{Context, ensure};
use std::io::{IsTerminal, Read};
use std::process::ExitCode;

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
                secrets::check_can_have_secrets(tenant.name())?;
                let secret = StoredSecret::new(user_folders, tenant.name(), &name)?;
                secret.set(&read_value(&name)?)?;
                let flags = tenant.flag() + &config_source.config_flag();
                note(&format!(
                    "Stored {name}. To let a plugin use it, run: toolbay grant PLUGIN --secret {name}@HOST{flags}"
                ));
            }
            Self::Remove { name: Variable(name), tenant } => {
                StoredSecret::new(user_folders, tenant.name(), &name)?.remove()?;
                note(&format!("Removed {name}"));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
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
