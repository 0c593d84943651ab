//! `toolbay.lock`, and which of its pins a config may serve.

use super::config_source::ConfigSource;
use crate::source::{Digest, Pin, Remote, Store, SweepCause, cosign};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Version 2 added `earlier`, and a pin's `image`. Version 3 added the sources `npm:`, `openapi:` and `mcp:`, and a
/// pin's `instructions`, `prompts` and `lists`.
const VERSION: u64 = 3;
/// How many times in a row a plugin can be rolled back.
const MAX_EARLIER: usize = 3;
const MAX_FILE: u64 = 256 << 20;

/// The versions of remote plugins that the operator accepted. With it, another machine serves the same code.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u64,
    /// While its source is being changed, a plugin has a pin for each.
    pub plugins: Vec<Arc<Pin>>,
    /// The versions that plugins can be rolled back to, each plugin's newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<Arc<Pin>>,
}

/// What becomes of the version whose place a new pin takes.
#[derive(Clone, Copy, PartialEq)]
pub enum ReplacedVersion {
    /// A rollback can return to it.
    Remember,
    /// It is what a rollback leaves, so the next one goes further back.
    Forget,
}

/// A plugin whose source is remote.
pub struct Pinned {
    pub source: Remote,
    /// The file of the key that must have signed it.
    pub key: Option<PathBuf>,
    /// The error says why it is not served.
    pub pin: Result<Arc<Pin>, String>,
    pub store: Store,
}

impl Lock {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            if !path.try_exists()? {
                return Ok(Self { version: VERSION, plugins: Vec::new(), earlier: Vec::new() });
            }
            ensure!(path.is_file() && path.metadata()?.len() <= MAX_FILE, "it must be a file of at most 256 MiB");
            let text = std::fs::read_to_string(path)?;
            let text = text.trim_start_matches('\u{feff}');
            let lock = serde_json::from_str::<Self>(text);
            let version = match &lock {
                Ok(lock) => Some(lock.version),
                // A newer version may have any other fields.
                Err(_) => serde_json::from_str::<serde_json::Value>(text)?["version"].as_u64(),
            };
            ensure!(version <= Some(VERSION), "a newer Toolbay wrote it");
            Ok(Self { version: VERSION, ..lock? })
        };
        read().with_context(|| {
            format!("cannot read the lock file {}; restore it, or delete it and run `toolbay update`", path.display())
        })
    }

    pub fn find(&self, name: &str, source: &Remote) -> Option<&Arc<Pin>> {
        self.plugins.iter().find(|pin| pin.name == name && pin.source == *source)
    }

    /// If a plugin's source was changed by hand, its only pin is that of the source that it had.
    pub fn find_of_any_source(&self, name: &str) -> Option<&Arc<Pin>> {
        self.plugins.iter().find(|pin| pin.name == name)
    }

    /// The version that a rollback from `current` goes to.
    pub fn version_before(&self, current: &Pin) -> Option<&Arc<Pin>> {
        self.earlier.iter().find(|pin| pin.name == current.name && pin.digest != current.digest)
    }

    /// Takes the place of the pin of the same plugin and source. Once the config names that source, finish with
    /// [`keep_only_source`](Self::keep_only_source).
    pub fn set(&mut self, pin: Pin, replaced: ReplacedVersion) {
        self.retire(|old| old.name == pin.name && old.source == pin.source, replaced);
        self.plugins.push(Arc::new(pin));
        self.plugins.sort_by(|a, b| a.name.cmp(&b.name));
    }

    /// Leaves the plugin one pin, and no more earlier versions than are kept, each with different code.
    pub fn keep_only_source(&mut self, name: &str, source: &Remote, replaced: ReplacedVersion) {
        let Some(current) = self.find(name, source) else { return };
        let mut kept_digests = vec![current.digest.clone()];
        self.retire(|pin| pin.name == name && pin.source != *source, replaced);
        self.earlier.retain(|pin| {
            if pin.name != name {
                return true;
            }
            if kept_digests.contains(&pin.digest) || kept_digests.len() > MAX_EARLIER {
                return false;
            }
            kept_digests.push(pin.digest.clone());
            true
        });
    }

    /// Drops a plugin's pins and its earlier versions, so that a later plugin of that name has no past.
    pub fn remove(&mut self, name: &str) {
        self.plugins.retain(|pin| pin.name != name);
        self.earlier.retain(|pin| pin.name != name);
    }

    fn retire(&mut self, is_replaced: impl Fn(&Pin) -> bool, replaced: ReplacedVersion) {
        for pin in self.plugins.extract_if(.., |pin| is_replaced(pin)) {
            if replaced == ReplacedVersion::Remember {
                self.earlier.insert(0, pin);
            }
        }
        // The sort is stable, so each plugin's versions stay in order.
        self.earlier.sort_by(|a, b| a.name.cmp(&b.name));
    }

    /// Whoever may read the config may read its lock.
    pub fn write(&self, config_source: &ConfigSource) -> anyhow::Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
        // No plugin of the config would be served from a file that `read` refuses.
        ensure!(text.len() as u64 <= MAX_FILE, "the lock file would be larger than 256 MiB; remove its largest plugin");
        serde_json::from_str::<serde_json::Value>(&text).context("a definition is nested too deeply to record")?;
        toolbay_sandbox::private::replace_like(
            &config_source.lock_file(),
            text.as_bytes(),
            config_source.file.as_deref().unwrap_or(Path::new("")),
        )
    }

    pub(super) fn pinned(
        &self,
        config_source: &ConfigSource,
        name: &str,
        source: Remote,
        key: Option<PathBuf>,
    ) -> Pinned {
        let check = || {
            let pin = self.find(name, &source).context("its source is not pinned")?;
            if let Some(key) = &key {
                pin.check_signature(&cosign::Key::read(key)?)?;
            }
            anyhow::Ok(pin.clone())
        };
        let pin = check().map_err(|why| {
            format!(
                "{name} is not served: {why:#}; to review and pin it, run: toolbay update {name}{}",
                config_source.config_flag()
            )
        });
        Pinned { source, key, pin, store: config_source.user_folders.store() }
    }
}

impl ConfigSource {
    /// Tells the store of fetched plugins what this config needs, and has it delete what no config does.
    pub fn sweep_store(&self, cause: SweepCause) {
        let store = self.user_folders.store();
        let is_unused = !store.0.exists() && !matches!(cause, SweepCause::Serving(..));
        if is_unused {
            return;
        }
        // A store that cannot be written to can still be served from, and nothing is deleted from it.
        if let Err(error) = store.sweep(&self.lock_file(), cause, read_versions) {
            tracing::info!(cause = format!("{error:#}"), "cannot delete old plugin files");
        }
    }
}

fn read_versions(lock_file: &Path) -> anyhow::Result<Vec<(String, Digest)>> {
    let lock = Lock::read(lock_file)?;
    Ok(lock.plugins.iter().chain(&lock.earlier).map(|pin| (pin.name.clone(), pin.digest.clone())).collect())
}
