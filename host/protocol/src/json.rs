//! Reads untrusted JSON, from clients and plugins alike, within fixed bounds, and writes JSON out.
//!
//! `Value`'s own `Deserialize` has no bound on the number of values, and gives some keys a private
//! meaning. Every number keeps all of its digits.

use crate::Object;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};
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
    let has_read_literal = Cell::new(false);
    let mut reader = serde_json::Deserializer::from_slice(text);
    let bounded = Bounded { depth: 0, count: &count, max_values, has_read_literal: &has_read_literal };
    let value = bounded.deserialize(&mut reader)?;
    reader.end()?;
    Ok((value, count.get()))
}

#[derive(Clone, Copy)]
struct Bounded<'a> {
    depth: usize,
    count: &'a Cell<usize>,
    max_values: usize,
    /// `serde_json` presents a number that is no 64-bit integer as an object with one member, the number's text. That
    /// text is the only string that it gives by value, which tells it from a real object, whatever its key.
    has_read_literal: &'a Cell<bool>,
}

impl Bounded<'_> {
    fn count_one<E: Error>(self) -> Result<(), E> {
        if self.count.replace(self.count.get() + 1) == self.max_values {
            return Err(E::custom(format_args!("more than {} values", self.max_values)));
        }
        Ok(())
    }

    fn descend<E: Error>(self) -> Result<Self, E> {
        if self.depth >= MAX_DEPTH {
            return Err(E::custom(format_args!("nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Bounded<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        self.count_one()?;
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

    fn visit_string<E: Error>(self, literal: String) -> Result<Value, E> {
        self.has_read_literal.set(true);
        // JSON Schema calls 5.0 an integer, and the typed decoders in plugins do not.
        match as_integer(&literal) {
            Some(integer) => Ok(integer.into()),
            None => literal.parse::<Number>().map(Value::Number).map_err(E::custom),
        }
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
        // It may be a number, which is no level of its own. So only the next level down is refused before it is read.
        if self.depth > MAX_DEPTH {
            self.descend()?;
        }
        let inner = Self { depth: self.depth + 1, ..self };
        let mut object = Object::new();
        while let Some(key) = source.next_key::<String>()? {
            // The first member is counted afterwards, once it is known to be no number's text.
            let is_first = object.is_empty();
            let value =
                if is_first { source.next_value_seed(Uncounted(inner))? } else { source.next_value_seed(inner)? };
            if self.has_read_literal.replace(false) {
                return Ok(value);
            }
            if is_first {
                self.count_one()?;
            }
            object.insert(key, value);
        }
        self.descend()?;
        Ok(object.into())
    }
}

/// Reads a value that its caller counts.
struct Uncounted<'a>(Bounded<'a>);

impl<'de> DeserializeSeed<'de> for Uncounted<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        reader.deserialize_any(self.0)
    }
}

/// The integer that a number such as `5.0` or `1e3` is exactly, if a double holds it too.
fn as_integer(literal: &str) -> Option<i64> {
    let nearest: f64 = literal.parse().ok()?;
    if nearest.fract() != 0.0 || nearest.abs() >= 2f64.powi(53) {
        return None;
    }
    let integer = nearest as i64;
    let mantissa = literal.split(['e', 'E']).next()?;
    let digits = mantissa.replace(['-', '.'], "");
    let is_exact = digits.trim_matches('0') == integer.unsigned_abs().to_string().trim_matches('0');
    if is_exact { Some(integer) } else { None }
}

/// Whether two values are equal, where numbers that are no 64-bit integers count as their nearest doubles.
pub fn is_alike(one: &Value, other: &Value) -> bool {
    let is_integer = |number: &Number| number.is_i64() || number.is_u64();
    match (one, other) {
        (Value::Number(one), Value::Number(other)) if !is_integer(one) || !is_integer(other) => {
            one.as_f64() == other.as_f64()
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_alike(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            let has_counterpart = |(key, value)| other.get::<String>(key).is_some_and(|same| is_alike(value, same));
            one.len() == other.len() && one.iter().all(has_counterpart)
        }
        _ => one == other,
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

#[cfg(test)]
mod tests {
    use super::*;

    fn again(text: &str) -> String {
        write(&parse(text.as_bytes()).unwrap())
    }

    #[test]
    fn a_number_keeps_every_digit() {
        let long = "9".repeat(400);
        for exact in ["20000000000000000001", "-0.12345678901234567890123", "5.0000000000000000001", "1e-999", &long] {
            let text = format!(r#"{{"a":{exact},"b":[{exact}]}}"#);
            assert_eq!(again(&text), text);
        }
        assert_eq!(again("[5.0,1e3,-0,-120.00,0.05e2,9007199254740993.0]"), "[5,1000,0,-120,5,9007199254740993.0]");
    }

    #[test]
    fn an_object_that_resembles_a_number_stays_an_object() {
        for member in [r#""5""#, r#""5\n""#, "1.5"] {
            let text = format!(r#"{{"$serde_json::private::Number":{member}}}"#);
            assert_eq!(again(&text), text);
        }
    }

    #[test]
    fn a_fraction_is_one_value_and_no_level() {
        assert_eq!(parse_counting(br#"{"a":1.5,"b":[2.5]}"#, 4).unwrap().1, 4);
        assert!(parse_counting(br#"{"a":1.5,"b":[2.5]}"#, 3).is_err());
        let nested = |depth, inside| [r#"{"a":"#.repeat(depth), String::from(inside), "}".repeat(depth)].concat();
        assert!(parse(nested(MAX_DEPTH, "1.5").as_bytes()).is_ok());
        assert!(parse(nested(MAX_DEPTH, "{}").as_bytes()).is_err());
        assert!(parse(nested(100_000, "1").as_bytes()).unwrap_err().to_string().contains("100 levels"));
    }

    #[test]
    fn spellings_of_one_double_are_alike_and_neighbouring_integers_are_not() {
        let alike = |one: &str, other: &str| is_alike(&one.parse().unwrap(), &other.parse().unwrap());
        assert!(alike(r#"{"a":[1.50,1e3]}"#, r#"{"a":[1.5,1000.0]}"#));
        assert!(!alike("9007199254740993", "9007199254740992"));
        assert!(!alike(r#"{"a":1}"#, r#"{"a":1,"b":2}"#));
    }
}
