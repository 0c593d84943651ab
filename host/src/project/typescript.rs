//! Builds a TypeScript or JavaScript project.

use super::context::BuildContext;
use super::programs::run;

/// Returns the component.
pub async fn build(context: &BuildContext<'_>) -> anyhow::Result<Vec<u8>> {
    let kit = context.project.kit();
    let output = kit.join("output");
    let mut node = context.command("node");
    node.arg(kit.join("sdk/build/main.js")).arg(&output);
    run(&mut node, "Node 20 or later, from https://nodejs.org").await?;
    Ok(tokio::fs::read(output).await?)
}
