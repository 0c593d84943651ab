//! Fetches a component that was pushed as a container image, or by `oras` with no type.

use super::digest::Digest;
use super::manifest::Document;
use super::progress::DownloadProgress;
use super::registry::Registry;
use super::store::Store;
use super::unpack::{self, Layer};
use anyhow::{Context, ensure};
use bytesize::ByteSize;
use toolbay_sandbox::MAX_COMPONENT;

const MAX_LAYERS: usize = 32;

/// Puts the component of the image whose manifest has this digest in the store, and gives its digest.
pub(super) async fn fetch(
    registry: &mut Registry,
    image: &Digest,
    store: &Store,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<Digest> {
    if let Some(component) = store.component_of_image(image)
        && store.has(&component)
    {
        return Ok(component);
    }
    let manifest = registry.document(&format!("manifests/{image}")).await?;
    let manifest = manifest.with_context(|| format!("the registry does not have the image {image}"))?;
    image.check(&manifest).context("the registry sent something other than what was asked for")?;
    let document = Document::parse(&manifest)?;
    ensure!(document.manifests.is_empty(), "it is an index of indexes; name one image by its digest");

    let component = match document.component_layer()? {
        Some(layer) => registry.blob(&layer.digest, MAX_COMPONENT, progress).await?,
        None => {
            let layers = download_layers(registry, &document, progress).await?;
            tokio::task::spawn_blocking(|| unpack::find_component(layers, MAX_COMPONENT)).await??
        }
    };
    store.put_from_image(image, &component)
}

async fn download_layers(
    registry: &mut Registry,
    manifest: &Document,
    progress: &dyn DownloadProgress,
) -> anyhow::Result<Vec<Layer>> {
    let descriptors = manifest.image_layers()?;
    let total_size = descriptors.iter().map(|layer| layer.size).fold(0, u64::saturating_add);
    ensure!(
        descriptors.len() <= MAX_LAYERS && total_size <= MAX_COMPONENT,
        "the image is larger than the limit of {} in {MAX_LAYERS} layers; build it `FROM scratch`",
        ByteSize(MAX_COMPONENT)
    );
    let mut layers = Vec::new();
    // The sizes in the manifest may be false, so the downloads are counted as well.
    let mut bytes_left = MAX_COMPONENT;
    for descriptor in descriptors {
        let bytes = registry.blob(&descriptor.digest, bytes_left, progress).await?;
        bytes_left -= bytes.len() as u64;
        layers.push(Layer { bytes, title: descriptor.annotations.get("org.opencontainers.image.title").cloned() });
    }
    Ok(layers)
}
