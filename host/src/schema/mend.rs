//! Forgives the mistakes that models and clients often make in a tool's arguments, where nothing is lost by it.
//!
//! Where the schema rejects a value as it was sent, a string is read as JSON, and a field is dropped if it is `null` or
//! one that n8n or Gemini CLI adds.

use super::explain::{Purpose, causes};
use super::unknown::{is_added_by_client, unknown_keys};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;
use toolbay_protocol::json;

/// A place in the value that the schema rejects, and that mending may help.
pub(super) enum Flaw {
    WrongType { path: String },
    UnknownKeys { path: String, keys: Vec<String> },
}

pub(super) fn flaws_to_mend(error: &ValidationError) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    for cause in causes(error, Purpose::Mending) {
        let is_wrong_type = matches!(
            cause.kind(),
            Kind::Type { .. }
                | Kind::AnyOf { .. }
                | Kind::OneOfNotValid { .. }
                | Kind::Enum { .. }
                | Kind::Constant { .. }
        );
        let keys = unknown_keys(cause);
        if is_wrong_type {
            flaws.push(Flaw::WrongType { path: cause.instance_path().to_string() });
        } else if !keys.is_empty() {
            flaws.push(Flaw::UnknownKeys { path: cause.instance_path().to_string(), keys: keys.to_vec() });
        }
    }
    flaws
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
    pub fn mend(&mut self, arguments: &mut Value, flaws: &[Flaw]) -> bool {
        let mut has_changed = false;
        for flaw in flaws {
            has_changed |= match flaw {
                Flaw::WrongType { path } => self.mend_at(arguments, path).is_some(),
                Flaw::UnknownKeys { path, keys } => drop_meaningless(arguments, path, keys),
            };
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

/// Drops those of an object's unknown `keys` by which the caller meant nothing, and says whether there were any.
fn drop_meaningless(arguments: &mut Value, path: &str, keys: &[String]) -> bool {
    let Some(Value::Object(object)) = arguments.pointer_mut(path) else { return false };
    let is_meaningless = |key: &&String| match object.get(*key) {
        Some(Value::Null) => true,
        Some(_) => path.is_empty() && is_added_by_client(key, object),
        None => false,
    };
    let meaningless: Vec<_> = keys.iter().filter(is_meaningless).collect();
    for key in &meaningless {
        object.swap_remove(*key);
    }
    !meaningless.is_empty()
}
