//! Builds a Python project.

use super::context::BuildContext;
use super::programs::run;

/// Returns the component.
pub async fn build(context: &BuildContext<'_>) -> anyhow::Result<Vec<u8>> {
    let kit = context.project.kit();
    let output = kit.join("output");
    let mut python = context.command(if cfg!(windows) { "python" } else { "python3" });
    python.arg(kit.join("sdk/build.py")).arg(&output);
    run(&mut python, "Python 3.11 or later, from https://www.python.org").await?;
    Ok(tokio::fs::read(output).await?)
}
