//! Where a config comes from.

use super::user_folders::UserFolders;
use crate::source::{Machine, SandboxSupplier};
use anyhow::{Context, ensure};
use std::path::{Path, PathBuf};
use toolbay_sandbox::{Grant, Remedy, quote};

const MAX_FILE: u64 = 64 << 20;

/// Everything that a config is made from. A running host keeps it, so that it can load the config again.
#[derive(Clone)]
pub struct ConfigSource {
    pub user_folders: UserFolders,
    /// The config file. Without one, `paths` and `flag_grants` are the whole config.
    pub file: Option<PathBuf>,
    /// Plugin files and folders from the command line.
    pub paths: Vec<PathBuf>,
    /// What the command line grants to every plugin.
    pub flag_grants: Vec<Grant>,
}

impl ConfigSource {
    pub fn from_file(user_folders: UserFolders, file: PathBuf) -> Self {
        Self { user_folders, file: Some(file), paths: Vec::new(), flag_grants: Vec::new() }
    }

    /// The source of a config that names no plugin and grants nothing.
    pub fn empty(user_folders: UserFolders) -> Self {
        Self { user_folders, file: None, paths: Vec::new(), flag_grants: Vec::new() }
    }

    pub fn is_default_file(&self) -> bool {
        self.file == Some(self.user_folders.config_file())
    }

    /// The config file's path, which is empty if there is no file.
    pub fn path(&self) -> &Path {
        self.file.as_deref().unwrap_or(Path::new(""))
    }

    /// The folder at which the config's relative paths start.
    pub(super) fn base_folder(&self) -> &Path {
        self.path().parent().unwrap_or(self.path())
    }

    /// Where a path that is written in the config leads.
    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        self.user_folders.absolute(path, self.base_folder())
    }

    /// What this config's remote plugins are fetched with.
    pub fn machine(&self, sandbox: SandboxSupplier) -> Machine {
        let user_folders = self.user_folders.clone();
        Machine {
            store: self.user_folders.store(),
            runtime_file: Box::new(move |name| user_folders.runtime(name)),
            home: self.user_folders.home.clone(),
            config_folder: self.base_folder().into(),
            sandbox,
        }
    }

    /// `toolbay.lock` is beside `toolbay.toml`, and each other config has its own.
    pub fn lock_file(&self) -> PathBuf {
        let file = self.file.clone().unwrap_or_else(|| self.user_folders.config_file());
        let is_toml = file.extension().is_some_and(|ending| ending == "toml");
        if is_toml { file.with_extension("lock") } else { file.with_added_extension("lock") }
    }

    /// The file's text. Only the default file may be missing.
    pub fn read(&self) -> anyhow::Result<String> {
        match &self.file {
            Some(path) => self.read_file(path).with_context(|| format!("cannot read the config {}", path.display())),
            None => Ok(String::new()),
        }
    }

    fn read_file(&self, path: &Path) -> anyhow::Result<String> {
        match path.metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && self.is_default_file() => {
                ensure!(!path.is_symlink(), "it is a symlink to a file that does not exist");
                Ok(String::new())
            }
            metadata => {
                ensure!(metadata?.len() <= MAX_FILE && path.is_file(), "it must be a regular file of at most 64 MiB");
                String::from_utf8(std::fs::read(path)?).context("it is not UTF-8; save it as UTF-8")
            }
        }
    }

    /// How the operator can grant more to the plugins of the tenant whose table has this name.
    pub fn remedy(&self, table: Option<&str>) -> Remedy {
        match self.file {
            Some(_) => Remedy::Grant { table: table.map(String::from), config_flag: self.config_flag() },
            None => Remedy::Flags,
        }
    }

    /// What a command needs at its end to use this config.
    pub fn config_flag(&self) -> String {
        match &self.file {
            Some(file) if !self.is_default_file() => format!(" --config {}", quote(&file.to_string_lossy())),
            _ => String::new(),
        }
    }
}
