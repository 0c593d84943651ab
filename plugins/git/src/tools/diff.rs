//! Chooses the two sides for the three kinds of diff.

use crate::diff::change::{self, Change};
use crate::diff::patch::{NARROWING, Patch};
use crate::diff::{staged, trees};
use crate::history::revision::{self, Range};
use crate::id::Id;
use crate::page::Page;
use crate::paths::PathFilter;
use crate::repository::Repository;
use crate::tools::arguments::{Options, note_unmatched_paths};
use crate::worktree::unstaged::{self, Purpose};
use toolbay_sdk::{Error, Output, Result};

pub enum Sides<'a> {
    /// The index and the disk.
    Unstaged,
    /// HEAD and the index.
    Staged,
    /// A commit and the disk, or the two ends of a range.
    Target(&'a str),
}

pub fn run(repository: &Repository, sides: Sides, options: Options) -> Result<Output> {
    let paths = PathFilter::new(repository, options.paths)?;
    let mut page = Page::new(options.offset)?;
    match sides {
        Sides::Unstaged => page.line("Unstaged changes:"),
        Sides::Staged => page.line("Staged changes:"),
        Sides::Target(target) => page.line(&format!("Diff with {target}:")),
    }
    let mut patch = Patch::new(repository, &mut page, options.context_lines, options.names_only);
    match sides {
        Sides::Unstaged => patch.write_unstaged(unstaged::compare(repository, &paths, Purpose::Diff)?)?,
        Sides::Staged => patch.write(staged::compare(repository, staged::tree_of_head(repository)?, &paths)?)?,
        Sides::Target(target) => {
            repository.note_replacements();
            patch.write(if let Some(range) = Range::parse(target) {
                let old = start_of(repository, &range)?;
                trees::compare(repository, Some(old), revision::tree(repository, range.to)?, &paths)?
            } else {
                compare_with_disk(repository, revision::tree(repository, target)?, &paths)?
            })?;
        }
    }
    let revision = if let Sides::Target(target) = sides { Range::last_of(target) } else { "HEAD" };
    note_unmatched_paths(repository, &paths, revision)?;
    page.finish(NARROWING)
}

fn compare_with_disk(repository: &Repository, tree: Id, paths: &PathFilter) -> Result<Vec<Change>> {
    let staged = staged::compare(repository, Some(tree), paths)?;
    let mut unstaged = unstaged::compare(repository, paths, Purpose::Diff)?;
    // A file that `git add --intent-to-add` announced has no version in the index that could have been deleted.
    let index = repository.index()?;
    let is_only_announced = |path: &[u8]| index.entries_of(path).iter().any(|entry| entry.is_only_announced);
    unstaged.retain(|change| change.new.is_some() || !is_only_announced(&change.path));
    Ok(change::join(staged, unstaged))
}

fn start_of(repository: &Repository, range: &Range) -> Result<Id> {
    if !range.has_three_dots {
        return revision::tree(repository, range.from);
    }
    let from = revision::commit(repository, range.from)?;
    let to = revision::commit(repository, range.to)?;
    let bases = repository.library.merge_bases(from, to)?;
    match bases.first() {
        Some(base) => Ok(repository.commit(*base)?.tree),
        None if repository.is_shallow() => Err(Error::new(
            "This is a shallow clone, which has no common ancestor of the two commits. `git fetch --unshallow` gets \
            the older commits",
        )),
        None => Err(Error::new("The two commits have no common ancestor. Two dots compare them as they are")),
    }
}
