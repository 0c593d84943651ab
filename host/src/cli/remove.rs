//! `toolbay remove`

use super::options::Global;
use super::terminal::note;
use crate::admin::remove::{Removal, delete_stored_data, remove_plugin};
use crate::config::values::PluginName;
use anyhow::ensure;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Remove {
    /// The plugin's name, as `toolbay list` shows it
    plugin: PluginName,
    /// Also delete what it stored, for every tenant, and every config that shares the data. This works after the plugin has gone too
    #[arg(long)]
    delete_data: bool,
}

impl Remove {
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = global.config_file()?;
        let PluginName(name) = &self.plugin;
        match remove_plugin(&config_source, name)? {
            Removal::NoSuchPlugin => ensure!(self.delete_data, "no plugin is named {name}; see `toolbay list`"),
            Removal::Removed { file_moved_to } => {
                if let Some(file) = file_moved_to {
                    note(&format!("Its file is now {}", file.display()));
                }
                note(&format!("Removed {name} and its grants."));
            }
        }
        if self.delete_data {
            delete_stored_data(&config_source, name).await?;
            note(&format!("Deleted what {name} stored."));
        } else {
            let flag = config_source.config_flag();
            note(&format!(
                "Anything that it stored is kept. To delete that, run: toolbay remove {name} --delete-data{flag}"
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}
