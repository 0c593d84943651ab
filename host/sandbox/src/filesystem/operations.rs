//! The functions of `wasi:filesystem` that Toolbay replaces with stricter ones.

use super::preopens::open_granted;
use crate::instance::{Instance, State};
use cap_primitives::fs::{self as beneath, FollowSymlinks, OpenOptions};
use std::fs::File;
use std::io;
use std::path::Path;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::filesystem::{self, Descriptor, Dir};
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags, PathFlags};
use wasmtime_wasi::runtime::spawn_blocking;
use wasmtime_wasi::{FsPerms, OpenMode};

const TYPES: &str = "wasi:filesystem/types@0.2.12";
const PREOPENS: &str = "wasi:filesystem/preopens@0.2.12";

type Handle = Resource<Descriptor>;

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    // If Wasmtime moved to another version of WASI, guests would reach its functions and not these.
    for (interface, function) in [(TYPES, "[method]descriptor.open-at"), (PREOPENS, "get-directories")] {
        let taken = linker.instance(interface)?.func_wrap(function, |_, (): ()| Ok(())).is_err();
        wasmtime::ensure!(taken, "Wasmtime does not implement {interface}");
    }
    linker.allow_shadowing(true);
    linker.instance(PREOPENS)?.func_wrap_async("get-directories", |mut store, (): ()| {
        Box::new(async move { Ok((store.data_mut().directories().await?,)) })
    })?;

    let mut types = linker.instance(TYPES)?;
    types.func_wrap_async(
        "[method]descriptor.open-at",
        |mut store, (base, how, path, open, access): (Handle, _, String, _, _)| {
            Box::new(async move {
                let instance = store.data_mut();
                let opened = match instance.dir(&base)? {
                    Ok(base) => spawn_blocking(move || open_at(&base, how, path.as_ref(), open, access)).await,
                    Err(code) => Err(code),
                };
                Ok((match opened {
                    Ok(descriptor) => Ok(instance.table.push(descriptor)?),
                    Err(code) => Err(code),
                },))
            })
        },
    )?;
    types.func_wrap_async(
        "[method]descriptor.rename-at",
        |store, (from, old, to, new): (Handle, String, Handle, String)| {
            Box::new(async move {
                let from = store.data().dir(&from)?;
                let to = store.data().dir(&to)?;
                Ok((spawn_blocking(move || rename_at(&from?, old.as_ref(), &to?, new.as_ref())).await,))
            })
        },
    )?;
    // A symlink would mislead whatever opens it outside the sandbox, and a hard link can copy one.
    types.func_wrap("[method]descriptor.symlink-at", |store, _: (Handle, String, String)| {
        Ok((store.data().refuse_link(),))
    })?;
    types.func_wrap("[method]descriptor.link-at", |store, _: (Handle, PathFlags, String, Handle, String)| {
        Ok((store.data().refuse_link(),))
    })?;
    linker.allow_shadowing(false);
    Ok(())
}

impl Instance {
    async fn directories(&mut self) -> wasmtime::Result<Vec<(Handle, String)>> {
        if self.preopens.is_none() && !self.call.terms.grants.folders.is_empty() {
            let call = self.call.clone();
            let has_writable = call.terms.grants.folders.iter().any(|folder| folder.write);
            let may_write = has_writable && call.allow_side_effects().await;
            self.preopens = Some(spawn_blocking(move || open_granted(&call, may_write)).await);
        }
        let preopens = self.preopens.iter().flatten().cloned();
        preopens.map(|(dir, at)| Ok((self.table.push(Descriptor::Dir(dir))?, at))).collect()
    }

    fn dir(&self, handle: &Handle) -> wasmtime::Result<Result<Dir, ErrorCode>> {
        Ok(match self.table.get(handle)? {
            Descriptor::Dir(dir) => Ok(dir.clone()),
            Descriptor::File(_) => Err(ErrorCode::NotDirectory),
        })
    }

    fn refuse_link(&self) -> Result<(), ErrorCode> {
        self.call.refuse(format!("{} may not create links, and no grant allows it", self.call.terms.plugin));
        Err(ErrorCode::NotPermitted)
    }
}

/// Opens only files and folders. It never blocks, as opening a FIFO or a device can.
fn open_at(
    base: &Dir,
    how: PathFlags,
    path: &Path,
    open: OpenFlags,
    access: DescriptorFlags,
) -> Result<Descriptor, ErrorCode> {
    let changes = open.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
    let write = changes || access.contains(DescriptorFlags::WRITE);
    let read = access.contains(DescriptorFlags::READ) || !access.contains(DescriptorFlags::WRITE);
    if write && base.perms != FsPerms::ReadWrite {
        return Err(ErrorCode::NotPermitted);
    }
    if changes && open.contains(OpenFlags::DIRECTORY) {
        return Err(ErrorCode::Invalid);
    }
    let follow = FollowSymlinks::follow(how.contains(PathFlags::SYMLINK_FOLLOW));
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
        kind if kind.is_dir() => Ok(Descriptor::Dir(Dir::new(file, base.perms, mode, false))),
        _ if open.contains(OpenFlags::DIRECTORY) => Err(ErrorCode::NotDirectory),
        kind if kind.is_file() => Ok(Descriptor::File(filesystem::File::new(file, base.perms, mode, false))),
        _ => Err(ErrorCode::NotPermitted),
    }
}

/// `.NAME.toolbay-draft` is a draft of `NAME`, and must be as private from its first byte.
fn draft_of(path: &Path) -> Option<std::path::PathBuf> {
    Some(path.with_file_name(path.file_name()?.to_str()?.strip_prefix('.')?.strip_suffix(".toolbay-draft")?))
}

fn rename_at(from: &Dir, old: &Path, to: &Dir, new: &Path) -> Result<(), ErrorCode> {
    if from.perms != FsPerms::ReadWrite || to.perms != FsPerms::ReadWrite {
        return Err(ErrorCode::NotPermitted);
    }
    let source = beneath::stat(&from.dir, old, FollowSymlinks::No)?;
    if !source.is_file() && !source.is_dir() {
        return Err(ErrorCode::NotPermitted);
    }
    if let Ok(replaced) = beneath::stat(&to.dir, new, FollowSymlinks::No)
        && replaced.is_file()
        && source.is_file()
    {
        let mut options = OpenOptions::new();
        options.read(true)._cap_fs_ext_follow(FollowSymlinks::No)._cap_fs_ext_nonblock(true);
        inherit(&beneath::open(&from.dir, old, &options)?, &replaced)?;
    }
    Ok(beneath::rename(&from.dir, old, &to.dir, new)?)
}

/// WASI has no chmod, so a file that replaces another gets its mode and, where allowed, its owner.
#[cfg(unix)]
fn inherit(file: &File, replaced: &beneath::Metadata) -> io::Result<()> {
    use beneath::MetadataExt;
    use std::os::unix::fs::{PermissionsExt, fchown};
    let _ =
        fchown(file, Some(replaced.uid()), Some(replaced.gid())).or_else(|_| fchown(file, None, Some(replaced.gid())));
    // Setuid and setgid go, as they do when a file is written to.
    file.set_permissions(PermissionsExt::from_mode(replaced.mode() & 0o777))
}

#[cfg(not(unix))]
fn inherit(_: &File, _: &beneath::Metadata) -> io::Result<()> {
    Ok(())
}
