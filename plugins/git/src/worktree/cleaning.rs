//! Turns a file on disk into what `git add` would store, without running any program.

use crate::diff::change::Change;
use crate::diff::contents::{BYTES_THAT_TELL_BINARY, MAX_FILE_BYTES, TOO_LARGE, looks_binary};
use crate::id::{Algorithm, Id};
use crate::libgit2::{Attribute, Hasher};
use crate::repository::Repository;
use crate::{files, notes};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use toolbay_sdk::Result;

const POINTER_START: &str = "version https://git-lfs.github.com/spec/v1\n";
const MAX_POINTER_BYTES: u64 = 1024;
const CHUNK_BYTES: usize = 256 << 10;

pub const UNREADABLE: &str = "These files cannot be read, so their contents are not compared";
const HIDDEN_LINK: &str = "The sandbox hides where an absolute symlink points, so these targets are not compared";
const FILTERED: &str = "Git passes these through a filter or a working-tree-encoding, which this plugin does not \
    apply, so their contents are not compared";

/// What Git does to a file besides converting its line ends.
#[derive(PartialEq)]
enum Filter {
    None,
    /// Git LFS stores a pointer, whose form is fixed, so its program is not needed.
    LargeFileStorage,
    Unknown,
}

/// Where this gives nothing, a note says why.
pub fn read(repository: &Repository, path: &[u8]) -> Result<Option<Vec<u8>>> {
    let file = locate(repository, path)?;
    let Ok(metadata) = fs::symlink_metadata(&file) else { return Ok(give_up(UNREADABLE, path)) };
    if metadata.is_symlink() {
        return Ok(match fs::read_link(&file) {
            Ok(target) => Some(target.into_os_string().into_encoded_bytes()),
            Err(_) => give_up(HIDDEN_LINK, path),
        });
    }
    let contents = match filter(repository, path)? {
        Filter::Unknown => return Ok(give_up(FILTERED, path)),
        Filter::LargeFileStorage => {
            return Ok(pointer_to(&file, metadata.len()).ok().or_else(|| give_up(UNREADABLE, path)));
        }
        Filter::None if metadata.len() > MAX_FILE_BYTES as u64 => return Ok(give_up(TOO_LARGE, path)),
        Filter::None => files::read(&file),
    };
    let Ok(contents) = contents else { return Ok(give_up(UNREADABLE, path)) };
    match repository.library.conversions(path)? {
        Some(conversions) => conversions.apply(&contents).map(Some),
        None => Ok(Some(contents)),
    }
}

/// The id that the file would get. `expected` is the one that it had. Where this gives nothing, a note says why.
pub fn hash(repository: &Repository, path: &[u8], expected: Option<Id>) -> Result<Option<Id>> {
    let file = locate(repository, path)?;
    if let Ok(metadata) = fs::symlink_metadata(&file)
        && metadata.is_file()
    {
        let filter = filter(repository, path)?;
        let is_large = filter == Filter::None && metadata.len() > MAX_FILE_BYTES as u64;
        if is_large || filter == Filter::Unknown {
            let hasher = Hasher::for_blob(repository.algorithm, metadata.len());
            let Ok(id) = hash_file(&file, hasher) else { return Ok(give_up(UNREADABLE, path)) };
            if Some(id) == expected || (is_large && is_stored_as_it_is(repository, path, &file)?) {
                return Ok(Some(id));
            }
        }
    }
    Ok(read(repository, path)?.map(|contents| {
        let mut hasher = Hasher::for_blob(repository.algorithm, contents.len() as u64);
        hasher.add(&contents);
        hasher.finish()
    }))
}

/// Fills in the id of a change's file on disk, if that is not known yet and can be.
pub fn hash_new_side(repository: &Repository, change: &mut Change) -> Result {
    if let Some(new) = &mut change.new
        && new.is_on_disk
        && new.id.is_zero()
    {
        new.id = hash(repository, &change.path, change.old.map(|old| old.id))?.unwrap_or(new.id);
    }
    Ok(())
}

pub fn locate(repository: &Repository, path: &[u8]) -> Result<PathBuf> {
    Ok(repository.working_tree()?.join(&*String::from_utf8_lossy(path)))
}

fn filter(repository: &Repository, path: &[u8]) -> Result<Filter> {
    if let Attribute::Value(encoding) = repository.library.attribute(path, c"working-tree-encoding")?
        && !encoding.replace('-', "").eq_ignore_ascii_case("utf8")
    {
        return Ok(Filter::Unknown);
    }
    // A filter is most often set up in the user's own config, which is out of sight.
    let Attribute::Value(name) = repository.library.attribute(path, c"filter")? else { return Ok(Filter::None) };
    if name == "lfs" && repository.location.common_folder.join("lfs").is_dir() {
        return Ok(Filter::LargeFileStorage);
    }
    Ok(Filter::Unknown)
}

fn is_stored_as_it_is(repository: &Repository, path: &[u8], file: &Path) -> Result<bool> {
    if repository.library.conversions(path)?.is_none() {
        return Ok(true);
    }
    let start = files::read_at(&File::open(file)?, 0, BYTES_THAT_TELL_BINARY)?;
    Ok(looks_binary(&start) && repository.library.attribute(path, c"text")? != Attribute::Set)
}

fn pointer_to(file: &Path, size: u64) -> io::Result<Vec<u8>> {
    if size < MAX_POINTER_BYTES {
        let contents = files::read(file)?;
        if contents.is_empty() || contents.starts_with(POINTER_START.as_bytes()) {
            return Ok(contents);
        }
    }
    let digest = hash_file(file, Hasher::new(Algorithm::Sha256))?;
    Ok(format!("{POINTER_START}oid sha256:{digest}\nsize {size}\n").into_bytes())
}

fn hash_file(file: &Path, mut hasher: Hasher) -> io::Result<Id> {
    let file = File::open(file)?;
    let mut offset = 0;
    loop {
        let chunk = files::read_at(&file, offset, CHUNK_BYTES)?;
        hasher.add(&chunk);
        if chunk.len() < CHUNK_BYTES {
            return Ok(hasher.finish());
        }
        offset += CHUNK_BYTES as u64;
    }
}

fn give_up<T>(reason: &str, path: &[u8]) -> Option<T> {
    notes::add_about(reason, path);
    None
}
