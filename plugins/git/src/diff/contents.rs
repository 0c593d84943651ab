//! The bytes of one side of a change.

use crate::diff::change::Version;
use crate::history::tree::Mode;
use crate::libgit2::{Attribute, Object};
use crate::notes;
use crate::repository::Repository;
use crate::worktree::cleaning;
use std::ops::Deref;
use toolbay_sdk::{Error, Result};

/// Two versions of this size, and what it takes to compare them, fit in the default memory.
pub const MAX_FILE_BYTES: usize = 32 << 20;
const MAX_FILE_LINES: usize = 1_000_000;
pub const TOO_LARGE: &str = "The contents of files over 32 MiB or a million lines are left out";
/// Git takes a file for binary if it has a NUL within this many bytes.
pub const BYTES_THAT_TELL_BINARY: usize = 8000;

pub enum Contents {
    Stored(Object),
    Made(Vec<u8>),
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Stored(object) => object,
            Self::Made(bytes) => bytes,
        }
    }
}

/// Where this gives nothing, a note says why.
pub fn read(repository: &Repository, path: &[u8], version: &Version) -> Result<Option<Contents>> {
    let Some(contents) = load(repository, path, version)? else { return Ok(None) };
    if memchr::memchr_iter(b'\n', &contents).count() > MAX_FILE_LINES {
        notes::add_about(TOO_LARGE, path);
        return Ok(None);
    }
    Ok(Some(contents))
}

fn load(repository: &Repository, path: &[u8], version: &Version) -> Result<Option<Contents>> {
    if version.mode == Mode::Submodule {
        let mark = if version.has_changed_files { "-dirty" } else { "" };
        return Ok(Some(Contents::Made(format!("Subproject commit {}{mark}\n", version.id).into_bytes())));
    }
    if version.is_on_disk {
        return Ok(cleaning::read(repository, path)?.map(Contents::Made));
    }
    if repository.kind_and_size(version.id)?.1 > MAX_FILE_BYTES {
        notes::add_about(TOO_LARGE, path);
        return Ok(None);
    }
    Ok(Some(Contents::Stored(repository.object(version.id)?)))
}

/// Like [`read`], for a tool that can do nothing without the contents.
pub fn read_whole(repository: &Repository, path: &[u8], version: &Version) -> Result<Contents> {
    read(repository, path, version)?.ok_or_else(|| Error::new(format!("The file cannot be read.\n{}", notes::take())))
}

pub fn looks_binary(contents: &[u8]) -> bool {
    memchr::memchr(0, &contents[..contents.len().min(BYTES_THAT_TELL_BINARY)]).is_some()
}

/// The `diff` attribute can overrule what the contents look like.
pub fn is_binary(repository: &Repository, path: &[u8], contents: &[u8]) -> Result<bool> {
    let declared = match repository.library.attribute(path, c"diff")? {
        Attribute::Set => Some(false),
        Attribute::Unset => Some(true),
        Attribute::Unspecified => None,
        Attribute::Value(driver) => {
            if ["textconv", "command"]
                .iter()
                .any(|key| repository.config.text(&format!("diff.{driver}.{key}")).is_some())
            {
                notes::add_about("These are compared as they are stored, since their diff driver is a program", path);
            }
            repository.config.flag(&format!("diff.{driver}.binary"))
        }
    };
    Ok(declared.unwrap_or_else(|| looks_binary(contents)))
}

/// Each line keeps its line end.
pub fn lines(contents: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::new();
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', contents) {
        lines.push(&contents[start..=end]);
        start = end + 1;
    }
    if start < contents.len() {
        lines.push(&contents[start..]);
    }
    lines
}
