//! Words a failed file operation for a model.

use super::names;
use std::io::{self, ErrorKind};
use std::path::Path;
use toolbay_sdk::{Error, Result};

pub trait At<T> {
    /// Gives a failure its cause in words, and the path that it is about.
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| {
            if error.kind() == ErrorKind::PermissionDenied
                && let Some(why) = why_link_is_not_followed(path)
            {
                return Error::new(why);
            }
            Error::new(format!("{}, '{}'", cause_of(&error), path.display()))
        })
    }
}

/// Names the symlink in a path that the sandbox does not follow, if there is one.
fn why_link_is_not_followed(path: &Path) -> Option<String> {
    let is_denied = |part: &Path| part.metadata().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
    let link = path.ancestors().find(|part| part.is_symlink() && is_denied(part))?;
    Some(match link.read_link() {
        Ok(target) => format!(
            "not permitted: {} is a symlink to {}, which leaves the granted folder or is protected. \
             Use the target's own path, which must be in a granted folder.",
            link.display(),
            names::spelled_out(&target.to_string_lossy())
        ),
        // The sandbox does not tell a plugin an absolute target.
        Err(_) => format!(
            "not permitted: {} is a symlink to an absolute path, which a plugin can neither follow nor see. \
             Use the target's own path: look for it with search_files, or ask the user where the link leads.",
            link.display()
        ),
    })
}

pub fn cause_of(error: &io::Error) -> String {
    let cause = match error.kind() {
        ErrorKind::NotFound => "ENOENT: no such file or directory",
        ErrorKind::IsADirectory => "EISDIR: it is a directory",
        ErrorKind::NotADirectory => "ENOTDIR: a file stands where a directory is needed",
        ErrorKind::PermissionDenied => {
            "not permitted: it is protected, a special file, or behind a symlink that is absolute or leaves the granted folder"
        }
        ErrorKind::CrossesDevices => "they are on different disks. Write a copy there, and then delete the original",
        _ => {
            // The number is WASI's, and means something else on the user's system.
            let message = error.to_string();
            return message.split(" (os error ").next().unwrap_or_default().to_owned();
        }
    };
    cause.to_owned()
}
