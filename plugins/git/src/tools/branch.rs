//! Lists branches as `git branch` does.

use crate::history::containment::Containment;
use crate::history::revision;
use crate::id::Id;
use crate::libgit2::Library;
use crate::notes;
use crate::page::Page;
use crate::repository::Repository;
use crate::tools::arguments::given;
use crate::worktree::operation::Operations;
use result_budget::excerpt;
use std::fs;
use toolbay_sdk::{Error, Result};

const LOCAL: &str = "refs/heads/";
const REMOTE: &str = "refs/remotes/";

pub fn write(
    repository: &Repository,
    page: &mut Page,
    branch_type: &str,
    contains: Option<&str>,
    not_contains: Option<&str>,
) -> Result {
    // Each folder of references comes with what its branches' names start with in the list.
    let folders: &[(&str, &str)] = match branch_type {
        "local" => &[(LOCAL, "")],
        "remote" => &[(REMOTE, "")],
        "all" => &[(LOCAL, ""), (REMOTE, "remotes/")],
        _ => {
            return Err(Error::new(format!(
                "branch_type is {:?}, and must be local, remote or all",
                excerpt(branch_type)
            )));
        }
    };
    let mut conditions = Vec::new();
    for (revision, is_wanted) in [(contains, true), (not_contains, false)] {
        if let Some(revision) = given(revision) {
            conditions.push((Containment::new(repository, revision::commit(repository, revision)?), is_wanted));
        }
    }
    if !conditions.is_empty() && repository.is_shallow() {
        notes::add("This is a shallow clone, so a branch may have the commit in history that is missing here.");
    }
    let mut is_listed = |tip: Option<Id>| -> Result<bool> {
        let Some(tip) = tip else { return Ok(false) };
        for (containment, is_wanted) in &mut conditions {
            if containment.is_in(tip)? != *is_wanted {
                return Ok(false);
            }
        }
        Ok(true)
    };

    let library = &repository.library;
    let current = library.symbolic_target("HEAD")?;
    if current.is_none() && branch_type != "remote" && is_listed(repository.head()?)? {
        page.line(&format!("* ({})", describe_detached_head(repository)?));
    }
    let checked_out = branches_in_worktrees(repository);
    for (folder, prefix) in folders {
        for name in library.references_in(folder)? {
            if page.is_full() || !is_listed(library.resolve(&name)?)? {
                continue;
            }
            let is_this = |other: &String| other.as_bytes() == name;
            let other_mark = if checked_out.iter().any(is_this) { "+ " } else { "  " };
            page.write(if current.iter().any(is_this) { "* " } else { other_mark });
            page.write(prefix);
            page.write_bytes(&name[folder.len()..]);
            if let Some(target) = library.symbolic_target(&name)? {
                page.write(" -> ");
                page.write(target.strip_prefix(LOCAL).or(target.strip_prefix(REMOTE)).unwrap_or(&target));
            }
            page.line("");
        }
    }
    if page.is_blank() {
        notes::add("There is no such branch.");
    }
    Ok(())
}

fn describe_detached_head(repository: &Repository) -> Result<String> {
    let operations = Operations(repository);
    if let Some(rebase) = operations.rebase() {
        return Ok(format!("no branch, rebasing {}", rebase.branch.unwrap_or("detached HEAD".to_owned())));
    }
    if let Some(branch) = operations.bisection() {
        return Ok(format!("no branch, bisect started on {branch}"));
    }
    Ok(operations.detachment()?.unwrap_or("no branch".to_owned()))
}

fn branches_in_worktrees(repository: &Repository) -> Vec<String> {
    let common = &repository.location.common_folder;
    let linked = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
    let mut folders: Vec<_> = linked.map(|entry| entry.path()).collect();
    if repository.config.flag("core.bare") != Some(true) {
        folders.push(common.clone());
    }
    folders.retain(|folder| *folder != repository.location.git_folder);
    folders.iter().filter_map(|folder| Library::open(folder, &[]).ok()?.symbolic_target("HEAD").ok()?).collect()
}
