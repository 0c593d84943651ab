//! Changes the lock file together with the config.

use crate::config::{ConfigSource, Draft, Lock, ReplacedVersion};
use crate::source::{Pin, SweepCause};

/// Records `pin`, or that the plugin is now a local file, and saves `draft`. A host that looks between any two steps
/// finds a version to serve.
pub fn install(
    config_source: &ConfigSource,
    draft: Draft,
    plugin: &str,
    pin: Option<Pin>,
    replaced: ReplacedVersion,
) -> anyhow::Result<()> {
    // The draft keeps other editors away from the lock file too.
    let mut lock = Lock::read(&config_source.lock_file())?;
    let source = pin.as_ref().map(|pin| pin.source.clone());
    if let Some(pin) = pin {
        lock.set(pin, replaced);
        lock.write(config_source)?;
    }
    draft.save()?;
    let has_changed = edit(config_source, |lock| match &source {
        Some(source) => lock.keep_only_source(plugin, source, replaced),
        None => lock.remove(plugin),
    })?;
    // A remote plugin's candidate sweeps when it is dropped, since its lease would stop a sweep here.
    if has_changed && source.is_none() {
        config_source.sweep_store(SweepCause::PinsChanged);
    }
    Ok(())
}

/// Drops every version of a plugin, and deletes the files that no other config holds.
pub fn unpin(config_source: &ConfigSource, plugin: &str) -> anyhow::Result<()> {
    // The store must know of the versions first, or it would take their files for another config's.
    config_source.sweep_store(SweepCause::PinsChanged);
    edit(config_source, |lock| lock.remove(plugin))?;
    config_source.sweep_store(SweepCause::Removed(plugin));
    Ok(())
}

/// Returns whether `change` changed anything. If not, the file is left alone.
fn edit(config_source: &ConfigSource, change: impl FnOnce(&mut Lock)) -> anyhow::Result<bool> {
    let _holds_off_other_editors = Draft::open(config_source)?;
    let before = Lock::read(&config_source.lock_file())?;
    let mut after = before.clone();
    change(&mut after);
    let has_changed = after != before;
    if has_changed {
        after.write(config_source)?;
    }
    Ok(has_changed)
}
