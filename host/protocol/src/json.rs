//! Reads untrusted JSON, from clients and plugins alike, within fixed bounds, and writes JSON out.
//!
//! `Value`'s own `Deserialize` has no bound on the number of values, and gives some keys a private
//! meaning whenever any crate in the build turns on a `serde_json` feature.

use crate::Object;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use std::{cell::Cell, fmt, fmt::Write};

pub const MAX_DEPTH: usize = 100;
/// Two bytes of text become about a hundred in memory, so the length alone is no bound.
pub const MAX_VALUES: usize = 1_000_000;

/// Parses one value. Of duplicate keys the last counts, and `5.0` is the integer `5`.
pub fn parse(text: &[u8]) -> Result<Value, serde_json::Error> {
    parse_counting(text, MAX_VALUES).map(|(value, _)| value)
}

/// Like [`parse`], with a limit of its own on the values, which it also counts.
pub fn parse_counting(text: &[u8], max_values: usize) -> Result<(Value, usize), serde_json::Error> {
    let count = Cell::new(0);
    let mut reader = serde_json::Deserializer::from_slice(text);
    let value = Bounded { depth: 0, count: &count, max_values }.deserialize(&mut reader)?;
    reader.end()?;
    Ok((value, count.get()))
}

#[derive(Clone, Copy)]
struct Bounded<'a> {
    depth: usize,
    count: &'a Cell<usize>,
    max_values: usize,
}

impl Bounded<'_> {
    fn descend<E: Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        if self.count.replace(self.count.get() + 1) == self.max_values {
            return Err(Error::custom(format_args!("more than {} values", self.max_values)));
        }
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Bounded<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    // JSON Schema calls 5.0 an integer, and the typed decoders in plugins do not.
    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        let exact_integer = number.fract() == 0.0 && number.abs() < 2f64.powi(53);
        Ok(if exact_integer { (number as i64).into() } else { number.into() })
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let inner = self.descend()?;
        let mut items = Vec::new();
        while let Some(item) = source.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let inner = self.descend()?;
        let mut object = Object::new();
        while let Some(key) = source.next_key()? {
            object.insert(key, source.next_value_seed(inner)?);
        }
        Ok(object.into())
    }
}

/// Up to this many keys are quicker to compare than one is to hash.
const FEW_KEYS: usize = 8;

/// The same as `Object::get`, and faster for the small objects that messages are made of.
pub fn field<'a>(object: &'a Object, name: &str) -> Option<&'a Value> {
    if object.len() > FEW_KEYS {
        return object.get(name);
    }
    object.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
}

pub fn field_mut<'a>(object: &'a mut Object, name: &str) -> Option<&'a mut Value> {
    if object.len() > FEW_KEYS {
        return object.get_mut(name);
    }
    object.iter_mut().find(|(key, _)| *key == name).map(|(_, value)| value)
}

/// Takes a field's value, and leaves `null` in its place.
pub(crate) fn take_field(object: &mut Object, name: &str) -> Option<Value> {
    field_mut(object, name).map(Value::take)
}

/// The same text as `Value::to_string`.
pub fn write(value: &Value) -> String {
    let mut text = String::with_capacity(512);
    append(value, &mut text);
    text
}

pub(crate) fn append(value: &Value, out: &mut String) {
    match value {
        Value::String(text) => append_text(text, out),
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                append(item, out);
            }
            out.push(']');
        }
        Value::Object(fields) => {
            out.push('{');
            for (index, (key, item)) in fields.iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                append_text(key, out);
                out.push(':');
                append(item, out);
            }
            out.push('}');
        }
        scalar => write!(out, "{scalar}").expect("a string can grow"),
    }
}

/// `serde_json` escapes a byte at a time. This finds the pieces that need nothing many times faster.
fn append_text(mut rest: &str, out: &mut String) {
    // The spare room is for what follows a long text, so that the text is not copied again.
    out.reserve(rest.len() + 256);
    out.push('"');
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(256));
        if piece.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
            let quoted = serde_json::to_string(piece).expect("a string is JSON");
            out.push_str(&quoted[1..quoted.len() - 1]);
        } else {
            out.push_str(piece);
        }
    }
    out.push('"');
}
