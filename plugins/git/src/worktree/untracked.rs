//! Finds the files that are neither in the index nor ignored.

use crate::diff::trees::check_depth;
use crate::history::tree::Mode;
use crate::notes;
use crate::paths::PathFilter;
use crate::repository::Repository;
use crate::worktree::cleaning::locate;
use crate::worktree::disk::{Disk, Kind};
use crate::worktree::ignore::IgnoreRules;
use std::borrow::Cow;
use toolbay_sdk::Result;
use unicode_normalization::UnicodeNormalization;

/// Gives the paths in order, or nothing if the settings say not to look. A folder's path ends with a slash.
pub fn find(repository: &Repository, paths: &PathFilter) -> Result<Option<Vec<Vec<u8>>>> {
    let config = &repository.config;
    if config.flag("status.showuntrackedfiles") == Some(false) {
        return Ok(None);
    }
    let top = repository.working_tree()?;
    let mut search = Search {
        repository,
        paths,
        disk: Disk::new(top)?,
        rules: IgnoreRules::new(repository, top),
        tracked: Vec::new(),
        lists_every_file: config.text("status.showuntrackedfiles") == Some("all"),
        ignores_case: config.flag("core.ignorecase") == Some(true),
        composes_accents: config.flag("core.precomposeunicode") == Some(true),
        found: Vec::new(),
    };
    for entry in &repository.index()?.entries {
        search.tracked.push((search.key(entry.path), Mode::from_number(entry.mode)));
    }
    search.tracked.sort_by(|one, other| one.0.cmp(&other.0));
    search.search_folder(b"", Goal::All)?;
    search.found.sort();
    Ok(Some(search.found))
}

/// A folder with no tracked file is listed as a whole, if it has any file at all that is not ignored.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    All,
    Any,
}

struct Search<'a> {
    repository: &'a Repository,
    paths: &'a PathFilter,
    disk: Disk,
    rules: IgnoreRules,
    /// The keys of the index's paths, in order.
    tracked: Vec<(Cow<'static, [u8]>, Mode)>,
    lists_every_file: bool,
    ignores_case: bool,
    /// On macOS, Git stores an accent and its letter as one character, whichever way the disk has them.
    composes_accents: bool,
    found: Vec<Vec<u8>>,
}

impl Search<'_> {
    /// `folder` is empty, or ends with a slash.
    fn search_folder(&mut self, folder: &[u8], goal: Goal) -> Result {
        check_depth(folder)?;
        let shown = if folder.is_empty() { b"./" } else { folder };
        let Some(listing) = self.disk.list(folder) else {
            notes::add_about("These folders cannot be read, so they may have untracked files", shown);
            return Ok(());
        };
        if listing.is_incomplete {
            notes::add_about("These folders have names that are not UTF-8, which a plugin cannot list", shown);
        }
        if listing.entries.iter().any(|(name, kind)| name == ".gitignore" && *kind == Kind::File) {
            self.rules.add_file(&locate(self.repository, folder)?.join(".gitignore"), folder);
        }

        let found_before = self.found.len();
        for (mut name, kind) in listing.entries {
            if name == ".git" || kind == Kind::Other {
                continue;
            }
            if self.composes_accents && !name.is_ascii() {
                name = name.nfc().collect();
            }
            let path = [folder, name.as_bytes()].concat();
            if kind == Kind::Folder {
                self.consider_folder(&path, goal)?;
            } else if self.tracked_mode(&path).is_none() && self.paths.has(&path) && !self.rules.ignore(&path) {
                self.found.push(path);
            }
            if goal == Goal::Any && self.found.len() > found_before {
                break;
            }
        }
        self.rules.leave(folder);
        Ok(())
    }

    fn consider_folder(&mut self, path: &[u8], goal: Goal) -> Result {
        let folder = [path, b"/"].concat();
        let tracked_mode = self.tracked_mode(path);
        if tracked_mode == Some(Mode::Submodule) || !self.paths.reaches_into(&folder) || self.rules.ignore(&folder) {
            return Ok(());
        }
        if self.has_tracked_files(&folder) {
            return self.search_folder(&folder, goal);
        }
        let dot_git = locate(self.repository, path)?.join(".git");
        let is_repository = dot_git.is_file() || dot_git.join("HEAD").is_file();
        if !is_repository && (self.lists_every_file || !self.paths.has(path)) {
            return self.search_folder(&folder, goal);
        }
        // A folder that took the place of a tracked file shows only as that file's deletion.
        if tracked_mode.is_some() {
            return Ok(());
        }
        let found_before = self.found.len();
        if !is_repository {
            self.search_folder(&folder, Goal::Any)?;
        }
        if self.found.len() > found_before || (is_repository && self.paths.has(path)) {
            self.found.truncate(found_before);
            self.found.push(folder);
        }
        Ok(())
    }

    fn tracked_mode(&self, path: &[u8]) -> Option<Mode> {
        let key = self.key(path);
        let position = self.tracked.binary_search_by(|(tracked, _)| tracked[..].cmp(&key)).ok()?;
        Some(self.tracked[position].1)
    }

    fn has_tracked_files(&self, folder: &[u8]) -> bool {
        let key = self.key(folder);
        let position = self.tracked.partition_point(|(tracked, _)| tracked[..] < key[..]);
        self.tracked.get(position).is_some_and(|(tracked, _)| tracked.starts_with(&key))
    }

    /// What two paths share if they are the same file.
    fn key<'a>(&self, path: &'a [u8]) -> Cow<'a, [u8]> {
        if self.ignores_case { Cow::Owned(path.to_ascii_lowercase()) } else { Cow::Borrowed(path) }
    }
}
