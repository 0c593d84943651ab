//! The tools that the puppet lists. Each but `run` and those of `MARKS` only says that it ran.
//!
//! | variable | what it does to a listing |
//! | --- | --- |
//! | `SCHEMA` | Adds the tool `checked`, with this input schema |
//! | `COPIES` | Adds this many more tools with that schema, from `copy0` on |
//! | `NAMES_FILE` | Adds a tool for each word in this file, and fails if it cannot be read |
//! | `MARKS` | For each key of this JSON object, adds a tool that takes steps, with the value as its mark of operations |
//! | `READS_STORAGE` | Reads from storage |
//! | `ONLY_VERSION` | Fails in every other version |
//! | `LISTING_NOTE` | Prints this to the operator's log, so that a test can count listings |

use crate::wasi::keyvalue::store;
use crate::{Tool, version};
use serde_json::{Map, Value, json};
use std::env::var;

const ANY_OBJECT: &str = r#"{"type":"object"}"#;

fn tool(name: &str, schema: &str) -> Tool {
    Tool {
        name: name.into(),
        description: String::new(),
        input_schema: schema.into(),
        output_schema: None,
        extra: None,
    }
}

pub fn marks() -> Map<String, Value> {
    var("MARKS").map(|marks| serde_json::from_str(&marks).expect("MARKS is an object")).unwrap_or_default()
}

pub fn tools() -> Result<Vec<Tool>, String> {
    if let Ok(note) = var("LISTING_NOTE") {
        eprintln!("{note}");
    }
    if let Ok(only) = var("ONLY_VERSION")
        && only != version()
    {
        return Err(format!("these settings do not suit {}", version()));
    }
    if var("READS_STORAGE").is_ok() {
        let bucket = store::open("default").map_err(|error| error.to_string())?;
        bucket.get("anything").map_err(|error| error.to_string())?;
    }

    let mut tools = vec![tool("run", ANY_OBJECT)];
    if let Ok(schema) = var("SCHEMA") {
        tools.push(tool("checked", &schema));
        let copies: usize = var("COPIES").map_or(0, |count| count.parse().expect("COPIES is a number"));
        tools.extend((0..copies).map(|number| tool(&format!("copy{number}"), &schema)));
    }
    if let Ok(path) = var("NAMES_FILE") {
        let names = std::fs::read_to_string(path).map_err(|error| format!("the names cannot be read: {error}"))?;
        tools.extend(names.split_whitespace().map(|name| tool(name, ANY_OBJECT)));
    }
    for (name, mark) in marks() {
        let extra = json!({"_meta": {"toolbay/operations": mark}});
        tools.push(Tool { extra: Some(extra.to_string()), ..tool(&name, ANY_OBJECT) });
    }
    Ok(tools)
}
