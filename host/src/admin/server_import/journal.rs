//! What imports have changed in one client's files, so that it can be undone. It has tokens, and so is encrypted.

use crate::admin::clients::client::Client;
use crate::config::UserFolders;
use crate::store::data::Keyring;
use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use toolbay_sandbox::private;

const VERSION: u32 = 1;
const LABEL: &str = "toolbay import";

/// While it exists, no other import or undo can run, so none can take a name that this one has chosen.
pub struct Journal {
    /// The oldest comes first.
    pub edits: Vec<FileEdit>,
    path: PathBuf,
    keyring: Keyring,
    _lock: File,
}

/// What one import did to one file.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileEdit {
    pub file: PathBuf,
    pub before: String,
    pub after: String,
    /// The servers that it took out, and that have yet to be put back.
    pub servers: Vec<MovedServer>,
    /// The name of Toolbay's entry, if it added or changed that.
    pub connection: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct MovedServer {
    pub name: String,
    pub plugin: String,
    /// The names of the stored secrets that the plugin uses.
    pub secrets: Vec<String>,
    /// The file that a memory server's graph was copied from.
    pub graph_file: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    edits: Vec<FileEdit>,
}

impl Journal {
    pub fn open(client: Client, user_folders: &UserFolders, keyring: Keyring) -> anyhow::Result<Self> {
        private::folder(&user_folders.imports())?;
        let path = user_folders.imports().join(client.id());
        let lock = File::create(path.with_file_name("lock"))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!("another `toolbay import` is running; let it end first"),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        let mut journal = Self { edits: Vec::new(), path, keyring, _lock: lock };
        if journal.path.try_exists()? {
            let path = journal.path.display().to_string();
            journal.edits = journal.read().with_context(|| format!("cannot read {path}, which has earlier imports"))?;
        }
        Ok(journal)
    }

    fn read(&self) -> anyhow::Result<Vec<FileEdit>> {
        let plain = self.keyring.open_file(LABEL, &std::fs::read(&self.path)?)?.context(
            "it is damaged, or is encrypted under another key; give the --config that those imports had, or delete \
             the file to give up undoing them",
        )?;
        let contents = serde_json::from_slice::<Contents>(&plain).ok();
        let contents = contents.context("a later release wrote it; use that release")?;
        ensure!(contents.version == VERSION, "a later release wrote it; use that release");
        Ok(contents.edits)
    }

    pub fn save(&self) -> anyhow::Result<()> {
        if self.edits.is_empty() {
            return Ok(std::fs::remove_file(&self.path)?);
        }
        let plain = serde_json::to_vec(&Contents { version: VERSION, edits: self.edits.clone() })?;
        private::replace(&self.path, &self.keyring.seal_file(LABEL, &plain)?)
    }
}
