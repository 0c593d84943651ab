//! The accepted version of a remote plugin, and fetching exactly that again.

use super::digest::Digest;
use super::machine::Machine;
use super::manifest::Content;
use super::npm::{self, PackageSet};
use super::openapi::{self, PinnedApi};
use super::progress::DownloadProgress;
use super::recorded_lists::{Definitions, RecordedLists};
use super::registry::Registry;
use super::remote::Remote;
use super::runtime::Builds;
use super::store::{Store, StoredComponent};
use super::{cosign, image, mcp, web};
use crate::skills::SkillRecords;
use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::Arc;
use toolbay_sandbox::contract::Prompt;
use toolbay_sandbox::{MAX_COMPONENT, Manifest};

/// The version of a remote plugin that the operator accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub name: String,
    pub source: Remote,
    /// The digest of the component itself, and not of a manifest that names it. For a plugin that is built with a
    /// runtime it is that of the input, since the component also holds the runtime of whichever release has built it.
    pub digest: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub npm: Option<Arc<PackageSet>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub openapi: Option<Arc<PinnedApi>>,
    /// The digest of the image's manifest, if the component was taken out of an image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<cosign::Signature>,
    pub manifest: Manifest,
    /// What its `introduction` gave, if it exports one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// It is empty unless the source [pins its tools](Remote::pins_tools).
    pub tools: Definitions,
    /// A remote server's, in its order. Any other plugin's prompts are pinned with its code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prompts: Vec<Prompt>,
    /// They are here to be compared with a later version's. What is served comes from the file, which `digest` pins.
    #[serde(default, skip_serializing_if = "SkillRecords::is_empty")]
    pub skills: SkillRecords,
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

    /// Its file in the store, or the folder of its input and its builds.
    pub fn path(&self, store: &Store) -> PathBuf {
        if self.source.runtime().is_some() { store.builds_folder(&self.digest) } else { store.path(&self.digest) }
    }

    /// The component to try before [`restore`](Self::restore), which may be missing or damaged. `runtime` is the
    /// digest of this release's runtime for its source, if there is one.
    pub fn stored(&self, store: &Store, runtime: Option<&Digest>) -> Option<StoredComponent> {
        if self.source.runtime().is_some() {
            return Builds::of(store, &self.digest).built_with(runtime?);
        }
        if self.needs_unpacking(store) { None } else { Some(store.component(&self.digest)) }
    }

    /// What another release has built of its input, to serve if this release's build cannot start.
    pub fn earlier_build(&self, store: &Store, runtime: Option<&Digest>) -> Option<StoredComponent> {
        Builds::of(store, &self.digest).built_without(runtime?)
    }

    /// Fetches exactly what is pinned, unless the store has it.
    pub async fn restore(&self, machine: &Machine, progress: &dyn DownloadProgress) -> anyhow::Result<StoredComponent> {
        self.fetch(machine, progress).await.with_context(|| format!("cannot fetch {}", self.source))
    }

    async fn fetch(&self, machine: &Machine, progress: &dyn DownloadProgress) -> anyhow::Result<StoredComponent> {
        let store = &machine.store;
        if self.source.runtime().is_none() {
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
            (Remote::Npm(_) | Remote::Openapi(_) | Remote::Mcp(_), _) => return self.build(machine, progress).await,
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

    /// If its input cannot be built with this release's runtime, it gives what another release has built of that.
    async fn build(&self, machine: &Machine, progress: &dyn DownloadProgress) -> anyhow::Result<StoredComponent> {
        let built = match (&self.source, &self.npm, &self.openapi) {
            (Remote::Npm(source), Some(packages), _) if packages.digest() == self.digest => {
                npm::rebuild(source, packages, machine, progress).await
            }
            (Remote::Openapi(location), _, Some(api)) if api.digest() == self.digest => {
                openapi::rebuild(&self.name, location, api, machine, progress).await
            }
            (Remote::Mcp(url), ..) if mcp::digest_of(url) == self.digest => mcp::build(url, machine).await,
            (source, ..) => bail!(
                "its {} in the lock file are not those that were accepted; restore the lock file, or run \
                 `toolbay update {}`",
                if matches!(source, Remote::Npm(_)) { "packages" } else { "records" },
                self.name
            ),
        };
        let Err(error) = built else { return built };
        let Some(earlier) = Builds::of(&machine.store, &self.digest).find_intact(None).await? else {
            return Err(error);
        };
        let cause = format!("{error:#}");
        tracing::warn!(source = %self.source, cause, "a plugin goes on with the runtime of another release");
        Ok(earlier)
    }
}
