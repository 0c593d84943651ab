//! Writes Toolbay's entry into a client's settings.

use crate::admin::clients::client::Client;
use crate::admin::clients::codex;
use crate::admin::clients::connection::{Connection, DEFAULT_NAME, ExistingEntry};
use crate::admin::clients::document::Document;
use crate::admin::clients::entry::Entry;
use crate::admin::clients::files::Files;
use crate::cli::options::{ForTenant, Global};
use crate::cli::terminal::{emit, note};
use crate::config::values::{Variable, WebAddress};
use std::process::ExitCode;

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
    #[arg(long, default_value = DEFAULT_NAME)]
    name: String,
    /// Discard all that an entry of that name holds now
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    tenant: ForTenant,
}

impl Connect {
    pub fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let name = &self.name;
        let files = Files::of(self.client, &global.config_file()?.user_folders.home);
        let connection = self.connection(global)?;
        let existing = if self.replace { ExistingEntry::Replace } else { ExistingEntry::Update };
        if self.print {
            let mut document = Document::parse(files.main(), "")?;
            connection.write(&mut document, existing)?;
            note(&format!("For {}:", files.main().display()));
            emit(&document.text())?;
            return Ok(ExitCode::SUCCESS);
        }

        let mut file = connection.file_to_edit(&files)?;
        let waits_now = file.edit(|document| connection.write(document, existing))?;
        let path = file.path.display();
        if file.save()? {
            note(&format!("Wrote the entry {name:?} to {path}. Restart the client to use it."));
        } else {
            note(&format!("{path} already has the entry {name:?}."));
        }
        if file.document.get(&connection.keys()).is_some_and(|entry| Entry(&entry).is_switched_off()) {
            note("That entry is switched off there, so the client will not start Toolbay until you switch it on.");
        }
        if waits_now {
            note_that_codex_waits();
        }
        Ok(ExitCode::SUCCESS)
    }

    fn connection(&self, global: &Global) -> anyhow::Result<Connection> {
        if let Some(WebAddress(url)) = &self.url {
            let key = self.key_env.as_ref().map(|name| name.0.clone());
            return Connection::hosted(self.client, &self.name, url, key);
        }
        let config_source = global.config_file()?;
        let config_file = if global.config.is_some() { Some(config_source.path()) } else { None };
        Connection::local(self.client, &self.name, &config_source.load()?, config_file, self.tenant.given())
    }
}

pub(super) fn note_that_codex_waits() {
    note(&format!("Codex now waits for each of its servers to start, since {} is 0.", codex::GRACE_SETTING));
}
