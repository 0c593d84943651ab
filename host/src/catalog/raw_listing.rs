//! A plugin's lists as it returned them, and its tools as a lock file records them.

use crate::source::Definitions;
use serde_json::{Value, json};
use toolbay_protocol::json::is_alike;
use toolbay_sandbox::contract::{self, Tool};

#[derive(Debug, Default)]
pub(super) struct RawListing {
    pub tools: Vec<Tool>,
    pub prompts: Vec<contract::Prompt>,
    pub resources: Vec<contract::Listing>,
    /// The names of the tools that differ from their record.
    pub withheld: Vec<String>,
}

impl RawListing {
    /// The reverse of `definitions`.
    pub fn of_definitions(definitions: &Definitions) -> Self {
        let tool = |(name, definition): (&String, &Value)| Tool {
            name: name.clone(),
            description: definition["description"].as_str().unwrap_or_default().into(),
            input_schema: definition["inputSchema"].to_string(),
            output_schema: definition.get("outputSchema").map(Value::to_string),
            extra: definition.get("extra").map(Value::to_string),
        };
        Self { tools: definitions.iter().map(tool).collect(), ..Self::default() }
    }

    /// Of two tools with one name, the first is served.
    pub fn definitions(&self) -> Definitions {
        self.tools.iter().rev().map(|tool| (tool.name.clone(), definition(tool))).collect()
    }

    /// Leaves out each tool that is not as the operator accepted it.
    pub fn keep_to(&mut self, accepted: &Definitions) {
        let is_accepted =
            |tool: &Tool| accepted.get(&tool.name).is_some_and(|recorded| is_alike(recorded, &definition(tool)));
        let differing = self.tools.extract_if(.., |tool| !is_accepted(tool));
        self.withheld = differing.map(|tool| tool.name).collect();
    }
}

fn definition(tool: &Tool) -> Value {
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
