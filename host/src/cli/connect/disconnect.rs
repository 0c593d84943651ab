//! Takes Toolbay's entry out of a client's settings.

use crate::admin::clients::client::Client;
use crate::admin::clients::codex;
use crate::admin::clients::connection::DEFAULT_NAME;
use crate::admin::clients::document::Document;
use crate::admin::clients::entry::Entry;
use crate::admin::clients::files::Files;
use crate::admin::clients::settings_file::SettingsFile;
use crate::cli::options::Global;
use crate::cli::terminal::note;
use anyhow::bail;
use std::process::ExitCode;
use toolbay_sandbox::quote;

#[derive(clap::Args)]
pub struct Disconnect {
    client: Client,
    /// The entry's name in the client
    #[arg(long, default_value = DEFAULT_NAME)]
    name: String,
    /// Remove the entry even if it starts another program, or holds a value that may be a secret
    #[arg(long)]
    force: bool,
}

impl Disconnect {
    pub fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let name = &self.name;
        let files = Files::of(self.client, &global.config_file()?.user_folders.home);
        // Nothing is written until every file has been understood.
        let mut edited = Vec::new();
        for path in files.existing() {
            let mut file = SettingsFile::read(path)?;
            file.edit(|document| self.remove_entry(document))?;
            edited.push(file);
        }

        let mut was_there = false;
        for file in &edited {
            if file.save()? {
                was_there = true;
                note(&format!("Removed the entry {name:?} from {}. Restart the client.", file.path.display()));
            }
        }
        if !was_there {
            note(&format!("{} has no entry {name:?}, so nothing was changed.", files.main().display()));
        }
        for other in edited.iter().flat_map(|file| self.entries_that_start_toolbay(&file.document)) {
            note(&format!("The entry {other:?} starts Toolbay. To remove it, add --name {}", quote(&other)));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn remove_entry(&self, document: &mut Document) -> anyhow::Result<()> {
        let name = &self.name;
        let section = self.client.section();
        let Some(found) = document.get(&[section, name]) else { return Ok(()) };
        if !self.force
            && let Some(why) = Entry(&found).reason_to_keep()
        {
            bail!("its entry {name:?} {why}; to remove it all the same, add --force");
        }
        document.remove(&[section], name)?;
        if self.client == Client::Codex && self.entries_that_start_toolbay(document).is_empty() {
            codex::stop_waiting_for_servers(document)?;
        }
        Ok(())
    }

    fn entries_that_start_toolbay(&self, document: &Document) -> Vec<String> {
        let servers = document.get(&[self.client.section()]).unwrap_or_default();
        let entries = servers.as_object().into_iter().flatten();
        entries.filter(|(_, entry)| Entry(entry).starts_toolbay()).map(|(name, _)| name.clone()).collect()
    }
}
