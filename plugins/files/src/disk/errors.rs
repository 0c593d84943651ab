//! Words a failed file operation for a model.

use std::io::{self, ErrorKind};
use std::path::Path;
use toolbay_sdk::{Error, Result};

pub trait At<T> {
    /// Gives a failure its cause in words, and the path that it is about.
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::new(format!("{}, '{}'", cause_of(&error), path.display())))
    }
}

pub fn cause_of(error: &io::Error) -> String {
    let cause = match error.kind() {
        ErrorKind::NotFound => "ENOENT: no such file or directory",
        ErrorKind::IsADirectory => "EISDIR: it is a directory",
        ErrorKind::NotADirectory => "ENOTDIR: a file stands where a directory is needed",
        ErrorKind::PermissionDenied => {
            "not permitted: it is protected, a special file, or behind a symlink that is absolute or leaves the granted folder"
        }
        _ => return error.to_string(),
    };
    cause.to_owned()
}
