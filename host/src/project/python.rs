//! Builds a Python project: the shared runtime, with the standard library, the dependencies and the project attached.
//!
//! plugin-sdk/python/build.py installs and archives the sources. The runtime then adds their bytecode in the sandbox,
//! since the author's own Python is of another version.

mod cache;

use super::context::BuildContext;
use super::private_files::walk_unignored;
use super::programs::capture;
use crate::source::runtime::{Packer, Runtime, RuntimeKind};
use anyhow::Context;
use cache::RuntimeCache;
use serde_json::json;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use tokio::task::spawn_blocking;
use toolbay_sandbox::append_attachment;

const RUNTIME: &str = "runtime.wasm";
/// The names of the three archives. `NAME.sources` has the files, and `NAME.packed` also has their bytecode.
const LIBRARY: &str = "library";
const PACKAGES: &str = "packages";
const PROJECT: &str = "project";

/// Returns the component.
pub async fn build(context: &BuildContext<'_>) -> anyhow::Result<Vec<u8>> {
    let work = context.project.kit().join("python");
    let folder = context.project.folder.clone();
    let unignored = spawn_blocking(move || unignored_paths(&folder)).await?;
    tokio::fs::create_dir_all(&work).await?;
    tokio::fs::write(work.join("unignored.json"), serde_json::to_vec(&unignored)?).await?;

    let key = run_step(context, &["sources".as_ref(), context.cache.as_ref()]).await?;
    let shared = find_or_make_runtime(context, key.trim()).await?;
    let runtime = context.runtime_in(RuntimeKind::Python, &shared.join(RUNTIME)).await?;

    let packages = async { packed(context, &runtime, &work, PACKAGES).await.context("cannot pack the dependencies") };
    let project = async { packed(context, &runtime, &work, PROJECT).await.context("cannot pack the project") };
    let (packages, project) = tokio::try_join!(packages, project)?;
    let library = tokio::fs::read(packed_file(&shared, LIBRARY)).await?;

    let mut component = runtime.with_attachment(&project);
    append_attachment(&mut component, PACKAGES, &packages);
    append_attachment(&mut component, LIBRARY, &library);
    Ok(component)
}

/// The paths in the project that no `.gitignore` names, as the plugin would write them.
fn unignored_paths(folder: &Path) -> Vec<String> {
    let mut walk = walk_unignored(folder);
    walk.follow_links(true);
    walk.filter_entry(|entry| entry.file_name() != "node_modules" && !entry.path().join("pyvenv.cfg").exists());
    let mut paths = Vec::new();
    for entry in walk.build().flatten() {
        if let Ok(path) = entry.path().strip_prefix(folder) {
            let names: Vec<_> = path.iter().map(OsStr::to_string_lossy).collect();
            paths.push(names.join("/"));
        }
    }
    paths
}

/// Runs build.py, and returns what it printed.
async fn run_step(context: &BuildContext<'_>, arguments: &[&OsStr]) -> anyhow::Result<String> {
    let mut python = context.command(if cfg!(windows) { "python" } else { "python3" });
    python.arg(context.project.kit().join("sdk/build.py")).args(arguments);
    capture(&mut python, "Python 3.11 or later, from https://www.python.org").await
}

/// Returns the folder that has the runtime and its standard library.
async fn find_or_make_runtime(context: &BuildContext<'_>, key: &str) -> anyhow::Result<PathBuf> {
    let cache = RuntimeCache::new(context.cache.join("python"));
    // The key covers the SDK, and the version covers the linker.
    let name = format!("{}-{key}", env!("CARGO_PKG_VERSION"));
    if let Some(folder) = cache.find(&name) {
        return Ok(folder);
    }
    let locked = cache.lock().await?;
    // Another build may have made it meanwhile.
    if let Some(folder) = cache.find(&name) {
        return Ok(folder);
    }

    let draft = locked.new_draft()?;
    run_step(context, &["runtime".as_ref(), context.cache.as_ref(), draft.path().as_ref()]).await?;
    let file = draft.path().join(RUNTIME);
    let unlinked = tokio::fs::read(&file).await?;
    let linked = spawn_blocking(move || toolbay_static_link::link(&unlinked)).await?;
    tokio::fs::write(&file, linked.context("cannot link the Python runtime")?).await?;

    // Another runtime's library has most of the bytecode, if it has the same CPython.
    if let Some(latest) = cache.most_recently_used() {
        tokio::fs::copy(packed_file(&latest, LIBRARY), packed_file(draft.path(), LIBRARY)).await.ok();
    }
    let runtime = Runtime::read_file(RuntimeKind::Python, file).await?;
    packed(context, &runtime, draft.path(), LIBRARY).await.context("cannot pack Python's standard library")?;
    locked.publish(draft, &name)
}

fn packed_file(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.packed"))
}

/// The archive of this name with its bytecode. If there are new sources, only the files that changed are compiled.
async fn packed(context: &BuildContext<'_>, runtime: &Runtime, folder: &Path, name: &str) -> anyhow::Result<Vec<u8>> {
    let sources = folder.join(format!("{name}.sources"));
    let packed = packed_file(folder, name);
    if !sources.exists() {
        return Ok(tokio::fs::read(packed).await?);
    }

    let packer = context.packer(runtime).await?;
    tokio::fs::copy(&sources, packer.folder.join("sources")).await?;
    if packed.exists() {
        tokio::fs::copy(&packed, packer.folder.join("earlier")).await?;
    }
    let arguments =
        json!({ "sources": Packer::path_in_sandbox("sources"), "earlier": Packer::path_in_sandbox("earlier") });
    packer.pack(arguments).await?;
    let archive = packer.into_attachment().await?;

    // These do not wait, so that no step of a build that was ended is still under way when the next begins.
    let draft = packed.with_extension("packing");
    std::fs::write(&draft, &archive)?;
    std::fs::rename(draft, packed)?;
    std::fs::remove_file(sources)?;
    Ok(archive)
}
