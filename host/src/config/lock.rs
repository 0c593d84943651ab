//! `toolbay.lock`, and which of its pins a config may serve.

use super::config_source::ConfigSource;
use crate::source::{Pin, Remote, Store, cosign};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const VERSION: u64 = 1;
const MAX_FILE: u64 = 256 << 20;

/// The versions of remote plugins that the operator accepted. With it, another machine serves the same code.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u64,
    /// While its source is being changed, a plugin has a pin for each.
    pub plugins: Vec<Arc<Pin>>,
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
                return Ok(Self { version: VERSION, plugins: Vec::new() });
            }
            ensure!(path.is_file() && path.metadata()?.len() <= MAX_FILE, "it must be a file of at most 256 MiB");
            let text = std::fs::read_to_string(path)?;
            let lock: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
            ensure!(lock["version"].as_u64() <= Some(VERSION), "a newer Toolbay wrote it");
            Ok(serde_json::from_value(lock)?)
        };
        read().with_context(|| {
            format!("cannot read the lock file {}; restore it, or delete it and run `toolbay update`", path.display())
        })
    }

    pub fn find(&self, name: &str, source: &Remote) -> Option<&Arc<Pin>> {
        self.plugins.iter().find(|pin| pin.name == name && pin.source == *source)
    }

    pub fn set(&mut self, pin: Pin) {
        self.plugins.retain(|old| (&old.name, &old.source) != (&pin.name, &pin.source));
        self.plugins.push(Arc::new(pin));
        self.plugins.sort_by(|a, b| a.name.cmp(&b.name));
    }

    /// Whoever may read the config may read its lock.
    pub fn write(&self, config_source: &ConfigSource) -> anyhow::Result<()> {
        let text = serde_json::to_string_pretty(self)? + "\n";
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
                let signature = pin.signature.as_ref().context("no signature of it has been checked")?;
                cosign::Key::read(key)?.verify(signature, &pin.digest)?;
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
