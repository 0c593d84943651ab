//! The headers that repeat a part of a request's body, in revision 2026-07-28.

use super::transfer::Headers;
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_client::message::Fields;
use serde_json::Value;

const ANNOTATION: &str = "x-mcp-header";

/// Each header's name, and the path to the argument that it repeats. The host serves no tool whose annotations are
/// not valid.
#[derive(Default)]
pub struct Mirrors(Vec<(String, Vec<String>)>);

impl Mirrors {
    pub fn of(input_schema: &str) -> Self {
        let mut mirrors = Self::default();
        if input_schema.contains(ANNOTATION) {
            mirrors.collect(&serde_json::from_str(input_schema).unwrap_or_default(), &[]);
        }
        mirrors
    }

    fn collect(&mut self, schema: &Value, parent: &[String]) {
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            let path = [parent, std::slice::from_ref(key)].concat();
            self.collect(property, &path);
            if let Some(name) = property[ANNOTATION].as_str() {
                self.0.push((format!("mcp-param-{name}"), path));
            }
        }
    }

    /// `params` are those of `tools/call`.
    pub fn headers(&self, params: &Fields) -> Headers {
        let header = |(name, path): &(String, Vec<String>)| Some((name.clone(), encode(&argument_at(params, path)?)));
        self.0.iter().filter_map(header).collect()
    }
}

/// A string is given without its quotes, and anything else as JSON.
fn argument_at(params: &Fields, path: &[String]) -> Option<String> {
    let (last, parents) = path.split_last()?;
    let mut object: Fields = params.get("arguments")?;
    for key in parents {
        object = object.take(key)?;
    }
    let json = object.take_json(last)?;
    Some(serde_json::from_str(&json).unwrap_or(json))
}

pub fn encode(value: &str) -> String {
    let is_printable = value.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    let looks_encoded = value.starts_with("=?base64?") && value.ends_with("?=");
    if is_printable && value.trim() == value && !looks_encoded {
        return value.to_owned();
    }
    format!("=?base64?{}?=", BASE64_STANDARD.encode(value))
}
