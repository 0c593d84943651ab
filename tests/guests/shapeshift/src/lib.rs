//! Lists and returns whatever a test gives it, valid or not. It uses the contract without the SDK.
//!
//! The variable `TOOLS` is a JSON array of tools, whose fields are strings. A tool whose name ends
//! in `reply` builds its result from its arguments, and any other returns its arguments' text.
#![cfg(target_family = "wasm")]

use exports::toolbay::plugin::tools::{Content, Guest, Output, Stop, Tool};
use serde_json::Value;

wit_bindgen::generate!({ path: "../../../wit", world: "toolbay:plugin/tool-plugin" });

struct Shapeshift;

fn field(of: &Value, name: &str) -> Option<String> {
    of[name].as_str().map(String::from)
}

impl Guest for Shapeshift {
    fn list_tools() -> Result<Vec<Tool>, String> {
        let text = std::env::var("TOOLS").map_err(|_| "TOOLS is not set")?;
        let tool = |given: &Value| Tool {
            name: field(given, "name").unwrap_or_default(),
            description: field(given, "description").unwrap_or_default(),
            input_schema: field(given, "input").unwrap_or(r#"{"type":"object"}"#.into()),
            output_schema: field(given, "output"),
            extra: field(given, "extra"),
        };
        Ok(serde_json::from_str::<Vec<Value>>(&text).map_err(|error| error.to_string())?.iter().map(tool).collect())
    }

    fn call_tool(name: String, arguments: String) -> Result<Output, Stop> {
        if !name.ends_with("reply") {
            return Ok(Output {
                content: vec![Content::Text(arguments), Content::Text(name)],
                structured: None,
                is_error: false,
                extra: None,
            });
        }
        let given: Value =
            serde_json::from_str(&arguments).map_err(|error| Stop::InvalidArguments(error.to_string()))?;
        if let Some(error) = field(&given, "error") {
            return Err(Stop::Other(error));
        }
        Ok(Output {
            content: field(&given, "block").map(Content::Other).into_iter().collect(),
            structured: field(&given, "structured"),
            is_error: given["is_error"] == true,
            extra: field(&given, "extra"),
        })
    }
}

export!(Shapeshift);
