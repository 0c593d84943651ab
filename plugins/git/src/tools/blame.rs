//! Writes what `git blame` does, for as many lines as fit in a result.

use crate::diff::change::Version;
use crate::diff::contents::{self, looks_binary};
use crate::history::blame::{Blame, Origin};
use crate::history::dates::Moment;
use crate::history::revision;
use crate::history::tree::{Mode, look_up};
use crate::id::Id;
use crate::notes;
use crate::page::Page;
use crate::paths::{quote, within};
use crate::repository::Repository;
use crate::worktree::cleaning;
use crate::worktree::operation::Operations;
use result_budget::{Budget, excerpt};
use std::ops::Range;
use std::rc::Rc;
use toolbay_sdk::{Error, Result};

/// The shortest that the columns before a line can be.
const MIN_LABEL_BYTES: usize = 40;

pub struct Request<'a> {
    pub path: &'a str,
    pub revision: Option<&'a str>,
    pub start_line: usize,
    pub end_line: Option<usize>,
}

pub fn write(repository: &Repository, page: &mut Page, request: &Request) -> Result {
    let path = within(repository, request.path)?;
    let (origin, parents) = match request.revision {
        None if repository.working_tree().is_ok() => file_on_disk(repository, &path)?,
        revision => committed_file(repository, &path, revision.unwrap_or("HEAD"))?,
    };
    let contents = contents::read_whole(repository, &path, &origin.version)?;
    if looks_binary(&contents) {
        return Err(Error::new(
            "The file is binary, so it has no lines. The log, with the file in paths, has its history",
        ));
    }
    let lines = contents::lines(&contents);
    if lines.is_empty() {
        notes::add("The file is empty.");
        return Ok(());
    }
    let wanted = wanted_lines(request, lines.len())?;
    repository.note_replacements();
    if repository.config.text("blame.ignorerevsfile").is_some() {
        notes::add("blame.ignoreRevsFile is not applied, so the commits that it lists are named too.");
    }

    // Lines that cannot fit are not traced.
    let most = count_fitting(&lines[wanted.clone()], |_| MIN_LABEL_BYTES)?;
    let origins = Blame::run(repository, origin, &parents, wanted.start..wanted.start + most)?;
    let all_labels = labels(repository, &origins, &path, wanted.start)?;
    let count = count_fitting(&lines[wanted.start..][..most], |position| all_labels[position].len())?;
    // The columns are only as wide as the lines that are shown need.
    let labels = if count < most { labels(repository, &origins[..count], &path, wanted.start)? } else { all_labels };
    for (label, line) in labels.iter().zip(&lines[wanted.start..]) {
        page.write(label);
        page.write_bytes(line.strip_suffix(b"\n").unwrap_or(line));
        page.line("");
    }
    if origins[..count].iter().any(|origin| origin.commit.as_ref().is_some_and(|commit| commit.has_missing_parents)) {
        notes::add("This is a shallow clone, so a line that is marked ^ may be older than its commit.");
    }
    let last = wanted.start + count;
    // Where one long line overfills the page, the page's own note leads through the rest of that line first.
    if last < wanted.end && !page.is_full() {
        let total = lines.len();
        let next = format!("start_line={}{}", last + 1, if page.is_continued() { " and no offset" } else { "" });
        notes::add(&format!("This ends at line {last} of {total}. To read on, call again with {next}."));
    }
    Ok(())
}

/// Gives the file, and the commits that it may have its lines from.
fn file_on_disk(repository: &Repository, path: &[u8]) -> Result<(Origin, Vec<Id>)> {
    let mut parents = vec![revision::commit(repository, "HEAD")?];
    parents.extend(Operations(repository).merge_heads());
    let staged = repository.index()?.entries_of(path).first().map(Version::of_entry);
    let known = match staged {
        Some(version) if version.mode != Mode::Submodule => version,
        _ => match committed_file(repository, path, "HEAD") {
            Ok((origin, _)) => origin.version,
            Err(_) if cleaning::locate(repository, path)?.is_file() => {
                return Err(Error::new(
                    "This repository does not track the file, so it has no history. If the file is in a submodule, \
                    give that as repo_path",
                ));
            }
            Err(error) => return Err(error),
        },
    };
    if cleaning::locate(repository, path)?.symlink_metadata().is_err() {
        return Err(Error::new("The file is not in the working tree. Give a revision that has it, such as HEAD"));
    }
    let Some(id) = cleaning::hash(repository, path, Some(known.id))? else {
        return Err(Error::new(format!(
            "The file on disk cannot be used. Give a revision, such as HEAD.\n{}",
            notes::take()
        )));
    };
    let version = Version { id, is_on_disk: id != known.id, ..known };
    Ok((Origin { commit: None, path: path.to_vec(), version }, parents))
}

fn committed_file(repository: &Repository, path: &[u8], revision: &str) -> Result<(Origin, Vec<Id>)> {
    let commit = repository.commit(revision::commit(repository, revision)?)?;
    let name = excerpt(&quote(path)).into_owned();
    let version = match look_up(repository, commit.tree, path)? {
        Some((Mode::Folder | Mode::Submodule, _)) => {
            return Err(Error::new(format!("{name:?} is a folder. Give a file")));
        }
        Some((mode, id)) => Version::stored(mode, id),
        None => {
            return Err(Error::new(format!("{revision} has no {name}. A path starts at the top of the repository")));
        }
    };
    let parents = commit.parents.clone();
    Ok((Origin { commit: Some(commit), path: path.to_vec(), version }, parents))
}

/// The range counts from 0.
fn wanted_lines(request: &Request, total: usize) -> Result<Range<usize>> {
    let start = request.start_line;
    if start == 0 || start > total {
        return Err(Error::new(format!("start_line is {start}, and the file has the lines 1 to {total}")));
    }
    let end = request.end_line.unwrap_or(total);
    if end < start {
        return Err(Error::new(format!("end_line is {end}, which is before start_line")));
    }
    Ok(start - 1..end.min(total))
}

/// The first line counts even if it does not fit, and the page then cuts it.
fn count_fitting(lines: &[&[u8]], label_bytes: impl Fn(usize) -> usize) -> Result<usize> {
    let mut budget = Budget::for_result()?;
    let fits = |(position, line): &(usize, &&[u8])| {
        // A byte that is not UTF-8 takes four as an escape.
        let bytes: usize = line.utf8_chunks().map(|chunk| chunk.valid().len() + 4 * chunk.invalid().len()).sum();
        budget.take_measured(label_bytes(*position) + bytes + 1, 1)
    };
    Ok(lines.iter().enumerate().take_while(fits).count().max(1))
}

/// The columns before each line. `skipped` lines of the file come before the first.
fn labels(repository: &Repository, origins: &[Rc<Origin>], path: &[u8], skipped: usize) -> Result<Vec<String>> {
    let mut runs = Vec::new();
    for run in origins.chunk_by(Rc::ptr_eq) {
        runs.push((Columns::new(repository, &run[0])?, run.len()));
    }
    let widest =
        |column: fn(&Columns) -> &String| runs.iter().map(|(row, _)| column(row).chars().count()).max().unwrap_or(0);
    // The ids have one digit more than they need, which gives way to the mark of a first commit.
    let id_width = widest(|row| &row.short_id) + 1;
    let path_width = widest(|row| &row.path);
    let name_width = widest(|row| &row.author);
    let number_width = (skipped + origins.len()).to_string().len();
    let shows_paths = origins.iter().any(|origin| origin.path != path);

    let mut labels = Vec::new();
    for (Columns { marked_id, path, author, date, .. }, length) in &runs {
        let path = if shows_paths { format!(" {path:path_width$}") } else { String::new() };
        for _ in 0..*length {
            let number = skipped + labels.len() + 1;
            labels.push(format!("{marked_id:.id_width$}{path} ({author:name_width$} {date} {number:number_width$}) "));
        }
    }
    Ok(labels)
}

struct Columns {
    /// The whole id, after `^` if the commit has no parent.
    marked_id: String,
    short_id: String,
    path: String,
    author: String,
    date: String,
}

impl Columns {
    fn new(repository: &Repository, origin: &Origin) -> Result<Self> {
        let (id, mark, author, moment) = match &origin.commit {
            Some(commit) => {
                let author = commit.author(repository)?;
                (commit.id, if commit.parents.is_empty() { "^" } else { "" }, author.name, author.moment)
            }
            None => (Id::zero(repository.algorithm), "", "Not Committed Yet".to_owned(), Moment::now()),
        };
        Ok(Self {
            marked_id: format!("{mark}{id}"),
            short_id: repository.abbreviate(id),
            path: quote(&origin.path),
            author,
            date: moment.in_gits_form(),
        })
    }
}
