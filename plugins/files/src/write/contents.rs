//! Writes and edits a file's text, without destroying what is not text.

use super::edit::{self, BOM, Edit};
use crate::disk::{At, Lock, OpenFile, paths};
use crate::read::encodings::{self, EXAMPLES, Utf8Check};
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
    paths::refuse_folder_path(given)?;
    let lock = Lock::take(&path)?;
    let mut encoding_note = None;
    // A PDF can be written as text, and whoever does that knows what the file is.
    if let Ok(mut file) = OpenFile::open(&path)
        && documents::Kind::of(content.as_bytes()) != Some(documents::Kind::Pdf)
    {
        let old_start = file.fill_buf().at(&path)?;
        refuse_document(old_start, &path)?;
        encoding_note = note_on_new_encoding(old_start, content);
    }
    lock.replace(content.as_bytes())?;

    let mut reply =
        Reply::new(format!("Successfully wrote to {given}")).with_notes(located.note()).with_notes(encoding_note);
    reply.notes.extend(located.note_if_new(given));
    if signatures::has_office_ending(&path) {
        reply.notes.push("It holds plain text, which Word and Excel do not open under this name.".to_owned());
    }
    Ok(reply)
}

/// Reading hides a file's encoding and its byte order mark, so whoever writes the text back may not know of them.
fn note_on_new_encoding(old_start: &[u8], content: &str) -> Option<String> {
    let mut check = Utf8Check::default();
    check.feed(old_start);
    if check.has_failed() || (signatures::seems_iso_2022_jp(old_start) && !content.is_ascii()) {
        return Some("The file was not UTF-8, and now is. edit_file would have kept its encoding.".to_owned());
    }
    if old_start.starts_with(BOM.as_bytes()) && !content.starts_with(BOM) {
        return Some(
            "The file had a byte order mark, and now has none. To keep it, begin content with U+FEFF.".to_owned(),
        );
    }
    None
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
    let bytes = encode_edited(&old, edited.text, encoding)?;
    if let Some(lock) = lock
        && is_changed
    {
        lock.replace(&bytes)?;
    }

    let mut reply = Reply::new(edited.diff.text).with_notes(located.note());
    if !is_changed {
        reply.notes.push("The edits change nothing. They keep line endings, which only write_file changes.".to_owned());
    }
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

/// The bytes of the new text, unless they would not read as that text.
fn encode_edited(old: &str, new: String, encoding: &'static Encoding) -> Result<Vec<u8>> {
    if encoding == UTF_8 {
        return Ok(new.into_bytes());
    }
    let name = encoding.name();
    let Some(bytes) = encodings::encode(&new, encoding) else {
        return Err(Error::new(format!(
            "Nothing was changed: newText has a character that {name} lacks. Use another."
        )));
    };
    // Any bytes pass for text in an encoding such as windows-1252, but such text hardly ever passes for UTF-8.
    let is_utf8 = |bytes: &[u8]| !bytes.is_ascii() && str::from_utf8(bytes).is_ok();
    let was_utf8 = encoding.is_ascii_compatible() && encodings::encode(old, encoding).is_some_and(|old| is_utf8(&old));
    if was_utf8 && str::from_utf8(&bytes).is_err() {
        return Err(Error::new(format!(
            "Nothing was changed: the file is UTF-8, and new text in {name} would damage it. Leave `encoding` out."
        )));
    }
    Ok(bytes)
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
    // UTF-16 without a mark is often valid UTF-8, and new text of another width would shift all that follows.
    if marked.or(declared).is_none() && memchr::memchr(0, &bytes).is_some() {
        return Err(Error::new(format!(
            "Nothing was changed: {} has NUL bytes, so it is binary, or else needs encoding=utf-16le or utf-16be. \
             encoding=utf-8 edits it as it is.",
            path.display()
        )));
    }
    if marked.or(declared).is_none() && signatures::seems_iso_2022_jp(&bytes) {
        return Err(Error::new(format!(
            "Nothing was changed: {} has the escape codes of ISO-2022-JP, so it needs encoding=iso-2022-jp. \
             encoding=utf-8 edits it as it is.",
            path.display()
        )));
    }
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
