//! Compiles a TypeScript project's bundle, and the layer that goes with it.

use super::paths::below;
use crate::archive::ArchiveWriter;
use crate::modules::{self, Compiler};
use crate::package::{BUNDLE, ROOT};
use anyhow::{Context, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use std::collections::BTreeMap;

/// What the SDK's `build/main.js` writes.
#[derive(Deserialize)]
struct Bundle {
    /// The body of a function, which `layer/project.ts` calls.
    source: String,
    /// The Base64 of each file that the code may read, by its path in the project.
    files: BTreeMap<String, String>,
}

/// It is the same for every project, so a build makes it only once for each release.
pub fn layer_archive() -> anyhow::Result<Vec<u8>> {
    let compiler = Compiler::new()?;
    let mut writer = ArchiveWriter::new();
    for (name, source) in modules::layer_sources() {
        let name = modules::layer_entry(&name);
        let bytecode = compiler.layer_file(&name, &source).map_err(|why| anyhow!("{name}: {why}"))?;
        writer.add_deflated(name, bytecode)?;
    }
    Ok(writer.finish())
}

/// An archive of the bundle's bytecode, followed by one of its files.
pub fn archives(bundle_file: &str) -> anyhow::Result<Vec<Vec<u8>>> {
    let bundle: Bundle = serde_json::from_slice(&std::fs::read(bundle_file)?)?;
    let bytecode = Compiler::new()?.bundle(BUNDLE, &bundle.source);
    let bytecode = bytecode.map_err(|why| anyhow!("the engine cannot compile the project: {}", why.trim()))?;
    let mut code = ArchiveWriter::new();
    code.add_deflated(BUNDLE.into(), bytecode)?;

    let mut files = ArchiveWriter::new();
    for (name, contents) in bundle.files {
        let path = below(ROOT, &name).with_context(|| format!("{name} is outside the project"))?;
        files.add_deflated(path, BASE64_STANDARD.decode(contents)?)?;
    }
    Ok(vec![code.finish(), files.finish()])
}
