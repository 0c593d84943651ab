//! Gives whatever result a test has written in a file, as a plugin without our SDKs might.
//!
//! Both tools take the file's `path`. `typed` has an output schema, and `plain` has none.
#![cfg(target_family = "wasm")]

use exports::toolbay::plugin::tools::{Content, Guest, Output, Stop, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

wit_bindgen::generate!({
    path: "../../../wit",
    inline: "
        package test:parrot;
        world parrot {
            include toolbay:plugin/tool-plugin@0.1.0;
            include wasi:keyvalue/imports@0.2.0-draft2;
        }
    ",
    world: "test:parrot/parrot",
    generate_all,
});

#[derive(Deserialize)]
struct Arguments {
    path: String,
}

#[derive(Deserialize)]
struct Recording {
    #[serde(default)]
    content: Vec<Value>,
    /// JSON in a string, so that its numbers stay as they are spelled.
    structured: Option<String>,
    #[serde(default)]
    is_error: bool,
    /// Whether to try to open storage first, which earns a denial.
    #[serde(default)]
    trespass: bool,
}

fn failed(error: impl std::fmt::Display) -> Stop {
    Stop::Failed(error.to_string())
}

fn tool(name: &str, output_schema: Option<&str>) -> Tool {
    let properties = json!({"path": {"type": "string"}, "number": {"type": "integer"}});
    Tool {
        name: name.into(),
        description: "Gives the result that a file holds.".into(),
        input_schema: json!({"type": "object", "properties": properties}).to_string(),
        output_schema: output_schema.map(String::from),
        extra: None,
    }
}

struct Parrot;

impl Guest for Parrot {
    fn list_tools() -> Result<Vec<Tool>, String> {
        Ok(vec![tool("plain", None), tool("typed", Some(r#"{"type":"object"}"#))])
    }

    fn call_tool(_name: String, arguments: String) -> Result<Output, Stop> {
        let Arguments { path } = serde_json::from_str(&arguments).map_err(failed)?;
        let Recording { content, structured, is_error, trespass } =
            serde_json::from_slice(&std::fs::read(path).map_err(failed)?).map_err(failed)?;
        if trespass {
            assert!(wasi::keyvalue::store::open("default").is_err(), "the plugin has no storage");
        }
        let content = content.iter().map(|block| Content::Other(block.to_string())).collect();
        Ok(Output { content, structured, is_error, extra: None })
    }
}

export!(Parrot);
