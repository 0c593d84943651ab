//! The state of a folder that is a repository of its own.

use crate::config::Config;
use crate::diff::change::Version;
use crate::diff::staged;
use crate::history::tree::Mode;
use crate::libgit2::{IndexEntry, settings_in_file};
use crate::location::Location;
use crate::notes;
use crate::paths::PathFilter;
use crate::repository::Repository;
use crate::worktree::cleaning::locate;
use crate::worktree::unstaged::{self, Purpose};
use crate::worktree::untracked;
use std::cell::OnceCell;
use toolbay_sdk::Result;

pub struct Submodules<'a> {
    repository: &'a Repository,
    purpose: Purpose,
    /// What `.gitmodules` says.
    declared: OnceCell<Config>,
}

impl<'a> Submodules<'a> {
    pub fn new(repository: &'a Repository, purpose: Purpose) -> Self {
        Self { repository, purpose, declared: OnceCell::new() }
    }

    /// There is a folder at the entry's path. If a file was there and the folder is no repository, the file is gone.
    pub fn version_on_disk(&self, entry: &IndexEntry) -> Result<Option<Version>> {
        let was_submodule = Mode::from_number(entry.mode) == Mode::Submodule;
        let unchanged = if was_submodule { Some(Version::on_disk(Mode::Submodule, entry.id)) } else { None };
        let ignored = self.what_is_ignored(entry.path);
        if was_submodule && ignored == "all" {
            return Ok(unchanged);
        }
        match self.inspect(entry.path, ignored) {
            Ok(version) => Ok(version.or(unchanged)),
            Err(_) => {
                let text =
                    "These submodules cannot be read, so they are not compared. Give one as repo_path to see why";
                notes::add_about(text, entry.path);
                Ok(unchanged)
            }
        }
    }

    /// A submodule that is not checked out gives nothing.
    fn inspect(&self, path: &[u8], ignored: &str) -> Result<Option<Version>> {
        let Some(location) = Location::at(&locate(self.repository, path)?)? else { return Ok(None) };
        let inner = Repository::open(location)?;
        let Some(head) = inner.head()? else { return Ok(None) };
        let mut version = Version::on_disk(Mode::Submodule, head);
        if ignored == "dirty" {
            return Ok(Some(version));
        }

        let everything = PathFilter::default();
        let purpose = if ignored == "untracked" { Purpose::Diff } else { self.purpose };
        version.has_changed_files = !staged::compare(&inner, staged::tree_of_head(&inner)?, &everything)?.is_empty();
        for change in unstaged::compare(&inner, &everything, purpose)? {
            // Untracked files in a submodule of the submodule are still only untracked files.
            let tracked_part = change.new.map(|new| Version { has_untracked_files: false, ..new });
            version.has_untracked_files |= tracked_part != change.new;
            version.has_changed_files |= !tracked_part.zip(change.old).is_some_and(|(new, old)| new.is_same_as(&old));
        }
        if purpose == Purpose::Status {
            version.has_untracked_files |= untracked::find(&inner, &everything)?.is_some_and(|paths| !paths.is_empty());
        }
        Ok(Some(version))
    }

    /// It is `none`, `untracked`, `dirty` or `all`.
    fn what_is_ignored(&self, path: &[u8]) -> &str {
        let declared = self.declared.get_or_init(|| {
            let settings = locate(self.repository, b".gitmodules").and_then(|file| settings_in_file(&file));
            Config { settings: settings.unwrap_or_default() }
        });
        let config = &self.repository.config;
        let with_path = declared.settings.iter().filter(|(_, value)| value.as_bytes() == path);
        let section = with_path.filter_map(|(name, _)| name.strip_suffix(".path")).next_back();
        let name = format!("{}.ignore", section.unwrap_or_default());
        config.text(&name).or(declared.text(&name)).or(config.text("diff.ignoresubmodules")).unwrap_or("none")
    }
}
