//! The flags that name grants, which `grant` and `revoke` share with the commands that run plugins.

use super::secret_flags::SecretFlags;
use crate::admin::grants::{existing_folder_spelling, folder_spelling};
use crate::config::parse_grant::{self, InvalidGrant};
use crate::config::{Sharing, UserFolders};
use anyhow::{bail, ensure};
use toolbay_sandbox::Grant;

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Run,
    Grant,
    Revoke,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Grants")]
pub struct GrantFlags {
    /// A folder to read
    #[arg(long, value_name = "DIR")]
    read: Vec<String>,
    /// A folder to read and change
    #[arg(long, value_name = "DIR")]
    write: Vec<String>,
    /// A host to connect to: api.example.com, http://host:8080, '*.example.com', '*', or tcp://host:5432 for a socket
    #[arg(long, value_name = "HOST")]
    network: Vec<String>,
    /// Private addresses that those hosts may resolve to, such as 10.1.0.0/16
    #[arg(long, value_name = "RANGE")]
    private_network: Vec<String>,
    /// Storage that lasts between calls: 64MiB, unless a size is given
    #[arg(long, value_name = "SIZE", num_args = 0..=1, default_missing_value = "")]
    storage: Option<String>,
    /// An environment variable that is no secret. '${NAME}' in its value stands for a granted secret
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    #[command(flatten)]
    secrets: SecretFlags,
    /// Something to ask of the client: sampling or roots
    #[arg(long, value_name = "WHAT")]
    client: Vec<String>,
}

/// The flag of the commands that write grants into the config.
#[derive(clap::Args)]
pub struct SharedFlag {
    /// Let other tenants, and the operator, have these folders too
    #[arg(long)]
    shared: bool,
}

impl SharedFlag {
    pub fn sharing_of(&self, grants: &[Grant]) -> anyhow::Result<Sharing> {
        if !self.shared {
            return Ok(Sharing::Private);
        }
        let has_folder = grants.iter().any(|grant| matches!(grant, Grant::Read(_) | Grant::Write(_)));
        ensure!(has_folder, "--shared marks folders; name one with --read or --write");
        Ok(Sharing::Shared)
    }
}

impl GrantFlags {
    /// Grants that last only as long as the command. A secret comes from the variable of its name, if that is set.
    pub fn to_run_with(&self, user_folders: &UserFolders) -> anyhow::Result<Vec<Grant>> {
        self.parse(user_folders, Purpose::Run)
    }

    /// Grants to put in the config.
    pub fn to_grant(&self, user_folders: &UserFolders) -> anyhow::Result<Vec<Grant>> {
        let grants =
            self.parse(user_folders, Purpose::Grant).map_err(|error| match error.downcast::<InvalidGrant>() {
                Ok(invalid) => invalid.cannot_grant(),
                Err(other) => other,
            })?;
        grants.iter().try_for_each(check_is_filled_in)?;
        Ok(grants)
    }

    /// Grants to take out of the config. These need no value or size, and a folder need not exist.
    pub fn to_revoke(&self, user_folders: &UserFolders) -> anyhow::Result<Vec<Grant>> {
        self.parse(user_folders, Purpose::Revoke)
    }

    fn parse(&self, user_folders: &UserFolders, purpose: Purpose) -> anyhow::Result<Vec<Grant>> {
        let spelling = if purpose == Purpose::Revoke { folder_spelling } else { existing_folder_spelling };
        let mut grants = Vec::new();
        for folder in &self.read {
            grants.push(Grant::Read(spelling(folder, user_folders)?));
        }
        for folder in &self.write {
            grants.push(Grant::Write(spelling(folder, user_folders)?));
        }
        for host in &self.network {
            grants.push(parse_grant::network(host)?);
        }
        for range in &self.private_network {
            grants.push(parse_grant::private_network(range)?);
        }
        for feature in &self.client {
            grants.push(parse_grant::client(feature)?);
        }
        if let Some(size) = &self.storage {
            grants.push(if purpose == Purpose::Revoke { Grant::Storage(None) } else { parse_grant::storage(size)? });
        }
        for pair in &self.env {
            grants.push(parse_env(pair, purpose)?);
        }
        for mut secret in self.secrets.parse()? {
            if purpose == Purpose::Run && !secret.name.is_empty() && std::env::var_os(&secret.name).is_some() {
                secret.variable = Some(secret.name.clone());
            }
            grants.push(Grant::Secret(secret));
        }
        Ok(grants)
    }
}

fn parse_env(pair: &str, purpose: Purpose) -> anyhow::Result<Grant> {
    match pair.split_once('=') {
        Some((name, value)) => Ok(Grant::Env { name: name.into(), value: value.into() }),
        None if purpose == Purpose::Revoke => Ok(Grant::Env { name: pair.into(), value: String::new() }),
        None => bail!("expected --env NAME=VALUE, not {pair:?}"),
    }
}

/// The commands that Toolbay suggests have these words where only the operator knows what to write.
fn check_is_filled_in(grant: &Grant) -> anyhow::Result<()> {
    let hosts = match grant {
        Grant::Network(host) => std::slice::from_ref(host),
        Grant::Secret(secret) => &secret.hosts,
        Grant::Env { name, value } if value == "VALUE" => bail!("write the value of {name} in place of VALUE"),
        _ => &[],
    };
    ensure!(
        hosts.iter().all(|host| host.text != "HOST"),
        "write a host such as api.example.com in place of HOST. If the plugin's documentation names none, give your \
         best guess: a call that needs another is refused with the command that allows it"
    );
    Ok(())
}
