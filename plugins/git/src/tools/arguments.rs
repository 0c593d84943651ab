//! What several tools do with their arguments.

use crate::diff::trees;
use crate::history::revision;
use crate::notes;
use crate::paths::PathFilter;
use crate::repository::Repository;
use toolbay_sdk::Result;

const UNMATCHED: &str = "No tracked file matches these paths, which start at the top of the repository";

/// The arguments that every tool with a patch takes.
pub struct Options {
    pub context_lines: usize,
    pub paths: Option<Vec<String>>,
    pub names_only: bool,
    pub offset: usize,
}

/// Some clients send an empty string for an argument that they leave out.
pub fn given(argument: Option<&str>) -> Option<&str> {
    argument.filter(|text| !text.is_empty())
}

/// A mistaken path would pass for one with no changes. So this names each one that the tool's work did not meet, and
/// that `revision` does not have either.
pub fn note_unmatched_paths(repository: &Repository, paths: &PathFilter, revision: &str) -> Result {
    for path in paths.unmet() {
        // A branch with no commits has no tree.
        let is_committed = match revision::tree(repository, revision) {
            Ok(tree) => trees::differ(repository, None, tree, &PathFilter::of_one(path))?,
            Err(_) => false,
        };
        if !is_committed {
            notes::add_about(UNMATCHED, path);
        }
    }
    Ok(())
}
