//! Fetched plugins, each in a file named by its digest. All of a user's configs share them.

use super::digest::Digest;
use std::path::{Path, PathBuf};
use toolbay_sandbox::private;

#[derive(Clone, Debug, PartialEq)]
pub struct Store(pub PathBuf);

impl Store {
    pub fn path(&self, digest: &Digest) -> PathBuf {
        self.0.join(format!("{}.wasm", digest.hex()))
    }

    /// A damaged file does not count.
    pub fn has(&self, digest: &Digest) -> bool {
        std::fs::read(self.path(digest)).is_ok_and(|bytes| Digest::of(&bytes) == *digest)
    }

    pub fn put(&self, bytes: &[u8]) -> anyhow::Result<Digest> {
        let digest = Digest::of(bytes);
        private::folder(&self.0)?;
        private::replace(&self.path(&digest), bytes)?;
        Ok(digest)
    }

    /// Notes that this lock file uses the store, so that `sweep` spares what it pins.
    pub fn enrol(&self, lock: &Path) -> anyhow::Result<()> {
        let lock = lock.to_string_lossy();
        let note = self.0.join(format!("{}.user", Digest::of(lock.as_bytes()).hex()));
        if note.exists() {
            return Ok(());
        }
        private::folder(&self.0)?;
        private::replace(&note, lock.as_bytes())
    }

    /// Deletes this file unless an enrolled lock file pins it, or cannot be read.
    pub fn sweep(&self, digest: &Digest) {
        let notes = self.0.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let may_pin = |note: PathBuf| match std::fs::read_to_string(note).and_then(std::fs::read_to_string) {
            Ok(lock) => lock.contains(digest.hex()),
            Err(error) => error.kind() != std::io::ErrorKind::NotFound,
        };
        if !notes.filter(|path| path.extension().is_some_and(|ending| ending == "user")).any(may_pin) {
            // It may never have been fetched.
            let _ = std::fs::remove_file(self.path(digest));
        }
    }
}
