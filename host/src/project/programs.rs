//! Runs a language's own tools, and says which is missing.

use super::process_tree;
use anyhow::{Context, ensure};
use std::process::{Output, Stdio};
use tokio::process::Command;

/// Runs a program that must succeed. `needed` says what to install if it is not there.
pub async fn run(command: &mut Command, needed: &str) -> anyhow::Result<()> {
    succeed(command, needed).await.map(drop)
}

/// Like [`run`], and returns what the program wrote to stdout.
pub async fn capture(command: &mut Command, needed: &str) -> anyhow::Result<String> {
    let output = succeed(command.stdout(Stdio::piped()), needed).await?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

async fn succeed(command: &mut Command, needed: &str) -> anyhow::Result<Output> {
    let program = command.as_std().get_program().to_string_lossy().into_owned();
    let output = output(command).await;
    let output = output.with_context(|| format!("cannot run `{program}`; this project needs {needed}"))?;
    ensure!(output.status.success(), "the build failed, as `{program}` says above");
    Ok(output)
}

/// Runs a program that may fail. The result has only those of its streams that the caller has piped.
pub async fn output(command: &mut Command) -> std::io::Result<Output> {
    process_tree::output(command).await
}
