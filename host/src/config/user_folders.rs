//! Where Toolbay keeps its files. The working directory is never one of them.

use crate::source::{Store, absolute_path};
use anyhow::Context;
use etcetera::BaseStrategy;
use std::path::{Path, PathBuf};
use toolbay_sandbox::folders::Protected;

/// The folders of the user who runs Toolbay. Every path of Toolbay's own comes from here, so that the guard can
/// keep plugins out of all of them.
#[derive(Clone, Debug, PartialEq)]
pub struct UserFolders {
    pub home: PathBuf,
    config: PathBuf,
    data: PathBuf,
    cache: PathBuf,
    /// Where storage and secrets are kept in place of `data`.
    separate_data: Option<PathBuf>,
}

impl UserFolders {
    pub fn of_user() -> anyhow::Result<Self> {
        let base = etcetera::choose_base_strategy().context("cannot find the home folder; set HOME")?;
        let [config, data, cache] =
            [base.config_dir(), base.data_dir(), base.cache_dir()].map(|folder| folder.join("toolbay"));
        Ok(Self { home: base.home_dir().into(), config, data, cache, separate_data: None })
    }

    /// Folders below `home`, so that a test touches nothing of the real user's.
    #[cfg(test)]
    pub fn below(home: &Path) -> Self {
        let [config, data, cache] = ["config", "data", "cache"].map(|name| home.join(name));
        Self { home: home.into(), config, data, cache, separate_data: None }
    }

    /// The same folders, but with storage and secrets of their own, so that a project's tests have none of the user's.
    pub fn with_separate_data(self, folder: PathBuf) -> Self {
        Self { separate_data: Some(folder), ..self }
    }

    fn stored_data(&self) -> &Path {
        self.separate_data.as_ref().unwrap_or(&self.data)
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("toolbay.toml")
    }

    pub fn plugins(&self) -> PathBuf {
        self.data.join("plugins")
    }

    pub fn store(&self) -> Store {
        Store(self.data.join("store"))
    }

    /// A standard plugin's file: the one installed with this program, or else where it should be put.
    pub fn standard(&self, name: &str) -> PathBuf {
        let file = Path::new("standard").join(format!("{name}.wasm"));
        let program = std::env::current_exe().and_then(|program| program.canonicalize()).unwrap_or_default();
        let installed = program.ancestors().nth(2).map(|prefix| prefix.join("share").join("toolbay").join(&file));
        installed.filter(|installed| installed.exists()).unwrap_or_else(|| self.data.join(file))
    }

    /// The component that plugins of one kind are built with, such as `node` for npm servers.
    pub fn runtime(&self, name: &str) -> PathBuf {
        self.standard(&format!("runtimes/{name}"))
    }

    pub fn database(&self) -> PathBuf {
        self.stored_data().join("storage").join("storage.sqlite")
    }

    pub fn audit(&self) -> PathBuf {
        self.data.join("audit.jsonl")
    }

    /// The key that stored secrets are encrypted under, unless the config names one.
    pub fn secrets_key(&self) -> PathBuf {
        self.stored_data().join("secrets.key")
    }

    /// Release 0.1.0 kept each secret in a file below this folder.
    pub fn secret_files(&self) -> PathBuf {
        self.stored_data().join("secrets")
    }

    /// What `toolbay import --undo` needs.
    pub fn imports(&self) -> PathBuf {
        self.data.join("imports")
    }

    pub fn compiled(&self) -> PathBuf {
        self.cache.join("compiled")
    }

    /// What the builds of different projects have in common.
    pub fn build_cache(&self) -> PathBuf {
        self.cache.join("build")
    }

    pub fn temporary(&self) -> PathBuf {
        self.cache.join("temporary")
    }

    /// Expands `~`, and starts a relative path at `base`.
    pub fn absolute(&self, path: impl AsRef<Path>, base: &Path) -> PathBuf {
        absolute_path(path.as_ref(), base, &self.home)
    }

    /// Like `absolute`, with symlinks followed if it exists.
    pub fn real(&self, path: impl AsRef<Path>, base: &Path) -> PathBuf {
        let path = self.absolute(path, base);
        path.canonicalize().unwrap_or(path)
    }

    /// Whether a path that was recorded earlier leads to `file`. Links are followed now and never recorded, since a
    /// deployment may swap what they lead to.
    pub fn is_same_file(&self, recorded: impl AsRef<Path>, file: &Path) -> bool {
        self.real(recorded, &self.home) == self.real(file, &self.home)
    }

    /// A path as it was typed, written so that it means the same from the config's folder.
    pub fn portable(&self, given: &str) -> anyhow::Result<String> {
        let mut path = self.absolute(given, &std::env::current_dir().unwrap_or_default());
        if path.iter().any(|part| part == "..") {
            path = path.canonicalize().unwrap_or(path);
        }
        let short = path.strip_prefix(&self.home).map(|rest| Path::new("~").join(rest)).unwrap_or(path);
        short.into_os_string().into_string().ok().with_context(|| format!("the path of {given:?} is not UTF-8"))
    }

    pub fn protected(&self) -> impl Iterator<Item = Protected> {
        // The config file is named as well as its folder, since it may be a link to somewhere else.
        let own = [
            (self.config.clone(), "Toolbay's config"),
            (self.config_file(), "Toolbay's config"),
            (self.data.clone(), "Toolbay's secrets and data"),
            (self.stored_data().into(), "Toolbay's secrets and data"),
            (self.cache.clone(), "Toolbay's compiled code"),
        ];
        own.into_iter().map(|(path, what)| Protected { path, what, readable: false })
    }
}
