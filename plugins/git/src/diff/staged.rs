//! Compares a tree with the index.

use crate::diff::change::{Change, Version};
use crate::diff::trees::check_depth;
use crate::history::tree::Mode;
use crate::id::Id;
use crate::libgit2::{Index, IndexEntry};
use crate::paths::PathFilter;
use crate::repository::Repository;
use toolbay_sdk::Result;

pub fn compare(repository: &Repository, tree: Option<Id>, paths: &PathFilter) -> Result<Vec<Change>> {
    let index = repository.index()?;
    let mut comparison = Comparison { repository, index, paths, rest: &index.entries, changes: Vec::new() };
    if let Some(tree) = tree {
        comparison.compare_folder(&mut Vec::new(), tree)?;
    }
    while let Some(entry) = comparison.rest.first() {
        comparison.compare_file(entry.path, None);
    }
    Ok(comparison.changes)
}

/// The tree of the commit that is checked out, unless the branch has none yet.
pub fn tree_of_head(repository: &Repository) -> Result<Option<Id>> {
    repository.head()?.map(|id| Ok(repository.commit(id)?.tree)).transpose()
}

/// A walk through a tree meets the paths in the order of the index.
struct Comparison<'a> {
    repository: &'a Repository,
    index: &'a Index,
    paths: &'a PathFilter,
    /// The entries that the walk has not come to.
    rest: &'a [IndexEntry],
    changes: Vec<Change>,
}

impl Comparison<'_> {
    /// `path` is empty, or ends with a slash.
    fn compare_folder(&mut self, path: &mut Vec<u8>, tree: Id) -> Result {
        if !self.paths.reaches_into(path) || self.index.cached_tree(path) == Some(tree) {
            self.rest = &self.rest[self.rest.partition_point(|entry| entry.path.starts_with(path))..];
            return Ok(());
        }
        check_depth(path)?;
        let folder_length = path.len();
        for entry in self.repository.tree(tree)?.entries() {
            path.extend_from_slice(entry.name);
            if entry.mode == Mode::Folder {
                path.push(b'/');
            }
            while let Some(added) = self.rest.first()
                && added.path < &path[..]
            {
                self.compare_file(added.path, None);
            }
            if entry.mode == Mode::Folder {
                self.compare_folder(path, entry.id)?;
            } else {
                self.compare_file(path, Some(Version::stored(entry.mode, entry.id)));
            }
            path.truncate(folder_length);
        }
        Ok(())
    }

    fn compare_file(&mut self, path: &[u8], old: Option<Version>) {
        let (entries, rest) = self.rest.split_at(self.rest.iter().take_while(|entry| entry.path == path).count());
        self.rest = rest;
        if !self.paths.has(path) {
            return;
        }
        let new = match entries.first() {
            Some(entry) if entry.stage > 0 => {
                self.changes.push(Change { is_unmerged: true, ..Change::new(path, old, None) });
                return;
            }
            Some(entry) if !entry.is_only_announced => Some(Version::of_entry(entry)),
            _ => None,
        };
        if old != new {
            self.changes.push(Change::new(path, old, new));
        }
    }
}
