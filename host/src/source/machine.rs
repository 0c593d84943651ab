//! What fetching a plugin needs of the machine that will serve it.

use super::store::Store;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toolbay_sandbox::Sandbox;

/// Gives a sandbox. Most sources need none, so a command makes one only when it is asked to.
pub type SandboxSupplier = Box<dyn Fn() -> anyhow::Result<Arc<Sandbox>> + Send + Sync>;

/// Gives the file of the runtime that has this name.
pub type RuntimeFinder = Box<dyn Fn(&str) -> PathBuf + Send + Sync>;

pub struct Machine {
    pub store: Store,
    pub runtime_file: RuntimeFinder,
    pub home: PathBuf,
    /// The folder at which a source's relative path starts.
    pub config_folder: PathBuf,
    pub sandbox: SandboxSupplier,
}

impl Machine {
    pub(super) fn absolute(&self, path: &str) -> PathBuf {
        absolute_path(Path::new(path), &self.config_folder, &self.home)
    }
}

/// Expands `~`, and starts a relative path at `base`.
pub fn absolute_path(path: &Path, base: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| base.join(path), |rest| home.join(rest)).components().collect()
}
