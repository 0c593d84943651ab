//! Builds a C project.

use super::bindings;
use super::context::BuildContext;
use super::language::Language;
use super::programs::{self, run};
use anyhow::bail;
use std::path::{Path, PathBuf};
use std::process::Stdio;

const NEEDED: &str = "clang for WebAssembly: set WASI_SDK_PATH to a wasi-sdk, or on Debian run \
    `apt install clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32`";
const TARGET_FLAGS: [&str; 3] = ["--target=wasm32-wasi", "-mexec-model=reactor", "-Wno-deprecated"];

/// Returns the component.
pub async fn build(context: &BuildContext<'_>) -> anyhow::Result<Vec<u8>> {
    let kit = context.project.kit();
    let sdk = kit.join("sdk");
    let output = kit.join("output");
    let files = context.project.folder.read_dir()?.flatten().map(|entry| entry.path());
    let mut sources: Vec<_> = files.filter(|path| is_source(path)).collect();
    sources.sort();
    sources.extend(["toolbay.c", "exports.c", "bindings/tool_plugin.c"].map(|name| sdk.join(name)));
    let mut clang = context.command(find_clang(context, &output).await?);
    // With the stack first in memory, an overflow traps and does not overwrite data.
    clang.args(TARGET_FLAGS).args(["-O2", "-Wall", "-Wl,--stack-first,-z,stack-size=1048576,--strip-debug"]);
    clang.arg("-I").arg(sdk).args(sources).arg("-o").arg(&output);
    run(&mut clang, NEEDED).await?;
    bindings::componentize(Language::C, &kit, tokio::fs::read(output).await?)
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "c")
        && path.file_stem().is_none_or(|stem| stem.to_string_lossy().rsplit(['_', '-']).next() != Some("test"))
}

/// Most systems' clang lacks the linker or the library, which only linking something shows.
async fn find_clang(context: &BuildContext<'_>, scratch_file: &Path) -> anyhow::Result<PathBuf> {
    let mut candidates = Vec::new();
    if let Some(wasi_sdk) = std::env::var_os("WASI_SDK_PATH") {
        candidates.push(Path::new(&wasi_sdk).join("bin/clang"));
    }
    candidates.push("clang".into());
    candidates.extend((15..=25).rev().map(|version| format!("clang-{version}").into()));
    for clang in candidates {
        let mut trial = context.command(&clang);
        trial.args(TARGET_FLAGS).args(["-x", "c", "-include", "stdio.h", "-", "-o"]).arg(scratch_file);
        if programs::output(trial.stderr(Stdio::null())).await.is_ok_and(|output| output.status.success()) {
            return Ok(clang);
        }
    }
    bail!("this project needs {NEEDED}")
}
