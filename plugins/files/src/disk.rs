//! Reading and replacing files, with errors that name the path.

use std::fs::{self, File};
use std::hash::Hash;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use toolbay_sdk::{Error, Result};

const MAX_READ: u64 = 32 << 20;
/// A lock this old belongs to a call that was cancelled or killed.
const STALE_LOCK: Duration = Duration::from_secs(10);

pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let cause = match error.kind() {
                ErrorKind::NotFound => "ENOENT: no such file or directory".into(),
                _ if path.is_dir() && !matches!(error.kind(), ErrorKind::PermissionDenied) => "EISDIR: it is a directory".into(),
                ErrorKind::PermissionDenied => "not permitted: it is protected, a special file, or behind a symlink that is absolute or leaves the granted folder".into(),
                _ => error.to_string(),
            };
            Error::new(format!("{cause}, '{}'", path.display()))
        })
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let size = path.metadata().at(path)?.len();
    if size > MAX_READ {
        return Err(Error::new(format!(
            "{} has {size} bytes, and the limit is 32 MiB; read a part with `head` or `tail`",
            path.display()
        )));
    }
    fs::read(path).at(path)
}

pub trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

/// The byte order that a file of UTF-16 declares in its first two bytes.
fn utf16(start: &[u8]) -> Option<fn([u8; 2]) -> u16> {
    match start {
        [0xff, 0xfe, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}

/// Like `read`, with UTF-16 turned into UTF-8.
pub fn read_text(path: &Path) -> Result<Vec<u8>> {
    let bytes = read(path)?;
    let Some(unit) = utf16(&bytes) else { return Ok(bytes) };
    Ok(String::from_utf16_lossy(&Vec::from_iter(bytes[2..].as_chunks().0.iter().copied().map(unit))).into())
}

pub fn open_text(path: &Path) -> Result<Box<dyn Source>> {
    let mut file = BufReader::new(File::open(path).at(path)?);
    Ok(match utf16(file.fill_buf().at(path)?) {
        Some(_) => Box::new(Cursor::new(read_text(path)?)),
        None => Box::new(file),
    })
}

pub fn head(file: impl Source, count: usize) -> io::Result<Vec<u8>> {
    let lines = BufReader::new(file.take(MAX_READ)).split(b'\n').take(count);
    Ok(lines.collect::<io::Result<Vec<_>>>()?.join(&b'\n'))
}

pub fn tail(mut file: impl Source, count: usize) -> io::Result<Vec<u8>> {
    let (size, mut span) = (file.seek(SeekFrom::End(0))?, 64 << 10);
    loop {
        let mut end = Vec::new();
        file.seek(SeekFrom::Start(size.saturating_sub(span)))?;
        Read::by_ref(&mut file).take(span).read_to_end(&mut end)?;
        let breaks = (0..end.len().saturating_sub(1)).rev().filter(|at| end[*at] == b'\n');
        match { breaks }.nth(count - 1) {
            Some(before) => return Ok(end.split_off(before + 1)),
            None if span >= size.min(MAX_READ) => return Ok(end),
            None => span *= 2,
        }
    }
}

/// The right to replace one file. Without it, two edits at once would each undo the other.
pub struct Lock<'a> {
    path: &'a Path,
    marker: PathBuf,
}

impl<'a> Lock<'a> {
    pub fn take(path: &'a Path) -> Result<Self> {
        let mut name = std::hash::DefaultHasher::new();
        path.file_name().hash(&mut name);
        let marker = path.with_file_name(format!(".toolbay-{:x}.lock", std::hash::Hasher::finish(&name)));
        loop {
            match File::create_new(&marker) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return created.map(|_| Self { path, marker }).at(path),
            }
            let age = marker
                .metadata()
                .and_then(|found| found.modified())
                .map(|made| made.elapsed().unwrap_or_else(|ahead| ahead.duration()));
            if age.is_ok_and(|age| age > STALE_LOCK) {
                let _ = fs::remove_file(&marker);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// A reader sees all of the old contents or all of the new. The host carries the mode over.
    pub fn replace(self, contents: &[u8]) -> Result {
        // A rename would succeed even over a file that is read-only.
        if self.path.exists() {
            File::options().write(true).open(self.path).at(self.path)?;
        }
        // The host gives a file of this name the original's mode from the start. One that is there is a cancelled call's.
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let draft = if name.len() < 240 {
            self.path.with_file_name(format!(".{name}.toolbay-draft"))
        } else {
            self.marker.with_extension("draft")
        };
        let _ = fs::remove_file(&draft);
        let write = || {
            let mut file = File::create_new(&draft)?;
            // A lack of space is reported as that here, whereas a refused write is only an "I/O error".
            file.set_len(contents.len() as u64)?;
            file.write_all(contents)?;
            file.sync_all()?;
            fs::rename(&draft, self.path)
        };
        write().inspect_err(|_| _ = fs::remove_file(&draft)).at(self.path)
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.marker);
    }
}
