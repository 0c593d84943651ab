//! Where Toolbay keeps its files. The working directory is never one of them.

use anyhow::Context;
use etcetera::BaseStrategy;
use std::path::{Path, PathBuf};
use toolbay_sandbox::folders::{Protected, Template};

#[derive(Clone, Debug)]
pub struct Places {
    pub home: PathBuf,
    config: PathBuf,
    data: PathBuf,
    cache: PathBuf,
}

impl Places {
    pub fn of_user() -> anyhow::Result<Self> {
        let base = etcetera::choose_base_strategy().context("cannot find the home folder; set HOME")?;
        let [config, data, cache] =
            [base.config_dir(), base.data_dir(), base.cache_dir()].map(|folder| folder.join("toolbay"));
        Ok(Self { home: base.home_dir().into(), config, data, cache })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("toolbay.toml")
    }

    pub fn plugins(&self) -> PathBuf {
        self.data.join("plugins")
    }

    pub fn database(&self) -> PathBuf {
        self.data.join("storage").join("storage.sqlite")
    }

    pub fn audit(&self) -> PathBuf {
        self.data.join("audit.jsonl")
    }

    pub fn secrets(&self) -> PathBuf {
        self.data.join("secrets")
    }

    pub fn secret(&self, tenant: &str, name: &str) -> PathBuf {
        self.secrets().join(Template::escape(tenant)).join(name)
    }

    pub fn compiled(&self) -> PathBuf {
        self.cache.join("compiled")
    }

    /// Expands `~`, and starts a relative path at `base`.
    pub fn absolute(&self, path: impl AsRef<Path>, base: &Path) -> PathBuf {
        let path = path.as_ref();
        path.strip_prefix("~").map_or_else(|_| base.join(path), |rest| self.home.join(rest)).components().collect()
    }

    pub fn protected(&self) -> impl Iterator<Item = Protected> {
        // The config file is named as well as its folder, since it may be a link to somewhere else.
        let own = [
            (self.config.clone(), "Toolbay's config"),
            (self.config_file(), "Toolbay's config"),
            (self.data.clone(), "Toolbay's secrets and data"),
            (self.cache.clone(), "Toolbay's compiled code"),
        ];
        own.into_iter().map(|(path, what)| Protected { path, what, readable: false })
    }
}
