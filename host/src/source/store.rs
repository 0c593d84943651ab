//! Fetched plugins, each in a file named by its digest. All of a user's configs share them.

use super::digest::Digest;
use anyhow::Context;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use toolbay_sandbox::private;

pub(super) const COMPONENT_ENDING: &str = "wasm";
pub(super) const IMAGE_ENDING: &str = "image";
/// Of a folder that has a plugin's pinned input, such as npm packages, and the components that were built of that.
pub(super) const BUILDS_ENDING: &str = "builds";
pub(super) const LEASE_FILE: &str = "leases.lock";

#[derive(Clone, Debug, PartialEq)]
pub struct Store(pub PathBuf);

/// While any process has one, nothing is deleted from the store. It covers the time between fetching a plugin and
/// pinning it, in which no lock file names the file.
pub struct StoreLease {
    _locked_file: File,
}

/// A component's file in the store.
#[derive(Clone)]
pub struct StoredComponent {
    pub file: PathBuf,
    /// What the file's digest should be.
    pub digest: Digest,
}

impl StoredComponent {
    pub fn is_intact(&self) -> bool {
        std::fs::read(&self.file).is_ok_and(|bytes| Digest::of(&bytes) == self.digest)
    }

    /// Of the earlier builds of a plugin, the store keeps the one that was needed last.
    pub fn mark_as_needed(&self) {
        // A store that cannot be written to deletes nothing either.
        let _ = File::open(&self.file).and_then(|file| file.set_modified(SystemTime::now()));
    }
}

impl Store {
    pub fn path(&self, digest: &Digest) -> PathBuf {
        self.file(digest, COMPONENT_ENDING)
    }

    pub fn component(&self, digest: &Digest) -> StoredComponent {
        StoredComponent { file: self.path(digest), digest: digest.clone() }
    }

    pub fn builds_folder(&self, input: &Digest) -> PathBuf {
        self.file(input, BUILDS_ENDING)
    }

    /// Deletes a component, or an input with all that was built of it.
    pub(super) fn delete(&self, digest: &Digest) -> std::io::Result<()> {
        let folder = self.builds_folder(digest);
        if folder.exists() { std::fs::remove_dir_all(folder) } else { std::fs::remove_file(self.path(digest)) }
    }

    /// A damaged file does not count.
    pub fn has(&self, digest: &Digest) -> bool {
        self.component(digest).is_intact()
    }

    pub fn put(&self, bytes: &[u8]) -> anyhow::Result<Digest> {
        let digest = Digest::of(bytes);
        private::folder(&self.0)?;
        private::replace(&self.path(&digest), bytes)?;
        Ok(digest)
    }

    /// Stores a component, and notes that this machine saw it come out of this image.
    pub(super) fn put_from_image(&self, image: &Digest, bytes: &[u8]) -> anyhow::Result<Digest> {
        let component = self.put(bytes)?;
        private::replace(&self.file(image, IMAGE_ENDING), component.to_string().as_bytes())?;
        Ok(component)
    }

    /// The component that this machine found in this image, if it has unpacked it.
    pub(super) fn component_of_image(&self, image: &Digest) -> Option<Digest> {
        let text = std::fs::read_to_string(self.file(image, IMAGE_ENDING)).ok()?;
        Digest::try_from(text).ok()
    }

    pub fn lease(&self) -> anyhow::Result<StoreLease> {
        let file = self.open_for_locking(LEASE_FILE)?;
        file.lock_shared().with_context(|| format!("cannot lock the folder {:?}", self.0))?;
        Ok(StoreLease { _locked_file: file })
    }

    pub(super) fn open_for_locking(&self, name: &str) -> anyhow::Result<File> {
        private::folder(&self.0)?;
        let path = self.0.join(name);
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        opened.with_context(|| format!("cannot write {path:?}"))
    }

    pub(super) fn file(&self, digest: &Digest, ending: &str) -> PathBuf {
        self.0.join(format!("{}.{ending}", digest.hex()))
    }

    /// The digests that name the store's files of one kind.
    pub(super) fn list(&self, ending: &str) -> std::io::Result<Vec<Digest>> {
        let mut digests = Vec::new();
        for entry in self.0.read_dir()? {
            let path = entry?.path();
            if path.extension().is_some_and(|found| found == ending) {
                digests.extend(digest_in_name(&path));
            }
        }
        Ok(digests)
    }
}

fn digest_in_name(path: &Path) -> Option<Digest> {
    let hex = path.file_stem()?.to_str()?;
    Digest::try_from(format!("sha256:{hex}")).ok()
}
