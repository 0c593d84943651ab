//! The folders that the operator granted. `std::fs` works inside them.
//!
//! Outside them every path simply does not exist, and the host never hears of the attempt. Pass a
//! path through [`readable`] or [`writable`] first, so that the caller learns why.

use crate::{Error, HOSTED, Result};
use std::path::{Component, Path, PathBuf};
use wasip2::filesystem::{preopens, types::DescriptorFlags};

#[derive(Clone, Debug, PartialEq)]
pub struct Folder {
    pub path: PathBuf,
    pub writable: bool,
}

/// In a native test, the whole file system.
pub fn granted() -> Vec<Folder> {
    if !HOSTED {
        return vec![Folder { path: "/".into(), writable: true }];
    }
    let folders = preopens::get_directories().into_iter().map(|(descriptor, path)| Folder {
        path: path.into(),
        writable: descriptor.get_flags().is_ok_and(|flags| flags.contains(DescriptorFlags::MUTATE_DIRECTORY)),
    });
    folders.collect()
}

/// Makes a path absolute, and fails with the way to grant it unless the plugin may read there.
///
/// End the path with `/` if it names a folder, and a denial names that one and not its parent.
/// `~` is the user's home. A relative path starts at the first granted folder in which the most of it exists.
pub fn readable(path: impl AsRef<Path>) -> Result<PathBuf> {
    resolve(path.as_ref(), &granted(), false)
}

/// Like [`readable`], for a path that the plugin will change.
pub fn writable(path: impl AsRef<Path>) -> Result<PathBuf> {
    resolve(path.as_ref(), &granted(), true)
}

fn resolve(given: &Path, folders: &[Folder], write: bool) -> Result<PathBuf> {
    let path = match (given.strip_prefix("~"), std::env::var_os("HOME")) {
        (Ok(rest), Some(home)) => Path::new(&home).join(rest),
        (Ok(_), None) => given.into(),
        (Err(_), _) => {
            let depth = |folder: &&Folder| {
                given.ancestors().take_while(|part| folder.path.join(part).symlink_metadata().is_err()).count()
            };
            let best = folders.iter().min_by_key(|folder| (depth(folder), write && !folder.writable));
            best.map_or(given.into(), |folder| folder.path.join(given))
        }
    };
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    // The innermost folder is the one that `std::fs` goes through.
    let around = folders.iter().filter(|folder| normal.starts_with(&folder.path));
    if around.max_by_key(|folder| (&folder.path, folder.writable)).is_some_and(|folder| folder.writable || !write) {
        Ok(normal)
    } else {
        Err(denial(&normal, folders, write, given.to_string_lossy().ends_with('/')))
    }
}

fn denial(path: &Path, folders: &[Folder], write: bool, names_folder: bool) -> Error {
    let verb = if write { "write" } else { "read" };
    let plugin = std::env::args().next().unwrap_or_default();
    let mut message = format!("{plugin} may not {verb} {}\n", path.display());
    let names: Vec<_> = folders
        .iter()
        .map(|each| format!("{}{}", each.path.display(), if each.writable { "" } else { " (read only)" }))
        .collect();
    message += &format!("Granted folders: {}", if names.is_empty() { "none".into() } else { names.join(", ") });
    let folder = if names_folder { path } else { path.parent().unwrap_or(path) };
    if std::env::var_os("HOME").is_some_and(|home| Path::new(&home).starts_with(folder)) || folder == Path::new("~") {
        return Error::new(format!(
            "{message}\nThe home folder, and those above it, cannot be granted. Use a folder inside it."
        ));
    }
    let folder = folder.to_string_lossy().replace(char::is_control, "?");
    if let (Ok(remedy), Ok(folder)) =
        (std::env::var("TOOLBAY_GRANT"), shlex::try_quote(if folder.is_empty() { "DIR" } else { &folder }))
    {
        message += &format!("\n{}", remedy.replacen("{}", &format!("--{verb} {folder}"), 1));
    }
    Error::new(message)
}
