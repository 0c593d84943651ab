//! The store's folder for one set of packages: their tarballs, and a component for each runtime that has joined them.
//!
//! The tarballs are kept so that a later release can join them with its own runtime, with no network.

use super::integrity;
use crate::source::digest::Digest;
use crate::source::store::{COMPONENT_ENDING, PACKAGES_ENDING, Store, StoredComponent};
use anyhow::Context;
use std::path::{Path, PathBuf};
use toolbay_sandbox::private;

/// Two releases may share a store, and neither should have to build again after the other has.
const KEPT_BUILDS: usize = 2;
/// A component's file is named by this many digits of its runtime's digest, and then by its own digest.
const RUNTIME_DIGITS: usize = 16;

#[derive(Clone)]
pub(super) struct Builds {
    store: Store,
    folder: PathBuf,
}

impl Builds {
    pub fn of(store: &Store, packages: &Digest) -> Self {
        Self { store: store.clone(), folder: store.packages_folder(packages) }
    }

    /// The components that were built with this runtime, or with any, the last that was built or needed first.
    /// They may be damaged.
    pub fn components(&self, runtime: Option<&Digest>) -> Vec<StoredComponent> {
        let mut found = Vec::new();
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let stem = name.strip_suffix(&format!(".{COMPONENT_ENDING}")).unwrap_or_default();
            if let Some((built_with, hex)) = stem.split_once('-')
                && runtime.is_none_or(|runtime| runtime.hex().starts_with(built_with))
                && let Ok(digest) = Digest::try_from(format!("sha256:{hex}"))
            {
                let modified = entry.metadata().and_then(|metadata| metadata.modified()).ok();
                found.push((modified, StoredComponent { file: entry.path(), digest }));
            }
        }
        found.sort_by_key(|(modified, _)| std::cmp::Reverse(*modified));
        found.into_iter().map(|(_, component)| component).collect()
    }

    pub fn put_component(&self, runtime: &Digest, bytes: &[u8]) -> anyhow::Result<StoredComponent> {
        let digest = Digest::of(bytes);
        let name = format!("{}-{}.{COMPONENT_ENDING}", &runtime.hex()[..RUNTIME_DIGITS], digest.hex());
        let file = self.folder.join(name);
        private::folder(&self.store.0)?;
        private::folder(&self.folder)?;
        private::replace(&file, bytes)?;
        let others = self.components(None).into_iter().filter(|other| other.file != file);
        for old in others.skip(KEPT_BUILDS - 1) {
            // Another process may have deleted it first.
            let _ = std::fs::remove_file(old.file);
        }
        Ok(StoredComponent { file, digest })
    }

    /// Versions of a plugin have most of their tarballs in common, and share those as hard links.
    pub fn keep_tarball(&self, file: &Path, integrity: &str) -> anyhow::Result<()> {
        let kept = self.folder.join(tarball_name(integrity));
        if kept == file {
            return Ok(());
        }
        let folder_for_draft = tempfile::tempdir_in(&self.folder)?;
        let draft = folder_for_draft.path().join("tarball");
        if std::fs::hard_link(file, &draft).is_err() {
            std::fs::copy(file, &draft)?;
        }
        std::fs::rename(draft, &kept).with_context(|| format!("cannot write {kept:?}"))
    }

    /// An undamaged tarball with this hash, among those of any set of packages.
    pub fn find_tarball(store: &Store, integrity: &str) -> Option<PathBuf> {
        if !integrity::is_strong(integrity) {
            return None;
        }
        let sets = store.list(PACKAGES_ENDING).unwrap_or_default();
        let mut files = sets.iter().map(|packages| store.packages_folder(packages).join(tarball_name(integrity)));
        files.find(|file| std::fs::read(file).is_ok_and(|bytes| integrity::check(&bytes, integrity).is_ok()))
    }
}

fn tarball_name(integrity: &str) -> String {
    format!("{}.tarball", Digest::of(integrity.as_bytes()).hex())
}
