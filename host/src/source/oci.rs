//! The CNCF layout of a WebAssembly artifact.

use super::digest::Digest;
use super::registry::{MANIFEST, Registry};
use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use oci_spec::distribution::Reference;
use serde::Deserialize;
use serde_json::json;
use std::collections::HashMap;
use toolbay_sandbox::Code;

const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";
/// What tools wrote before the layout was agreed.
const EARLY_LAYER: &str = "application/vnd.wasm.content.layer.v1+wasm";

/// A manifest, which has `layers`, or an index, which has `manifests`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Document {
    pub layers: Vec<Descriptor>,
    pub manifests: Vec<Descriptor>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Descriptor {
    pub media_type: String,
    pub digest: Digest,
    #[serde(default)]
    pub annotations: HashMap<String, String>,
}

pub(super) struct Artifact {
    pub manifest: String,
    pub component: Digest,
}

impl Document {
    pub fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        serde_json::from_slice(bytes).context("its manifest is not valid")
    }
}

impl Artifact {
    pub fn parse(manifest: String) -> anyhow::Result<Self> {
        let document = Document::parse(manifest.as_bytes())?;
        ensure!(document.manifests.is_empty(), "it is an index of images; name one WebAssembly artifact by its digest");
        let mut components = document.layers.iter().filter(|layer| [LAYER, EARLY_LAYER].contains(&&*layer.media_type));
        let (Some(layer), None) = (components.next(), components.next()) else {
            let kinds: Vec<_> = document.layers.iter().take(4).map(|layer| &layer.media_type).collect();
            bail!("a plugin has exactly one layer of type {LAYER}, and its layers are {kinds:?}");
        };
        Ok(Self { component: layer.digest.clone(), manifest })
    }
}

pub(super) async fn resolve(registry: &mut Registry, reference: &Reference) -> anyhow::Result<Artifact> {
    let version = reference.digest().or(reference.tag()).unwrap_or("latest");
    let manifest = registry.document(&format!("manifests/{version}")).await?;
    let manifest = manifest.context("the registry has no such repository or version")?;
    if let Some(digest) = reference.digest() {
        Digest::try_from(digest.to_owned()).map_err(anyhow::Error::msg)?.check(&manifest)?;
    }
    Artifact::parse(String::from_utf8(manifest)?)
}

/// Publishes `component`, which `code` was compiled from. Returns the digest of its manifest.
pub async fn push(reference: &Reference, name: &str, component: Bytes, code: &Code) -> anyhow::Result<Digest> {
    let (Some(tag), None) = (reference.tag(), reference.digest()) else {
        bail!("push to a tag, not to a digest");
    };
    let describe =
        |kind: &str, bytes: &[u8]| json!({"mediaType": kind, "digest": Digest::of(bytes), "size": bytes.len()});
    let mut layer = describe(LAYER, &component);
    layer["annotations"] = json!({"org.opencontainers.image.title": format!("{name}.wasm")});
    let config = Bytes::from(serde_json::to_vec(&json!({
        "created": format!("{:.0}", jiff::Timestamp::now()),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [layer["digest"]],
        "component": {"exports": code.exports(), "imports": code.imports()},
    }))?);
    let about = code.manifest.clone().unwrap_or_default();
    let annotations: serde_json::Map<_, _> = [("description", about.description), ("version", about.version)]
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(key, text)| (format!("org.opencontainers.image.{key}"), text.into()))
        .collect();
    let manifest = Bytes::from(serde_json::to_vec(&json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": describe(CONFIG, &config),
        "layers": [layer],
        "annotations": annotations,
    }))?);
    let mut registry = Registry::open(reference, true)?;
    registry.put_blob(config).await?;
    registry.put_blob(component).await?;
    registry.put_manifest(tag, manifest.clone()).await?;
    Ok(Digest::of(&manifest))
}
