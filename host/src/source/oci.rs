//! Finds what a reference names in a registry, and publishes in the CNCF layout of a WebAssembly artifact.

use super::digest::Digest;
use super::manifest::COMPONENT_LAYER;
use super::registry::{MANIFEST, Registry};
use anyhow::{Context, bail};
use bytes::Bytes;
use oci_spec::distribution::Reference;
use serde_json::json;
use toolbay_sandbox::Code;

const CONFIG: &str = "application/vnd.wasm.config.v0+json";

/// The text of the manifest or index that the reference names now. That is what a signer signs.
pub(super) async fn resolve(registry: &mut Registry, reference: &Reference) -> anyhow::Result<String> {
    let version = reference.digest().or(reference.tag()).unwrap_or("latest");
    let manifest = registry.document(&format!("manifests/{version}")).await?;
    let manifest = manifest.context("the registry has no such repository or version")?;
    if let Some(digest) = reference.digest() {
        Digest::try_from(digest.to_owned()).map_err(anyhow::Error::msg)?.check(&manifest)?;
    }
    String::from_utf8(manifest).context("its manifest is not valid")
}

/// Publishes `component`, which `code` was compiled from. Returns the digest of its manifest.
pub async fn push(reference: &Reference, name: &str, component: Bytes, code: &Code) -> anyhow::Result<Digest> {
    let (Some(tag), None) = (reference.tag(), reference.digest()) else {
        bail!("push to a tag, not to a digest");
    };
    let describe =
        |kind: &str, bytes: &[u8]| json!({"mediaType": kind, "digest": Digest::of(bytes), "size": bytes.len()});
    let mut layer = describe(COMPONENT_LAYER, &component);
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
