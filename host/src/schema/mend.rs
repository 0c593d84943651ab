//! Forgives the two mistakes that models and clients often make in a tool's arguments.
//!
//! Where the schema rejects a value as it was sent, a string is read as JSON, and a `null` field is dropped.

use super::explain::{Purpose, causes};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;
use toolbay_protocol::json;

/// The places in the value that an error says have the wrong type.
pub(super) fn paths_to_mend(error: &ValidationError) -> Vec<String> {
    let mut paths = Vec::new();
    for cause in causes(error, Purpose::Mending) {
        let is_wrong_type = matches!(
            cause.kind(),
            Kind::Type { .. }
                | Kind::AnyOf { .. }
                | Kind::OneOfNotValid { .. }
                | Kind::Enum { .. }
                | Kind::Constant { .. }
        );
        if is_wrong_type {
            paths.push(cause.instance_path().to_string());
        }
    }
    paths
}

/// The bytes of the strings that mending could turn into arrays and objects, which take far more memory.
pub fn size_of_json_in_strings(value: &Value) -> usize {
    match value {
        Value::String(text) if text.trim_start().starts_with(['[', '{']) => text.len(),
        Value::Array(items) => items.iter().map(size_of_json_in_strings).sum(),
        Value::Object(object) => object.values().map(size_of_json_in_strings).sum(),
        _ => 0,
    }
}

/// Mends one call's arguments. All the JSON that it reads from strings counts against one limit.
pub(super) struct Mender {
    values_left: usize,
}

impl Mender {
    pub fn new(max_values: usize) -> Self {
        Self { values_left: max_values }
    }

    /// Whether it changed anything.
    pub fn mend(&mut self, arguments: &mut Value, paths: &[String]) -> bool {
        let mut has_changed = false;
        for path in paths {
            has_changed |= self.mend_at(arguments, path).is_some();
        }
        has_changed
    }

    fn mend_at(&mut self, arguments: &mut Value, path: &str) -> Option<()> {
        let value = arguments.pointer_mut(path)?;
        if value.is_null() {
            let (parent, escaped_key) = path.rsplit_once('/')?;
            let key = escaped_key.replace("~1", "/").replace("~0", "~");
            arguments.pointer_mut(parent)?.as_object_mut()?.swap_remove(&key)?;
            return Some(());
        }
        let (parsed, count) = json::parse_counting(value.as_str()?.as_bytes(), self.values_left).ok()?;
        if parsed.is_string() {
            return None;
        }
        self.values_left -= count;
        *value = parsed;
        Some(())
    }
}
