//! Builds a JSON tree from the events of a YAML parser.

use super::members::add_member;
use granit_parser::{Event, Parser, ScalarStyle, Tag};
use serde_json::{Map, Number, Value};
use std::collections::HashMap;

/// The same as for JSON.
const MAX_DEPTH: usize = 128;
const BYTES_OF_VALUE: usize = 64;
/// The memory that aliases may copy is this much, and some more for each byte of the file.
const COPIES_OF_ANY_FILE: usize = 1 << 20;
const COPIES_FOR_EACH_BYTE: usize = 100;
const MAX_COPIES: usize = 128 << 20;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    #[default]
    Yaml,
    /// JSON with the slips that YAML forgives. A comment is not one: it would be read as a part of the next key.
    LooseJson,
}

/// The error continues "the document ...".
pub fn parse_yaml(text: &str, dialect: Dialect) -> Result<Value, String> {
    // YAML forbids control characters, but descriptions that were once decoded wrongly have them.
    let is_forbidden = |character: char| character.is_control() && !matches!(character, '\t' | '\n' | '\r');
    if text.contains(is_forbidden) {
        return parse_yaml(&text.replace(is_forbidden, " "), dialect);
    }
    let copies = COPIES_FOR_EACH_BYTE.saturating_mul(text.len()).saturating_add(COPIES_OF_ANY_FILE);
    let mut builder = Builder { dialect, bytes_left_to_copy: copies.min(MAX_COPIES), ..Builder::default() };
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            let line = error.marker().line();
            let is_at_end = line >= text.trim_end().lines().count();
            let hint = if is_at_end { ". That is its end, so it may have been cut short" } else { "" };
            format!("is not valid YAML: {} at line {line}, column {}{hint}", error.kind(), error.marker().col() + 1)
        })?;
        builder.take(event).map_err(|problem| format!("{problem} at line {}", span.start.line()))?;
    }
    Ok(builder.root)
}

#[derive(Default)]
struct Builder {
    dialect: Dialect,
    root: Value,
    /// The collections that have begun and not ended, each with its anchor. An anchor of 0 is none.
    open: Vec<(Collection, usize)>,
    anchored: HashMap<usize, Value>,
    bytes_left_to_copy: usize,
}

enum Collection {
    Sequence(Vec<Value>),
    Mapping { members: Map<String, Value>, key: Option<String> },
}

impl Builder {
    fn take(&mut self, event: Event) -> Result<(), String> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_bare = matches!(style, ScalarStyle::Plain { .. });
                if self.dialect == Dialect::LooseJson && is_bare && value.contains([' ', '/']) {
                    return Err("has text outside quotes".into());
                }
                let is_key = matches!(self.open.last(), Some((Collection::Mapping { key: None, .. }, _)));
                let is_text = is_key || !is_bare || tag.as_deref().is_some_and(is_text_tag);
                let scalar = if is_text { value.into_owned().into() } else { plain_scalar(&value) };
                self.add(scalar, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => self.begin(Collection::Sequence(Vec::new()), anchor_id),
            Event::MappingStart { anchor_id, .. } => {
                self.begin(Collection::Mapping { members: Map::new(), key: None }, anchor_id)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match self.open.pop() {
                Some((Collection::Sequence(items), anchor)) => self.add(items.into(), anchor),
                Some((Collection::Mapping { members, .. }, anchor)) => self.add(members.into(), anchor),
                None => Ok(()),
            },
            Event::Alias { anchor_id, .. } => {
                // An alias inside its own anchor has no value yet. As a schema, an empty object allows anything.
                let unfinished = Value::Object(Map::new());
                let original = self.anchored.get(&anchor_id).unwrap_or(&unfinished);
                pay_for_copy(original, self.open.len(), &mut self.bytes_left_to_copy)?;
                self.add(original.clone(), 0)
            }
            _ => Ok(()),
        }
    }

    fn begin(&mut self, collection: Collection, anchor: usize) -> Result<(), String> {
        check_depth(self.open.len())?;
        self.open.push((collection, anchor));
        Ok(())
    }

    fn add(&mut self, value: Value, anchor: usize) -> Result<(), String> {
        if anchor != 0 {
            pay_for_copy(&value, 0, &mut self.bytes_left_to_copy)?;
            self.anchored.insert(anchor, value.clone());
        }
        match self.open.last_mut() {
            None if value.is_null() => {}
            None if self.root.is_null() => self.root = value,
            None => return Err("holds several YAML documents, and must hold one. The second ends".into()),
            Some((Collection::Sequence(items), _)) => items.push(value),
            Some((Collection::Mapping { members, key }, _)) => match (key.take(), value) {
                (None, Value::String(text)) => *key = Some(text),
                // A collection as a key is mostly a `{{template}}` in an example, and nothing looks it up.
                (None, Value::Array(_) | Value::Object(_)) => *key = Some(String::new()),
                (None, scalar) => *key = Some(scalar.to_string()),
                (Some(key), value) if key == "<<" => merge(members, value),
                (Some(key), value) => add_member(members, key, value),
            },
        }
        Ok(())
    }
}

fn is_text_tag(tag: &Tag) -> bool {
    tag.is_yaml_core_schema_tag("str")
}

/// A number that JSON would write in another way, such as `1.10` or `007`, stays text so that it keeps its digits.
/// Whatever expects a number reads it from that text.
fn plain_scalar(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Value::Null,
        "true" | "True" | "TRUE" => return true.into(),
        "false" | "False" | "FALSE" => return false.into(),
        _ => {}
    }
    if text.starts_with(|first: char| first.is_ascii_digit() || first == '-')
        && let Ok(number) = text.parse::<Number>()
        && number.to_string() == text
    {
        return number.into();
    }
    text.into()
}

/// Adds what a merge key names. A mapping's own members win, and then those that were merged first.
fn merge(members: &mut Map<String, Value>, merged: Value) {
    match merged {
        Value::Object(more) => {
            for (key, value) in more {
                members.entry(key).or_insert(value);
            }
        }
        Value::Array(mappings) => {
            for mapping in mappings {
                merge(members, mapping);
            }
        }
        _ => {}
    }
}

fn check_depth(depth: usize) -> Result<(), String> {
    if depth >= MAX_DEPTH {
        return Err(format!("is nested more than {MAX_DEPTH} deep"));
    }
    Ok(())
}

fn pay_for_copy(value: &Value, depth: usize, bytes_left: &mut usize) -> Result<(), String> {
    check_depth(depth)?;
    let mut bytes = BYTES_OF_VALUE;
    match value {
        Value::String(text) => bytes += text.len(),
        Value::Array(items) => {
            for item in items {
                pay_for_copy(item, depth + 1, bytes_left)?;
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                bytes += key.len();
                pay_for_copy(member, depth + 1, bytes_left)?;
            }
        }
        _ => {}
    }
    *bytes_left = bytes_left.checked_sub(bytes).ok_or("has YAML aliases that repeat too much of it. Use `$ref`")?;
    Ok(())
}
