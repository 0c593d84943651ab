//! Where plugins come from, and how a remote one is fetched, checked and kept.

pub mod cosign;
mod oci;
mod registry;
mod store;
mod web;

pub use oci::push;
pub use store::Store;
pub use web::{is_loopback, is_secure};

use anyhow::{Context, bail, ensure};
use indicatif::ProgressBar;
use oci_spec::distribution::Reference;
use registry::Registry;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::Digest as _;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use toolbay_sandbox::{MAX_COMPONENT, Manifest};
use url::Url;

pub const STANDARD: [&str; 6] = ["echo", "fetch", "files", "jq", "memory", "time"];

/// `file` is where a standard plugin was looked for last.
pub fn standard_is_missing(file: &std::path::Path) -> String {
    format!(
        "the standard plugins are not installed, as is so after `cargo install`; run `make install-plugins` in \
         Toolbay's source, or copy share/toolbay/standard from a release archive, so that {} exists",
        file.display()
    )
}

/// The value of a plugin's `source`.
#[derive(Clone, PartialEq)]
pub enum Source {
    Path(String),
    Standard(&'static str),
    Remote(Remote),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Remote {
    Url(Url),
    Oci(Reference),
}

/// A SHA-256, as OCI writes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

/// Each tool's definition, by the plugin's own name for it.
pub type Definitions = BTreeMap<String, Value>;

/// The version of a remote plugin that the operator accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub name: String,
    pub source: Remote,
    /// Of the component itself.
    pub digest: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<cosign::Signature>,
    pub manifest: Manifest,
    pub tools: Definitions,
}

/// What a remote source holds now.
pub struct Latest {
    pub digest: Digest,
    pub signature: Option<cosign::Signature>,
}

impl Remote {
    /// Puts what the source holds now in the store. With a key, it must have signed that.
    pub async fn fetch(&self, key: Option<&cosign::Key>, store: &Store, bar: &ProgressBar) -> anyhow::Result<Latest> {
        let fetch = async {
            match self {
                Self::Url(url) => {
                    Ok(Latest { digest: store.put(&web::get(url, MAX_COMPONENT, bar).await?)?, signature: None })
                }
                Self::Oci(reference) => {
                    let mut registry = Registry::new(reference)?;
                    let artifact = oci::resolve(&mut registry, reference).await?;
                    let signature = match key {
                        Some(key) => Some(cosign::find(&mut registry, &artifact, key).await?),
                        None => None,
                    };
                    if !store.has(&artifact.component) {
                        store.put(&registry.blob(&artifact.component, MAX_COMPONENT, bar).await?)?;
                    }
                    anyhow::Ok(Latest { digest: artifact.component, signature })
                }
            }
        };
        fetch.await.with_context(|| format!("cannot fetch {self}"))
    }

    /// Whether the two differ in no more than a tag or a digest.
    pub fn is_version_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Oci(a), Self::Oci(b)) => (a.registry(), a.repository()) == (b.registry(), b.repository()),
            _ => self == other,
        }
    }
}

impl Pin {
    /// Fetches exactly what is pinned, unless the store has it.
    pub async fn restore(&self, store: &Store, bar: &ProgressBar) -> anyhow::Result<()> {
        if store.has(&self.digest) {
            return Ok(());
        }
        tracing::info!(plugin = self.name, source = %self.source, "fetching what is pinned");
        let fetch = async {
            let bytes = match &self.source {
                Remote::Url(url) => web::get(url, MAX_COMPONENT, bar).await?,
                Remote::Oci(reference) => Registry::new(reference)?.blob(&self.digest, MAX_COMPONENT, bar).await?,
            };
            self.digest.check(&bytes).with_context(|| {
                format!("it has changed since it was pinned; to review the change, run `toolbay update {}`", self.name)
            })?;
            store.put(&bytes).map(drop)
        };
        fetch.await.with_context(|| format!("cannot fetch {}", self.source))
    }
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(format!("sha256:{}", hex::encode(sha2::Sha256::digest(bytes))))
    }

    pub fn hex(&self) -> &str {
        self.0.trim_start_matches("sha256:")
    }

    fn check(&self, bytes: &[u8]) -> anyhow::Result<()> {
        let found = Self::of(bytes);
        ensure!(found == *self, "its digest is {found}, and should be {self}");
        Ok(())
    }
}

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_hex = |hex: &str| hex.len() == 64 && hex.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        let is_valid = text.strip_prefix("sha256:").is_some_and(is_hex);
        is_valid.then_some(Self(text)).ok_or("a digest must be `sha256:` and 64 hex digits")
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Source {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        if let Some(name) = text.strip_prefix("standard:") {
            let known = STANDARD.into_iter().find(|known| *known == name);
            let unknown = || format!("no standard plugin is named {name:?}; they are {}", STANDARD.join(", "));
            return known.map(Self::Standard).with_context(unknown);
        }
        Ok(if text.contains("://") { Self::Remote(text.parse()?) } else { Self::Path(text.into()) })
    }
}

impl FromStr for Remote {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        if let Some(reference) = text.strip_prefix("oci://") {
            let form = "an OCI reference is oci://REGISTRY/REPOSITORY:TAG, or has @sha256:DIGEST for the tag";
            return reference.parse().map(Self::Oci).context(form);
        }
        let url = Url::parse(text).context("it is not a URL")?;
        let is_secret = |key: &str| ["token", "secret", "password", "signature"].iter().any(|word| key.contains(word));
        let has_secret = url.query_pairs().any(|(key, _)| is_secret(&key.to_lowercase()));
        if has_secret || !url.username().is_empty() || url.password().is_some() {
            bail!(
                "a source's URL cannot hold a password or a token, which would go in the config and the lock file; download the file, and add that"
            );
        }
        ensure!(is_secure(&url), "a source must use https:// or oci://; plain http:// is only for this machine");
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
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Path(path) => f.write_str(path),
            Self::Standard(name) => write!(f, "standard:{name}"),
            Self::Remote(remote) => remote.fmt(f),
        }
    }
}
