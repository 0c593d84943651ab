//! Tool definitions as a lock file records them.

use super::listing::Listed;
use crate::source::Definitions;
use serde_json::{Value, json};
use toolbay_sandbox::contract::Tool;

fn definition(tool: &Tool) -> Value {
    let mut definition = json!({"description": tool.description});
    let parts = [("inputSchema", Some(&tool.input_schema)), ("outputSchema", tool.output_schema.as_ref())];
    for (key, text) in parts.into_iter().chain([("extra", tool.extra.as_ref())]) {
        if let Some(text) = text {
            definition[key] = serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into());
        }
    }
    definition
}

impl Listed {
    /// Of two tools with one name, the first is served.
    pub fn definitions(&self) -> Definitions {
        self.tools.iter().rev().map(|tool| (tool.name.clone(), definition(tool))).collect()
    }

    /// Leaves out each tool that is not as the operator accepted it.
    pub fn keep_to(&mut self, record: &Definitions) {
        let differing = self.tools.extract_if(.., |tool| record.get(&tool.name) != Some(&definition(tool)));
        self.withheld = differing.map(|tool| tool.name).collect();
    }
}
