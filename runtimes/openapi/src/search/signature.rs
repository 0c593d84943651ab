//! The one line that a search shows of an operation. It has enough for a simple call.

use crate::operation::{Documentation, Heading};
use result_budget::excerpt;
use serde_json::Value;

const MAX_REQUIRED: usize = 12;
const MAX_OPTIONAL: usize = 6;
/// The choices of an argument are shown if they take no more than this.
const MAX_CHOICES_BYTES: usize = 60;

pub fn signature(heading: &Heading, documentation: &Documentation) -> String {
    let Heading { name, method, path, .. } = heading;
    let mut line = format!("{name}({}) {method} {}", arguments(&documentation.input_schema), excerpt(path));
    let mut summary = heading.summary.trim();
    if summary.is_empty() {
        summary = documentation.description.trim().lines().next().unwrap_or_default();
    }
    if !summary.is_empty() {
        line += &format!(" - {}", excerpt(summary));
    }
    if heading.is_deprecated {
        line += " (deprecated)";
    }
    // With its line breaks gone, a document cannot write another operation's line.
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn arguments(schema: &Value) -> String {
    let required_names = schema["required"].as_array().map(Vec::as_slice).unwrap_or_default();
    let mut required = Vec::new();
    let mut optional = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if required_names.iter().any(|required| required == name) {
            required.push(format!("{name}{}", kind(property)));
        } else {
            optional.push(format!("{name}?"));
        }
    }
    let is_cut = required.len() > MAX_REQUIRED || optional.len() > MAX_OPTIONAL;
    required.truncate(MAX_REQUIRED);
    optional.truncate(MAX_OPTIONAL);
    required.extend(optional);
    if is_cut {
        required.push("…".into());
    }
    required.join(", ")
}

/// What follows an argument's name, which is nothing for a plain string.
fn kind(property: &Value) -> String {
    if let Some(choices) = property["enum"].as_array() {
        let choices = choices.iter().map(Value::to_string).collect::<Vec<_>>().join("|");
        if choices.len() <= MAX_CHOICES_BYTES {
            return format!(": {choices}");
        }
    }
    match property["type"].as_str() {
        Some("string") | None => String::new(),
        Some(other) => format!(": {other}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn required_arguments_come_first_with_their_kinds() {
        let properties = json!({"note": {}, "id": {"type": "integer"}, "size": {"enum": ["s", "l"]}, "name": {}});
        let schema = json!({"properties": properties, "required": ["name", "size", "id"]});
        assert_eq!(arguments(&schema), r#"id: integer, size: "s"|"l", name, note?"#);
    }
}
