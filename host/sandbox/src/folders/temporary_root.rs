//! Where temporary folders are on disk. Everything here blocks.
//!
//! Each process has a folder in the root, which has one for each of its instances. A process holds a lock for as long
//! as it lives, so the next one can tell what a killed one has left behind.

use super::removal::remove_tree;
use crate::private;
use parking_lot::Mutex;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use wasmtime_wasi::filesystem::Dir;
use wasmtime_wasi::{FsPerms, OpenMode};

const STAND_IN: &str = "empty";
const PROCESS_PREFIX: &str = "process-";
/// The root has one too. It keeps a sweep from meeting a process's folder before that is locked.
const LOCK: &str = "lock";

pub(crate) struct TemporaryRoot {
    path: PathBuf,
    stand_in: OnceLock<Option<Dir>>,
    own: Mutex<Option<ProcessFolder>>,
}

struct ProcessFolder {
    path: PathBuf,
    _lock: File,
    made_count: u64,
}

impl TemporaryRoot {
    pub fn new(path: PathBuf) -> Self {
        Self { path, stand_in: OnceLock::new(), own: Mutex::new(None) }
    }

    /// An empty folder that nothing writes to. It is `None` if the root cannot be used.
    pub fn stand_in(&self) -> Option<Dir> {
        let open = || {
            private::folder(&self.path)?;
            let path = self.path.join(STAND_IN);
            fs::create_dir_all(&path)?;
            anyhow::Ok(open_folder(&path)?)
        };
        let opened = self.stand_in.get_or_init(|| match open() {
            Ok(folder) => Some(for_guest(folder, FsPerms::ReadOnly)),
            Err(error) => {
                tracing::warn!(folder = ?self.path, cause = ?format!("{error:#}"), "plugins will have no temporary folder");
                None
            }
        });
        opened.clone()
    }

    /// Makes a folder for one instance, and opens it.
    pub fn make_folder(&self) -> anyhow::Result<(PathBuf, File)> {
        let mut own = self.own.lock();
        // A user may empty the cache while the host runs.
        let process = match &mut *own {
            Some(process) if process.path.exists() => process,
            _ => own.insert(self.make_process_folder()?),
        };
        process.made_count += 1;
        let path = process.path.join(process.made_count.to_string());
        fs::create_dir(&path)?;
        let folder = open_folder(&path)?;
        Ok((path, folder))
    }

    fn make_process_folder(&self) -> anyhow::Result<ProcessFolder> {
        private::folder(&self.path)?;
        let root_lock = open_lock(&self.path)?;
        root_lock.lock()?;
        let path = tempfile::Builder::new().prefix(PROCESS_PREFIX).tempdir_in(&self.path)?.keep();
        let lock = open_lock(&path)?;
        lock.lock()?;
        Ok(ProcessFolder { path, _lock: lock, made_count: 0 })
    }

    /// Deletes the folders of all of this process's instances.
    pub fn remove_own(&self) {
        if let Some(process) = self.own.lock().take() {
            remove_or_warn(&process.path);
        }
    }

    /// Deletes the folders of processes that have gone.
    pub fn sweep(&self) {
        // The root is missing until some plugin has asked for its folders.
        for (path, _lock) in self.abandoned().unwrap_or_default() {
            remove_or_warn(&path);
        }
    }

    /// Each comes with its lock, so that no other sweep takes it too.
    fn abandoned(&self) -> io::Result<Vec<(PathBuf, File)>> {
        let root_lock = open_lock(&self.path)?;
        root_lock.lock()?;
        let mut abandoned = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(PROCESS_PREFIX)
                && let Ok(lock) = open_lock(&entry.path())
                && lock.try_lock().is_ok()
            {
                abandoned.push((entry.path(), lock));
            }
        }
        Ok(abandoned)
    }
}

impl Drop for TemporaryRoot {
    fn drop(&mut self) {
        self.remove_own();
    }
}

pub(crate) fn for_guest(folder: File, permissions: FsPerms) -> Dir {
    let blocks_in_place = true;
    Dir::new(folder, permissions, OpenMode::all(), blocks_in_place)
}

pub(crate) fn remove_or_warn(path: &Path) {
    // Something else that is deleting the same files makes a pass fail, and the next one gets the rest.
    for _ in 0..3 {
        match remove_tree(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && path.exists() => {}
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return tracing::warn!(folder = ?path, %error, "cannot delete a temporary folder");
            }
            _ => return,
        }
    }
}

fn open_lock(folder: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(folder.join(LOCK))
}

fn open_folder(path: &Path) -> io::Result<File> {
    cap_primitives::fs::open_ambient_dir(path, cap_primitives::ambient_authority())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_takes_only_what_no_living_process_has() {
        let cache = tempfile::tempdir().unwrap();
        let root = || TemporaryRoot::new(cache.path().join("temporary"));
        let living = root();
        let (in_use, _) = living.make_folder().unwrap();
        let killed = root();
        let (left_behind, _) = killed.make_folder().unwrap();
        drop(killed.own.lock().take());

        root().sweep();
        assert!(in_use.exists());
        assert!(!left_behind.exists());
        drop(living);
        assert!(!in_use.exists());
    }
}
