//! Runs each language's own tools, and says which is missing.

use super::bindings;
use super::folder::Project;
use super::language::Language;
use anyhow::{Context, bail, ensure};
use serde_json::Value;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const RUST_TARGET: &str = "wasm32-wasip2";
const C_TOOLS: &str = "clang for WebAssembly: set WASI_SDK_PATH to a wasi-sdk, or on Debian run \
    `apt install clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32`";

/// Returns the component.
pub fn build(project: &Project) -> anyhow::Result<Vec<u8>> {
    let kit = project.kit();
    let output = kit.join("output");
    match project.language {
        Language::Rust => return Ok(std::fs::read(rust(project)?)?),
        Language::Python => {
            let mut python = project.command(if cfg!(windows) { "python" } else { "python3" });
            run(
                python.arg(kit.join("sdk/build.py")).arg(&output),
                "Python 3.11 or later, from https://www.python.org",
            )?;
        }
        Language::Typescript => run(
            project.command("node").arg(kit.join("sdk/build/main.js")).arg(&output),
            "Node 20 or later, from https://nodejs.org",
        )?,
        Language::Go => {
            let mut go = project.command("go");
            go.args([
                "build",
                "-buildmode=c-shared",
                "-buildvcs=false",
                "-trimpath",
                "-tags=timetzdata",
                "-ldflags=-checklinkname=0 -s -w",
                "-o",
            ])
            .arg(&output);
            run(go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]), "Go 1.25 or later, from https://go.dev/dl")?;
        }
        Language::C => c(project, &output)?,
    }
    let built = std::fs::read(output)?;
    if matches!(project.language, Language::Go | Language::C) {
        bindings::componentize(project.language, &kit, built)
    } else {
        Ok(built)
    }
}

impl Project {
    /// Under `toolbay dev`, stdin and stdout may be a client's.
    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).stdin(Stdio::null()).stdout(std::io::stderr());
        command
    }
}

/// `needed` says what to install if the program is not there. Returns its stdout, if that is piped.
fn capture(command: &mut Command, needed: &str) -> anyhow::Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let child = command.spawn().with_context(|| format!("cannot run `{program}`; this project needs {needed}"))?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "the build failed, as `{program}` says above");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn run(command: &mut Command, needed: &str) -> anyhow::Result<()> {
    capture(command, needed).map(drop)
}

fn rust(project: &Project) -> anyhow::Result<PathBuf> {
    let needed = "Rust, from https://rustup.rs";
    let libraries = capture(
        project.command("rustc").args(["--print", "target-libdir", "--target", RUST_TARGET]).stdout(Stdio::piped()),
        needed,
    )?;
    if !Path::new(libraries.trim()).is_dir() {
        run(project.command("rustup").args(["target", "add", RUST_TARGET]), &format!("Rust's {RUST_TARGET} target"))?;
    }
    let mut cargo = project.command("cargo");
    cargo
        .args(["build", "--release", "--target", RUST_TARGET, "--message-format=json-render-diagnostics"])
        .stdout(Stdio::piped());
    let messages: Vec<Value> =
        capture(&mut cargo, needed)?.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let files =
        messages.iter().rev().filter_map(|message| message["filenames"].as_array()).flatten().filter_map(Value::as_str);
    { files }
        .find(|file| file.ends_with(".wasm"))
        .map(PathBuf::from)
        .context("cargo made no .wasm file; Cargo.toml needs crate-type = [\"cdylib\"]")
}

fn c(project: &Project, output: &Path) -> anyhow::Result<()> {
    let sdk = project.kit().join("sdk");
    let flags = ["--target=wasm32-wasi", "-mexec-model=reactor", "-Wno-deprecated"];
    let wasi_sdk = std::env::var_os("WASI_SDK_PATH").map(|root| Path::new(&root).join("bin/clang"));
    let candidates = wasi_sdk
        .into_iter()
        .chain(["clang".into()])
        .chain((15..=25).rev().map(|version| format!("clang-{version}").into()));
    // Most systems' clang lacks the linker or the library, which only linking something shows.
    let links = |clang: &PathBuf| {
        let mut trial = project.command(clang);
        trial
            .args(flags)
            .args(["-x", "c", "-include", "stdio.h", "-", "-o"])
            .arg(output)
            .stderr(Stdio::null())
            .status()
            .is_ok_and(|status| status.success())
    };
    let Some(clang) = { candidates }.find(links) else { bail!("this project needs {C_TOOLS}") };
    let is_source = |path: &PathBuf| {
        path.extension().is_some_and(|ending| ending == "c")
            && path.file_stem().is_none_or(|stem| stem.to_string_lossy().rsplit(['_', '-']).next() != Some("test"))
    };
    let mut sources: Vec<_> =
        project.folder.read_dir()?.flatten().map(|entry| entry.path()).filter(is_source).collect();
    sources.sort();
    sources.extend(["toolbay.c", "exports.c", "bindings/tool_plugin.c"].map(|name| sdk.join(name)));
    let mut command = project.command(clang);
    // With the stack first in memory, an overflow traps and does not overwrite data.
    command.args(flags).args(["-O2", "-Wall", "-Wl,--stack-first,-z,stack-size=1048576,--strip-debug", "-I"]).arg(sdk);
    run(command.args(sources).arg("-o").arg(output), C_TOOLS)
}
