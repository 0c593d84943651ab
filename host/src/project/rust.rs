//! Builds a Rust project.

use super::context::BuildContext;
use super::programs::{capture, run};
use super::rust_overflow;
use anyhow::Context;
use serde_json::Value;
use std::path::{Path, PathBuf};

const TARGET: &str = "wasm32-wasip2";
const NEEDED: &str = "Rust, from https://rustup.rs";

/// Returns the component.
pub async fn build(context: &BuildContext<'_>) -> anyhow::Result<Vec<u8>> {
    let mut printed = run_cargo(context).await;
    if printed.is_err() && add_missing_target(context).await? {
        printed = run_cargo(context).await;
    }
    let component = component_file(&printed?);
    let component = component.context("cargo made no .wasm file; Cargo.toml needs crate-type = [\"cdylib\"]")?;
    Ok(tokio::fs::read(component).await?)
}

/// Returns cargo's messages.
async fn run_cargo(context: &BuildContext<'_>) -> anyhow::Result<String> {
    let mut cargo = context.command("cargo");
    cargo.args(["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"]);
    // `usize` has 32 bits here, so code that is right on its author's machine could wrap around unnoticed.
    let cargo_home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo_home = cargo_home.or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let is_in_environment = std::env::var_os(rust_overflow::VARIABLE).is_some();
    if !is_in_environment && !rust_overflow::is_chosen(&context.project.folder, cargo_home.as_deref()) {
        cargo.env(rust_overflow::VARIABLE, "true");
    }
    capture(&mut cargo, NEEDED).await
}

/// Returns whether the target was missing.
async fn add_missing_target(context: &BuildContext<'_>) -> anyhow::Result<bool> {
    let mut rustc = context.command("rustc");
    let libraries = capture(rustc.args(["--print", "target-libdir", "--target", TARGET]), NEEDED).await?;
    if Path::new(libraries.trim()).is_dir() {
        return Ok(false);
    }
    run(context.command("rustup").args(["target", "add", TARGET]), &format!("Rust's {TARGET} target")).await?;
    Ok(true)
}

/// The last `.wasm` file that cargo's messages name.
fn component_file(printed: &str) -> Option<String> {
    for line in printed.lines().rev() {
        let message: Value = serde_json::from_str(line).unwrap_or_default();
        let mut files = message["filenames"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if let Some(file) = files.find(|file| file.ends_with(".wasm")) {
            return Some(file.into());
        }
    }
    None
}
