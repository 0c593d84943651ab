//! The accepted version of a remote plugin, and fetching exactly that again.

use super::digest::Digest;
use super::progress::DownloadProgress;
use super::registry::Registry;
use super::remote::Remote;
use super::store::Store;
use super::{cosign, web};
use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use toolbay_sandbox::{MAX_COMPONENT, Manifest};

/// Each tool's definition, by the plugin's own name for it.
pub type Definitions = BTreeMap<String, Value>;

/// The version of a remote plugin that the operator accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub name: String,
    pub source: Remote,
    /// The digest of the component itself, and not of a manifest that names it.
    pub digest: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<cosign::Signature>,
    pub manifest: Manifest,
    pub tools: Definitions,
}

impl Pin {
    /// Fetches exactly what is pinned, unless the store has it.
    pub async fn restore(&self, store: &Store, progress: &dyn DownloadProgress) -> anyhow::Result<()> {
        if store.has(&self.digest) {
            return Ok(());
        }
        tracing::info!(plugin = self.name, source = %self.source, "fetching what is pinned");
        let fetch = async {
            let bytes = match &self.source {
                Remote::Url(url) => web::get(url, MAX_COMPONENT, progress).await?,
                Remote::Oci(reference) => Registry::new(reference)?.blob(&self.digest, MAX_COMPONENT, progress).await?,
            };
            self.digest.check(&bytes).with_context(|| {
                format!("it has changed since it was pinned; to review the change, run `toolbay update {}`", self.name)
            })?;
            store.put(&bytes).map(drop)
        };
        fetch.await.with_context(|| format!("cannot fetch {}", self.source))
    }
}
