//! Turns the JSON of a tool's definition into lines that a person can read.
//!
//! Only the fixed words of JSON Schema, and its limits, are left out. Every name, text and value that the plugin
//! chose stays, since a model reads those too.

use serde_json::{Map, Value};
use std::collections::HashSet;

/// Each of these holds schemas by name.
const NAMED_SCHEMAS: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];
/// Each of these holds one or more schemas that say more about the same value, or about its items.
const INNER_SCHEMAS: [&str; 7] =
    ["anyOf", "oneOf", "allOf", "items", "prefixItems", "additionalProperties", "propertyNames"];
const LIMITS: [&str; 9] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
];
const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
const DIALECTS: [&str; 2] = ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"];
/// These keys of a definition only group other keys.
const GROUPS: [&str; 3] = ["extra", "annotations", "execution"];
/// A shorter description is as quick to read again as to look up.
const MIN_SHARED_TEXT: usize = 60;

/// Outlines the tools of one review, and shows only once what several of them have.
#[derive(Default)]
pub struct Outliner {
    shown_texts: HashSet<String>,
    shown_fields: HashSet<Field>,
    pub has_left_out_repeats: bool,
}

/// What a schema says of one value.
#[derive(Default, PartialEq, Eq, Hash)]
struct Field {
    name: String,
    descriptions: Vec<String>,
    /// Whatever else it says, such as `default "open"`.
    remarks: Vec<String>,
    fields: Vec<Field>,
}

pub fn parameter_names(definition: &Value) -> Vec<&str> {
    let parameters = definition["inputSchema"]["properties"].as_object().into_iter().flatten();
    parameters.map(|(name, _)| name.as_str()).collect()
}

impl Outliner {
    /// It has all but the tool's description and its [`parameter_names`], which come before it.
    pub fn outline(&mut self, definition: &Value) -> Vec<String> {
        let parameters: HashSet<_> = parameter_names(definition).into_iter().collect();
        let mut lines = Vec::new();
        let mut remarks = Vec::new();
        for (key, part) in definition.as_object().into_iter().flatten() {
            match key.as_str() {
                "description" => {}
                "inputSchema" => {
                    let mut input = Field::of("Takes", part, part);
                    let mut fields = std::mem::take(&mut input.fields);
                    fields.retain(|field| !(field.is_only_a_name() && parameters.contains(field.name.as_str())));
                    if !input.is_only_a_name() {
                        fields.insert(0, input);
                    }
                    for field in fields {
                        lines.extend(self.lines_unless_shown(field));
                    }
                }
                "outputSchema" => lines.extend(self.lines_unless_shown(Field::of("Returns", part, part))),
                _ => add_remarks(key, part, &mut remarks),
            }
        }
        if !remarks.is_empty() {
            lines.push(format!("({})", remarks.join(", ")));
        }
        lines
    }

    fn lines_unless_shown(&mut self, field: Field) -> Vec<String> {
        if self.shown_fields.contains(&field) {
            self.has_left_out_repeats = true;
            return Vec::new();
        }
        let lines = self.lines_of(&field);
        self.shown_fields.insert(field);
        lines
    }

    /// Inner fields get lines of their own only where there is a description to read among them.
    fn lines_of(&mut self, field: &Field) -> Vec<String> {
        let mut first = field.name.clone();
        if !field.remarks.is_empty() {
            first += &format!(" ({})", field.remarks.join(", "));
        }
        for text in &field.descriptions {
            let is_repeat = text.len() >= MIN_SHARED_TEXT && !self.shown_texts.insert(text.clone());
            first += ": ";
            first += if is_repeat { "as above" } else { text };
        }
        let inner: Vec<_> = field.fields.iter().flat_map(|inner| self.lines_of(inner)).collect();
        if inner.is_empty() {
            return vec![first];
        }
        if !field.fields.iter().any(Field::has_description) {
            return vec![format!("{first} {{{}}}", inner.join(", "))];
        }
        let mut lines = vec![first];
        lines.extend(inner.iter().map(|line| format!("  {line}")));
        lines
    }
}

impl Field {
    /// `root` is the schema that references start from.
    fn of(name: &str, schema: &Value, root: &Value) -> Self {
        let mut field = Self { name: name.into(), ..Self::default() };
        field.take_in(schema, root);
        field
    }

    fn take_in(&mut self, schema: &Value, root: &Value) {
        match schema {
            Value::Bool(_) => {}
            Value::Array(schemas) => schemas.iter().for_each(|schema| self.take_in(schema, root)),
            Value::Object(keywords) => self.take_in_keywords(keywords, root),
            other => self.remarks.push(other.to_string()),
        }
    }

    fn take_in_keywords(&mut self, keywords: &Map<String, Value>, root: &Value) {
        for (key, value) in keywords {
            match (key.as_str(), value) {
                ("description", Value::String(text)) => self.descriptions.push(on_one_line(text)),
                (key, Value::Object(schemas)) if NAMED_SCHEMAS.contains(&key) => {
                    self.fields.extend(schemas.iter().map(|(name, schema)| Self::of(name, schema, root)));
                }
                (key, _) if INNER_SCHEMAS.contains(&key) => self.take_in(value, root),
                (key, _) if is_scaffolding(key, value, keywords, root) => {}
                (key, _) => self.remarks.push(format!("{key} {value}")),
            }
        }
    }

    fn is_only_a_name(&self) -> bool {
        self.descriptions.is_empty() && self.remarks.is_empty() && self.fields.is_empty()
    }

    fn has_description(&self) -> bool {
        !self.descriptions.is_empty() || self.fields.iter().any(Self::has_description)
    }
}

/// Whether a keyword has no word that is the plugin's own, apart from names that are shown where they are defined.
fn is_scaffolding(key: &str, value: &Value, keywords: &Map<String, Value>, root: &Value) -> bool {
    let is_type = |value: &Value| value.as_str().is_some_and(|name| TYPES.contains(&name));
    match (key, value) {
        ("type", Value::Array(types)) => types.iter().all(is_type),
        ("type", _) => is_type(value),
        ("$schema", Value::String(dialect)) => DIALECTS.contains(&dialect.as_str()),
        ("$ref", Value::String(target)) => target.strip_prefix('#').is_some_and(|path| root.pointer(path).is_some()),
        ("required", Value::Array(names)) => {
            let properties = keywords.get("properties").unwrap_or(&Value::Null);
            names.iter().all(|name| name.as_str().is_some_and(|name| properties.get(name).is_some()))
        }
        (_, Value::Number(_) | Value::Bool(_)) => LIMITS.contains(&key),
        _ => false,
    }
}

fn add_remarks(key: &str, value: &Value, remarks: &mut Vec<String>) {
    match value {
        Value::Object(members) if GROUPS.contains(&key) => {
            members.iter().for_each(|(key, value)| add_remarks(key, value, remarks));
        }
        _ => remarks.push(format!("{key} {value}")),
    }
}

fn on_one_line(text: &str) -> String {
    let words: Vec<_> = text.split([' ', '\n']).filter(|word| !word.is_empty()).collect();
    words.join(" ")
}
