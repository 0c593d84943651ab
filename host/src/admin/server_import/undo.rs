//! Gives a client back the servers that imports took out of its files.

use super::journal::{FileEdit, Journal, MovedServer};
use super::line_merge;
use crate::admin::clients::client::Client;
use crate::admin::clients::codex;
use crate::admin::clients::document::Document;
use crate::admin::clients::entry::Entry;
use crate::admin::clients::files::Files;
use crate::admin::clients::settings_file::SettingsFile;
use crate::admin::clients::transplant::copy_entry;
use crate::admin::stored::Stored;
use crate::config::ConfigSource;
use crate::store::data::Keyring;
use std::path::{Path, PathBuf};

/// An undo that a person has yet to accept. Dropping it changes nothing.
pub struct PendingUndo {
    client: Client,
    files: Files,
    journal: Journal,
}

#[derive(Default)]
pub struct Undone {
    pub restored: Vec<MovedServer>,
    /// The servers whose names other entries have taken. A later undo can still restore them.
    pub blocked: Vec<String>,
    /// Whether the client still has an entry for Toolbay.
    pub is_connected: bool,
}

impl PendingUndo {
    pub fn prepare(config_source: &ConfigSource, client: Client) -> anyhow::Result<Self> {
        let user_folders = &config_source.user_folders;
        // A config that is broken may be the very reason to go back.
        let keyring = match Stored::open_or_empty(config_source) {
            Ok(stored) => Keyring::new(&stored.config, user_folders),
            Err(_) => Keyring::of_machine(user_folders),
        };
        let journal = Journal::open(client, user_folders, keyring)?;
        Ok(Self { client, files: Files::of(client, &user_folders.home), journal })
    }

    /// Each server that would be put back, with its file.
    pub fn servers(&self) -> Vec<(&Path, &MovedServer)> {
        let edits = self.journal.edits.iter().filter(|edit| self.is_in_reach(edit));
        edits.flat_map(|edit| edit.servers.iter().map(|server| (edit.file.as_path(), server))).collect()
    }

    /// The files that were imported from while some variable, such as `CODEX_HOME`, had another value.
    pub fn other_files(&self) -> Vec<&PathBuf> {
        let edits = self.journal.edits.iter().filter(|edit| !self.is_in_reach(edit));
        let mut files: Vec<_> = edits.map(|edit| &edit.file).collect();
        files.dedup();
        files
    }

    fn is_in_reach(&self, edit: &FileEdit) -> bool {
        self.files.candidates.contains(&edit.file)
    }

    /// Each file is written before the journal forgets its servers, so a crash loses none.
    pub fn undo(mut self) -> anyhow::Result<Undone> {
        let mut undone = Undone::default();
        for index in (0..self.journal.edits.len()).rev() {
            if !self.is_in_reach(&self.journal.edits[index]) {
                continue;
            }
            let edit = &mut self.journal.edits[index];
            take_back(self.client, edit, &mut undone)?;
            let waits_for_blocked_servers = edit.connection.is_some() && !undone.blocked.is_empty();
            if edit.servers.is_empty() && !waits_for_blocked_servers {
                self.journal.edits.remove(index);
            }
            self.journal.save()?;
        }
        for path in self.files.in_force(self.client) {
            let servers = SettingsFile::read(path)?.document.get(&[self.client.section()]).unwrap_or_default();
            let mut entries = servers.as_object().into_iter().flatten();
            undone.is_connected |= entries.any(|(_, entry)| Entry(entry).starts_toolbay());
        }
        Ok(undone)
    }
}

/// Leaves in `edit` only the servers that could not be put back.
fn take_back(client: Client, edit: &mut FileEdit, undone: &mut Undone) -> anyhow::Result<()> {
    let section = client.section();
    let before = Document::parse(&edit.file, &edit.before)?;
    let after = Document::parse(&edit.file, &edit.after)?;
    let mut file = SettingsFile::read(&edit.file)?;
    file.edit(|document| {
        for server in std::mem::take(&mut edit.servers) {
            let keys = [section, server.name.as_str()];
            // A server that was added again and imported again has come back already, as it last was.
            if undone.restored.iter().any(|newer| newer.name == server.name) {
                continue;
            }
            match document.get(&keys) {
                None => copy_entry(&before, document, keys)?,
                Some(entry) if before.get(&keys).as_ref() == Some(&entry) => {}
                Some(_) => {
                    undone.blocked.push(server.name.clone());
                    edit.servers.push(server);
                    continue;
                }
            }
            undone.restored.push(server);
        }
        // A server that cannot come back yet is still reached through Toolbay.
        match &edit.connection {
            Some(name) if undone.blocked.is_empty() => take_back_connection([section, name], &before, &after, document),
            _ => Ok(()),
        }
    })?;

    // The document now says the right thing. If taking back the import's own lines says the same, that is preferred,
    // since it also puts each comment, comma and blank line where it was.
    if let Some(text) = line_merge::without_edit(&edit.before, &edit.after, file.document.text_before_edits())
        && let Ok(merged) = Document::parse(&edit.file, &text)
        && merged.get(&[]) == file.document.get(&[])
    {
        return file.overwrite(&text);
    }
    file.save()?;
    Ok(())
}

/// An entry that has been changed since the import is the user's, and stays.
fn take_back_connection(
    keys: [&str; 2],
    before: &Document,
    after: &Document,
    document: &mut Document,
) -> anyhow::Result<()> {
    let [section, name] = keys;
    if document.get(&keys) != after.get(&keys) {
        return Ok(());
    }
    if before.get(&keys) != after.get(&keys) {
        document.remove(&[section], name)?;
        if before.get(&keys).is_some() {
            copy_entry(before, document, keys)?;
        }
    }
    if before.get(&[section]).is_none() && document.get(&[section]) == Some(serde_json::json!({})) {
        document.remove(&[], section)?;
    }
    if before.get(&[codex::GRACE_SETTING]).is_none() && after.get(&[codex::GRACE_SETTING]).is_some() {
        codex::stop_waiting_for_servers(document)?;
    }
    Ok(())
}
