//! Builds a C project.

use super::bindings;
use super::context::BuildContext;
use super::programs::{self, run};
use super::write::write_if_changed;
use anyhow::bail;
use std::path::{Path, PathBuf};
use std::process::Stdio;

const NEEDED: &str = "clang for WebAssembly: set WASI_SDK_PATH to a wasi-sdk, or on Debian run \
    `apt install clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32`";
const TARGET: &str = "--target=wasm32-wasi";
const TARGET_FLAGS: [&str; 3] = [TARGET, "-mexec-model=reactor", "-Wno-deprecated"];
const SDK_SOURCES: [&str; 5] = ["toolbay.c", "exports.c", "local_time.c", "random.c", "bindings/tool_plugin.c"];
/// The file in the kit that names the clang with which the last build succeeded.
const LAST_CLANG: &str = "clang";

/// Returns the component.
pub async fn build(context: &BuildContext<'_>) -> anyhow::Result<Vec<u8>> {
    let kit = context.project.kit();
    let sdk = kit.join("sdk");
    let output = kit.join("output");
    let files = context.project.folder.read_dir()?.flatten().map(|entry| entry.path());
    let mut sources: Vec<_> = files.filter(|path| is_source(path)).collect();
    sources.sort();
    let program = find_clang(context, &output).await?;
    let objects = compile_sdk(context, &program, &sdk).await?;
    let mut clang = context.command(&program);
    // With the stack first in memory, an overflow traps and does not overwrite data.
    clang.args(TARGET_FLAGS).args(["-O2", "-Wall", "-Wl,--stack-first,-z,stack-size=1048576,--strip-debug"]);
    clang.arg("-I").arg(sdk).args(sources).args(objects).arg("-o").arg(&output);
    let built = run(&mut clang, NEEDED).await;
    let last_clang = if built.is_ok() { program.to_string_lossy() } else { "".into() };
    write_if_changed(&kit.join(LAST_CLANG), last_clang.as_bytes())?;
    built?;
    bindings::componentize(&kit, bindings::GENERATED_WORLD, tokio::fs::read(output).await?)
}

/// Returns the SDK's object files. They are kept in its folder, which is cleared when the SDK changes.
async fn compile_sdk(context: &BuildContext<'_>, program: &Path, sdk: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let folder = sdk.join("objects");
    let marker = folder.join("compiler");
    let compiler = program.as_os_str().as_encoded_bytes();
    let sources = SDK_SOURCES.map(|name| sdk.join(name));
    if !std::fs::read(&marker).is_ok_and(|last| last == compiler) {
        write_if_changed(&marker, b"")?;
        let mut clang = context.command(program);
        clang.current_dir(&folder).args([TARGET, "-Wno-deprecated", "-O2", "-Wall", "-c", "-I"]).arg(sdk);
        run(clang.args(&sources), NEEDED).await?;
        write_if_changed(&marker, compiler)?;
    }
    Ok(sources.iter().filter_map(|source| Some(folder.join(source.file_name()?).with_extension("o"))).collect())
}

/// Emacs keeps a link named `.#plugin.c` while that file has changes that are not saved.
fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "c")
        && path.file_name().is_some_and(|name| !name.to_string_lossy().starts_with('.'))
        && path.file_stem().is_none_or(|stem| stem.to_string_lossy().rsplit(['_', '-']).next() != Some("test"))
}

/// Most systems' clang lacks the linker or the library, which only linking something shows.
async fn find_clang(context: &BuildContext<'_>, scratch_file: &Path) -> anyhow::Result<PathBuf> {
    let mut candidates = Vec::new();
    let wasi_sdk = std::env::var_os("WASI_SDK_PATH");
    if let Some(folder) = &wasi_sdk {
        candidates.push(context.project.folder.join(folder).join("bin/clang"));
    }
    candidates.push("clang".into());
    candidates.extend((15..=25).rev().map(|version| format!("clang-{version}").into()));
    let last = PathBuf::from(std::fs::read_to_string(context.project.kit().join(LAST_CLANG)).unwrap_or_default());
    let is_overridden = wasi_sdk.is_some() && last != candidates[0];
    if candidates.contains(&last) && !is_overridden {
        return Ok(last);
    }
    for clang in candidates {
        let mut trial = context.command(&clang);
        trial.args(TARGET_FLAGS).args(["-x", "c", "-include", "stdio.h", "-", "-o"]).arg(scratch_file);
        if programs::output(trial.stderr(Stdio::null())).await.is_ok_and(|output| output.status.success()) {
            return Ok(clang);
        }
    }
    bail!("this project needs {NEEDED}")
}
