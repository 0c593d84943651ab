//! Reads a function's arguments from JSON, and refuses a number that its type would round.

use crate::{Error, Result};
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{
    DeserializeOwned, Deserializer, Error as _, Expected, IntoDeserializer, MapAccess, Unexpected, Visitor,
};
use serde_json::value::RawValue;
use std::fmt;
use std::str::FromStr;
use std::vec::IntoIter;
use toolbay_rounding::{excerpt, has_long_number, read_f32, read_f64};

type JsonError = serde_json::Error;
type Read<T> = serde_json::Result<T>;

pub fn decode<T: DeserializeOwned>(arguments: &str) -> Result<T> {
    // Checking each number and tracking the path would slow every call, so they wait until there is a reason.
    if !has_long_number(arguments)
        && let Ok(decoded) = serde_json::from_str(arguments)
    {
        return Ok(decoded);
    }
    let json = serde_json::from_str(arguments).map_err(Error::invalid_arguments)?;
    serde_path_to_error::deserialize(Exact::value(json)).map_err(explain)
}

fn explain(error: serde_path_to_error::Error<JsonError>) -> Error {
    let message = error.inner().to_string();
    let message = excerpt(&message);
    if error.path().iter().len() == 0 {
        return Error::invalid_arguments(message);
    }
    Error::invalid_arguments(format_args!("`{}`: {message}", excerpt(&error.path().to_string())))
}

/// Reads one value as `serde_json` does, but from its text, so that it sees each number as it was written.
///
/// The work is in methods that are not generic, because a plugin has a copy of the others for each of its types.
#[derive(Clone, Copy)]
struct Exact<'de> {
    json: &'de RawValue,
    /// An object's key is always a string, which may stand for a number or a boolean.
    is_key: bool,
}

type Items<'de> = SeqDeserializer<IntoIter<Exact<'de>>, JsonError>;
type Entries<'de> = MapDeserializer<'de, IntoIter<(Exact<'de>, Exact<'de>)>, JsonError>;

impl<'de> Exact<'de> {
    fn value(json: &'de RawValue) -> Self {
        Self { json, is_key: false }
    }

    fn wrong_type(self, expected: &dyn Expected) -> JsonError {
        JsonError::invalid_type(Unexpected::Other(self.json.get()), expected)
    }

    fn literal(self) -> &'de str {
        if self.is_key { self.json.get().trim_matches('"') } else { self.json.get() }
    }

    fn number(self, expected: &dyn Expected) -> Read<&'de str> {
        let is_number = self.literal().starts_with(|first: char| first == '-' || first.is_ascii_digit());
        if is_number { Ok(self.literal()) } else { Err(self.wrong_type(expected)) }
    }

    fn integer<I: FromStr + fmt::Display>(self, minimum: I, maximum: I, expected: &dyn Expected) -> Read<I> {
        let literal = self.number(expected)?;
        literal.parse().map_err(|_| {
            JsonError::custom(format!("{literal} does not fit; send a whole number from {minimum} to {maximum}"))
        })
    }

    fn string(self, expected: &dyn Expected) -> Read<String> {
        serde_json::from_str(self.json.get()).map_err(|_| self.wrong_type(expected))
    }

    fn items(self, expected: &dyn Expected) -> Read<Items<'de>> {
        let items: Vec<&RawValue> = serde_json::from_str(self.json.get()).map_err(|_| self.wrong_type(expected))?;
        let items: Vec<_> = items.into_iter().map(Self::value).collect();
        Ok(SeqDeserializer::new(items.into_iter()))
    }

    fn entries(self, expected: &dyn Expected) -> Read<Entries<'de>> {
        let entries = self.json.deserialize_map(EntryCollector).map_err(|_| self.wrong_type(expected))?;
        Ok(MapDeserializer::new(entries.into_iter()))
    }
}

struct EntryCollector;

impl<'de> Visitor<'de> for EntryCollector {
    type Value = Vec<(Exact<'de>, Exact<'de>)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = object.next_entry()? {
            entries.push((Exact { json: key, is_key: true }, Exact::value(value)));
        }
        Ok(entries)
    }
}

impl<'de> IntoDeserializer<'de, JsonError> for Exact<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $integer:ty,)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
            let number = self.integer(<$integer>::MIN, <$integer>::MAX, &visitor)?;
            visitor.$visit(number)
        }
    )+};
}

macro_rules! forward {
    ($($method:ident($($parameter:ty),*) to $other:ident,)+) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $parameter,)* visitor: V) -> Read<V::Value> {
            self.$other(visitor)
        }
    )+};
}

impl<'de> Deserializer<'de> for Exact<'de> {
    type Error = JsonError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let text = self.json.get();
        match text.chars().next() {
            Some('{') => self.deserialize_map(visitor),
            Some('[') => self.deserialize_seq(visitor),
            Some('"') => self.deserialize_string(visitor),
            Some('t' | 'f') => self.deserialize_bool(visitor),
            Some('n') => visitor.visit_unit(),
            _ => match (text.parse(), text.parse()) {
                (Ok(unsigned), _) => visitor.visit_u64(unsigned),
                (_, Ok(signed)) => visitor.visit_i64(signed),
                _ => self.deserialize_f64(visitor),
            },
        }
    }

    integers! {
        deserialize_i8 visit_i8 i8,
        deserialize_i16 visit_i16 i16,
        deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64,
        deserialize_i128 visit_i128 i128,
        deserialize_u8 visit_u8 u8,
        deserialize_u16 visit_u16 u16,
        deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64,
        deserialize_u128 visit_u128 u128,
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let number = read_f32(self.number(&visitor)?).map_err(JsonError::custom)?;
        visitor.visit_f32(number)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let number = read_f64(self.number(&visitor)?).map_err(JsonError::custom)?;
        visitor.visit_f64(number)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let flag = self.literal().parse().map_err(|_| self.wrong_type(&visitor))?;
        visitor.visit_bool(flag)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        // A type may ask for a `&str`, which only a string without escapes can give.
        if let Ok(borrowed) = serde_json::from_str(self.json.get()) {
            return visitor.visit_borrowed_str(borrowed);
        }
        let text = self.string(&visitor)?;
        visitor.visit_str(&text)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.items(&visitor)?.deserialize_any(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let entries = self.entries(&visitor)?;
        visitor.visit_map(entries)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.json.get() == "null" { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Read<V::Value> {
        // This is how `RawValue`, and so `JsonText`, asks for the text.
        if name.starts_with("$serde_json") {
            return self.json.deserialize_newtype_struct(name, visitor);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Read<V::Value> {
        if self.json.get().starts_with('{') {
            let variant = MapAccessDeserializer::new(self.entries(&visitor)?);
            return visitor.visit_enum(variant);
        }
        let name = self.string(&visitor)?;
        visitor.visit_enum(name.into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_unit()
    }

    forward! {
        deserialize_char() to deserialize_string,
        deserialize_str() to deserialize_string,
        deserialize_identifier() to deserialize_string,
        deserialize_tuple(usize) to deserialize_seq,
        deserialize_tuple_struct(&str, usize) to deserialize_seq,
        deserialize_struct(&str, &[&str]) to deserialize_map,
        deserialize_bytes() to deserialize_any,
        deserialize_byte_buf() to deserialize_any,
        deserialize_unit() to deserialize_any,
        deserialize_unit_struct(&str) to deserialize_any,
    }
}
