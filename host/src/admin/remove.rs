//! Removes a plugin.

use super::catalog_reader::plugin_files;
use super::pins;
use crate::config::{Config, ConfigSource, Draft, Lock};
use anyhow::Context;
use std::path::{Path, PathBuf};

#[derive(Debug, PartialEq)]
pub enum Removal {
    /// The config has no table for the name, and no file has it.
    NoSuchPlugin,
    Removed {
        /// The new name of its file, if that was in a plugin folder.
        file_moved_to: Option<PathBuf>,
    },
}

/// Takes away the plugin's tables and pins. What it stored is kept.
pub fn remove_plugin(config_source: &ConfigSource, name: &str) -> anyhow::Result<Removal> {
    let mut draft = Draft::open(config_source)?;
    // A lock file that cannot be read must stop the removal before anything has changed.
    Lock::read(&config_source.lock_file())?;
    // The config may be invalid now, and be mended by the removal.
    let served_file = match config_source.interpret(&draft.text()) {
        Ok(before) => plugin_files(&before).remove(name),
        Err(_) => None,
    };
    let had_settings = draft.remove_plugin(name)?;
    let after = config_source.interpret(&draft.text())?;
    let leftover_file = file_in_plugin_folder(&after, name, served_file.as_deref());
    if !had_settings && leftover_file.is_none() {
        // A pin can outlive a table that was deleted by hand.
        drop(draft);
        pins::unpin(config_source, name)?;
        return Ok(Removal::NoSuchPlugin);
    }

    let file_moved_to = leftover_file.as_deref().map(move_aside).transpose()?;
    let outcome = draft.save_removal().and_then(|()| pins::unpin(config_source, name));
    match &file_moved_to {
        Some(file) => outcome.with_context(|| format!("its file is now {}", file.display()))?,
        None => outcome?,
    }
    Ok(Removal::Removed { file_moved_to })
}

/// The file that a plugin folder would go on serving, under this name or under its own, once the tables have gone.
fn file_in_plugin_folder(after: &Config, name: &str, served_file: Option<&Path>) -> Option<PathBuf> {
    let mut files = plugin_files(after).into_iter();
    let (_, file) = files.find(|(found, file)| found == name || Some(file.as_path()) == served_file)?;
    let is_source_of_another_plugin = after.files.iter().any(|(_, source)| *source == file);
    if is_source_of_another_plugin { None } else { Some(file) }
}

/// The file is renamed and not deleted, since it may be the only copy. Returns its new name.
fn move_aside(file: &Path) -> anyhow::Result<PathBuf> {
    let mut aside = file.with_added_extension("removed");
    let mut number = 1;
    while aside.symlink_metadata().is_ok() {
        number += 1;
        aside = file.with_added_extension(format!("removed-{number}"));
    }
    std::fs::rename(file, &aside).with_context(|| format!("cannot move {} aside", file.display()))?;
    Ok(aside)
}
