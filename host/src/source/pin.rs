//! The accepted version of a remote plugin, and fetching exactly that again.

use super::digest::Digest;
use super::machine::Machine;
use super::manifest::Content;
use super::npm::{self, NpmSource, PackageSet};
use super::progress::DownloadProgress;
use super::recorded_lists::{Definitions, RecordedLists};
use super::registry::Registry;
use super::remote::Remote;
use super::store::{Store, StoredComponent};
use super::{cosign, image, web};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;
use toolbay_sandbox::{MAX_COMPONENT, Manifest};

/// The version of a remote plugin that the operator accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub name: String,
    pub source: Remote,
    /// The digest of the component itself, and not of a manifest that names it. For an npm package it is that of
    /// `npm`, since the component also holds the runtime of whichever release has built it.
    pub digest: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub npm: Option<Arc<PackageSet>>,
    /// The digest of the image's manifest, if the component was taken out of an image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<cosign::Signature>,
    pub manifest: Manifest,
    /// What its `introduction` gave, if it exports one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    pub tools: Definitions,
    /// What a stateful plugin listed with its grants.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lists: Option<RecordedLists>,
}

impl Pin {
    /// A signature covers an image, and not the component in it. So for an image this proves nothing of `digest`
    /// until [`needs_unpacking`](Self::needs_unpacking) is false.
    pub fn check_signature(&self, key: &cosign::Key) -> anyhow::Result<()> {
        let signature = self.signature.as_ref().context("no signature of it has been checked")?;
        let content = match &self.image {
            Some(image) => Content::Image(image.clone()),
            None => Content::Component(self.digest.clone()),
        };
        key.verify(signature, &content)
    }

    /// Whether this machine has yet to see the signed image give this component. Without this check, an edit of the
    /// lock file could put any file of the store under an image's signature.
    fn needs_unpacking(&self, store: &Store) -> bool {
        match (&self.image, &self.signature) {
            (Some(image), Some(_)) => store.component_of_image(image).as_ref() != Some(&self.digest),
            _ => false,
        }
    }

    /// Its file in the store, or the folder of its npm packages.
    pub fn path(&self, store: &Store) -> PathBuf {
        if self.npm.is_some() { store.packages_folder(&self.digest) } else { store.path(&self.digest) }
    }

    /// The component to try before [`restore`](Self::restore), which may be missing or damaged. `runtime` gives the
    /// digest of the runtime for npm servers.
    pub fn stored(&self, store: &Store, runtime: impl FnOnce() -> Option<Digest>) -> Option<StoredComponent> {
        if self.npm.is_some() {
            return npm::stored(store, &self.digest, &runtime()?);
        }
        if self.needs_unpacking(store) { None } else { Some(store.component(&self.digest)) }
    }

    /// What another release has built of its npm packages, to serve if this release's runtime cannot start them.
    pub fn earlier_build(&self, store: &Store, runtime: impl FnOnce() -> Option<Digest>) -> Option<StoredComponent> {
        self.npm.as_ref()?;
        npm::earlier_build(store, &self.digest, &runtime()?)
    }

    /// Fetches exactly what is pinned, unless the store has it.
    pub async fn restore(&self, machine: &Machine, progress: &dyn DownloadProgress) -> anyhow::Result<StoredComponent> {
        self.fetch(machine, progress).await.with_context(|| format!("cannot fetch {}", self.source))
    }

    async fn fetch(&self, machine: &Machine, progress: &dyn DownloadProgress) -> anyhow::Result<StoredComponent> {
        let store = &machine.store;
        if !matches!(self.source, Remote::Npm(_)) {
            if store.has(&self.digest) && !self.needs_unpacking(store) {
                return Ok(store.component(&self.digest));
            }
            tracing::info!(plugin = self.name, source = %self.source, "fetching what is pinned");
        }
        match (&self.source, &self.image) {
            (Remote::Url(url), _) => {
                let bytes = web::get(url, MAX_COMPONENT, progress).await?;
                self.digest.check(&bytes).with_context(|| {
                    format!(
                        "it has changed since it was pinned; copy {} from a machine that has it, or review the change \
                         with `toolbay update {}`",
                        store.path(&self.digest).display(),
                        self.name
                    )
                })?;
                store.put(&bytes)?;
            }
            (Remote::Npm(source), _) => return self.restore_packages(source, machine, progress).await,
            (Remote::Oci(reference), None) => {
                store.put(&Registry::new(reference)?.blob(&self.digest, MAX_COMPONENT, progress).await?)?;
            }
            (Remote::Oci(reference), Some(image)) => {
                let found = image::fetch(&mut Registry::new(reference)?, image, store, progress).await?;
                ensure!(
                    found == self.digest,
                    "its image holds {found}, and not what the lock file says; restore the lock file, or run \
                     `toolbay update {}`",
                    self.name
                );
            }
        }
        Ok(store.component(&self.digest))
    }

    async fn restore_packages(
        &self,
        source: &NpmSource,
        machine: &Machine,
        progress: &dyn DownloadProgress,
    ) -> anyhow::Result<StoredComponent> {
        match &self.npm {
            Some(packages) if packages.digest() == self.digest => {
                npm::restore(source, packages, machine, progress).await
            }
            _ => anyhow::bail!(
                "its packages in the lock file are not those that were accepted; restore the lock file, or run \
                 `toolbay update {}`",
                self.name
            ),
        }
    }
}
