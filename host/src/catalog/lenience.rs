//! Mends the harmless faults in the definition of a lenient plugin's tool, so that the tool can still be served.

use crate::schema::lost_reference;
use serde_json::{Value, json};
use toolbay_protocol::{excerpt, shape};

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
    let fields = definition.as_object_mut().expect("a definition is an object");
    // Clients compile each output schema as they read the list.
    if let Some(reference) = fields.get("outputSchema").and_then(lost_reference) {
        faults.push(format!("is served without its `outputSchema`: it has nothing at {:?}", excerpt(reference)));
        fields.shift_remove("outputSchema");
    }
    for field in ["inputSchema", "outputSchema"] {
        for keyword in fields.get_mut(field).map(mend_top_level).unwrap_or_default() {
            faults.push(format!("is served without what is malformed in `{field}.{keyword}`"));
        }
    }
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

/// Mends the keywords of a schema whose form the protocol fixes, and gives those that it has changed.
fn mend_top_level(schema: &mut Value) -> Vec<String> {
    let mut changed = Vec::new();
    let Value::Object(keywords) = schema else { return changed };
    keywords.retain(|keyword, value| {
        let was_well_formed = match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => {
                let mut are_all_schemas = true;
                for property in properties.values_mut() {
                    if !property.is_object() && !property.is_boolean() {
                        *property = json!({});
                        are_all_schemas = false;
                    }
                }
                are_all_schemas
            }
            ("required", Value::Array(names)) => {
                let count = names.len();
                names.retain(Value::is_string);
                names.len() == count
            }
            ("$schema", Value::String(_)) => true,
            ("properties" | "required" | "$schema", _) => {
                changed.push(keyword.clone());
                return false;
            }
            _ => true,
        };
        if !was_well_formed {
            changed.push(keyword.clone());
        }
        true
    });
    changed
}
