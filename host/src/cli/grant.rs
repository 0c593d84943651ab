//! `toolbay grant` and `toolbay revoke`

use super::grant_flags::GrantFlags;
use super::options::{ForTenant, Global};
use super::terminal::note;
use crate::admin::grants::{self, Grantee, Revoked};
use crate::admin::revoke_warnings::RevokeWarning;
use crate::admin::secrets;
use crate::config::DEFAULT_TENANT;
use crate::config::parse_grant::InvalidGrant;
use crate::config::values::PluginName;
use anyhow::{anyhow, ensure};
use std::process::ExitCode;
use toolbay_sandbox::Grant;

#[derive(clap::Args)]
pub struct Edit {
    /// The plugin's name, as `toolbay list` shows it
    plugin: PluginName,
    #[command(flatten)]
    tenant: ForTenant,
    #[command(flatten)]
    flags: GrantFlags,
}

impl Edit {
    pub fn grant(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let PluginName(plugin) = &self.plugin;
        let grants = self.flags.to_grant(&config_source.user_folders)?;
        self.check_names_a_change(&grants)?;
        let grantee = grants::grant(&config_source, plugin, self.tenant.given(), &grants)?;

        if let Some(tenant) = self.tenant.given() {
            note(&format!("{tenant} has {plugin}"));
        }
        for grant in &grants {
            note(&format!("Granted to {plugin}: {grant}"));
            if let Grant::Secret(secret) = grant
                && !secrets::is_stored(&config_source.user_folders, self.tenant.name(), &secret.name)
            {
                note(&format!("To give it a value, run: toolbay secret set {}{}", secret.name, self.tenant.flag()));
            }
        }
        if let Grantee::UnusedName { similar_plugin } = grantee {
            let hint = similar_plugin.map(|name| format!(" Did you mean {name}?")).unwrap_or_default();
            note(&format!("No plugin is named {plugin} yet. Any that gets the name gets these grants.{hint}"));
        }
        Ok(ExitCode::SUCCESS)
    }

    pub fn revoke(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let PluginName(plugin) = &self.plugin;
        let grants = self.flags.to_revoke(&config_source.user_folders).map_err(|error| {
            // No plugin can have what is not a grant at all.
            match (error.downcast_ref::<InvalidGrant>(), &config_source.file) {
                (Some(invalid), Some(file)) => {
                    anyhow!("{plugin} has no grant of {} in {}", invalid.wanted, file.display())
                }
                _ => error,
            }
        })?;
        self.check_names_a_change(&grants)?;
        let revoked = grants::revoke(&config_source, plugin, self.tenant.given(), &grants)?;

        if let Some(tenant) = self.tenant.given()
            && grants.is_empty()
        {
            note(&format!("{tenant} no longer has {plugin}"));
        }
        for Revoked { grant, warnings } in revoked {
            note(&format!("Revoked from {plugin}: {grant}"));
            for RevokeWarning { tenant, remaining } in warnings {
                let whose = if tenant == DEFAULT_TENANT { String::new() } else { format!(" of {tenant}") };
                note(&format!("warning: {plugin}{whose} still has {remaining}, which reaches some or all of that"));
            }
        }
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
