//! `toolbay remove`

use super::data_report::{note_copy_in_first_release, note_deletion};
use super::options::Global;
use super::prompt::{Consent, nothing_changed};
use super::terminal::note;
use crate::admin::data::PendingDeletion;
use crate::admin::remove::{Removal, remove_plugin};
use crate::admin::service::secrets_of_only;
use crate::admin::sign_ins;
use crate::admin::stored::{self, Stored};
use crate::config::values::PluginName;
use crate::config::{ConfigSource, DEFAULT_TENANT};
use crate::store::data::Selection;
use anyhow::ensure;
use std::process::ExitCode;
use toolbay_sandbox::quote;

#[derive(clap::Args)]
pub struct Remove {
    /// The plugin's name, as `toolbay list` shows it
    plugin: PluginName,
    /// Also delete what it stored under this config, for every tenant. This works after the plugin has gone too
    #[arg(long)]
    delete_data: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Remove {
    /// Exits with 1 if a deletion is declined.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let PluginName(name) = &self.plugin;
        let flag = config_source.config_flag();
        if !self.delete_data {
            // Nothing that is wrong with the store may keep a plugin from being removed.
            let _ = stored::before_edit(&config_source).await;
            ensure!(remove(&config_source, name).await?, "no plugin is named {name}; see `toolbay list`");
            match sign_ins::delete_all(&config_source, name).await {
                Ok(0) => {}
                Ok(count) => note(&format!("Deleted its OAuth tokens (sign-ins: {count}).")),
                Err(error) => note(&format!("warning: any OAuth tokens of {name} are not deleted: {error:#}")),
            }
            note(&format!(
                "Anything that it stored is kept. To delete that, run: toolbay data delete --plugin {name}{flag}"
            ));
            return Ok(ExitCode::SUCCESS);
        }

        let stored = Stored::open_or_empty(&config_source)?;
        let selection = Selection { plugin: Some(name.clone()), ..Selection::default() };
        let deletion = PendingDeletion::prepare(&stored, selection, None).await?;
        note_deletion(&deletion);
        if !deletion.is_empty() && !self.consent.given(&format!("Remove {name}, and delete this for good?"))? {
            return Ok(nothing_changed());
        }
        remove(&config_source, name).await?;
        deletion.delete(&stored).await?;
        if deletion.is_empty() {
            note(&format!("{name} had stored nothing under this config."));
        } else {
            note(&format!("Deleted what {name} stored."));
        }
        note_copy_in_first_release(&deletion, &config_source);
        Ok(ExitCode::SUCCESS)
    }
}

/// Returns whether there was such a plugin.
async fn remove(config_source: &ConfigSource, name: &str) -> anyhow::Result<bool> {
    let own_secrets = secrets_of_only(config_source, name).await;
    let Removal::Removed { file_moved_to } = remove_plugin(config_source, name)? else { return Ok(false) };
    if let Some(file) = file_moved_to {
        note(&format!("Its file is now {}", file.display()));
    }
    note(&format!("Removed {name} and its grants."));
    for secret in own_secrets {
        let mut command = format!("toolbay secret remove {}", secret.name);
        if secret.tenant != DEFAULT_TENANT {
            command += &format!(" --tenant {}", quote(&secret.tenant));
        }
        if !secret.subject.is_empty() {
            command += &format!(" --subject {}", quote(&secret.subject));
        }
        note(&format!("Its secret is kept. To delete that, run: {command}{}", config_source.config_flag()));
    }
    Ok(true)
}
