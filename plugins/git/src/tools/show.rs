//! Shows a commit with its patch, a tag, a folder or a file.

use crate::diff::contents::looks_binary;
use crate::diff::patch::{NARROWING, Patch};
use crate::diff::trees;
use crate::history::commit::{self, Commit, Person};
use crate::history::revision::{self, Range};
use crate::history::tree::{Mode, look_up};
use crate::id::Id;
use crate::libgit2::Kind;
use crate::notes;
use crate::page::Page;
use crate::paths::{PathFilter, quote};
use crate::repository::Repository;
use crate::tools::arguments::{Options, note_unmatched_paths};
use toolbay_sdk::{Error, Output, Result};

/// A file is unpacked whole, beside the version that it is stored as a difference from.
const MAX_FILE_BYTES: usize = 64 << 20;

pub fn run(repository: &Repository, revision: &str, options: Options) -> Result<Output> {
    if Range::parse(revision).is_some() {
        return Err(Error::new(
            "This shows one thing. For a range, the log lists its commits and the diff has its changes",
        ));
    }
    repository.note_replacements();
    let mut page = Page::new(options.offset)?;
    let mut id = revision::object(repository, revision)?;
    loop {
        match repository.kind_and_size(id)? {
            (Kind::Tag, _) => id = write_tag(&mut page, &repository.object(id)?)?,
            (Kind::Commit, _) => {
                write_commit(repository, &mut page, &repository.commit(id)?, options)?;
                return page.finish(NARROWING);
            }
            (Kind::Tree, _) => {
                for entry in repository.tree(id)?.entries() {
                    page.write(&quote(entry.name));
                    page.line(if entry.mode == Mode::Folder { "/" } else { "" });
                }
                return page.finish("");
            }
            (Kind::Blob, size) => {
                write_file(repository, &mut page, id, size)?;
                return page.finish("");
            }
        }
    }
}

/// Gives the object that the tag is for.
fn write_tag(page: &mut Page, tag: &[u8]) -> Result<Id> {
    page.write("tag ");
    page.write_bytes(commit::fields(tag, "tag").next().unwrap_or_default());
    page.line("");
    if let Some(tagger) = commit::fields(tag, "tagger").next() {
        write_person(page, "Tagger", &Person::parse(tagger));
    }
    page.line("");
    page.write_bytes(commit::message(tag));
    page.line("");
    revision::tagged(tag)
}

fn write_commit(repository: &Repository, page: &mut Page, commit: &Commit, options: Options) -> Result {
    page.line(&format!("commit {}", commit.id));
    if commit.parents.len() > 1 {
        let parents: Vec<String> = commit.parents.iter().map(|id| repository.abbreviate(*id)).collect();
        page.line(&format!("Merge: {}", parents.join(" ")));
        notes::add("This is a merge. Its changes are those from its first parent.");
    }
    if commit.has_missing_parents {
        notes::add("This is a shallow clone that lacks this commit's parent, so every file shows as new.");
    }
    write_person(page, "Author", &commit.author(repository)?);
    write_message(page, "\n", &commit.message());
    if let Some(note) = note_on(repository, commit.id)? {
        write_message(page, "\nNotes:\n", &repository.object(note)?);
    }

    let paths = PathFilter::new(repository, options.paths)?;
    let parent = commit.parents.first().map(|id| repository.commit(*id)).transpose()?;
    let changes = trees::compare(repository, parent.map(|parent| parent.tree), commit.tree, &paths)?;
    note_unmatched_paths(repository, &paths, &commit.id.to_string())?;
    if !changes.is_empty() {
        page.line("");
    }
    Patch::new(repository, page, options.context_lines, options.names_only).write(changes)
}

/// The blob that `git notes` attached to a commit. Its path is the commit's id, with a slash after some first pairs of
/// digits.
fn note_on(repository: &Repository, commit: Id) -> Result<Option<Id>> {
    let Some(notes) = repository.library.resolve("refs/notes/commits")? else { return Ok(None) };
    let mut folder = repository.commit(notes)?.tree;
    let mut rest = commit.to_string();
    while rest.len() > 2 {
        if let Some((Mode::File, note)) = look_up(repository, folder, rest.as_bytes())? {
            return Ok(Some(note));
        }
        let Some((Mode::Folder, inner)) = look_up(repository, folder, &rest.as_bytes()[..2])? else { break };
        folder = inner;
        rest.drain(..2);
    }
    Ok(None)
}

fn write_person(page: &mut Page, role: &str, person: &Person) {
    page.line(&format!("{role}: {} <{}>\nDate:   {}", person.name, person.email, person.moment.in_gits_form()));
}

fn write_message(page: &mut Page, heading: &str, message: &[u8]) {
    let lines = message.trim_ascii_end().split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
    for (number, line) in lines.skip_while(|line| line.is_empty()).enumerate() {
        if number == 0 {
            page.write(heading);
        }
        page.write("    ");
        page.write_bytes(line);
        page.line("");
    }
}

fn write_file(repository: &Repository, page: &mut Page, id: Id, size: usize) -> Result {
    if size > MAX_FILE_BYTES {
        return Err(Error::new(format!("The file has {size} bytes, and the limit is {MAX_FILE_BYTES}")));
    }
    let contents = repository.object(id)?;
    if looks_binary(&contents) {
        return Err(Error::new(format!(
            "The file is binary, so it is not shown. It has {size} bytes, and its id is {id}"
        )));
    }
    if contents.is_empty() {
        notes::add("The file is empty.");
    }
    page.write_bytes(&contents);
    Ok(())
}
