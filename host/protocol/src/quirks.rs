//! Valid tools that known clients reject. The limits come from those clients' public bug reports.

use crate::excerpt;
use serde_json::Value;

const VS_CODE_TOOLS: usize = 128;
/// Models take names of 64 characters, and this is the longest prefix that a client adds.
const LONGEST_TOOL_NAME: usize = 64 - "mcp__toolbay__".len();
const LONGEST_PROPERTY_NAME: usize = 64;

pub fn rejections(tools: &[&Value]) -> Vec<String> {
    let mut found = Vec::new();
    if tools.len() > VS_CODE_TOOLS {
        found.push(format!(
            "VS Code takes at most {VS_CODE_TOOLS} tools, and there are {}; choose some with `tools` in the config",
            tools.len()
        ));
    }
    for tool in tools {
        let name = tool["name"].as_str().unwrap_or_default();
        if name.len() > LONGEST_TOOL_NAME {
            found.push(format!(
                "{name}: clients add a prefix to a tool's name, and then reject or shorten one of more than \
                 {LONGEST_TOOL_NAME} characters; give the plugin a shorter name, or set `prefix = false`"
            ));
        }
        let schema = &tool["inputSchema"];
        for quirk in schema_quirks(schema) {
            found.push(format!("{name}: {quirk}"));
        }
        for (property, property_schema) in schema["properties"].as_object().into_iter().flatten() {
            for quirk in property_quirks(property, property_schema) {
                found.push(format!("{name}: the argument {:?} {quirk}", excerpt(property)));
            }
        }
    }
    found
}

fn schema_quirks(schema: &Value) -> Vec<&'static str> {
    let mut quirks = Vec::new();
    if ["oneOf", "anyOf", "allOf"].iter().any(|keyword| schema.get(keyword).is_some()) {
        quirks.push("Claude and OpenAI reject oneOf, anyOf and allOf at the top of an input schema");
    }
    if any_subschema(schema, |part| part["type"] == "object" && part.get("properties").is_none()) {
        quirks.push("OpenAI rejects an object schema without `properties`");
    }
    if any_subschema(schema, is_reference_with_constraints) {
        quirks.push("Gemini's API rejects a $ref that has anything but `description` and `default` beside it");
    }
    if any_subschema(schema, |part| part["type"] == "array" && part.get("items").is_none()) {
        quirks.push("VS Code rejects an array schema without `items`");
    }
    quirks
}

/// Each continues "the argument NAME".
fn property_quirks(name: &str, schema: &Value) -> Vec<&'static str> {
    let mut quirks = Vec::new();
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    if name.is_empty() || name.len() > LONGEST_PROPERTY_NAME || !name.bytes().all(is_plain) {
        quirks.push("has a name that Anthropic's API refuses; use 1 to 64 ASCII letters, digits, `_`, `.` and `-`");
    }
    if schema.get("$ref").is_some() {
        quirks.push("is a $ref, so Claude sends it as a string, which Toolbay reads as JSON where it can");
    }
    if !has_type(schema) || any_subschema(schema, has_untyped_property) {
        quirks.push("has no `type`, or holds a property with none, so some clients drop the tool or its description");
    }
    quirks
}

fn is_reference_with_constraints(schema: &Value) -> bool {
    let Value::Object(keywords) = schema else { return false };
    let is_allowed = |keyword: &String| ["$ref", "description", "default"].contains(&keyword.as_str());
    keywords.contains_key("$ref") && !keywords.keys().all(is_allowed)
}

fn has_untyped_property(schema: &Value) -> bool {
    schema["properties"].as_object().is_some_and(|properties| !properties.values().all(has_type))
}

/// Whether the schema names a type, or leads to schemas that do.
fn has_type(schema: &Value) -> bool {
    let branches = |keyword: &str| schema[keyword].as_array();
    schema.get("type").is_some()
        || schema.get("$ref").is_some()
        || branches("allOf").is_some_and(|all| all.iter().any(has_type))
        || branches("anyOf").or(branches("oneOf")).is_some_and(|choices| choices.iter().all(has_type))
}

fn any_subschema(schema: &Value, test: fn(&Value) -> bool) -> bool {
    let named = ["properties", "$defs", "patternProperties"]
        .into_iter()
        .filter_map(|keyword| schema[keyword].as_object())
        .flat_map(|all| all.values());
    let listed = ["oneOf", "anyOf", "allOf", "prefixItems"]
        .into_iter()
        .filter_map(|keyword| schema[keyword].as_array())
        .flatten();
    let single = ["items", "additionalProperties", "not", "if", "then", "else"]
        .into_iter()
        .filter_map(|keyword| schema.get(keyword));
    test(schema) || named.chain(listed).chain(single).any(|inner| any_subschema(inner, test))
}
