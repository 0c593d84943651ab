//! What a key that is written twice means, which is the same in JSON and YAML.

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use std::fmt;

/// The later of two values counts, except that a path keeps the methods of both.
pub fn add_member(object: &mut Map<String, Value>, key: String, mut value: Value) {
    if key.starts_with('/')
        && let Some(Value::Object(earlier)) = object.get_mut(&key)
        && let Value::Object(later) = &mut value
    {
        earlier.extend(std::mem::take(later));
    } else {
        object.insert(key, value);
    }
}

/// A JSON value whose objects are built by [`add_member`].
pub struct JsonTree(pub Value);

impl<'de> Deserialize<'de> for JsonTree {
    fn deserialize<Source: Deserializer<'de>>(source: Source) -> Result<Self, Source::Error> {
        source.deserialize_any(TreeVisitor).map(Self)
    }
}

struct TreeVisitor;

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<Error>(self) -> Result<Value, Error> {
        Ok(Value::Null)
    }

    fn visit_bool<Error>(self, flag: bool) -> Result<Value, Error> {
        Ok(flag.into())
    }

    fn visit_i64<Error>(self, number: i64) -> Result<Value, Error> {
        Ok(number.into())
    }

    fn visit_u64<Error>(self, number: u64) -> Result<Value, Error> {
        Ok(number.into())
    }

    fn visit_f64<Error>(self, number: f64) -> Result<Value, Error> {
        Ok(number.into())
    }

    fn visit_str<Error>(self, text: &str) -> Result<Value, Error> {
        Ok(text.into())
    }

    fn visit_seq<Items: SeqAccess<'de>>(self, mut items: Items) -> Result<Value, Items::Error> {
        let mut array = Vec::new();
        while let Some(JsonTree(item)) = items.next_element()? {
            array.push(item);
        }
        Ok(array.into())
    }

    fn visit_map<Members: MapAccess<'de>>(self, mut members: Members) -> Result<Value, Members::Error> {
        let mut object = Map::new();
        while let Some((key, JsonTree(value))) = members.next_entry()? {
            add_member(&mut object, key, value);
        }
        Ok(object.into())
    }
}
