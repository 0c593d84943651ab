//! OCI manifests and indexes, and where in them a plugin's component is.

use super::digest::Digest;
use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use std::collections::HashMap;

pub(super) const COMPONENT_LAYER: &str = "application/wasm";
/// The later two are what tools wrote before the layout was agreed.
const COMPONENT_LAYERS: [&str; 3] = [
    COMPONENT_LAYER,
    "application/vnd.wasm.content.layer.v1+wasm",
    "application/vnd.module.wasm.content.layer.v1+wasm",
];
/// How the types of an image's layers begin. The rest says how the archive is compressed.
const IMAGE_LAYERS: [&str; 2] =
    ["application/vnd.oci.image.layer.v1.tar", "application/vnd.docker.image.rootfs.diff.tar"];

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
    pub size: u64,
    pub artifact_type: Option<String>,
    platform: Option<Platform>,
    #[serde(default)]
    pub annotations: HashMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Platform {
    architecture: String,
    os: String,
}

/// What a manifest or an index says of its plugin.
#[derive(Debug, PartialEq)]
pub(super) enum Content {
    /// It names the component itself, by this digest.
    Component(Digest),
    /// The component must be taken out of the image whose manifest has this digest.
    Image(Digest),
}

impl Content {
    pub fn of(document_text: &[u8]) -> anyhow::Result<Self> {
        let document = Document::parse(document_text)?;
        if !document.manifests.is_empty() {
            return Ok(Self::Image(document.chosen_image()?.digest.clone()));
        }
        match document.component_layer()? {
            Some(layer) => Ok(Self::Component(layer.digest.clone())),
            None => Ok(Self::Image(Digest::of(document_text))),
        }
    }
}

impl Document {
    pub fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        serde_json::from_slice(bytes).context("its manifest is not valid")
    }

    /// The layer whose type says that it is a component, if there is one.
    pub fn component_layer(&self) -> anyhow::Result<Option<&Descriptor>> {
        let mut components = self.layers.iter().filter(|layer| COMPONENT_LAYERS.contains(&layer.media_type.as_str()));
        let first = components.next();
        ensure!(components.next().is_none(), "a plugin has one layer of type {COMPONENT_LAYER}, and it has several");
        Ok(first)
    }

    /// The layers that hold an image's files, lowest first.
    pub fn image_layers(&self) -> anyhow::Result<Vec<&Descriptor>> {
        let holds_files = |layer: &&Descriptor| IMAGE_LAYERS.iter().any(|kind| layer.media_type.starts_with(kind));
        let layers: Vec<_> = self.layers.iter().filter(holds_files).collect();
        if layers.is_empty() {
            let kinds: Vec<_> = self.layers.iter().take(4).map(|layer| &layer.media_type).collect();
            bail!(
                "a plugin has a layer of type {COMPONENT_LAYER}, or is an image with a .wasm file, and its layers \
                 are {kinds:?}"
            );
        }
        Ok(layers)
    }

    /// The choice does not depend on this machine, so that all machines pin the same code.
    fn chosen_image(&self) -> anyhow::Result<&Descriptor> {
        let images: Vec<_> = self.manifests.iter().filter(|entry| !entry.is_attestation()).collect();
        if let [only] = images[..] {
            return Ok(only);
        }
        let first_for = |suits: fn(&Platform) -> bool| {
            images.iter().copied().find(|image| image.platform.as_ref().is_some_and(suits))
        };
        first_for(|platform| platform.os == "wasip2")
            .or_else(|| first_for(|platform| platform.architecture.starts_with("wasm")))
            .or_else(|| first_for(|_| true))
            .context("it is an index that does not say which entry is the plugin; name that entry by its digest")
    }
}

impl Descriptor {
    /// buildx lists its records of the build beside each image.
    fn is_attestation(&self) -> bool {
        self.annotations.contains_key("vnd.docker.reference.type")
            || self.platform.as_ref().is_some_and(|platform| platform.architecture == "unknown")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// Each entry's digest is that of its platform's name. An empty name is an entry without a platform.
    fn choice_among(platforms: &[&str]) -> anyhow::Result<Content> {
        let mut entries = Vec::new();
        for name in platforms {
            let platform = name.split_once('/').map(|(os, cpu)| json!({"os": os, "architecture": cpu}));
            entries.push(json!({"mediaType": "", "digest": Digest::of(name.as_bytes()), "platform": platform}));
        }
        Content::of(json!({"manifests": entries}).to_string().as_bytes())
    }

    #[test]
    fn an_index_gives_its_webassembly_image_or_else_its_first() {
        for (platforms, chosen) in [
            (&["unknown/unknown", "linux/arm64", "linux/amd64"][..], "linux/arm64"),
            (&["linux/amd64", "wasi/wasm"], "wasi/wasm"),
            (&["wasip1/wasm", "wasip2/wasm"], "wasip2/wasm"),
            (&["unknown/unknown", ""], ""),
        ] {
            assert_eq!(choice_among(platforms).unwrap(), Content::Image(Digest::of(chosen.as_bytes())));
        }
        assert!(choice_among(&["", ""]).is_err());
        assert!(choice_among(&["unknown/unknown"]).is_err());
    }
}
