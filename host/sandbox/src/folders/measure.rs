//! Measures what folders hold.

use super::template::Template;
use cap_primitives::fs as beneath;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// The unit in which disks give out space.
pub(super) const BLOCK: u64 = 4096;
/// Each level that a walk is in holds files open.
const MAX_DEPTH: usize = 128;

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

/// Walks a folder, without following symlinks in it. A folder that does not exist is empty. This blocks.
pub fn measure_folder(path: &Path) -> io::Result<FolderSize> {
    let mut size = FolderSize::default();
    add_folder(path, &mut size)?;
    Ok(size)
}

/// Like `measure_folder`, for all that these paths stand for with this tenant and any subject. Nothing counts twice.
pub fn measure_tenants_folders(paths: &[Template], tenant: &str) -> io::Result<FolderSize> {
    let mut folders: Vec<PathBuf> = Vec::new();
    for path in paths {
        folders.extend(path.for_tenant(tenant).existing_folders()?);
    }
    // Whatever is inside a folder sorts directly after it.
    folders.sort();
    folders.dedup_by(|later, earlier| later.starts_with(earlier));

    let mut size = FolderSize::default();
    for folder in &folders {
        add_folder(folder, &mut size)?;
    }
    Ok(size)
}

fn add_folder(path: &Path, size: &mut FolderSize) -> io::Result<()> {
    match beneath::open_ambient_dir(path, cap_primitives::ambient_authority()) {
        Ok(folder) => add_entries(&folder, 0, size),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

/// It goes from one open folder to the next, since a plugin can make a path that is too long to be named.
fn add_entries(folder: &File, depth: usize, size: &mut FolderSize) -> io::Result<()> {
    if depth > MAX_DEPTH {
        return Err(io::Error::other(format!("they are nested more than {MAX_DEPTH} deep")));
    }
    for entry in beneath::read_base_dir(folder)? {
        match add_entry(folder, &entry?, depth, size) {
            // An entry may go during the walk, and one such as `lost+found` is closed to Toolbay and its plugins.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {}
            added => added?,
        }
    }
    Ok(())
}

fn add_entry(folder: &File, entry: &beneath::DirEntry, depth: usize, size: &mut FolderSize) -> io::Result<()> {
    let metadata = entry.metadata()?;
    size.charged = size.charged.saturating_add(charge_for(metadata.len()));
    if metadata.is_dir() {
        let inner = beneath::open_dir_nofollow(folder, entry.file_name().as_ref())?;
        return add_entries(&inner, depth + 1, size);
    }
    size.files += 1;
    size.bytes = size.bytes.saturating_add(metadata.len());
    Ok(())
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
    fn folders_that_are_too_deep_to_walk_are_an_error() {
        let root = folder_with(&[(&format!("{}file", "d/".repeat(MAX_DEPTH + 1)), 1)]);
        assert_eq!(measure_folder(root.path()).unwrap_err().to_string(), "they are nested more than 128 deep");
    }
}
