//! Writes and edits a file's text, without destroying what is not text.

use super::edit::{self, Edit};
use crate::disk::{At, Lock, OpenFile, paths};
use crate::read::encodings::{self, EXAMPLES};
use crate::read::signatures;
use crate::reply::{Reply, size_in_words};
use encoding_rs::{Encoding, UTF_8};
use result_budget::Budget;
use std::io::{BufRead, Read};
use std::path::Path;
use toolbay_sdk::{Error, Result};

/// An edit holds the text in memory several times over.
const MAX_EDITED_BYTES: u64 = 32 << 20;

pub fn write_file(given: &str, content: &str) -> Result<Reply> {
    let located = paths::writable(given)?.named_exactly()?.in_existing_folder()?;
    let path = located.file_to_replace()?;
    let lock = Lock::take(&path)?;
    // A PDF can be written as text, and whoever does that knows what the file is.
    if let Ok(mut file) = OpenFile::open(&path)
        && documents::Kind::of(content.as_bytes()) != Some(documents::Kind::Pdf)
    {
        refuse_document(file.fill_buf().at(&path)?, &path)?;
    }
    lock.replace(content.as_bytes())?;

    let mut reply = Reply::new(format!("Successfully wrote to {given}")).with_notes(located.note());
    if signatures::has_office_ending(&path) {
        reply.notes.push("It holds plain text, which Word and Excel do not open under this name.".to_owned());
    }
    Ok(reply)
}

pub fn edit_file(
    given: &str,
    edits: &[Edit],
    encoding: Option<&'static Encoding>,
    is_dry_run: bool,
    budget: Budget,
) -> Result<Reply> {
    let located = if is_dry_run { paths::readable(given)? } else { paths::writable(given)?.existing()? };
    let path = located.file_to_replace()?;
    let lock = if is_dry_run { None } else { Some(Lock::take(&path)?) };

    let (old, encoding) = read_for_editing(&path, encoding)?;
    let edited = edit::apply(&path.to_string_lossy(), &old, edits, budget)?;
    let is_changed = edited.text != old;
    let bytes =
        if encoding == UTF_8 { Some(edited.text.into_bytes()) } else { encodings::encode(&edited.text, encoding) };
    let bytes = bytes.ok_or_else(|| {
        format!("Nothing was changed: newText has a character that {} lacks. Use another.", encoding.name())
    })?;
    if let Some(lock) = lock
        && is_changed
    {
        lock.replace(&bytes)?;
    }

    let mut reply = Reply::new(edited.diff.text).with_notes(located.note());
    if let Some(line) = edited.diff.cut_at_line {
        reply.notes.push(if is_dry_run {
            format!("The diff is cut at line {line}. To see the rest, try the later edits on their own.")
        } else {
            format!(
                "Every edit was made, but the diff is cut. For the rest, call read_text_file with startLine={line}."
            )
        });
    }
    Ok(reply)
}

/// Text that was read from a document has none of its layout, pictures or formulas.
fn refuse_document(start: &[u8], path: &Path) -> Result {
    if documents::Kind::of(start).is_none() {
        return Ok(());
    }
    Err(Error::new(format!(
        "Nothing was changed: {} is a PDF, an Office file or an archive, which text would destroy. \
         Write the text under another name. If the file is to go, use delete_file first.",
        path.display()
    )))
}

/// The text, with its byte order mark, and the encoding that gives exactly the file's bytes again.
fn read_for_editing(path: &Path, declared: Option<&'static Encoding>) -> Result<(String, &'static Encoding)> {
    let mut file = OpenFile::open(path).at(path)?;
    refuse_document(file.fill_buf().at(path)?, path)?;
    let size = file.size().at(path)?;
    if size > MAX_EDITED_BYTES {
        return Err(Error::new(format!(
            "{} has {}, and a file of more than 32 MiB cannot be edited",
            path.display(),
            size_in_words(size)
        )));
    }
    let mut bytes = file.read_bytes(size).at(path)?;
    // The file may have grown since its size was taken.
    file.read_to_end(&mut bytes).at(path)?;
    let marked = encodings::marked(&bytes).at(path)?.map(|(encoding, _)| encoding);
    let encoding = marked.or(declared).unwrap_or(UTF_8);

    match encodings::decode_faithfully(bytes, encoding) {
        Some(text) => Ok((text, encoding)),
        None => Err(Error::new(format!(
            "{} is not {}, so an edit would damage it. Name its encoding in the `encoding` argument, such as {EXAMPLES}.",
            path.display(),
            encoding.name()
        ))),
    }
}
