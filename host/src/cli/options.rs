//! The options that many commands share.

use super::grant_flags::GrantFlags;
use crate::config::values::Name;
use crate::config::{ConfigSource, DEFAULT_TENANT, UserFolders};
use anyhow::{Context, ensure};
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// The config file [default: toolbay.toml in the user's config folder]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The least level to log: error, warn, info or debug [default: info for serve, else warn]
    #[arg(long, global = true, value_name = "LEVEL")]
    pub log: Option<tracing::Level>,
    /// Log one JSON object to a line
    #[arg(long, global = true)]
    pub log_json: bool,
}

#[derive(Args)]
pub struct ForTenant {
    /// Act for this tenant of the config
    #[arg(long, value_name = "NAME")]
    tenant: Option<Name>,
}

impl ForTenant {
    pub fn given(&self) -> Option<&str> {
        self.tenant.as_ref().map(|name| name.0.as_str())
    }

    pub fn name(&self) -> &str {
        self.given().unwrap_or(DEFAULT_TENANT)
    }

    /// What follows a name in a message, to say whose it is.
    pub fn of_whom(&self) -> String {
        self.given().map(|tenant| format!(" of {tenant}")).unwrap_or_default()
    }

    /// What another command needs to act on the same tenant.
    pub fn flag(&self) -> String {
        self.given().map(|tenant| format!(" --tenant {}", toolbay_sandbox::quote(tenant))).unwrap_or_default()
    }
}

impl Global {
    /// The config file, given or default.
    pub fn config_file(&self) -> anyhow::Result<ConfigSource> {
        let user_folders = UserFolders::of_user()?;
        let file = match &self.config {
            Some(given) => std::path::absolute(given)?,
            None => user_folders.config_file(),
        };
        Ok(ConfigSource::from_file(user_folders, file))
    }

    /// Without `--config`, paths on the command line are all that is served, with only their flags' grants.
    pub fn config_source(&self, paths: &[PathBuf], flags: &GrantFlags) -> anyhow::Result<ConfigSource> {
        let mut config_source = self.config_file()?;
        for path in paths {
            path.metadata().with_context(|| format!("cannot read {path:?}"))?;
            config_source.paths.push(std::path::absolute(path)?);
        }
        let flag_grants = flags.to_run_with(&config_source.user_folders)?;
        if self.config.is_none() && !paths.is_empty() {
            return Ok(ConfigSource { file: None, flag_grants, ..config_source });
        }
        ensure!(
            flag_grants.is_empty(),
            "flags grant only to plugins named by path, without --config; to change the config, use `toolbay grant`"
        );
        if self.config.is_none() {
            // This gives the user a folder to drop a plugin in. If it cannot be made, the scan says so.
            let _ = std::fs::create_dir_all(config_source.user_folders.plugins());
        }
        Ok(config_source)
    }
}
