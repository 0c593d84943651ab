//! Compares two trees, and reads only the folders that differ.

use crate::diff::change::{Change, Version};
use crate::history::tree::{Entries, Entry, Mode};
use crate::id::Id;
use crate::paths::PathFilter;
use crate::repository::Repository;
use std::cmp::Ordering;
use toolbay_sdk::{Error, Result};

/// No system checks out a longer path, and the limit bounds how deep a comparison recurses.
const MAX_PATH_BYTES: usize = 4096;

pub fn compare(repository: &Repository, old: Option<Id>, new: Id, paths: &PathFilter) -> Result<Vec<Change>> {
    let mut comparison = Comparison { repository, paths, changes: Vec::new(), enough: usize::MAX };
    comparison.compare_folder(&mut Vec::new(), old, Some(new))?;
    Ok(comparison.changes)
}

pub fn differ(repository: &Repository, old: Option<Id>, new: Id, paths: &PathFilter) -> Result<bool> {
    let mut comparison = Comparison { repository, paths, changes: Vec::new(), enough: 1 };
    comparison.compare_folder(&mut Vec::new(), old, Some(new))?;
    Ok(!comparison.changes.is_empty())
}

pub fn check_depth(path: &[u8]) -> Result {
    if path.len() > MAX_PATH_BYTES {
        return Err(Error::new(format!("A path in this repository is longer than {MAX_PATH_BYTES} bytes")));
    }
    Ok(())
}

struct Comparison<'a> {
    repository: &'a Repository,
    paths: &'a PathFilter,
    changes: Vec<Change>,
    /// The comparison ends once it has this many changes.
    enough: usize,
}

impl Comparison<'_> {
    /// `folder` is empty, or ends with a slash.
    fn compare_folder(&mut self, folder: &mut Vec<u8>, old: Option<Id>, new: Option<Id>) -> Result {
        if old == new {
            return Ok(());
        }
        check_depth(folder)?;
        let old_tree = old.map(|id| self.repository.tree(id)).transpose()?;
        let new_tree = new.map(|id| self.repository.tree(id)).transpose()?;
        let mut old_entries = Entries::of(old_tree.as_deref());
        let mut new_entries = Entries::of(new_tree.as_deref());
        while self.changes.len() < self.enough {
            old_entries.skip_common(&mut new_entries);
            let order = match (old_entries.peek(), new_entries.peek()) {
                (None, None) => break,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(old), Some(new)) => old.order(&new),
            };
            let old = if order.is_le() { old_entries.next() } else { None };
            let new = if order.is_ge() { new_entries.next() } else { None };
            self.compare_entry(folder, old, new)?;
        }
        Ok(())
    }

    fn compare_entry(&mut self, path: &mut Vec<u8>, old: Option<Entry>, new: Option<Entry>) -> Result {
        let Some(either) = old.or(new) else { return Ok(()) };
        let folder_length = path.len();
        path.extend_from_slice(either.name);
        if either.mode == Mode::Folder {
            path.push(b'/');
            if self.paths.reaches_into(path) {
                self.compare_folder(path, old.map(|entry| entry.id), new.map(|entry| entry.id))?;
            }
        } else if self.paths.has(path) {
            let old = old.map(|entry| Version::stored(entry.mode, entry.id));
            let new = new.map(|entry| Version::stored(entry.mode, entry.id));
            if old != new {
                self.changes.push(Change::new(path, old, new));
            }
        }
        path.truncate(folder_length);
        Ok(())
    }
}
