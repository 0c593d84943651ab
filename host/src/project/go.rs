//! Builds a Go project.

use super::bindings;
use super::context::BuildContext;
use super::language::Language;
use super::programs::run;

/// Returns the component.
pub async fn build(context: &BuildContext<'_>) -> anyhow::Result<Vec<u8>> {
    let kit = context.project.kit();
    let output = kit.join("output");
    let mut go = context.command("go");
    go.args(["build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-tags=timetzdata"]);
    go.args(["-ldflags=-checklinkname=0 -s -w", "-o"]).arg(&output);
    go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]);
    run(&mut go, "Go 1.25 or later, from https://go.dev/dl").await?;
    bindings::componentize(Language::Go, &kit, tokio::fs::read(output).await?)
}
