//! A JSON value whose numbers keep their digits, which those of `serde_json::Value` do not.

use serde::de::{MapAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;
use std::fmt;

/// A string that is read as JSON has passed none of the host's limits.
const MAX_DEPTH: usize = 128;

#[derive(Clone, Debug)]
pub enum Data {
    Null,
    Boolean(bool),
    Number(Box<RawValue>),
    Text(String),
    List(Vec<Data>),
    Object(Vec<(String, Data)>),
}

impl Data {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        Self::read(serde_json::from_str(json)?, 0)
    }

    fn read(raw: &RawValue, depth: usize) -> serde_json::Result<Self> {
        if depth > MAX_DEPTH {
            return Err(serde::de::Error::custom(format!("it is nested more than {MAX_DEPTH} levels deep")));
        }
        let json = raw.get();
        Ok(match json.as_bytes()[0] {
            b'n' => Self::Null,
            b't' => Self::Boolean(true),
            b'f' => Self::Boolean(false),
            b'"' => Self::Text(serde_json::from_str(json)?),
            b'[' => {
                let mut items = Vec::new();
                for item in serde_json::from_str::<Vec<&RawValue>>(json)? {
                    items.push(Self::read(item, depth + 1)?);
                }
                Self::List(items)
            }
            b'{' => {
                let mut fields = Vec::new();
                for (name, value) in raw_fields(raw)? {
                    fields.push((name, Self::read(value, depth + 1)?));
                }
                Self::Object(fields)
            }
            _ => Self::Number(raw.to_owned()),
        })
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether it is a list or an object.
    pub fn is_compound(&self) -> bool {
        matches!(self, Self::List(_) | Self::Object(_))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }

    /// A number that has too many digits is rounded, or becomes `null`.
    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    /// A string without its quotes, nothing for `null`, and any other value as JSON.
    pub fn to_text(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Text(text) => text.clone(),
            _ => self.to_json(),
        }
    }
}

impl From<&Value> for Data {
    fn from(value: &Value) -> Self {
        Self::parse(&value.to_string()).expect("serde_json nests no deeper than this type")
    }
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Boolean(value) => serializer.serialize_bool(*value),
            Self::Number(digits) => digits.serialize(serializer),
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(items),
            Self::Object(fields) => serializer.collect_map(fields.iter().map(|(name, value)| (name, value))),
        }
    }
}

/// The fields of an object in their order, with their values not yet parsed.
pub fn raw_fields(object: &RawValue) -> serde_json::Result<Vec<(String, &RawValue)>> {
    object.deserialize_map(FieldCollector)
}

struct FieldCollector;

impl<'de> Visitor<'de> for FieldCollector {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::new();
        while let Some(field) = map.next_entry()? {
            fields.push(field);
        }
        Ok(fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_and_order_are_kept() {
        let json = r#"{"z":[123456789012345678901234567890,0.10000000000000000001,-1e400],"a":{"b":null,"c":"é\n"}}"#;
        assert_eq!(Data::parse(&format!(" {json} ")).unwrap().to_json(), json);
    }

    #[test]
    fn deep_nesting_is_refused() {
        let json = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
        assert!(Data::parse(&json).unwrap_err().to_string().contains("128 levels"));
    }
}
