//! Finds the files that a call names, and tells SQLite databases from the others.

use crate::names::{choices, short_list};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use toolbay_sdk::{Error, Result, folders};

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const DATABASE_ENDINGS: [&str; 6] = ["db", "db3", "s3db", "sqlite", "sqlite3", "sqlitedb"];
const COMPANION_SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];
const MAX_SYMLINKS: usize = 40;
/// A hint is not worth reading a huge folder for.
const MAX_ENTRIES_LOOKED_AT: usize = 5000;

pub enum Found {
    Database {
        given: PathBuf,
        /// With symlinks followed, since that is where SQLite keeps the log.
        real: PathBuf,
    },
    TableFile(PathBuf),
}

pub fn find(given: &str) -> Result<Found> {
    let path = folders::readable(given)?;
    let real = follow_symlinks(&path)?;
    let cannot_read = |reason: &str| Error::new(format!("Cannot read {}: {reason}", path.display()));
    let start = match read_start(&real) {
        Ok(start) => start,
        Err(_) if real.is_dir() => {
            return Err(cannot_read(&format!("it is a folder. Its data files: {}", short_list(&data_files_in(&real)))));
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let others = choices(&name, data_files_in(path.parent().unwrap_or(&path)));
            return Err(cannot_read(&format!("there is no such file. The data files in its folder: {others}")));
        }
        Err(error) if error.raw_os_error() == Some(libc::EPERM) && path.ancestors().any(Path::is_symlink) => {
            return Err(cannot_read(
                "a symlink is followed only if it is relative and stays inside its granted folder. \
                 Name the file that it leads to.",
            ));
        }
        Err(error) => return Err(cannot_read(&error.to_string())),
    };
    if start == SQLITE_MAGIC || (start.is_empty() && has_database_ending(&path)) {
        return Ok(Found::Database { given: path, real });
    }
    if has_database_ending(&path) {
        return Err(cannot_read(
            "it does not begin as a SQLite database does. It is of another kind, or it is encrypted, \
             in which case its own program must export a plain copy.",
        ));
    }
    let text = path.to_string_lossy();
    if let Some(database) = COMPANION_SUFFIXES.iter().find_map(|suffix| text.strip_suffix(suffix)) {
        return Err(cannot_read(&format!(
            "it is part of the database {database}. Name that, and this is read with it."
        )));
    }
    Ok(Found::TableFile(path))
}

/// A sentence on the files that a call could name.
pub fn hint() -> String {
    let granted = folders::granted();
    if granted.is_empty() {
        let advice = std::env::var("TOOLBAY_GRANT").unwrap_or_default().replacen("{}", "--read DIR", 1);
        return format!("No folder is granted. {advice}");
    }
    let mut paths = Vec::new();
    for folder in &granted {
        paths.extend(data_files_in(&folder.path).iter().map(|name| folder.path.join(name).display().to_string()));
    }
    let folders: Vec<String> = granted.iter().map(|folder| folder.path.display().to_string()).collect();
    format!("Granted folders: {}. Data files directly in them: {}.", short_list(&folders), short_list(&paths))
}

fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(path)?.take(SQLITE_MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start)
}

fn follow_symlinks(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_SYMLINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        // A relative target keeps its `..`, because the folder that it starts from may be a symlink too.
        path = if target.is_absolute() { folders::readable(target)? } else { path.with_file_name(target) };
    }
    Ok(path)
}

fn has_database_ending(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
    DATABASE_ENDINGS.iter().any(|known| ending == *known)
}

fn data_files_in(folder: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_ENTRIES_LOOKED_AT) {
        let path = entry.path();
        if has_database_ending(&path) || table_files::has_table_ending(&path) {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names.sort();
    names
}
