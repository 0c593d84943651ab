//! `toolbay grant` and `revoke`, and the flags that they share with the commands that run plugins.

use super::terminal::note;
use super::{Global, remaining};
use crate::catalog;
use crate::config::grant::Grant;
use crate::config::values::PluginName;
use crate::config::{Draft, UserFolders};
use anyhow::{Context, ensure};
use std::process::ExitCode;
use toolbay_sandbox::folders::Template;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The grants last only as long as the command.
    Run,
    Grant,
    Revoke,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Grants")]
pub struct Flags {
    /// A folder to read
    #[arg(long, value_name = "DIR")]
    read: Vec<String>,
    /// A folder to read and change
    #[arg(long, value_name = "DIR")]
    write: Vec<String>,
    /// A host to connect to: api.example.com, http://host:8080, '*.example.com' or '*'
    #[arg(long, value_name = "HOST")]
    network: Vec<String>,
    /// Private addresses that those hosts may resolve to, such as 10.1.0.0/16
    #[arg(long, value_name = "RANGE")]
    private_network: Vec<String>,
    /// Storage that lasts between calls: 64MiB, unless a size is given
    #[arg(long, value_name = "SIZE", num_args = 0..=1, default_missing_value = "")]
    storage: Option<String>,
    /// An environment variable that is no secret
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A secret, and a host that it may be sent to
    #[arg(long, value_name = "NAME@HOST")]
    secret: Vec<String>,
    /// Something to ask of the client: sampling or roots
    #[arg(long, value_name = "WHAT")]
    client: Vec<String>,
}

impl Flags {
    pub fn grants(&self, user_folders: &UserFolders, purpose: Purpose) -> anyhow::Result<Vec<Grant>> {
        let mut grants = Vec::new();
        for (list, folders) in [("read", &self.read), ("write", &self.write)] {
            for folder in folders {
                grants.push(Grant::Item(list, folder_entry(folder, user_folders, purpose)?));
            }
        }
        for (list, items) in
            [("network", &self.network), ("private-network", &self.private_network), ("client", &self.client)]
        {
            grants.extend(items.iter().map(|item| Grant::Item(list, item.clone())));
        }
        grants.extend(
            self.storage
                .iter()
                .map(|size| Grant::Storage(if purpose == Purpose::Revoke { String::new() } else { size.clone() })),
        );
        for pair in &self.env {
            let split = pair.split_once('=').or((purpose == Purpose::Revoke).then_some((pair, "")));
            let (name, value) = split.with_context(|| format!("expected --env NAME=VALUE, not {pair:?}"))?;
            grants.push(Grant::Env(name.into(), value.into()));
        }
        for secret in &self.secret {
            ensure!(
                !secret.contains('='),
                "a secret's value never goes on the command line; use --secret NAME@HOST and `toolbay secret set NAME`"
            );
            let (name, host) =
                secret.split_once('@').map_or((secret.as_str(), None), |(name, host)| (name, Some(host.into())));
            let from_env = purpose == Purpose::Run && !name.is_empty() && std::env::var_os(name).is_some();
            grants.push(Grant::Secret { name: name.into(), host, from_env });
        }
        Ok(grants)
    }
}

pub fn folder_entry(given: &str, user_folders: &UserFolders, purpose: Purpose) -> anyhow::Result<String> {
    ensure!(!given.is_empty(), "a folder's path is empty");
    let entry = user_folders.portable(given)?;
    let fixed =
        Template::new(user_folders.absolute(&entry, &user_folders.home)).map_err(anyhow::Error::msg)?.fixed_part();
    let advice = if fixed.exists() { "" } else { "; if the name is right, create it first" };
    ensure!(purpose == Purpose::Revoke || fixed.is_dir(), "{fixed:?} is not a folder{advice}");
    Ok(entry)
}

#[derive(clap::Args)]
pub struct Edit {
    /// The plugin's name, as `toolbay list` shows it
    plugin: PluginName,
    #[command(flatten)]
    tenant: super::ForTenant,
    #[command(flatten)]
    flags: Flags,
}

impl Edit {
    pub fn run(self, global: &Global, purpose: Purpose) -> anyhow::Result<ExitCode> {
        let (config_source, plugin) = (global.config_file()?, self.plugin.0);
        let grants = self.flags.grants(&config_source.user_folders, purpose)?;
        let (tenant, revoke) = (self.tenant.given(), purpose == Purpose::Revoke);
        ensure!(
            !grants.is_empty() || tenant.is_some(),
            "name at least one grant, such as --read DIR or --network HOST"
        );
        let mut draft = Draft::open(&config_source)?;
        draft.grant(&plugin, tenant, &grants, revoke)?;
        draft.save(revoke)?;
        tenant.inspect(|tenant| match (revoke, grants.is_empty()) {
            (false, _) => note(&format!("{tenant} has {plugin}")),
            (true, true) => note(&format!("{tenant} no longer has {plugin}")),
            (true, false) => {}
        });
        let config = config_source.load();
        for grant in &grants {
            note(&if purpose == Purpose::Revoke {
                format!("Revoked from {plugin}: {grant}")
            } else {
                format!("Granted to {plugin}: {grant}")
            });
            config
                .iter()
                .filter(|_| revoke)
                .for_each(|config| remaining::warn(config, &config_source.user_folders, &plugin, tenant, grant));
            if let (Grant::Secret { name, .. }, Purpose::Grant) = (grant, purpose)
                && !config_source.user_folders.secret(self.tenant.name(), name).exists()
            {
                note(&format!("To give it a value, run: toolbay secret set {name}{}", self.tenant.flag()));
            }
        }
        let names =
            config.as_ref().map(|config| Vec::from_iter(catalog::plugin_files(config).into_keys())).unwrap_or_default();
        if purpose == Purpose::Grant && !names.contains(&plugin) {
            let hint = toolbay_protocol::nearest(&plugin, names.iter().map(String::as_str))
                .map(|name| format!(" Did you mean {name}?"));
            note(&format!(
                "No plugin is named {plugin} yet. Any that gets the name gets these grants.{}",
                hint.unwrap_or_default()
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}
