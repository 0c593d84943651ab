//! What a plugin has listed, in the forms that the lock file and the cache keep.

use super::digest::Digest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use toolbay_protocol::json::is_alike;
use toolbay_sandbox::contract::{Listing, Prompt, Tool};

/// Each tool's definition, by the plugin's own name for it.
pub type Definitions = BTreeMap<String, Value>;

/// All that a stateful plugin listed under certain settings. With it, the plugin need not be started to list again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordedLists {
    /// The fingerprint of those settings.
    pub settings: Digest,
    /// In the plugin's order.
    pub tools: Vec<RecordedTool>,
    pub prompts: Vec<Prompt>,
    pub resources: Vec<Listing>,
    pub instructions: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RecordedTool {
    /// The name of a tool whose definition is the one that its pin has.
    Accepted(String),
    InFull(Tool),
}

impl RecordedLists {
    /// The same, with only the name of each tool that `accepted` defines alike.
    pub fn abridged(mut self, accepted: &Definitions) -> Self {
        for recorded in &mut self.tools {
            if let RecordedTool::InFull(tool) = recorded
                && is_among(tool, accepted)
            {
                *recorded = RecordedTool::Accepted(tool.name.clone());
            }
        }
        self
    }
}

/// Whether `definitions` has this tool, and defines it alike.
pub fn is_among(tool: &Tool, definitions: &Definitions) -> bool {
    definitions.get(&tool.name).is_some_and(|recorded| is_alike(recorded, &definition_of(tool)))
}

pub fn definition_of(tool: &Tool) -> Value {
    let mut definition = json!({"description": tool.description});
    let parts = [
        ("inputSchema", Some(&tool.input_schema)),
        ("outputSchema", tool.output_schema.as_ref()),
        ("extra", tool.extra.as_ref()),
    ];
    for (key, text) in parts {
        if let Some(text) = text {
            definition[key] = serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into());
        }
    }
    definition
}

/// The reverse of [`definition_of`].
pub fn tool_of(name: &str, definition: &Value) -> Tool {
    Tool {
        name: name.into(),
        description: definition["description"].as_str().unwrap_or_default().into(),
        input_schema: definition["inputSchema"].to_string(),
        output_schema: definition.get("outputSchema").map(Value::to_string),
        extra: definition.get("extra").map(Value::to_string),
    }
}
