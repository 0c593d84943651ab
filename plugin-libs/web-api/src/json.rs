//! Takes JSON apart as text, so that every number keeps its digits and every object its order.

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;

pub fn is_json(text: &str) -> bool {
    serde_json::from_str::<&RawValue>(text).is_ok()
}

/// Valid JSON without the whitespace between its tokens.
pub fn compact(json: &str) -> String {
    let bytes = json.as_bytes();
    let mut compacted = String::with_capacity(json.len());
    let mut copied = 0;
    let mut position = 0;
    while let Some(byte) = bytes.get(position) {
        if *byte == b'"' {
            position = end_of_string(bytes, position);
        } else if byte.is_ascii_whitespace() {
            compacted.push_str(&json[copied..position]);
            position = json.len() - bytes[position..].trim_ascii_start().len();
            copied = position;
        } else {
            position += 1;
        }
    }
    compacted.push_str(&json[copied..]);
    compacted
}

/// What it would take to parse a text of JSON.
#[derive(Debug, Default, PartialEq)]
pub struct Measures {
    /// How deeply its arrays and objects are nested.
    pub depth: usize,
    pub containers: usize,
    /// The keys and the values, not counting the first of each array or object.
    pub entries: usize,
}

pub fn measure(json: &str) -> Measures {
    let bytes = json.as_bytes();
    let mut measures = Measures::default();
    let mut depth = 0_usize;
    let mut position = 0;
    while let Some(byte) = bytes.get(position) {
        match byte {
            b'"' => position = end_of_string(bytes, position) - 1,
            b'[' | b'{' => {
                depth += 1;
                measures.depth = measures.depth.max(depth);
                measures.containers += 1;
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' | b':' => measures.entries += 1,
            _ => {}
        }
        position += 1;
    }
    measures
}

/// The position after the string that opens at `start`.
fn end_of_string(bytes: &[u8], start: usize) -> usize {
    let mut position = start + 1;
    while let Some(distance) = bytes.get(position..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        position += distance;
        if bytes[position] == b'"' {
            return position + 1;
        }
        position += 2;
    }
    bytes.len()
}

/// The items of an array, each as a part of `json`. It is `None` for any other value.
pub fn items_of(json: &str) -> Option<Vec<&str>> {
    if !json.trim_start().starts_with('[') {
        return None;
    }
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

/// The keys and values of an object, each value as a part of `json`. It is `None` for any other value.
pub fn members_of(json: &str) -> Option<Vec<(String, &str)>> {
    if !json.trim_start().starts_with('{') {
        return None;
    }
    serde_json::Deserializer::from_str(json).deserialize_map(Members).ok()
}

struct Members;

impl<'json> Visitor<'json> for Members {
    type Value = Vec<(String, &'json str)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<Map: MapAccess<'json>>(self, mut map: Map) -> Result<Self::Value, Map::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            members.push((key, value.get()));
        }
        Ok(members)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whitespace_outside_strings_goes() {
        let json = " {\r\n\t\"a \\\" é\" : [ 1.10 , \"\\\\\" , 20000000000000000001 ] } \n";
        assert_eq!(compact(json), r#"{"a \" é":[1.10,"\\",20000000000000000001]}"#);
    }

    #[test]
    fn what_is_in_a_string_is_not_measured() {
        assert_eq!(measure(r#"[{"a":"[,[\"[["},[]]"#), Measures { depth: 2, containers: 3, entries: 2 });
    }
}
