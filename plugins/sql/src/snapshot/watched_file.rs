//! An open file that another program may change, replace or delete at any time.

use crate::system::{FileIdentity, read_at};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct WatchedFile {
    pub file: File,
    path: PathBuf,
    identity: FileIdentity,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub length: u64,
    pub modified: SystemTime,
}

impl WatchedFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self { identity: FileIdentity::of_file(&file)?, path: path.into(), file })
    }

    /// Opens the file that SQLite keeps beside a database, if it is there. One that is there and cannot be read is an
    /// error, because an answer without it could be stale.
    pub fn open_beside(database: &Path, suffix: &str) -> io::Result<Option<Self>> {
        let mut path = database.as_os_str().to_owned();
        path.push(suffix);
        match Self::open(path.as_ref()) {
            Ok(file) => Ok(Some(file)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(io::Error::new(error.kind(), format!("its {suffix} file cannot be opened: {error}"))),
        }
    }

    /// The file's first bytes, if it has that many.
    pub fn start<const N: usize>(&self) -> io::Result<Option<[u8; N]>> {
        let mut bytes = [0; N];
        Ok((read_at(&self.file, 0, &mut bytes)? == N).then_some(bytes))
    }

    pub fn stamp(&self) -> io::Result<Stamp> {
        let metadata = self.file.metadata()?;
        Ok(Stamp { length: metadata.len(), modified: metadata.modified()? })
    }

    pub fn is_still_at_its_path(&self) -> bool {
        FileIdentity::of_path(&self.path).is_ok_and(|identity| identity == self.identity)
    }
}

/// SQLite's files hold their numbers with the most significant byte first.
pub fn number_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_be_bytes(word_at(bytes, offset))
}

pub fn word_at(bytes: &[u8], offset: usize) -> [u8; 4] {
    bytes[offset..offset + 4].try_into().expect("the range is four bytes long")
}

pub fn is_page_size(size: u32) -> bool {
    size.is_power_of_two() && (512..=65536).contains(&size)
}
