//! Turns what a caller names into objects.

use crate::history::commit::fields;
use crate::history::tree::{Mode, look_up};
use crate::id::Id;
use crate::libgit2::{Kind, RevisionFault};
use crate::paths::{quote, within};
use crate::repository::Repository;
use result_budget::excerpt;
use toolbay_sdk::{Error, Result};

/// Git takes no fewer digits for the start of an id.
const MIN_DIGITS_OF_ID: usize = 4;
const FORMS: &str = "Give one branch, tag or commit id, or a form such as HEAD~2. A diff or a log also takes A..B";

/// `from..to`, or `from...to`, which starts where the two parted.
pub struct Range<'a> {
    pub from: &'a str,
    pub to: &'a str,
    pub has_three_dots: bool,
}

impl<'a> Range<'a> {
    pub fn parse(revision: &'a str) -> Option<Self> {
        // No name of a branch has two dots, but a path or a search for a message can.
        let dots = find_outside_braces(revision, "..")?;
        if find_outside_braces(&revision[..dots], ":").is_some() {
            return None;
        }
        let after = &revision[dots + 2..];
        let or_head = |side: &'a str| if side.is_empty() { "HEAD" } else { side };
        let to = after.strip_prefix('.').unwrap_or(after);
        Some(Self { from: or_head(&revision[..dots]), to: or_head(to), has_three_dots: to.len() < after.len() })
    }

    /// Where a range ends. Any other revision stays as it is.
    pub fn last_of(revision: &'a str) -> &'a str {
        Self::parse(revision).map_or(revision, |range| range.to)
    }
}

/// Any object, such as `main~2`, `v1.0:src/lib.rs` or `:README.md`.
pub fn object(repository: &Repository, revision: &str) -> Result<Id> {
    match find_outside_braces(revision, ":") {
        Some(0) if !revision.starts_with(":/") => staged_file(repository, &revision[1..]),
        Some(colon) if colon > 0 => committed_file(repository, &revision[..colon], &revision[colon + 1..]),
        _ => repository.library.parse_revision(revision).map_err(|fault| unknown(repository, revision, fault)),
    }
}

pub fn commit(repository: &Repository, revision: &str) -> Result<Id> {
    match peel(repository, object(repository, revision)?)? {
        (Kind::Commit, id) => Ok(id),
        _ => Err(Error::new(format!("{} is not a commit", excerpt(revision)))),
    }
}

pub fn tree(repository: &Repository, revision: &str) -> Result<Id> {
    match peel(repository, object(repository, revision)?)? {
        (Kind::Commit, id) => Ok(repository.commit(id)?.tree),
        (Kind::Tree, id) => Ok(id),
        _ => Err(Error::new(format!("{} is a file. Name a commit, and give the file in paths", excerpt(revision)))),
    }
}

/// Follows tags to the object that they are for.
pub fn peel(repository: &Repository, mut id: Id) -> Result<(Kind, Id)> {
    loop {
        let (kind, _) = repository.kind_and_size(id)?;
        if kind != Kind::Tag {
            return Ok((kind, id));
        }
        id = tagged(&repository.object(id)?)?;
    }
}

pub fn tagged(tag: &[u8]) -> Result<Id> {
    fields(tag, "object").next().and_then(Id::from_hex).ok_or_else(|| Error::new("A tag is damaged"))
}

fn committed_file(repository: &Repository, revision: &str, path: &str) -> Result<Id> {
    let path = within(repository, path)?;
    let name = excerpt(&quote(&path)).into_owned();
    match look_up(repository, tree(repository, revision)?, &path)? {
        Some((Mode::Submodule, id)) => {
            Err(Error::new(format!("{name} is a submodule at the commit {id}. To look inside, give it as repo_path")))
        }
        Some((_, id)) => Ok(id),
        None => Err(Error::new(format!("{revision} has no {name}. A path starts at the top of the repository"))),
    }
}

/// `name` is a path, which may have a stage and a colon before it.
fn staged_file(repository: &Repository, name: &str) -> Result<Id> {
    let (stage, path) = match name.as_bytes() {
        [digit @ b'0'..=b'3', b':', ..] => (digit - b'0', &name[2..]),
        _ => (0, name),
    };
    let entries = repository.index()?.entries_of(&within(repository, path)?);
    let entry = entries.iter().find(|entry| entry.stage == stage).ok_or_else(|| {
        format!(
            "The index has no {} at stage {stage}. In a conflict, :1:PATH is the ancestor's version, :2:PATH is ours \
            and :3:PATH is theirs",
            excerpt(path)
        )
    })?;
    Ok(entry.id)
}

fn unknown(repository: &Repository, revision: &str, fault: RevisionFault) -> Error {
    let is_a_file = || repository.working_tree().is_ok_and(|top| top.join(revision).exists());
    let explanation = match fault {
        RevisionFault::Ambiguous if revision.len() >= MIN_DIGITS_OF_ID => {
            "is the start of several objects' ids. Give more digits".to_owned()
        }
        RevisionFault::Unreadable(cause) => format!("cannot be looked up: {cause}"),
        _ if !revision.is_empty() && is_a_file() => {
            "is a path, not a revision. Give it in paths, or write HEAD:PATH for its committed version".to_owned()
        }
        RevisionFault::Malformed => format!("is not understood as a revision. {FORMS}"),
        _ if revision.starts_with('-') => format!("is an option, and this plugin takes none of git's. {FORMS}"),
        _ => format!("names nothing in this repository. {}", why_missing(repository, revision)),
    };
    Error::new(format!("{:?} {explanation}", excerpt(revision)))
}

fn why_missing(repository: &Repository, revision: &str) -> &'static str {
    if revision.starts_with("HEAD") && repository.head() == Ok(None) {
        "The current branch has no commits yet"
    } else if revision.contains("@{u") {
        "The branch may have no upstream. The list of remote branches has their names"
    } else if repository.is_shallow() {
        "This is a shallow clone, and `git fetch --unshallow` gets its older commits"
    } else if revision.contains(['~', '^']) {
        "Either the name is unknown, or its history does not go back that far"
    } else {
        FORMS
    }
}

/// Braces hold free text, as in `main@{2024-01-15 14:30}`.
fn find_outside_braces(revision: &str, wanted: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (place, character) in revision.char_indices() {
        match character {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && revision[place..].starts_with(wanted) => return Some(place),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dots_between_revisions_make_a_range() {
        let parts = |text| Range::parse(text).map(|range| (range.from, range.to, range.has_three_dots));
        assert_eq!(parts("v1.0..main"), Some(("v1.0", "main", false)));
        assert_eq!(parts("main..."), Some(("main", "HEAD", true)));
        for single in ["v1.0", "HEAD:a..b", ":/wait...", "main^{/a..b}"] {
            assert_eq!(parts(single), None, "{single}");
        }
    }
}
