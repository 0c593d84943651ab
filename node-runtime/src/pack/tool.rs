//! The tool that `toolbay add npm:` calls.

use super::{paths, precompile, unpack};
use crate::modules::{self, Mode};
use crate::package::{self, ROOT};
use anyhow::Context;
use mcp_client::bindings::tools::Tool;
use serde::Deserialize;
use serde_json::json;
use std::fs::File;
use std::io::Write;

#[derive(Deserialize)]
struct Request {
    program: String,
    packages: Vec<unpack::Tarball>,
    output: String,
}

pub fn definition() -> Tool {
    let text = json!({"type": "string"});
    let tarball =
        json!({"type": "object", "properties": {"path": text, "tarball": text}, "required": ["path", "tarball"]});
    let schema = json!({
        "type": "object",
        "properties": {"program": text, "packages": {"type": "array", "items": tarball}, "output": text},
        "required": ["program", "packages", "output"],
    });
    Tool {
        name: "pack".into(),
        description: "Makes npm's tarballs into the attachment with which this runtime is a plugin.".into(),
        input_schema: schema.to_string(),
        output_schema: None,
        extra: None,
    }
}

pub fn run(arguments: &str) -> anyhow::Result<()> {
    let request: Request = serde_json::from_str(arguments)?;
    let program = paths::below(ROOT, &request.program).context("the program is outside its package")?;
    let files = unpack::archive(&request.packages, &program)?;
    package::use_files(files.clone());
    let program = modules::resolve(ROOT, &program, Mode::Require).ok();
    let program = program
        .with_context(|| format!("the package has no file {}; it may need to be built first", request.program))?;
    let code = precompile::archive(&program)?;

    let mut output = File::create(&request.output)?;
    output.write_all(&code)?;
    output.write_all(&files)?;
    Ok(())
}
