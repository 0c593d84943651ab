//! Reads an entity or a relation from a JSON object. The reference server checks nothing in its file, so any field may
//! be missing or of another type.

use crate::graph::{Entity, Relation};
use crate::notes::quoted;
use serde_bytes::{ByteBuf, Bytes};
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// Why a value is skipped.
pub type Reason = String;

/// The fields of an object that have yet to be read.
pub struct Fields<'a> {
    /// The names are bytes, since one may have a lone surrogate. Raw values keep every digit of a number.
    unread: BTreeMap<ByteBuf, &'a RawValue>,
    /// What was not taken as it stood.
    changes: Vec<String>,
}

impl<'a> Fields<'a> {
    pub fn parse(json: &'a str) -> Result<Self, Reason> {
        match serde_json::from_str(json) {
            Ok(unread) => Ok(Self { unread, changes: Vec::new() }),
            Err(error) => Err(reason_for(json, &error)),
        }
    }

    /// It is `None` for a field that is missing or null.
    fn take(&mut self, name: &str) -> Option<&'a RawValue> {
        self.unread.remove(Bytes::new(name.as_bytes())).filter(|value| value.get() != "null")
    }

    /// Takes the field only if it is a list.
    pub fn take_list(&mut self, name: &str) -> Option<Vec<&'a RawValue>> {
        let list = serde_json::from_str(self.unread.get(Bytes::new(name.as_bytes()))?.get()).ok()?;
        self.take(name);
        Some(list)
    }

    pub fn take_text(&mut self, name: &str) -> Option<String> {
        let value = self.take(name)?;
        Some(self.text_of(value, &format_args!("\"{name}\"")))
    }

    fn text_of(&mut self, value: &RawValue, what: &dyn std::fmt::Display) -> String {
        let json = value.get();
        let Some(inside) = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
            self.changes.push(format!("{what} is not a string, so its JSON was taken as text"));
            return json.into();
        };
        if !inside.contains('\\') {
            return inside.into();
        }
        // As bytes, a string is read even where it is no Unicode.
        let bytes = serde_json::from_str::<ByteBuf>(json).map_or_else(|_| inside.into(), ByteBuf::into_vec);
        String::from_utf8(bytes).unwrap_or_else(|error| {
            self.changes.push(format!("{what} has half of a character (a lone surrogate), which became U+FFFD"));
            replace_surrogates(error.as_bytes())
        })
    }

    fn required_text(&mut self, name: &str, kind: &str) -> Result<String, Reason> {
        self.take_text(name).ok_or_else(|| format!("the {kind} has no \"{name}\""))
    }

    fn text_or_empty(&mut self, name: &str) -> String {
        self.take_text(name).unwrap_or_else(|| {
            self.changes.push(format!("\"{name}\" is missing, and was taken as empty"));
            String::new()
        })
    }

    pub fn entity(&mut self) -> Result<Entity, Reason> {
        let name = self.required_text("name", "entity")?;
        let entity_type = self.text_or_empty("entityType");
        let mut observations = Vec::new();
        if let Some(list) = self.take_list("observations") {
            for value in list {
                if value.get() == "null" {
                    self.changes.push("an observation is null, and was left out".into());
                } else {
                    observations.push(self.text_of(value, &"an observation"));
                }
            }
        } else if let Some(only) = self.take_text("observations") {
            self.changes.push("\"observations\" is not a list, and was taken as one observation".into());
            observations.push(only);
        }
        Ok(Entity { name, entity_type, observations })
    }

    pub fn relation(&mut self) -> Result<Relation, Reason> {
        let from = self.required_text("from", "relation")?;
        let to = self.required_text("to", "relation")?;
        Ok(Relation { from, to, relation_type: self.text_or_empty("relationType") })
    }

    /// What was not taken as it stood, which includes every field that was not read.
    pub fn into_changes(mut self) -> Vec<String> {
        for name in self.unread.keys() {
            let name = quoted(&replace_surrogates(name));
            self.changes.push(format!("the field {name} was left out, since the graph has no place for it"));
        }
        self.changes
    }
}

/// The reason names no column, so that lines with the same fault are reported together.
pub fn reason_for(json: &str, error: &serde_json::Error) -> Reason {
    if error.is_eof() {
        return "it is not valid JSON: it is cut short".into();
    }
    if serde_json::from_str::<&RawValue>(json).is_ok() {
        return "it is not a JSON object".into();
    }
    if error.is_data() {
        return "it is not valid JSON".into();
    }
    let cause = error.to_string();
    format!("it is not valid JSON: {}", cause.split(" at line ").next().unwrap_or_default())
}

/// A surrogate is three bytes that are not UTF-8, of which only the first is 0xED.
fn replace_surrogates(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        if chunk.invalid().starts_with(b"\xed") {
            text.push(char::REPLACEMENT_CHARACTER);
        }
    }
    text
}
