//! A source on another machine, and fetching what it holds now.

use super::digest::Digest;
use super::machine::Machine;
use super::manifest::Content;
use super::npm::{self, NpmSource, PackageSet};
use super::openapi::{self, ApiReport, DocumentLocation};
use super::progress::DownloadProgress;
use super::registry::Registry;
use super::runtime::RuntimeKind;
use super::store::{Store, StoredComponent};
use super::web::{holds_credential, is_secure};
use super::{cosign, image, mcp, oci, web};
use anyhow::{Context, bail, ensure};
use oci_spec::distribution::Reference;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use toolbay_sandbox::MAX_COMPONENT;
use url::Url;

/// A source whose contents someone else can change. Its plugin is served only from a version that was pinned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Remote {
    Url(Url),
    Oci(Reference),
    Npm(NpmSource),
    Openapi(DocumentLocation),
    /// An MCP server, whose definitions are what is pinned.
    Mcp(Url),
}

/// What a remote source holds now.
pub struct Latest {
    /// What a pin of it would have as its digest.
    pub digest: Digest,
    pub component: StoredComponent,
    pub npm: Option<Arc<PackageSet>>,
    pub openapi: Option<ApiReport>,
    /// The digest of the image's manifest, if the component was taken out of an image.
    pub image: Option<Digest>,
    pub signature: Option<cosign::Signature>,
}

impl Latest {
    /// For a source that holds a component.
    fn of_component(component: StoredComponent, image: Option<Digest>, signature: Option<cosign::Signature>) -> Self {
        Self { image, signature, ..Self::of_input(component.digest.clone(), component) }
    }

    /// For a component that was built of the input with this digest.
    fn of_input(digest: Digest, component: StoredComponent) -> Self {
        Self { digest, component, npm: None, openapi: None, image: None, signature: None }
    }
}

impl Remote {
    /// Puts what the source holds now in the store. With a key, it must have signed that.
    pub async fn fetch(
        &self,
        key: Option<&cosign::Key>,
        machine: &Machine,
        progress: &dyn DownloadProgress,
    ) -> anyhow::Result<Latest> {
        let store = &machine.store;
        let fetch = async {
            match self {
                Self::Url(url) => {
                    let digest = store.put(&web::get(url, MAX_COMPONENT, progress).await?)?;
                    Ok(Latest::of_component(store.component(&digest), None, None))
                }
                Self::Oci(reference) => fetch_from_registry(reference, key, store, progress).await,
                Self::Npm(source) => {
                    let (packages, component) = npm::fetch(source, machine, progress).await?;
                    let digest = packages.digest();
                    Ok(Latest { npm: Some(Arc::new(packages)), ..Latest::of_input(digest, component) })
                }
                Self::Openapi(location) => {
                    let (report, component) = openapi::fetch(location, machine, progress).await?;
                    let digest = report.api.digest();
                    Ok(Latest { openapi: Some(report), ..Latest::of_input(digest, component) })
                }
                Self::Mcp(url) => Ok(Latest::of_input(mcp::digest_of(url), mcp::build(url, machine).await?)),
            }
        };
        let verb = if matches!(self, Self::Openapi(_)) { "read" } else { "fetch" };
        fetch.await.with_context(|| format!("cannot {verb} {self}"))
    }

    /// The runtime that its plugin is built with. It is `None` for a source that holds a whole component.
    pub fn runtime(&self) -> Option<RuntimeKind> {
        match self {
            Self::Url(_) | Self::Oci(_) => None,
            Self::Npm(_) => Some(RuntimeKind::Node),
            Self::Openapi(_) => Some(RuntimeKind::Openapi),
            Self::Mcp(_) => Some(RuntimeKind::Mcp),
        }
    }

    /// Whether its pin records its tools. An API's follow from its pinned document, its settings and the runtime.
    pub fn pins_tools(&self) -> bool {
        !matches!(self, Self::Openapi(_))
    }

    /// Whether its plugin must ask another machine for its lists.
    pub fn is_server(&self) -> bool {
        matches!(self, Self::Mcp(_))
    }

    /// Whether the two differ in no more than a tag, a digest or a package's version.
    pub fn is_version_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Oci(a), Self::Oci(b)) => (a.registry(), a.repository()) == (b.registry(), b.repository()),
            (Self::Npm(a), Self::Npm(b)) => a.is_version_of(b),
            _ => self == other,
        }
    }
}

/// The signature is checked first, so that nothing unsigned is downloaded or unpacked.
async fn fetch_from_registry(
    reference: &Reference,
    key: Option<&cosign::Key>,
    store: &Store,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<Latest> {
    let mut registry = Registry::new(reference)?;
    let artifact = oci::resolve(&mut registry, reference).await?;
    let signature = match key {
        Some(key) => Some(cosign::find(&mut registry, &artifact, key).await?),
        None => None,
    };
    match Content::of(artifact.as_bytes())? {
        Content::Component(digest) => {
            if !store.has(&digest) {
                store.put(&registry.blob(&digest, MAX_COMPONENT, progress).await?)?;
            }
            Ok(Latest::of_component(store.component(&digest), None, signature))
        }
        Content::Image(image) => {
            let digest = image::fetch(&mut registry, &image, store, progress).await?;
            Ok(Latest::of_component(store.component(&digest), Some(image), signature))
        }
    }
}

impl FromStr for Remote {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        if let Some(reference) = text.strip_prefix("oci://") {
            let form = "an OCI reference is oci://REGISTRY/REPOSITORY:TAG, or has @sha256:DIGEST for the tag";
            return reference.parse().map(Self::Oci).context(form);
        }
        if let Some(package) = text.strip_prefix("npm:") {
            return package.parse().map(Self::Npm);
        }
        if let Some(location) = text.strip_prefix("openapi:") {
            return location.parse().map(Self::Openapi);
        }
        if let Some(address) = text.strip_prefix("mcp:") {
            return mcp::parse_address(address).map(Self::Mcp);
        }
        let url = Url::parse(text).context("it is not a URL")?;
        if holds_credential(&url) {
            bail!(
                "a source's URL cannot hold a password or a token, which would go in the config and the lock file; download the file, and add that"
            );
        }
        ensure!(
            is_secure(&url),
            "a source is a file's path, or uses https://, oci://, npm:, openapi: or mcp:; plain http:// is only for this machine"
        );
        Ok(Self::Url(url))
    }
}

impl TryFrom<String> for Remote {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        text.parse()
    }
}

impl From<Remote> for String {
    fn from(remote: Remote) -> Self {
        remote.to_string()
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Url(url) => url.fmt(f),
            Self::Oci(reference) => write!(f, "oci://{reference}"),
            Self::Npm(package) => package.fmt(f),
            Self::Openapi(location) => write!(f, "openapi:{location}"),
            Self::Mcp(url) => write!(f, "mcp:{url}"),
        }
    }
}
