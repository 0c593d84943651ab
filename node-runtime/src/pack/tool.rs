//! The tool that `toolbay add npm:` and `toolbay build` call.

use super::{paths, precompile, project, unpack};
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
    #[serde(flatten)]
    input: Input,
    output: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Input {
    Server {
        program: String,
        packages: Vec<unpack::Tarball>,
    },
    Project {
        bundle: String,
    },
    /// With neither, the tool compiles the layer for projects.
    Layer {},
}

pub fn definition() -> Tool {
    let text = json!({"type": "string"});
    let tarball =
        json!({"type": "object", "properties": {"path": text, "tarball": text}, "required": ["path", "tarball"]});
    let schema = json!({
        "type": "object",
        "properties": {"program": text, "packages": {"type": "array", "items": tarball}, "bundle": text, "output": text},
        "required": ["output"],
        "dependentRequired": {"program": ["packages"], "packages": ["program"]},
    });
    let description = "Makes npm's tarballs, or a project's bundle, into the attachment with which this runtime is a \
        plugin. Given neither, it compiles the layer that a project needs.";
    Tool {
        name: "pack".into(),
        description: description.into(),
        input_schema: schema.to_string(),
        output_schema: None,
        extra: None,
    }
}

pub fn run(arguments: &str) -> anyhow::Result<()> {
    let request: Request = serde_json::from_str(arguments)?;
    let archives = match request.input {
        Input::Server { program, packages } => server_archives(&program, &packages)?,
        Input::Project { bundle } => project::archives(&bundle)?,
        Input::Layer {} => vec![project::layer_archive()?],
    };
    let mut output = File::create(&request.output)?;
    for archive in archives {
        output.write_all(&archive)?;
    }
    Ok(())
}

/// An archive of the server's code, followed by one of its files.
fn server_archives(program_in_package: &str, packages: &[unpack::Tarball]) -> anyhow::Result<Vec<Vec<u8>>> {
    let program = paths::below(ROOT, program_in_package).context("the program is outside its package")?;
    let files = unpack::archive(packages, &program)?;
    package::use_files(files.clone());
    let program = modules::resolve(ROOT, &program, Mode::Require).ok();
    let program = program
        .with_context(|| format!("the package has no file {program_in_package}; it may need to be built first"))?;
    Ok(vec![precompile::archive(&program)?, files])
}
