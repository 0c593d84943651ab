//! Measures what folders hold.

use super::open_files::{FileId, file_id};
use super::template::Template;
use cap_primitives::ambient_authority;
use cap_primitives::fs::{self as beneath, Metadata};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The unit in which disks give out space.
pub(super) const BLOCK: u64 = 4096;
/// How many of the folders above it a walk keeps open.
const MAX_OPEN_LEVELS: usize = 32;

/// What is inside some folders.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FolderSize {
    /// How many entries there are, other than folders.
    pub files: u64,
    /// The sum of their lengths.
    pub bytes: u64,
    /// What the files and the folders among them count for against `quota.disk`.
    pub charged: u64,
}

/// What a file or a folder of this length counts for: whole blocks, and at least one.
///
/// A hole counts like data, because it can be filled without the file getting longer.
pub(super) fn charge_for(length: u64) -> u64 {
    length.div_ceil(BLOCK).max(1).saturating_mul(BLOCK)
}

/// Walks a folder of any depth, without following symlinks in it. A folder that does not exist is empty. This blocks.
pub fn measure_folder(path: &Path) -> io::Result<FolderSize> {
    let mut size = FolderSize::default();
    add_folder(path, &mut size)?;
    Ok(size)
}

/// Like `measure_folder`, for all that these paths stand for with this tenant and any subject. Nothing counts twice.
pub fn measure_tenants_folders(paths: &[Template], tenant: &str) -> io::Result<FolderSize> {
    let mut folders: Vec<PathBuf> = Vec::new();
    for path in paths {
        let path = path.for_tenant(tenant);
        folders.extend(path.existing_folders().map_err(|error| naming(path.as_path(), &error))?);
    }
    // Whatever is inside a folder sorts directly after it.
    folders.sort();
    folders.dedup_by(|later, earlier| later.starts_with(earlier));

    let mut size = FolderSize::default();
    for folder in &folders {
        skip_if_out_of_reach(add_folder(folder, &mut size)).map_err(|error| naming(folder, &error))?;
    }
    Ok(size)
}

fn naming(folder: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{folder:?}: {error}"))
}

/// An entry may go during the walk, and one such as `lost+found` is closed to Toolbay and so to its plugins.
fn skip_if_out_of_reach<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// It goes from one open folder to the next, since a plugin can make a path that is too long to be named.
fn add_folder(path: &Path, size: &mut FolderSize) -> io::Result<()> {
    let top = match beneath::open_ambient_dir(path, ambient_authority()) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let mut current = Level::enter(top, size)?;
    let mut above: Vec<LevelAbove> = Vec::new();
    loop {
        if let Some(name) = current.unvisited.pop() {
            let entered = beneath::open_dir_nofollow(&current.folder, name.as_ref());
            let Some(inner) = skip_if_out_of_reach(entered.and_then(|inner| Level::enter(inner, size)))? else {
                continue;
            };
            above.push(LevelAbove::of(std::mem::replace(&mut current, inner))?);
            if let Some(far_above) = above.iter_mut().rev().nth(MAX_OPEN_LEVELS) {
                far_above.folder = None;
            }
        } else if let Some(parent) = above.pop() {
            current = parent.return_from(&current.folder)?;
        } else {
            return Ok(());
        }
    }
}

/// The folder that a walk is in.
struct Level {
    folder: File,
    /// The names of the folders in it that the walk has yet to enter.
    unvisited: Vec<OsString>,
}

/// A folder that a walk will come back to.
struct LevelAbove {
    /// It is closed while the walk is far below, so that no depth uses up the process's descriptors.
    folder: Option<File>,
    id: Option<FileId>,
    unvisited: Vec<OsString>,
}

impl Level {
    /// Counts what is directly in the folder.
    fn enter(folder: File, size: &mut FolderSize) -> io::Result<Self> {
        let mut unvisited = Vec::new();
        for entry in beneath::read_base_dir(&folder)? {
            let entry = entry?;
            let Some(metadata) = skip_if_out_of_reach(entry.metadata())? else { continue };
            size.charged = size.charged.saturating_add(charge_for(metadata.len()));
            if metadata.is_dir() {
                unvisited.push(entry.file_name());
            } else {
                size.files += 1;
                size.bytes = size.bytes.saturating_add(metadata.len());
            }
        }
        Ok(Self { folder, unvisited })
    }
}

impl LevelAbove {
    fn of(Level { folder, unvisited }: Level) -> io::Result<Self> {
        Ok(Self { id: file_id(&Metadata::from_file(&folder)?), folder: Some(folder), unvisited })
    }

    fn return_from(self, inner: &File) -> io::Result<Level> {
        if let Some(folder) = self.folder {
            return Ok(Level { folder, unvisited: self.unvisited });
        }
        let folder = beneath::open_parent_dir(inner, ambient_authority()).map_err(io::Error::other)?;
        if file_id(&Metadata::from_file(&folder)?) != self.id {
            return Err(io::Error::other("a folder in it was moved while it was being measured"));
        }
        Ok(Level { folder, unvisited: self.unvisited })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder_with(files: &[(&str, usize)]) -> tempfile::TempDir {
        let root = tempfile::TempDir::new().unwrap();
        for (name, length) in files {
            let path = root.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, vec![0; *length]).unwrap();
        }
        root
    }

    #[test]
    fn each_entry_counts_in_whole_blocks() {
        let root = folder_with(&[("empty", 0), ("inner/long", 4097)]);
        assert_eq!(measure_folder(root.path()).unwrap(), FolderSize { files: 2, bytes: 4097, charged: 4 * BLOCK });
        assert_eq!(measure_folder(&root.path().join("absent")).unwrap(), FolderSize::default());
    }

    #[cfg(unix)]
    #[test]
    fn a_symlink_is_not_followed() {
        let root = folder_with(&[("outside/large", 100_000), ("inside/small", 1)]);
        std::os::unix::fs::symlink("../outside", root.path().join("inside/link")).unwrap();
        assert_eq!(measure_folder(&root.path().join("inside")).unwrap().charged, 2 * BLOCK);
    }

    #[test]
    fn a_tenant_has_every_subjects_files_once_and_no_other_tenants() {
        let root = folder_with(&[("a/ann/f", 1), ("a/amy/f", 10), ("b/ann/f", 100), ("by/ann/a/f", 1000)]);
        let paths = ["{tenant}/{subject}", "{tenant}/ann", "by/{subject}/{tenant}", "absent/{subject}"];
        let paths = paths.map(|path| Template::new(root.path().join(path)).unwrap());
        assert_eq!(measure_tenants_folders(&paths, "a").unwrap().bytes, 1011);
    }

    #[test]
    fn folders_of_any_depth_are_measured_with_all_their_branches() {
        let root = tempfile::TempDir::new().unwrap();
        let mut path = root.path().to_owned();
        for _ in 0..300 {
            for branch in ["a", "z"] {
                std::fs::create_dir_all(path.join(branch)).unwrap();
                std::fs::write(path.join(branch).join("file"), "x").unwrap();
            }
            path.push("d");
        }
        let charged = (299 + 4 * 300) * BLOCK;
        assert_eq!(measure_folder(root.path()).unwrap(), FolderSize { files: 600, bytes: 600, charged });
    }
}
