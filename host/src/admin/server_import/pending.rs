//! One import, from reading a client's files to writing them.
//!
//! The order is such that a crash loses no server. The plugins are added first, and an import that is run again finds
//! them. Then the journal is written, and last the client's file, in which one write both connects Toolbay and takes
//! the servers out.

use super::arrival::Arrival;
use super::client_rules::ClientRules;
use super::journal::{FileEdit, Journal, MovedServer};
use super::plan::{Fate, Planner, Verdict};
use super::restrictions::Restrictions;
use super::server::{ClientServer, ClientSettings, read_settings};
use crate::admin::catalog_reader::plugin_files;
use crate::admin::clients::client::Client;
use crate::admin::clients::connection::{Connection, DEFAULT_NAME, ExistingEntry};
use crate::admin::clients::entry::Entry;
use crate::admin::clients::files::Files;
use crate::admin::clients::settings_file::SettingsFile;
use crate::admin::progress::Progress;
use crate::admin::stored::Stored;
use crate::config::{Config, ConfigSource};
use crate::store::data::Keyring;
use anyhow::{Context, anyhow, bail, ensure};
use std::collections::BTreeSet;
use std::path::PathBuf;

pub struct ImportRequest {
    pub client: Client,
    /// The servers to consider. With none, all are.
    pub only: Vec<String>,
    /// The name of Toolbay's entry in the client, if the operator has chosen one.
    pub entry_name: Option<String>,
    /// The config file, if that entry must name it.
    pub config_file: Option<PathBuf>,
    /// Whether there is a person to type a token that only the client has.
    pub can_ask: bool,
}

/// An import that a person has yet to accept. Dropping it changes nothing.
pub struct PendingImport {
    /// The client's files that were read.
    pub sources: Vec<PathBuf>,
    pub verdicts: Vec<Verdict>,
    /// Toolbay's other plugins, if the client does not use Toolbay yet and so would get them too.
    pub other_plugins: Vec<String>,
    /// Whether the client calls Toolbay's tools without asking, which will then hold for the moved ones too.
    pub is_toolbay_trusted: bool,
    config_source: ConfigSource,
    request: ImportRequest,
    files: Files,
    entry_name: String,
    journal: Journal,
}

#[derive(Default)]
pub struct Imported {
    /// What became of each server that was to move.
    pub outcomes: Vec<(String, anyhow::Result<Arrival>)>,
    pub written_files: Vec<PathBuf>,
    /// Whether Codex was told to wait for its servers.
    pub codex_waits_now: bool,
}

impl PendingImport {
    pub async fn prepare(config_source: &ConfigSource, request: ImportRequest) -> anyhow::Result<Self> {
        let client = request.client;
        let user_folders = &config_source.user_folders;
        let config = Stored::open_or_empty(config_source)?.config;
        let journal = Journal::open(client, user_folders, Keyring::new(&config, user_folders))?;
        let files = Files::of(client, &user_folders.home);
        let settings = read_settings(client, &files)?;
        ensure!(!settings.is_empty(), "{} does not exist, so that client has no servers here", files.main().display());
        let servers: Vec<_> = settings.iter().flat_map(|file| file.servers(client, user_folders)).collect();
        let entry_name = request.entry_name.clone().unwrap_or_else(|| usual_entry_name(&request, &config, &servers));
        let toolbays_entry = servers.iter().find(|server| server.project.is_none() && server.name == entry_name);
        let is_connected = toolbays_entry.is_some();

        let rules = ClientRules { client, settings: &settings, home: &user_folders.home };
        let is_toolbay_trusted = rules.waive_approval(&entry_name)
            || toolbays_entry.is_some_and(|server| Restrictions::waives_approval(&server.entry));
        let mut planner = Planner { config_source, rules: &rules, can_ask: request.can_ask, reserved: BTreeSet::new() };
        let mut verdicts = Vec::new();
        for server in chosen(servers, &request.only)? {
            verdicts.push(planner.judge(server).await);
        }
        let mut other_plugins = Vec::new();
        if !is_connected {
            let all: BTreeSet<_> = plugin_files(&config).into_keys().chain(config.sources.keys().cloned()).collect();
            other_plugins.extend(all.difference(&planner.reserved).cloned());
        }
        let sources = settings.iter().map(|file| file.path.clone()).collect();
        let config_source = config_source.clone();
        let pending = Self {
            sources,
            verdicts,
            other_plugins,
            is_toolbay_trusted,
            config_source,
            request,
            files,
            entry_name,
            journal,
        };
        if pending.move_count() > 0 {
            let entry = &pending.entry_name;
            pending.check_connection(&config, &rules, &settings).map_err(|why| {
                anyhow!("the servers would be out of reach behind the entry {entry:?}: {why:#}; mend that, or choose another --name")
            })?;
        }
        Ok(pending)
    }

    pub fn move_count(&self) -> usize {
        self.verdicts.iter().filter(|verdict| matches!(verdict.fate, Fate::Moves(_))).count()
    }

    fn connection(&self, config: &Config) -> anyhow::Result<Connection> {
        Connection::local(self.request.client, &self.entry_name, config, self.request.config_file.as_deref(), None)
    }

    /// Fails unless the client would start this Toolbay, and use all of its tools.
    fn check_connection(
        &self,
        config: &Config,
        rules: &ClientRules,
        settings: &[ClientSettings],
    ) -> anyhow::Result<()> {
        rules.check_is_on(&self.entry_name)?;
        let connection = self.connection(config)?;
        let [section, name] = connection.keys();
        for found in settings.iter().filter_map(|file| file.values[section].get(name)) {
            if let Some(why) = connection.conflict_with(found) {
                bail!("it {why}");
            }
            ensure!(!Entry(found).is_switched_off(), "it is switched off");
            ensure!(!Restrictions::names_allowed_tools(found), "it allows only the tools that it lists");
        }
        connection.file_to_edit(&self.files)?.edit(|document| connection.write(document, ExistingEntry::Update))?;
        Ok(())
    }

    pub async fn run(mut self, progress: &dyn Progress) -> anyhow::Result<Imported> {
        let mut imported = Imported::default();
        let mut moves = Vec::new();
        for Verdict { server, fate } in std::mem::take(&mut self.verdicts) {
            if let Fate::Moves(planned) = fate {
                moves.push((server, planned));
            }
        }
        let mut reserved: BTreeSet<_> = moves.iter().map(|(_, planned)| planned.successor.plugin.clone()).collect();
        let mut leaving = Vec::new();
        for (server, planned) in moves {
            reserved.remove(&planned.successor.plugin);
            let replacement = planned.replacement;
            let outcome = Arrival::of(&self.config_source, &server.name, &replacement, &reserved, progress).await;
            imported.outcomes.push((server.name.clone(), outcome));
            if let Some((name, Ok(arrival))) = imported.outcomes.last() {
                let record = MovedServer {
                    name: name.clone(),
                    plugin: arrival.plugin.clone(),
                    secrets: arrival.stored_secrets.clone(),
                    graph_file: replacement.graph_file,
                };
                leaving.push((server, record));
            }
        }
        if leaving.is_empty() {
            return Ok(imported);
        }
        let Err(error) = self.edit_client(&leaving, &mut imported) else { return Ok(imported) };
        if !imported.written_files.is_empty() {
            return Err(error).context("only some of the servers have moved; run this again for the rest");
        }
        for arrival in imported.outcomes.iter().rev().filter_map(|(_, outcome)| outcome.as_ref().ok()) {
            arrival.take_back(&self.config_source).await.with_context(|| format!("{error:#}"))?;
        }
        Err(error).context("no server has moved")
    }

    /// The files are read again, since the client may have written them while packages were being downloaded.
    fn edit_client(&mut self, leaving: &[(ClientServer, MovedServer)], imported: &mut Imported) -> anyhow::Result<()> {
        let connection = self.connection(&self.config_source.load()?)?;
        let [section, entry_name] = connection.keys();
        // The file with Toolbay's entry is written first, so that no server leaves before that is there.
        let mut files = vec![connection.file_to_edit(&self.files)?];
        for (server, _) in leaving {
            if files.iter().all(|file| file.path != server.file) {
                files.push(SettingsFile::read(&server.file)?);
            }
        }
        imported.codex_waits_now = files[0].edit(|document| connection.write(document, ExistingEntry::Update))?;

        let mut edits = Vec::new();
        for (index, file) in files.iter_mut().enumerate() {
            let path = file.path.clone();
            let mut servers = Vec::new();
            for (server, record) in leaving.iter().filter(|(server, _)| server.file == path) {
                let is_unchanged = file.document.get(&[section, &server.name]).as_ref() == Some(&server.entry);
                ensure!(is_unchanged, "the entry {:?} was changed meanwhile; run this again", server.name);
                file.edit(|document| document.remove(&[section], &server.name))?;
                servers.push(record.clone());
            }
            edits.push(FileEdit {
                file: path,
                before: file.document.text_before_edits().into(),
                after: file.document.text(),
                servers,
                connection: if index == 0 { Some(entry_name.into()) } else { None },
            });
        }
        for (file, edit) in files.iter().zip(edits) {
            if edit.before == edit.after {
                continue;
            }
            self.journal.edits.push(edit);
            self.journal.save()?;
            if let Err(error) = file.save() {
                self.journal.edits.pop();
                self.journal.save()?;
                return Err(error);
            }
            imported.written_files.push(file.path.clone());
        }
        Ok(())
    }
}

/// A client that starts this Toolbay already, under whatever name, gets no second entry.
fn usual_entry_name(request: &ImportRequest, config: &Config, servers: &[ClientServer]) -> String {
    let connection = Connection::local(request.client, DEFAULT_NAME, config, request.config_file.as_deref(), None);
    let starts_this_toolbay = |server: &&ClientServer| {
        let has_no_conflict = connection.as_ref().is_ok_and(|new| new.conflict_with(&server.entry).is_none());
        server.project.is_none() && Entry(&server.entry).starts_toolbay() && has_no_conflict
    };
    servers.iter().find(starts_this_toolbay).map_or(DEFAULT_NAME, |server| &server.name).into()
}

fn chosen(mut servers: Vec<ClientServer>, only: &[String]) -> anyhow::Result<Vec<ClientServer>> {
    let names: Vec<_> = servers.iter().map(|server| server.name.as_str()).collect();
    for name in only {
        ensure!(names.contains(&name.as_str()), "the client has no server named {name:?}; it has {names:?}");
    }
    servers.retain(|server| only.is_empty() || only.contains(&server.name));
    Ok(servers)
}
