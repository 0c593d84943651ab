//! Arguments that a schema does not know: the few that are passed over, and what a model is told of the rest.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;
use std::cell::LazyCell;
use toolbay_protocol::{Object, excerpt, nearest};

/// n8n adds these to the arguments of a call, and no model would make them up.
const SIGNS_OF_N8N: [&str; 2] = ["toolCallId", "chatInput"];
/// It adds these too, but a model may well mean them for the tool.
const AMBIGUOUS: [&str; 2] = ["sessionId", "action"];
/// Gemini CLI adds this to every tool's schema for its own use, and passes it on if its model sets it.
const ADDED_BY_GEMINI_CLI: &str = "wait_for_previous";
const MAX_NAMED: usize = 5;
const MAX_LISTED: usize = 30;

/// The keys that an error says are unknown.
pub(super) fn unknown_keys<'e>(error: &'e ValidationError) -> &'e [String] {
    match error.kind() {
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => unexpected,
        _ => &[],
    }
}

/// Whether this argument is the client's own, and not something that a model meant for the tool.
pub(super) fn is_added_by_client(key: &str, arguments: &Object) -> bool {
    if !AMBIGUOUS.contains(&key) {
        return SIGNS_OF_N8N.contains(&key) || key == ADDED_BY_GEMINI_CLI;
    }
    let is_chat_message = arguments.get("action").is_some_and(|action| action == "sendMessage");
    is_chat_message || SIGNS_OF_N8N.iter().any(|sign| arguments.contains_key(*sign))
}

/// Names each unknown key with the nearest that `schema` knows. It gives `None` for an error of another kind.
pub(super) fn describe_unknown(
    error: &ValidationError,
    schema: &LazyCell<Value, impl FnOnce() -> Value>,
) -> Option<String> {
    let keys = unknown_keys(error);
    if keys.is_empty() {
        return None;
    }
    let (path_of_object, _keyword) = error.schema_path().as_str().rsplit_once('/')?;
    let properties = schema.pointer(path_of_object)?.get("properties")?.as_object()?;
    let known = || properties.keys().map(String::as_str);

    let mut names = Vec::new();
    let mut has_no_likeness = false;
    for key in keys.iter().take(MAX_NAMED) {
        let key = excerpt(key);
        match nearest(key, known()) {
            Some(meant) => names.push(format!("{key:?} (did you mean {:?}?)", excerpt(meant))),
            None => {
                names.push(format!("{key:?}"));
                has_no_likeness = true;
            }
        }
    }
    if keys.len() > MAX_NAMED {
        names.push(format!("and {} more", keys.len() - MAX_NAMED));
    }
    let plural = if keys.len() > 1 { "s" } else { "" };
    let mut text = match error.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("`{}`: unknown field{plural} {}", excerpt(path), names.join(", ")),
        None => format!("unknown argument{plural} {}", names.join(", ")),
    };
    if properties.is_empty() {
        text += " (it takes none)";
    } else if has_no_likeness && properties.len() <= MAX_LISTED {
        text += &format!(" (it takes {})", known().map(excerpt).collect::<Vec<_>>().join(", "));
    }
    Some(text)
}
