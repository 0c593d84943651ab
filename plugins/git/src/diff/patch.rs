//! Writes changes as `git diff` does.

use crate::diff::change::{Change, ChangeKind, Version};
use crate::diff::contents::{self, Contents};
use crate::diff::hunks::{self, Layout};
use crate::diff::{combined, renames};
use crate::history::tree::Mode;
use crate::id::Id;
use crate::page::Page;
use crate::paths::quote;
use crate::repository::Repository;
use crate::worktree::cleaning;
use toolbay_sdk::Result;

/// What a note at a cut in a patch advises.
pub const NARROWING: &str = "names_only=true lists the changed files, and paths chooses among them.";

pub struct Patch<'a> {
    repository: &'a Repository,
    page: &'a mut Page,
    layout: Layout,
    names_only: bool,
}

impl<'a> Patch<'a> {
    pub fn new(repository: &'a Repository, page: &'a mut Page, context_lines: usize, names_only: bool) -> Self {
        Self { repository, page, layout: Layout::new(&repository.config, context_lines), names_only }
    }

    pub fn write(&mut self, changes: Vec<Change>) -> Result {
        for change in renames::find(self.repository, changes, "diff")? {
            if self.page.is_full() {
                break;
            }
            self.write_change(change)?;
        }
        Ok(())
    }

    /// Writes changes from the index to the disk, where a file with a conflict has two old sides.
    pub fn write_unstaged(&mut self, changes: Vec<Change>) -> Result {
        let mut plain = Vec::new();
        for change in changes {
            if !change.is_unmerged {
                plain.push(change);
                continue;
            }
            let entries = self.repository.index()?.entries_of(&change.path);
            let [ours, theirs] = [2, 3].map(|stage| entries.iter().find(|e| e.stage == stage).map(Version::of_entry));
            if let (Some(ours), Some(theirs), false) = (ours, theirs, self.names_only) {
                if !self.page.is_full() {
                    combined::write(self.repository, self.page, &change, [ours, theirs], self.layout)?;
                }
                continue;
            }
            let against_ours = Change::new(&change.path, ours, change.new);
            plain.push(change);
            if ours.is_some() {
                plain.push(against_ours);
            }
        }
        self.write(plain)
    }

    fn write_change(&mut self, mut change: Change) -> Result {
        if !change.is_unmerged {
            cleaning::hash_new_side(self.repository, &mut change)?;
        }
        if let (Some(old), Some(new), ChangeKind::Modified) = (change.old, change.new, change.kind())
            && old.is_same_as(&new)
        {
            return Ok(());
        }
        if self.names_only {
            self.write_name(&change);
            return Ok(());
        }
        match change.kind() {
            ChangeKind::Unmerged => self.page.line(&format!("* Unmerged path {}", quote(&change.path))),
            ChangeKind::Retyped => {
                self.write_file(&Change::new(&change.path, change.old, None))?;
                self.write_file(&Change::new(&change.path, None, change.new))?;
            }
            _ => self.write_file(&change)?,
        }
        Ok(())
    }

    /// A line of `git diff --name-status`.
    fn write_name(&mut self, change: &Change) {
        self.page.write(match change.kind() {
            ChangeKind::Added => "A",
            ChangeKind::Deleted => "D",
            ChangeKind::Modified => "M",
            ChangeKind::Renamed => "R",
            ChangeKind::Retyped => "T",
            ChangeKind::Unmerged => "U",
        });
        if let Some(source) = &change.source {
            self.page.write(&format!("{:03}\t{}", source.percent_alike, quote(&source.path)));
        }
        self.page.line(&format!("\t{}", quote(&change.path)));
    }

    fn write_file(&mut self, change: &Change) -> Result {
        let old_name = label("a/", change.old_path());
        let new_name = label("b/", &change.path);
        self.page.line(&format!("diff --git {old_name} {new_name}"));
        self.write_header(change);
        if let (Some(old), Some(new)) = (change.old, change.new)
            && old.id == new.id
            && !new.has_changed_files
        {
            return Ok(());
        }

        let Some(old) = self.read(change.old_path(), change.old)? else { return Ok(()) };
        let Some(new) = self.read(&change.path, change.new)? else { return Ok(()) };
        let old_name = if change.old.is_some() { &old_name } else { "/dev/null" };
        let new_name = if change.new.is_some() { &new_name } else { "/dev/null" };
        if self.is_binary(change.old_path(), change.old, &old)? || self.is_binary(&change.path, change.new, &new)? {
            self.page.line(&format!("Binary files {old_name} and {new_name} differ"));
            return Ok(());
        }
        let edits = self.layout.edits(&old, &new)?;
        if edits.is_empty() {
            return Ok(());
        }
        for (mark, name) in [("---", old_name), ("+++", new_name)] {
            // The tab tells `patch` where a name with a space ends.
            self.page.line(&format!("{mark} {name}{}", if name.contains(' ') { "\t" } else { "" }));
        }
        let finder = self.repository.library.heading_finder(change.old_path())?;
        hunks::write(self.page, &old, &new, &edits, self.layout.context_lines, &finder);
        Ok(())
    }

    fn write_header(&mut self, change: &Change) {
        let mut shared_mode = String::new();
        match (change.old, change.new) {
            (None, Some(new)) => self.page.line(&format!("new file mode {}", new.mode)),
            (Some(old), None) => self.page.line(&format!("deleted file mode {}", old.mode)),
            (Some(old), Some(new)) if old.mode == new.mode => shared_mode = format!(" {}", new.mode),
            (Some(old), Some(new)) => self.page.line(&format!("old mode {}\nnew mode {}", old.mode, new.mode)),
            (None, None) => {}
        }
        if let Some(source) = &change.source {
            self.page.line(&format!("similarity index {}%", source.percent_alike));
            self.page.line(&format!("rename from {}\nrename to {}", quote(&source.path), quote(&change.path)));
        }
        let zero = Id::zero(self.repository.algorithm);
        let ids = [change.old, change.new].map(|version| version.map_or(zero, |version| version.id));
        if ids[0] != ids[1] {
            let [old, new] = ids.map(|id| self.repository.abbreviate(id));
            self.page.line(&format!("index {old}..{new}{shared_mode}"));
        }
    }

    fn read(&self, path: &[u8], version: Option<Version>) -> Result<Option<Contents>> {
        match version {
            Some(version) => contents::read(self.repository, path, &version),
            None => Ok(Some(Contents::Made(Vec::new()))),
        }
    }

    /// Attributes do not apply to symlinks and submodules.
    fn is_binary(&self, path: &[u8], version: Option<Version>, contents: &[u8]) -> Result<bool> {
        match version.map(|version| version.mode) {
            Some(Mode::File | Mode::Executable) => contents::is_binary(self.repository, path, contents),
            _ => Ok(false),
        }
    }
}

pub fn label(prefix: &str, path: &[u8]) -> String {
    quote(&[prefix.as_bytes(), path].concat())
}
