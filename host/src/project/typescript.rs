//! Builds a TypeScript or JavaScript project: the runtime for npm servers, its layer, and the project's bundle.
//!
//! The last two are bytecode, which the runtime itself compiles in the sandbox.

use super::context::BuildContext;
use super::programs::run;
use crate::source::runtime::{Packer, Runtime, RuntimeKind};
use anyhow::Context;
use serde_json::json;
use std::io::Write;
use std::path::Path;
use toolbay_sandbox::append_attachment;

/// The runtime's `src/package.rs` has the same two names.
const LAYER_ATTACHMENT: &str = "compiled-layer";
const PROJECT_ATTACHMENT: &str = "project";
const BUNDLE_FILE: &str = "bundle.json";

/// Returns the component.
pub async fn build(context: &BuildContext<'_>) -> anyhow::Result<Vec<u8>> {
    let runtime = context.installed_runtime(RuntimeKind::Node).await?;
    let bundle_file = context.project.kit().join(BUNDLE_FILE);
    let prepare_runtime = async {
        let layer = compiled_layer(context, &runtime).await?;
        Ok((layer, context.packer(&runtime).await?))
    };
    let ((), (layer, packer)) = tokio::try_join!(bundle(context, &bundle_file), prepare_runtime)?;

    tokio::fs::copy(&bundle_file, packer.folder.join(BUNDLE_FILE)).await?;
    packer.pack(json!({"bundle": Packer::path_in_sandbox(BUNDLE_FILE)})).await?;
    // The runtime's own attachment is the layer's source, which only packing needs.
    let mut component = runtime.without_attachments()?;
    append_attachment(&mut component, LAYER_ATTACHMENT, &layer);
    append_attachment(&mut component, PROJECT_ATTACHMENT, &packer.into_attachment().await?);
    Ok(component)
}

/// Installs the project's dependencies, and joins them with its code.
async fn bundle(context: &BuildContext<'_>, output: &Path) -> anyhow::Result<()> {
    let mut node = context.command("node");
    node.arg(context.project.kit().join("sdk/build/main.js")).arg(output);
    run(&mut node, "Node 22 or later, from https://nodejs.org").await
}

/// It depends only on the runtime, so all projects share one in the cache.
async fn compiled_layer(context: &BuildContext<'_>, runtime: &Runtime) -> anyhow::Result<Vec<u8>> {
    let file = context.cache.join(format!("node-layer-{}", runtime.digest.hex()));
    if let Ok(layer) = tokio::fs::read(&file).await {
        return Ok(layer);
    }
    let packer = context.packer(runtime).await?;
    packer.pack(json!({})).await?;
    let layer = packer.into_attachment().await?;
    keep(context.cache, &file, &layer).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(layer)
}

/// The file appears whole or not at all.
fn keep(folder: &Path, file: &Path, contents: &[u8]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(contents)?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(())
}
