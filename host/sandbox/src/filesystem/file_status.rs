//! The contract's `file-status` interface. It blocks.

use crate::instance::State;
use cap_primitives::fs::{self as beneath, FollowSymlinks, Metadata};
use std::fs::File;
use std::path::Path;
use wasmtime::component::{ComponentType, Linker, Lower};

/// A call cannot be stopped while the host works through its paths.
const MAX_PATHS: usize = 1024;

#[derive(Clone, Copy, ComponentType, Lower)]
#[component(enum)]
#[repr(u8)]
enum Kind {
    #[component(name = "file")]
    File,
    #[component(name = "folder")]
    Folder,
    #[component(name = "symlink")]
    Symlink,
    #[component(name = "other")]
    Other,
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Status {
    kind: Kind,
    size: u64,
    #[component(name = "modified-seconds")]
    modified_seconds: i64,
    #[component(name = "modified-nanoseconds")]
    modified_nanoseconds: u32,
    #[component(name = "changed-seconds")]
    changed_seconds: i64,
    #[component(name = "changed-nanoseconds")]
    changed_nanoseconds: u32,
    executable: bool,
}

pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("toolbay:plugin/file-status@0.1.0")?;
    interface.func_wrap("of", |store, (folder, paths): (String, Vec<String>)| {
        wasmtime::ensure!(paths.len() <= MAX_PATHS, "it asked for the status of more than {MAX_PATHS} files at once");
        let granted = store.data().preopens.iter().flatten().find(|preopen| preopen.at == folder);
        let mut last_parent = None;
        let mut statuses = Vec::new();
        for path in &paths {
            let metadata = granted.and_then(|granted| look_at(&granted.dir.dir, Path::new(path), &mut last_parent));
            statuses.push(metadata.as_ref().map(status));
        }
        Ok((statuses,))
    })
}

/// A path with several names takes three system calls, and a name in an open folder takes one. So the folder of the
/// last path stays open for its neighbours.
fn look_at<'a>(root: &File, path: &'a Path, last_parent: &mut Option<(&'a Path, Option<File>)>) -> Option<Metadata> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let (Some(parent), Some(name)) = (parent, path.file_name()) else {
        return beneath::stat(root, path, FollowSymlinks::No).ok();
    };
    if last_parent.as_ref().is_none_or(|(last, _)| *last != parent) {
        *last_parent = Some((parent, beneath::open_dir(root, parent).ok()));
    }
    let (_, folder) = last_parent.as_ref()?;
    beneath::stat(folder.as_ref()?, name.as_ref(), FollowSymlinks::No).ok()
}

fn kind(metadata: &Metadata) -> Kind {
    if metadata.is_file() {
        Kind::File
    } else if metadata.is_dir() {
        Kind::Folder
    } else if metadata.is_symlink() {
        Kind::Symlink
    } else {
        Kind::Other
    }
}

#[cfg(unix)]
fn status(metadata: &Metadata) -> Status {
    use beneath::MetadataExt;
    Status {
        kind: kind(metadata),
        size: metadata.len(),
        modified_seconds: metadata.mtime(),
        modified_nanoseconds: metadata.mtime_nsec() as u32,
        changed_seconds: metadata.ctime(),
        changed_nanoseconds: metadata.ctime_nsec() as u32,
        executable: metadata.mode() & 0o100 != 0,
    }
}

#[cfg(not(unix))]
fn status(metadata: &Metadata) -> Status {
    let since_epoch =
        metadata.modified().ok().and_then(|time| time.into_std().duration_since(std::time::UNIX_EPOCH).ok());
    let modified = since_epoch.unwrap_or_default();
    Status {
        kind: kind(metadata),
        size: metadata.len(),
        modified_seconds: modified.as_secs() as i64,
        modified_nanoseconds: modified.subsec_nanos(),
        changed_seconds: modified.as_secs() as i64,
        changed_nanoseconds: modified.subsec_nanos(),
        executable: false,
    }
}
