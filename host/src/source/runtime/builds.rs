//! The store's folder for one pinned input: that input, and a component for each runtime that has built it.
//!
//! The input is kept so that a later release can build it with its own runtime, with no network.

use crate::source::digest::Digest;
use crate::source::store::{COMPONENT_ENDING, Store, StoredComponent};
use std::path::{Path, PathBuf};
use tokio::task::spawn_blocking;
use toolbay_sandbox::private;

/// Two releases may share a store, and neither should have to build again after the other has.
const KEPT_BUILDS: usize = 2;
/// A component's file is named by this many digits of its runtime's digest, and then by its own digest.
const RUNTIME_DIGITS: usize = 16;

#[derive(Clone)]
pub struct Builds {
    store: Store,
    folder: PathBuf,
}

impl Builds {
    pub fn of(store: &Store, input: &Digest) -> Self {
        Self { store: store.clone(), folder: store.builds_folder(input) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The component that this runtime has built, if there is one. It may be damaged.
    pub fn built_with(&self, runtime: &Digest) -> Option<StoredComponent> {
        self.components(Some(runtime)).into_iter().next()
    }

    /// A component that another runtime has built, if there is one. It may be damaged.
    pub fn built_without(&self, runtime: &Digest) -> Option<StoredComponent> {
        let own = self.components(Some(runtime));
        self.components(None).into_iter().find(|build| own.iter().all(|own| own.file != build.file))
    }

    /// An undamaged component that was built with this runtime, or with any.
    pub async fn find_intact(&self, runtime: Option<&Digest>) -> anyhow::Result<Option<StoredComponent>> {
        let components = self.components(runtime);
        Ok(spawn_blocking(move || components.into_iter().find(StoredComponent::is_intact)).await?)
    }

    /// The components that were built with this runtime, or with any, the last that was built or needed first.
    /// They may be damaged.
    fn components(&self, runtime: Option<&Digest>) -> Vec<StoredComponent> {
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

    pub(super) fn put_component(&self, runtime: &Digest, bytes: &[u8]) -> anyhow::Result<StoredComponent> {
        let digest = Digest::of(bytes);
        let name = format!("{}-{}.{COMPONENT_ENDING}", &runtime.hex()[..RUNTIME_DIGITS], digest.hex());
        let component = StoredComponent { file: self.folder.join(&name), digest };
        // What the cache knows of a file holds only while the file is left alone.
        if component.is_intact() {
            return Ok(component);
        }
        self.put_file(&name, bytes)?;
        let others = self.components(None).into_iter().filter(|other| other.file != component.file);
        for old in others.skip(KEPT_BUILDS - 1) {
            // Another process may have deleted it first.
            let _ = std::fs::remove_file(old.file);
        }
        Ok(component)
    }

    pub fn put_file(&self, name: &str, bytes: &[u8]) -> anyhow::Result<()> {
        private::folder(&self.store.0)?;
        private::folder(&self.folder)?;
        private::replace(&self.folder.join(name), bytes)
    }
}
