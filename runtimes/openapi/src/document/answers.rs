//! Reads what an operation answers when it succeeds.

use super::references::Document;
use super::shape::Shape;
use super::text::excerpt;
use super::types::Types;
use crate::media_types::{MediaKind, is_sendable};
use indexmap::IndexSet;
use serde_json::Value;

const MAX_MEDIA_TYPES: usize = 10;
const OUTLINE_BYTES: usize = 800;
/// An object with more fields is a record, whose inner objects are not opened. One with fewer often wraps a list.
const MAX_FIELDS_OF_WRAPPER: usize = 8;
/// How many objects, lists and choices an outline goes into.
const OUTLINE_DEPTH: usize = 5;

pub struct Answers {
    pub media_types: Vec<String>,
    pub outline: String,
}

pub fn read_answers<'a>(document: &Document<'a>, operation: &'a Value) -> Answers {
    let responses = document.resolve(&operation["responses"]).unwrap_or(&Value::Null);
    let successes = document.allowance.members(responses).filter(|(status, _)| status.starts_with('2'));
    let mut successes: Vec<&Value> = successes.map(|(_, response)| response).collect();
    if successes.is_empty() {
        successes.extend(responses.get("default"));
    }
    let produces = operation.get("produces").unwrap_or(&document.root["produces"]);
    let mut media_types: IndexSet<&str> = document.allowance.texts(produces).collect();
    let mut schema = None;
    for response in successes.into_iter().filter_map(|response| document.resolve(response).ok()) {
        schema = schema.or(response.get("schema"));
        for (media_type, media) in document.allowance.members(&response["content"]) {
            media_types.insert(media_type);
            let kind = MediaKind::of(media_type);
            if kind.is_json() || kind == MediaKind::Unspecified {
                schema = schema.or(document.resolve(media).unwrap_or(media).get("schema"));
            }
        }
    }
    let sendable = media_types.into_iter().filter(|media_type| is_sendable(media_type) && media_type.contains('/'));
    Answers {
        media_types: sendable.take(MAX_MEDIA_TYPES).map(String::from).collect(),
        outline: schema.map(|schema| outline(document, schema)).unwrap_or_default(),
    }
}

/// The names of a value's fields, such as `{total, items: [{id, name}]}`, or nothing if it has none.
pub fn outline<'a>(document: &Document<'a>, schema: &'a Value) -> String {
    outline_within(document, &[schema], OUTLINE_DEPTH, OUTLINE_BYTES)
}

fn outline_within<'a>(document: &Document<'a>, schemas: &[&'a Value], depth: usize, max_bytes: usize) -> String {
    let Some(depth) = depth.checked_sub(1) else { return String::new() };
    let shape = Shape::of(document, schemas);
    if shape.types().is_only(Types::ARRAY) {
        return format!("[{}]", outline_within(document, &shape.items(), depth, max_bytes));
    }
    let properties = shape.properties();
    if properties.is_empty() {
        let first_branch = shape.choices.first().map(|branches| &branches[..1]);
        return first_branch.map(|branch| outline_within(document, branch, depth, max_bytes)).unwrap_or_default();
    }
    // Each name comes before any inner outline, so those share what the names leave.
    let name_bytes: usize = properties.keys().map(|name| name.len() + 2).sum();
    let mut inner_bytes = max_bytes.saturating_sub(name_bytes);
    let mut fields = Vec::new();
    let mut bytes = 0;
    for (name, schemas) in &properties {
        bytes += name.len() + 2;
        if bytes > max_bytes {
            fields.push("…".into());
            break;
        }
        let mut inner = String::new();
        if properties.len() <= MAX_FIELDS_OF_WRAPPER && inner_bytes > 0 {
            inner = outline_within(document, schemas, depth, inner_bytes);
            inner_bytes = inner_bytes.saturating_sub(inner.len());
        }
        fields.push(if inner.is_empty() { excerpt(name) } else { format!("{}: {inner}", excerpt(name)) });
    }
    format!("{{{}}}", fields.join(", "))
}
