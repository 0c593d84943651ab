//! Follows the references that lead to another part of the same schema.

use serde_json::Value;

/// The part of `root` that a `$ref` names with a JSON pointer.
pub(super) fn target_of<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    let pointer = reference.as_str()?.strip_prefix('#')?;
    root.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8_lossy())
}

/// The first `$ref` that is no pointer to a part of the schema.
pub fn lost_reference(schema: &Value) -> Option<&str> {
    let mut unvisited = vec![schema];
    while let Some(part) = unvisited.pop() {
        match part {
            Value::Array(items) => unvisited.extend(items),
            Value::Object(members) => unvisited.extend(members.values()),
            _ => continue,
        }
        let reference = &part["$ref"];
        if reference.is_string() && target_of(schema, reference).is_none() {
            return reference.as_str();
        }
    }
    None
}
