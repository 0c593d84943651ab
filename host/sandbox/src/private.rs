//! Folders and files that only their user may read.

use anyhow::Context;
use std::io::Write;
use std::path::Path;

/// Creates `folder` if need be, and makes sure that no other user can reach into it.
pub fn folder(folder: &Path) -> anyhow::Result<()> {
    let secure = || -> anyhow::Result<()> {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, PermissionsExt};
            let metadata = folder.metadata()?;
            anyhow::ensure!(metadata.uid() == rustix::process::geteuid().as_raw(), "it belongs to another user");
            // Tightening the mode would not undo what others may have put there.
            anyhow::ensure!(
                metadata.mode() & 0o002 == 0,
                "other users can write to it; delete it, or check it and run `chmod 700`"
            );
            if metadata.mode() & 0o077 != 0 {
                std::fs::set_permissions(folder, PermissionsExt::from_mode(0o700))?;
            }
        }
        Ok(())
    };
    secure().with_context(|| format!("cannot use the folder {folder:?}"))
}

/// A new folder in the system's temporary one. By default every user could read what is put there.
pub fn temporary_folder() -> anyhow::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir().context("cannot make a temporary folder; set TMPDIR to a folder that you can write to")
}

/// Replaces `path` in one step. An existing file keeps its mode and owner, and a new one is private.
pub fn replace(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
    replace_like(path, contents, path)
}

/// Like `replace`, but a new file gets the mode and owner of `model`, if there is one.
pub fn replace_like(path: &Path, contents: &[u8], model: &Path) -> anyhow::Result<()> {
    let write = || -> anyhow::Result<()> {
        // People keep their config behind a symlink, which must stay one.
        let unborn = |_| path.read_link().map_or(path.to_owned(), |target| path.with_file_name("").join(target));
        let path = path.canonicalize().unwrap_or_else(unborn);
        let mut file = tempfile::NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
        if let Ok(old) = path.metadata().or_else(|_| model.metadata()) {
            #[cfg(unix)]
            keep_owner(file.as_file(), &old)?;
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {path:?}"))
}

/// A server that runs as another user must still be able to read its config.
#[cfg(unix)]
fn keep_owner(file: &std::fs::File, old: &std::fs::Metadata) -> anyhow::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let new = file.metadata()?;
    let is_same = (new.uid(), new.gid()) == (old.uid(), old.gid());
    let is_kept = is_same || fchown(file, Some(old.uid()), Some(old.gid())).is_ok();
    let anyone_may_read = old.mode() & 0o044 == 0o044;
    let group_is_idle = new.uid() == old.uid() && old.mode() & 0o070 == 0;
    anyhow::ensure!(
        is_kept || anyone_may_read || group_is_idle,
        "it would lose its owner; run this as that user, or as root"
    );
    Ok(())
}
