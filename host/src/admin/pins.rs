//! Changes the lock file, and deletes the fetched files that it no longer needs.

use crate::config::{ConfigSource, Draft, Lock};
use crate::source::{Digest, Pin, Remote};

/// Records `pin` in the place of any pin of the same plugin and source. The caller must hold a [`Draft`], which
/// keeps other editors away from the lock file too.
pub fn record(config_source: &ConfigSource, mut lock: Lock, pin: Pin) -> anyhow::Result<()> {
    let replaced = lock.find(&pin.name, &pin.source).map(|old| old.digest.clone());
    lock.set(pin);
    lock.write(config_source)?;
    if let Some(digest) = replaced {
        delete_unless_pinned(config_source, &digest);
    }
    Ok(())
}

/// Drops a plugin's pins and their files, except for the pin of the source `kept`.
pub fn unpin(config_source: &ConfigSource, plugin: &str, kept: Option<&Remote>) -> anyhow::Result<()> {
    let _holds_off_other_editors = Draft::open(config_source)?;
    let mut lock = Lock::read(&config_source.lock_file())?;
    let dropped: Vec<_> = lock.plugins.extract_if(.., |pin| pin.name == plugin && Some(&pin.source) != kept).collect();
    if !dropped.is_empty() {
        lock.write(config_source)?;
    }
    for pin in &dropped {
        delete_unless_pinned(config_source, &pin.digest);
    }
    Ok(())
}

/// The file stays if this lock file cannot be enrolled, since the store would then not see what it pins.
pub fn delete_unless_pinned(config_source: &ConfigSource, digest: &Digest) {
    let store = config_source.user_folders.store();
    if store.enrol(&config_source.lock_file()).is_ok() {
        store.sweep(digest);
    }
}
