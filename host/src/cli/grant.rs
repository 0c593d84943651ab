//! `toolbay grant` and `toolbay revoke`

use super::grant_flags::{GrantFlags, SharedFlag};
use super::options::{ForTenant, Global};
use super::recipe;
use super::terminal::note;
use crate::admin::grants::{self, Grantee, Revoked};
use crate::admin::revoke_warnings::RevokeWarning;
use crate::admin::service::StoredNames;
use crate::admin::variable_tokens::check_variables;
use crate::admin::{recipe_offer, secrets, stored, update};
use crate::config::DEFAULT_TENANT;
use crate::config::parse_grant::InvalidGrant;
use crate::config::values::PluginName;
use anyhow::{anyhow, ensure};
use std::process::ExitCode;
use toolbay_sandbox::{Grant, SecretGrant, quote};

/// The most lines of one kind that a revocation prints.
const MAX_NOTES: usize = 20;

#[derive(clap::Args)]
pub struct Edit {
    /// The plugin's name, as `toolbay list` shows it
    plugin: PluginName,
    #[command(flatten)]
    tenant: ForTenant,
    #[command(flatten)]
    flags: GrantFlags,
}

#[derive(clap::Args)]
pub struct NewGrants {
    #[command(flatten)]
    edit: Edit,
    #[command(flatten)]
    shared: SharedFlag,
}

impl NewGrants {
    pub async fn grant(self, global: &Global) -> anyhow::Result<ExitCode> {
        self.edit.grant(&self.shared, global).await
    }
}

impl Edit {
    async fn grant(self, shared: &SharedFlag, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let PluginName(plugin) = &self.plugin;
        let mut grants = self.flags.to_grant(&config_source.user_folders)?;
        self.check_names_a_change(&grants)?;
        // A grant may be what mends a config, so one that does not load is no error here.
        if let Ok(config) = config_source.load()
            && let Some(source) = config.sources.get(plugin)
        {
            check_variables(source, &grants)?;
            if let Some(stored_names) = StoredNames::of_installed(&config, plugin) {
                stored_names.give_to(&mut grants, &config_source, &config, self.tenant.name()).await;
            }
        }
        stored::before_granting(&config_source, self.tenant.given()).await?;
        let grantee = grants::grant(&config_source, plugin, self.tenant.given(), &grants, shared.sharing_of(&grants)?)?;

        if let Some(tenant) = self.tenant.given() {
            note(&format!("{tenant} has {plugin}"));
        }
        for grant in &grants {
            note(&format!("Granted to {plugin}{}: {grant}", self.tenant.of_whom()));
            if let Grant::Secret(secret) = grant
                && let Some(name) = secrets::name_to_set(&config_source, self.tenant.name(), plugin, &secret.name).await
            {
                let flags = self.tenant.flag() + &config_source.config_flag();
                note(&format!("To give it a value, run: toolbay secret set {name}{flags}"));
            }
        }
        // A refused request advises only its host, and the server would then send no token there.
        if grants.iter().all(|grant| matches!(grant, Grant::Network(_)))
            && let Some(source) = recipe_offer::source_with_unmet_recipe(&config_source, self.tenant.name(), plugin)
        {
            let flags = self.tenant.flag() + &config_source.config_flag();
            note(&format!("{plugin} lacks some of what its recipe says."));
            note(&recipe::how_to_accept(plugin, &source, &flags));
        }
        if update::awaits_first_tools(&config_source, plugin) {
            let flags = self.tenant.flag() + &config_source.config_flag();
            note(&format!(
                "No tool of {plugin} has been reviewed yet. To serve them, run: toolbay update {plugin}{flags}"
            ));
        }
        if let Grantee::UnusedName { similar_plugin } = grantee {
            let hint = similar_plugin.map(|name| format!(" Did you mean {name}?")).unwrap_or_default();
            note(&format!("No plugin is named {plugin} yet. Any that gets the name gets these grants.{hint}"));
        }
        Ok(ExitCode::SUCCESS)
    }

    pub async fn revoke(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let PluginName(plugin) = &self.plugin;
        let mut grants = self.flags.to_revoke(&config_source.user_folders).map_err(|error| {
            // No plugin can have what is not a grant at all.
            match (error.downcast_ref::<InvalidGrant>(), &config_source.file) {
                (Some(invalid), Some(file)) => {
                    anyhow!("{plugin} has no grant of {} in {}", invalid.wanted, file.display())
                }
                _ => error,
            }
        })?;
        self.check_names_a_change(&grants)?;
        let kept_hosts = take_kept_hosts(&mut grants);
        // Nothing that is wrong with the store may keep a grant from being revoked.
        let _ = stored::before_edit(&config_source).await;
        let revocation = grants::revoke(&config_source, plugin, self.tenant.given(), &grants)?;

        if let Some(tenant) = self.tenant.given()
            && grants.is_empty()
        {
            note(&format!("{tenant} no longer has {plugin}"));
        }
        note_each(&revocation.tenants_with_plugin, |tenant| {
            let command = format!("toolbay revoke {plugin} --tenant {}{}", quote(tenant), config_source.config_flag());
            format!("warning: {tenant} still has {plugin}, in a table of its own. To take it away, run: {command}")
        });
        for Revoked { grant, warnings } in revocation.grants {
            note(&format!("Revoked from {plugin}{}: {grant}", self.tenant.of_whom()));
            note_each(&warnings, |RevokeWarning { tenant, remaining }| {
                let whose = if tenant == DEFAULT_TENANT { String::new() } else { format!(" of {tenant}") };
                format!("warning: {plugin}{whose} still has {remaining}, which reaches some or all of that")
            });
        }
        for secret in kept_hosts {
            let flags = secret.flags() + &self.tenant.flag() + &config_source.config_flag();
            note(&format!("The secret's hosts are as they were. To revoke one, run: toolbay revoke {plugin} {flags}"));
        }
        note_each(&revocation.copies_of_template, |tenant| {
            format!("Revoked for {tenant} too, whose table is a copy of the template")
        });
        Ok(ExitCode::SUCCESS)
    }

    /// A tenant alone is a change too, which gives it the plugin or takes the plugin away.
    fn check_names_a_change(&self, grants: &[Grant]) -> anyhow::Result<()> {
        ensure!(
            !grants.is_empty() || self.tenant.given().is_some(),
            "name at least one grant, such as --read DIR or --network HOST"
        );
        Ok(())
    }
}

/// With `--in` or `--reveal`, a revocation is only of those, so that it undoes the command which a denial gives.
/// This takes the hosts out of each such grant, and gives them as grants of their own.
fn take_kept_hosts(grants: &mut [Grant]) -> Vec<Grant> {
    let mut kept = Vec::new();
    for grant in grants {
        if let Grant::Secret(secret) = grant
            && secret.has_terms()
            && !secret.hosts.is_empty()
        {
            let hosts = std::mem::take(&mut secret.hosts);
            kept.push(Grant::Secret(SecretGrant { name: secret.name.clone(), hosts, ..SecretGrant::default() }));
        }
    }
    kept
}

/// Prints a line for each of the first few items, and says how many more there are.
fn note_each<T>(items: &[T], describe: impl Fn(&T) -> String) {
    for item in items.iter().take(MAX_NOTES) {
        note(&describe(item));
    }
    if items.len() > MAX_NOTES {
        note(&format!("The config has {} more like these.", items.len() - MAX_NOTES));
    }
}
