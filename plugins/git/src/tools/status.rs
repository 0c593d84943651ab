//! Writes what `git status` does, without its hints about commands.

use crate::diff::change::{Change, ChangeKind};
use crate::diff::{renames, staged};
use crate::history::tree::Mode;
use crate::id::Id;
use crate::page::Page;
use crate::paths::{PathFilter, quote};
use crate::repository::Repository;
use crate::tools::arguments::note_unmatched_paths;
use crate::worktree::operation::Operations;
use crate::worktree::unstaged::{self, Purpose};
use crate::worktree::untracked;
use toolbay_sdk::Result;

pub fn write(repository: &Repository, page: &mut Page, paths: &PathFilter) -> Result {
    let staged = staged::compare(repository, staged::tree_of_head(repository)?, paths)?;
    let (unmerged, staged): (Vec<_>, Vec<_>) = staged.into_iter().partition(|change| change.is_unmerged);
    let staged = renames::find(repository, staged, "status")?;
    let mut unstaged = unstaged::compare(repository, paths, Purpose::Status)?;
    unstaged.retain(|change| !change.is_unmerged);
    let unstaged = renames::find(repository, unstaged, "status")?;
    let untracked = untracked::find(repository, paths)?;
    note_unmatched_paths(repository, paths, "HEAD")?;
    let head = repository.head()?;
    let operations = Operations(repository);

    page.line("Repository status:");
    write_branch(repository, page, head)?;
    for paragraph in operations.describe(!unmerged.is_empty())?.into_iter().chain(sparseness(repository)?) {
        page.line(&format!("{paragraph}\n"));
    }
    if head.is_none() {
        page.line("\nNo commits yet\n");
    }
    let conflicts: Vec<String> =
        unmerged.iter().map(|change| describe_conflict(repository, change)).collect::<Result<_>>()?;
    write_section(page, "Changes to be committed", staged.iter().map(describe));
    write_section(page, "Unmerged paths", conflicts.into_iter());
    write_section(page, "Changes not staged for commit", unstaged.iter().map(describe));
    write_section(page, "Untracked files", untracked.iter().flatten().map(|path| quote(path)));

    let can_commit = !staged.is_empty() || (unmerged.is_empty() && !operations.merge_heads().is_empty());
    let summary = match untracked {
        None if can_commit => "Untracked files not listed",
        Some(_) if can_commit => return Ok(()),
        _ if !unstaged.is_empty() || !unmerged.is_empty() => "no changes added to commit",
        Some(found) if !found.is_empty() => "nothing added to commit but untracked files present",
        Some(_) if head.is_some() => "nothing to commit, working tree clean",
        _ => "nothing to commit",
    };
    page.line(summary);
    Ok(())
}

fn write_branch(repository: &Repository, page: &mut Page, head: Option<Id>) -> Result {
    let Some(branch) = repository.library.symbolic_target("HEAD")? else {
        let operations = Operations(repository);
        page.line(&match operations.rebase() {
            Some(rebase) if rebase.is_interactive => format!("interactive rebase in progress; onto {}", rebase.onto),
            Some(rebase) => format!("rebase in progress; onto {}", rebase.onto),
            None => operations.detachment()?.unwrap_or("Not currently on any branch.".to_owned()),
        });
        return Ok(());
    };
    page.line(&format!("On branch {}", branch.trim_start_matches("refs/heads/")));
    if let Some(head) = head
        && let Some(upstream) = repository.library.upstream(&branch)
    {
        page.line(&format!("{}\n", describe_tracking(repository, head, &upstream)?));
    }
    Ok(())
}

fn describe_tracking(repository: &Repository, head: Id, upstream: &str) -> Result<String> {
    let name = upstream.strip_prefix("refs/remotes/").or(upstream.strip_prefix("refs/heads/")).unwrap_or(upstream);
    let Some(theirs) = repository.library.resolve(upstream)? else {
        return Ok(format!("Your branch is based on '{name}', but the upstream is gone."));
    };
    if theirs == head {
        return Ok(format!("Your branch is up to date with '{name}'."));
    }
    let ahead = repository.library.commits_between(&[theirs], &[head])?.len();
    let behind = repository.library.commits_between(&[head], &[theirs])?.len();
    let commits = |count| if count == 1 { "1 commit".to_owned() } else { format!("{count} commits") };
    Ok(match (ahead, behind) {
        (_, 0) => format!("Your branch is ahead of '{name}' by {}.", commits(ahead)),
        (0, _) => format!("Your branch is behind '{name}' by {}, and can be fast-forwarded.", commits(behind)),
        _ => format!(
            "Your branch and '{name}' have diverged,\n\
            and have {ahead} and {behind} different commits each, respectively."
        ),
    })
}

fn sparseness(repository: &Repository) -> Result<Option<String>> {
    let entries = &repository.index()?.entries;
    if repository.config.flag("core.sparsecheckout") != Some(true) || entries.is_empty() {
        return Ok(None);
    }
    let percent = 100 - 100 * entries.iter().filter(|entry| entry.is_left_out).count() / entries.len();
    Ok(Some(format!("You are in a sparse checkout with {percent}% of tracked files present.")))
}

fn write_section(page: &mut Page, title: &str, lines: impl Iterator<Item = String>) {
    let mut lines = lines.peekable();
    if lines.peek().is_none() {
        return;
    }
    page.line(&format!("{title}:"));
    for line in lines {
        page.line(&format!("\t{line}"));
    }
    page.line("");
}

fn describe(change: &Change) -> String {
    let label = match change.kind() {
        ChangeKind::Added => "new file:",
        ChangeKind::Deleted => "deleted:",
        ChangeKind::Modified | ChangeKind::Unmerged => "modified:",
        ChangeKind::Renamed => "renamed:",
        ChangeKind::Retyped => "typechange:",
    };
    let source = change.source.as_ref().map(|source| format!("{} -> ", quote(&source.path))).unwrap_or_default();
    let mut line = format!("{label:12}{source}{}", quote(&change.path));
    if let (Some(old), Some(new)) = (change.old, change.new)
        && new.mode == Mode::Submodule
        && new.is_on_disk
    {
        let states = [
            (old.id != new.id, "new commits"),
            (new.has_changed_files, "modified content"),
            (new.has_untracked_files, "untracked content"),
        ];
        let words: Vec<&str> = states.iter().filter(|(holds, _)| *holds).map(|(_, words)| *words).collect();
        line += &format!(" ({})", words.join(", "));
    }
    line
}

fn describe_conflict(repository: &Repository, change: &Change) -> Result<String> {
    let stages: Vec<u8> = repository.index()?.entries_of(&change.path).iter().map(|entry| entry.stage).collect();
    let label = match stages[..] {
        [1] => "both deleted:",
        [2] => "added by us:",
        [3] => "added by them:",
        [1, 2] => "deleted by them:",
        [1, 3] => "deleted by us:",
        [2, 3] => "both added:",
        _ => "both modified:",
    };
    Ok(format!("{label:17}{}", quote(&change.path)))
}
