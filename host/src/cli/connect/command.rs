//! Writes Toolbay's entry into a client's settings.

use super::client::{Client, Target};
use super::codex;
use super::document::Document;
use super::entry::Entry;
use super::files::Files;
use super::settings_file::SettingsFile;
use super::variables::Variables;
use crate::cli::options::{ForTenant, Global};
use crate::cli::terminal::{emit, note};
use crate::config::values::{Variable, WebAddress};
use anyhow::{Context, bail, ensure};
use serde_json::Value;
use std::path::PathBuf;
use std::process::ExitCode;
use url::Url;

#[derive(clap::Args)]
pub struct Connect {
    client: Client,
    /// Show the entry and where it goes, and write nothing
    #[arg(long)]
    print: bool,
    /// The address of a hosted Toolbay, in place of one that the client starts
    #[arg(long, conflicts_with_all = ["tenant", "config"])]
    url: Option<WebAddress>,
    /// The environment variable from which the client takes its bearer key [default: it signs in with OAuth]
    #[arg(long, value_name = "NAME", requires = "url")]
    key_env: Option<Variable>,
    /// The entry's name in the client
    #[arg(long, default_value = "toolbay")]
    name: String,
    /// Discard all that an entry of that name holds now
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    tenant: ForTenant,
}

/// What is to be written.
struct Connection {
    entry: Value,
    /// What a Toolbay that the client starts reads from its environment. It is `None` for a hosted one.
    variables: Option<Variables>,
}

impl Connect {
    pub fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let name = &self.name;
        let files = Files::of(self.client, &global.config_file()?.user_folders.home);
        let connection = match &self.url {
            Some(WebAddress(url)) => self.hosted(url)?,
            None => self.local(global)?,
        };
        if self.print {
            let mut document = Document::parse(files.main(), "")?;
            self.write(&connection, &mut document)?;
            note(&format!("For {}:", files.main().display()));
            emit(&document.text())?;
            return Ok(ExitCode::SUCCESS);
        }

        let mut file = self.file_to_edit(&files)?;
        let waits_now = file.edit(|document| self.write(&connection, document))?;
        let path = file.path.display();
        if file.save()? {
            note(&format!("Wrote the entry {name:?} to {path}. Restart the client to use it."));
        } else {
            note(&format!("{path} already has the entry {name:?}."));
        }
        if file.document.get(&self.keys()).is_some_and(|entry| entry["enabled"] == false || entry["disabled"] == true) {
            note("That entry is switched off there, so the client will not start Toolbay until you switch it on.");
        }
        if waits_now {
            note(&format!("Codex now waits for each of its servers to start, since {} is 0.", codex::GRACE_SETTING));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn keys(&self) -> [&str; 2] {
        [self.client.section(), &self.name]
    }

    fn file_to_edit(&self, files: &Files) -> anyhow::Result<SettingsFile> {
        // opencode merges its files, so a second entry would be mixed with the first.
        if self.client == Client::Opencode {
            for path in files.existing() {
                let file = SettingsFile::read(path)?;
                if file.document.get(&self.keys()).is_some() {
                    return Ok(file);
                }
            }
        }
        SettingsFile::read(files.main())
    }

    /// Says whether it has also told Codex to wait for its servers.
    fn write(&self, connection: &Connection, document: &mut Document) -> anyhow::Result<bool> {
        let keys = self.keys();
        let mut entry = connection.entry.clone();
        if let Some(found) = document.get(&keys) {
            if self.replace {
                // Another server's entry may hold its token, which must not be sent to this one.
                for (key, _) in found.as_object().into_iter().flatten() {
                    document.remove(&keys, key)?;
                }
            } else if let Some(why) = Entry(&found).conflict_with(&Entry(&connection.entry)) {
                bail!("its entry {:?} {why}; add --replace, or choose a --name", self.name);
            } else if let Some(Value::Object(variables)) = entry.get_mut("env") {
                // A reference to a variable must not take the place of what may be a secret's only copy.
                for (name, _) in Entry(&found).users_variables() {
                    variables.shift_remove(name);
                }
            }
        }
        document.merge(&keys, &entry)?;
        if self.client != Client::Codex {
            return Ok(false);
        }
        if let Some(variables) = &connection.variables {
            codex::complete_local_entry(document, &keys, &variables.names())?;
        }
        codex::wait_for_servers(document)
    }

    fn hosted(&self, url: &Url) -> anyhow::Result<Connection> {
        ensure!(
            crate::source::is_secure(url),
            "over plain http, anyone on the way could read the client's key; use https"
        );
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the address holds a login, which would be written into the client's settings; \
             leave it out, and name the key's variable with --key-env"
        );
        let url = if url.path() == "/" { url.join("mcp")? } else { url.clone() };
        let key = self.key_env.as_ref().map(|name| name.0.clone());
        Ok(Connection { entry: self.client.entry(Target::Hosted { url, key })?, variables: None })
    }

    fn local(&self, global: &Global) -> anyhow::Result<Connection> {
        let text = |path: PathBuf| path.into_os_string().into_string().ok().context("a path is not UTF-8");
        let mut args = vec!["serve".to_owned()];
        let config_source = global.config_file()?;
        let config = config_source.load()?;
        if global.config.is_some()
            && let Some(file) = config_source.file
        {
            args.extend(["--config".into(), text(file)?]);
        }
        if let Some(tenant) = self.tenant.given() {
            ensure!(config.roster(tenant).is_some(), "the config has no tenant named {tenant}");
            args.extend(["--tenant".into(), tenant.into()]);
        }
        let variables = Variables::of(&config, self.tenant.given());
        let command = text(std::env::current_exe()?)?;
        let entry = self.client.entry(Target::Local { command, args, env: variables.for_entry(self.client) })?;
        Ok(Connection { entry, variables: Some(variables) })
    }
}
