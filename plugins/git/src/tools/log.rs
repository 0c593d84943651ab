//! Lists commits, in the layout of `mcp-server-git`.

use crate::history::dates::{self, Bound};
use crate::history::revision::Range;
use crate::history::walk::Walk;
use crate::notes;
use crate::page::Page;
use crate::paths::PathFilter;
use crate::repository::Repository;
use crate::tools::arguments::{given, note_unmatched_paths};
use toolbay_sdk::Result;

pub struct Query<'a> {
    pub revision: Option<&'a str>,
    pub paths: PathFilter,
    pub start: Option<&'a str>,
    pub end: Option<&'a str>,
    pub author: Option<&'a str>,
    pub message: Option<&'a str>,
    pub skip: usize,
    pub max_count: usize,
}

pub fn write(repository: &Repository, page: &mut Page, query: &Query) -> Result {
    let start = given(query.start).map_or(Ok(i64::MIN), |text| dates::parse(text, Bound::Start))?;
    let end = given(query.end).map_or(Ok(i64::MAX), |text| dates::parse(text, Bound::End))?;
    let wanted_author = given(query.author).map(str::to_lowercase);
    let wanted_message = given(query.message).map(str::to_lowercase);

    page.line("Commit history:");
    if given(query.revision).is_none() && repository.head()?.is_none() {
        notes::add("The current branch has no commits yet.");
        return Ok(());
    }
    repository.note_replacements();
    let revision = given(query.revision).unwrap_or("HEAD");
    let mut walk = Walk::new(repository, revision, &query.paths, start)?;
    let mut matches = 0;
    while matches < query.skip.saturating_add(query.max_count) && !page.is_full() {
        let Some(commit) = walk.next_commit()? else { break };
        if commit.seconds > end {
            continue;
        }
        if let Some(wanted) = &wanted_message
            && !String::from_utf8_lossy(&commit.message()).to_lowercase().contains(wanted)
        {
            continue;
        }
        let author = commit.author(repository)?;
        if let Some(wanted) = &wanted_author
            && !format!("{} <{}>", author.name, author.email).to_lowercase().contains(wanted)
        {
            continue;
        }
        matches += 1;
        if matches <= query.skip {
            continue;
        }
        if matches > query.skip + 1 {
            page.line("");
        }
        let date = author.moment.in_pythons_form();
        page.write(&format!("Commit: {}\nAuthor: {}\nDate: {date}\nMessage: ", commit.id, author.name));
        page.write_bytes(&commit.message());
        page.line("");
    }
    if walk.has_met_missing_parents {
        notes::add("This is a shallow clone, so older commits are missing. `git fetch --unshallow` gets them.");
    }
    note_unmatched_paths(repository, &query.paths, Range::last_of(revision))
}
