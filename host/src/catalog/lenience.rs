//! Mends the harmless faults in the definition of a lenient plugin's tool, so that the tool can still be served.

use serde_json::{Value, json};
use toolbay_protocol::shape;

/// Takes out each field that clients would reject the whole list for, and says what was wrong with each.
pub(super) fn mend_tool(definition: &mut Value) -> Vec<String> {
    // Arguments are always an object, whether or not their schema says so.
    let input_schema = &mut definition["inputSchema"];
    if !input_schema.is_object() {
        *input_schema = json!({});
    }
    if input_schema["type"] != "object" {
        input_schema["type"] = "object".into();
    }

    let mut faults = Vec::new();
    if shape::TOOL.check(definition).is_ok() {
        return faults;
    }
    definition.as_object_mut().expect("a definition is an object").retain(|field, value| {
        let mut with_field_alone = json!({"name": "", "inputSchema": {"type": "object"}});
        with_field_alone[field] = value.clone();
        let Err(mismatch) = shape::TOOL.check(&mut with_field_alone) else { return true };
        faults.push(format!("is served without its `{field}`: {mismatch}"));
        false
    });
    faults
}
