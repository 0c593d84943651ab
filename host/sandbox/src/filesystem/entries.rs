//! Opens and renames what is in a granted folder. Everything here blocks.

use super::drafts::draft_of;
use crate::folders::Ledger;
use cap_primitives::fs::{self as beneath, FollowSymlinks, OpenOptions};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use wasmtime_wasi::filesystem::{self, Descriptor, Dir};
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags};
use wasmtime_wasi::{FsPerms, OpenMode};

/// Tells Wasmtime's own file operations not to go to another thread.
pub(super) const BLOCKS_IN_PLACE: bool = true;

/// The arguments of `open-at`.
pub(super) struct OpenRequest {
    pub base: Dir,
    pub path: PathBuf,
    pub follow: FollowSymlinks,
    pub open: OpenFlags,
    pub access: DescriptorFlags,
}

impl OpenRequest {
    /// Whether it may make a file, or empty one.
    pub fn changes_folder(&self) -> bool {
        self.open.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE)
    }
}

/// The arguments of `rename-at`.
#[derive(Clone)]
pub(super) struct RenameRequest {
    pub from: Dir,
    pub old: PathBuf,
    pub to: Dir,
    pub new: PathBuf,
}

impl RenameRequest {
    /// What would be moved, if it may be.
    pub fn source(&self) -> Result<beneath::Metadata, ErrorCode> {
        if self.from.perms != FsPerms::ReadWrite || self.to.perms != FsPerms::ReadWrite {
            return Err(ErrorCode::NotPermitted);
        }
        let source = beneath::stat(&self.from.dir, &self.old, FollowSymlinks::No)?;
        if !source.is_file() && !source.is_dir() {
            return Err(ErrorCode::NotPermitted);
        }
        Ok(source)
    }
}

/// Opens only files and folders. It never blocks, as opening a FIFO or a device can.
pub(super) fn open_at(request: &OpenRequest) -> Result<Descriptor, ErrorCode> {
    let &OpenRequest { ref base, ref path, follow, open, access } = request;
    let changes = request.changes_folder();
    let write = changes || access.contains(DescriptorFlags::WRITE);
    let read = access.contains(DescriptorFlags::READ) || !access.contains(DescriptorFlags::WRITE);
    if write && base.perms != FsPerms::ReadWrite {
        return Err(ErrorCode::NotPermitted);
    }
    if changes && open.contains(OpenFlags::DIRECTORY) {
        return Err(ErrorCode::Invalid);
    }
    // Merely opening a device can have effects. The check after opening covers a swap in between.
    if beneath::stat(&base.dir, path, follow)
        .is_ok_and(|found| !found.is_file() && !found.is_dir() && !found.is_symlink())
    {
        return Err(ErrorCode::NotPermitted);
    }
    let mut options = OpenOptions::new();
    options
        .read(read)
        .write(write)
        .create(open.contains(OpenFlags::CREATE))
        .truncate(open.contains(OpenFlags::TRUNCATE));
    options.create_new(open.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE));
    options._cap_fs_ext_follow(follow)._cap_fs_ext_maybe_dir(true)._cap_fs_ext_nonblock(true);
    options._cap_fs_ext_sync(
        access.intersects(DescriptorFlags::FILE_INTEGRITY_SYNC | DescriptorFlags::DATA_INTEGRITY_SYNC),
    );
    let file = beneath::open(&base.dir, path, &options)?;

    if open.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE)
        && let Some(original) = draft_of(path)
        && let Ok(original) = beneath::stat(&base.dir, &original, FollowSymlinks::No)
        && original.is_file()
    {
        inherit(&file, &original)?;
    }

    let mut mode = OpenMode::empty();
    mode.set(OpenMode::READ, read);
    mode.set(OpenMode::WRITE, write);
    match file.metadata()?.file_type() {
        kind if kind.is_dir() => Ok(Descriptor::Dir(Dir::new(file, base.perms, mode, BLOCKS_IN_PLACE))),
        _ if open.contains(OpenFlags::DIRECTORY) => Err(ErrorCode::NotDirectory),
        kind if kind.is_file() => Ok(Descriptor::File(filesystem::File::new(file, base.perms, mode, BLOCKS_IN_PLACE))),
        _ => Err(ErrorCode::NotPermitted),
    }
}

/// With a `ledger`, the space of what it replaces is given back.
pub(super) fn rename_at(request: &RenameRequest, ledger: Option<&mut Ledger>) -> Result<(), ErrorCode> {
    let RenameRequest { from, old, to, new } = request;
    let source = request.source()?;
    let replaced = beneath::stat(&to.dir, new, FollowSymlinks::No).ok();
    if let Some(replaced) = &replaced
        && replaced.is_file()
        && source.is_file()
    {
        let mut options = OpenOptions::new();
        options.read(true)._cap_fs_ext_follow(FollowSymlinks::No)._cap_fs_ext_nonblock(true);
        inherit(&beneath::open(&from.dir, old, &options)?, replaced)?;
    }
    beneath::rename(&from.dir, old, &to.dir, new)?;
    if let Some(ledger) = ledger
        && let Some(replaced) = &replaced
    {
        ledger.count_replacement(&source, replaced);
    }
    Ok(())
}

/// WASI has no chmod, so a file that replaces another gets its mode and, where allowed, its owner.
#[cfg(unix)]
pub(super) fn inherit(file: &File, replaced: &beneath::Metadata) -> io::Result<()> {
    use beneath::MetadataExt;
    use std::os::unix::fs::{PermissionsExt, fchown};
    let _ =
        fchown(file, Some(replaced.uid()), Some(replaced.gid())).or_else(|_| fchown(file, None, Some(replaced.gid())));
    // Setuid and setgid go, as they do when a file is written to.
    file.set_permissions(PermissionsExt::from_mode(replaced.mode() & 0o777))
}

#[cfg(not(unix))]
pub(super) fn inherit(_: &File, _: &beneath::Metadata) -> io::Result<()> {
    Ok(())
}

/// Removes a file or a folder with `how`, and gives its space back.
pub(super) fn remove(
    ledger: &mut Ledger,
    base: &File,
    path: &Path,
    how: fn(&File, &Path) -> io::Result<()>,
) -> io::Result<()> {
    let before = beneath::stat(base, path, FollowSymlinks::No)?;
    how(base, path)?;
    ledger.count_removal(&before);
    Ok(())
}
