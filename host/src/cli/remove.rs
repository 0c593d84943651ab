//! `toolbay remove`

use super::terminal::note;
use super::{Global, candidate};
use crate::catalog::{self, Catalog};
use crate::config::values::PluginName;
use crate::config::{Draft, Lock};
use anyhow::{Context, ensure};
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
        let (config_source, name) = (global.config_file()?, self.plugin.0);
        let mut draft = Draft::open(&config_source)?;
        Lock::read(&config_source.lock_file())?;
        let source =
            config_source.interpret(&draft.text()).ok().and_then(|config| catalog::plugin_files(&config).remove(&name));
        let had_settings = draft.remove_plugin(&name)?;
        // What is left once its `source` has gone is a file in a plugin folder.
        let config = config_source.interpret(&draft.text())?;
        let file = catalog::plugin_files(&config)
            .into_iter()
            .find(|(found, file)| *found == name || Some(file) == source.as_ref());
        let file = file.map(|(_, file)| file).filter(|file| config.files.iter().all(|(_, named)| named != file));
        ensure!(had_settings || file.is_some() || self.delete_data, "no plugin is named {name}; see `toolbay list`");
        if let Some(file) = &file {
            let numbered = (2..).map(|number| file.with_added_extension(format!("removed-{number}")));
            let mut free = [file.with_added_extension("removed")].into_iter().chain(numbered);
            let aside = free.find(|path| path.symlink_metadata().is_err()).context("no name is free")?;
            std::fs::rename(file, &aside).with_context(|| format!("cannot move {} aside", file.display()))?;
            note(&format!("Its file is now {}", aside.display()));
        }
        draft.save(true)?;
        candidate::unpin(&config_source, &name, None)?;
        if had_settings || file.is_some() {
            note(&format!("Removed {name} and its grants."));
        }
        if self.delete_data {
            Catalog::with(config_source, config)?.forget(&name).await.context("cannot delete what it stored")?;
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
