//! The Python runtimes that this machine has made. Each has a folder, which appears only once it is whole.

use anyhow::Context;
use std::cmp::Reverse;
use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use tempfile::TempDir;
use tokio::task::spawn_blocking;

/// An empty file in each runtime's folder, whose time is that of the last build that used it.
const LAST_USED: &str = "last-used";
const DRAFT_PREFIX: &str = "draft-";
/// Each set of native extensions has its own runtime, and so does each release of Toolbay.
const KEPT_RUNTIMES: usize = 4;
/// A runtime that was used this recently is never removed, since that build may still be running.
const LONGEST_BUILD: Duration = Duration::from_secs(15 * 60);

pub struct RuntimeCache {
    folder: PathBuf,
}

/// The right to add and remove runtimes, which one process has at a time.
pub struct LockedCache<'a> {
    cache: &'a RuntimeCache,
    _lock: File,
}

impl RuntimeCache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The folder of the runtime of this name, which then counts as used.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let folder = self.folder.join(name);
        let mark = File::options().write(true).open(folder.join(LAST_USED)).ok()?;
        mark.set_modified(SystemTime::now()).ok();
        Some(folder)
    }

    pub fn most_recently_used(&self) -> Option<PathBuf> {
        self.runtimes().into_iter().next().map(|(folder, _)| folder)
    }

    /// Waits for any other build that is making a runtime.
    pub async fn lock(&self) -> anyhow::Result<LockedCache<'_>> {
        let cannot_write = || format!("cannot write to {}", self.folder.display());
        std::fs::create_dir_all(&self.folder).with_context(cannot_write)?;
        let file = File::create(self.folder.join("lock")).with_context(cannot_write)?;
        let lock = spawn_blocking(move || file.lock().map(|()| file)).await??;
        Ok(LockedCache { cache: self, _lock: lock })
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| path.is_dir())
    }

    /// Each with the time of its last use, from the latest.
    fn runtimes(&self) -> Vec<(PathBuf, SystemTime)> {
        let mut runtimes = Vec::new();
        for folder in self.folders() {
            if let Ok(last_used) = folder.join(LAST_USED).metadata().and_then(|mark| mark.modified()) {
                runtimes.push((folder, last_used));
            }
        }
        runtimes.sort_by_key(|(_, last_used)| Reverse(*last_used));
        runtimes
    }
}

impl LockedCache<'_> {
    /// A folder in which to make a runtime. It also removes what builds that were killed have left.
    pub fn new_draft(&self) -> anyhow::Result<TempDir> {
        for folder in self.cache.folders() {
            if !folder.join(LAST_USED).exists() {
                std::fs::remove_dir_all(folder).ok();
            }
        }
        Ok(tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(&self.cache.folder)?)
    }

    /// Makes a draft the runtime of this name, removes the old ones, and returns its folder.
    pub fn publish(self, draft: TempDir, name: &str) -> anyhow::Result<PathBuf> {
        let folder = self.cache.folder.join(name);
        std::fs::rename(draft.path(), &folder)?;
        File::create(folder.join(LAST_USED))?;

        for (old, last_used) in self.cache.runtimes().into_iter().skip(KEPT_RUNTIMES) {
            let is_idle = last_used.elapsed().is_ok_and(|idle| idle > LONGEST_BUILD);
            // The mark goes first, so that no build finds a part of a runtime.
            if is_idle && std::fs::remove_file(old.join(LAST_USED)).is_ok() {
                std::fs::remove_dir_all(old).ok();
            }
        }
        Ok(folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn add(cache: &RuntimeCache, name: &str, idle: Duration) {
        let locked = cache.lock().await.unwrap();
        let draft = locked.new_draft().unwrap();
        let folder = locked.publish(draft, name).unwrap();
        let mark = File::options().write(true).open(folder.join(LAST_USED)).unwrap();
        mark.set_modified(SystemTime::now() - idle).unwrap();
    }

    fn names(cache: &RuntimeCache) -> Vec<String> {
        let mut names: Vec<_> = cache.folders().map(|path| path.file_name().unwrap().display().to_string()).collect();
        names.sort();
        names
    }

    #[tokio::test]
    async fn what_a_killed_build_left_is_not_found_and_is_removed() {
        let home = TempDir::new().unwrap();
        let cache = RuntimeCache::new(home.path().into());
        for name in ["a", "draft-1"] {
            std::fs::create_dir(home.path().join(name)).unwrap();
            std::fs::write(home.path().join(name).join("runtime.wasm"), "half").unwrap();
        }
        assert_eq!(cache.find("a"), None);

        add(&cache, "a", Duration::ZERO).await;
        assert_eq!(names(&cache), ["a"]);
        assert!(!cache.find("a").unwrap().join("runtime.wasm").exists());
    }

    #[tokio::test]
    async fn only_idle_runtimes_beyond_the_latest_are_removed() {
        let home = TempDir::new().unwrap();
        let cache = RuntimeCache::new(home.path().into());
        for (name, age) in [("a", 5), ("b", 4), ("c", 3), ("d", 2)] {
            add(&cache, name, LONGEST_BUILD * age).await;
        }
        cache.find("a").unwrap();
        add(&cache, "e", Duration::ZERO).await;
        assert_eq!(names(&cache), ["a", "c", "d", "e"]);

        for name in ["f", "g", "h"] {
            add(&cache, name, Duration::ZERO).await;
        }
        assert_eq!(names(&cache), ["a", "e", "f", "g", "h"]);
    }
}
