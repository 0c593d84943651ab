//! Builds a Go project.

use super::context::BuildContext;
use super::programs::run;
use super::{bindings, go_patches};
use anyhow::ensure;
use wasm_encoder::{ExportKind, ExportSection, RawSection};
use wasmparser::{ExportSectionReader, ExternalKind, Parser, Payload};

/// Starts Go's runtime, and initializes every package.
const GO_ENTRY_POINT: &str = "_initialize";
const CONTRACT_START: &str = "toolbay:plugin/start-up@0.1.0#start";

/// Returns the component.
pub async fn build(context: &BuildContext<'_>) -> anyhow::Result<Vec<u8>> {
    let kit = context.project.kit();
    let output = kit.join("output");
    let mut go = context.command("go");
    go.args(["build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-tags=timetzdata"]);
    go_patches::apply_to(&mut go, &kit.join("sdk"))?;
    go.args(["-ldflags=-checklinkname=0 -s -w", "-o"]).arg(&output);
    go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]);
    run(&mut go, "Go 1.25 or later, from https://go.dev/dl").await?;
    let componentize = move || {
        let module = export_entry_point_as_start(&std::fs::read(output)?)?;
        bindings::componentize(&kit, "started-plugin", module)
    };
    tokio::task::spawn_blocking(componentize).await?
}

/// Under its own name, the entry point would run whenever an instance is made, and so in every copy too.
fn export_entry_point_as_start(module: &[u8]) -> anyhow::Result<Vec<u8>> {
    let mut changed = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        if let Payload::ExportSection(exports) = payload {
            changed.section(&rename_entry_point(exports)?);
        } else if let Some((id, range)) = payload.as_section() {
            changed.section(&RawSection { id, data: &module[range.start as usize..range.end as usize] });
        }
    }
    Ok(changed.finish())
}

fn rename_entry_point(exports: ExportSectionReader) -> anyhow::Result<ExportSection> {
    let mut renamed = ExportSection::new();
    let mut uses_sdk = false;
    for export in exports {
        let export = export?;
        uses_sdk |= export.name.starts_with("toolbay:plugin/");
        let name = if export.name == GO_ENTRY_POINT { CONTRACT_START } else { export.name };
        // Go exports its memory, and otherwise only functions.
        let kind = if export.kind == ExternalKind::Memory { ExportKind::Memory } else { ExportKind::Func };
        renamed.export(name, kind, export.index);
    }
    ensure!(uses_sdk, "the project does not import \"toolbay\"; call toolbay.AddTool in an init function");
    Ok(renamed)
}
