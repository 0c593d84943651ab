//! Builds a Rust project.

use super::context::BuildContext;
use super::programs::{capture, run};
use anyhow::Context;
use serde_json::Value;
use std::path::Path;

const TARGET: &str = "wasm32-wasip2";
const NEEDED: &str = "Rust, from https://rustup.rs";

/// Returns the component.
pub async fn build(context: &BuildContext<'_>) -> anyhow::Result<Vec<u8>> {
    let mut rustc = context.command("rustc");
    let libraries = capture(rustc.args(["--print", "target-libdir", "--target", TARGET]), NEEDED).await?;
    if !Path::new(libraries.trim()).is_dir() {
        run(context.command("rustup").args(["target", "add", TARGET]), &format!("Rust's {TARGET} target")).await?;
    }
    let mut cargo = context.command("cargo");
    cargo.args(["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"]);
    let printed = capture(&mut cargo, NEEDED).await?;
    let component = component_file(&printed);
    let component = component.context("cargo made no .wasm file; Cargo.toml needs crate-type = [\"cdylib\"]")?;
    Ok(tokio::fs::read(component).await?)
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
