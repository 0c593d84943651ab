//! Reads a function's arguments from JSON, and refuses a number that its type would round.

use crate::{Error, Result};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;
use toolbay_rounding::{excerpt, has_long_number, read_f32, read_f64};

pub fn decode<T: DeserializeOwned>(arguments: &str) -> Result<T> {
    // Checking each number and tracking the path would slow every call, so they wait until there is a reason.
    if !has_long_number(arguments)
        && let Ok(decoded) = serde_json::from_str(arguments)
    {
        return Ok(decoded);
    }
    let json = serde_json::from_str(arguments).map_err(Error::invalid_arguments)?;
    serde_path_to_error::deserialize(Exact(json)).map_err(explain)
}

fn explain(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let cause = error.inner();
    // The position is within some part of the arguments, so it would mislead.
    let position = format!(" at line {} column {}", cause.line(), cause.column());
    let message = cause.to_string();
    let message = excerpt(message.trim_end_matches(&position));
    if error.path().iter().len() == 0 {
        return Error::invalid_arguments(message);
    }
    Error::invalid_arguments(format_args!("`{}`: {message}", excerpt(&error.path().to_string())))
}

/// Reads one value as `serde_json` does, but from its text, so that it sees each number as it was written.
struct Exact<'de>(&'de RawValue);

impl<'de> Exact<'de> {
    fn number(&self) -> Option<&'de str> {
        let text = self.0.get();
        text.starts_with(|first: char| first == '-' || first.is_ascii_digit()).then_some(text)
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $integer:ty,)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
            let Some(literal) = self.number() else { return self.deserialize_any(visitor) };
            match literal.parse() {
                Ok(number) => visitor.$visit(number),
                Err(_) => Err(not_in_range(literal, &<$integer>::MIN, &<$integer>::MAX)),
            }
        }
    )+};
}

fn not_in_range(literal: &str, minimum: &dyn fmt::Display, maximum: &dyn fmt::Display) -> serde_json::Error {
    de::Error::custom(format_args!("{literal} does not fit; send a whole number from {minimum} to {maximum}"))
}

impl<'de> Deserializer<'de> for Exact<'de> {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        if self.0.get().starts_with(['{', '[']) {
            return self.0.deserialize_any(Container(visitor));
        }
        if let Some(literal) = self.number() {
            let is_64_bit_integer = literal.parse::<u64>().is_ok() || literal.parse::<i64>().is_ok();
            if !is_64_bit_integer {
                read_f64(literal).map_err(Self::Error::custom)?;
            }
        }
        self.0.deserialize_any(visitor)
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

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        let Some(literal) = self.number() else { return self.deserialize_any(visitor) };
        visitor.visit_f32(read_f32(literal).map_err(Self::Error::custom)?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        let Some(literal) = self.number() else { return self.deserialize_any(visitor) };
        visitor.visit_f64(read_f64(literal).map_err(Self::Error::custom)?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        if self.0.get() == "null" { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        // This is how `RawValue`, and so `JsonText`, asks for the text.
        if name.starts_with("$serde_json") {
            return self.0.deserialize_newtype_struct(name, visitor);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        if self.0.get().starts_with('{') {
            return self.0.deserialize_any(Container(Variant(visitor)));
        }
        self.0.deserialize_enum(name, variants, visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier
    }
}

/// Visits an array or an object, and has its values read by [`Exact`] in turn.
struct Container<V>(V);

impl<'de, V: Visitor<'de>> Visitor<'de> for Container<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        self.0.visit_seq(Members(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(Members(entries))
    }
}

/// Visits an enum's variant that is written as `{"name": value}`.
struct Variant<V>(V);

impl<'de, V: Visitor<'de>> Visitor<'de> for Variant<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<V::Value, A::Error> {
        self.0.visit_enum(MapAccessDeserializer::new(entries))
    }
}

struct Members<A>(A);

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Members<A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        let Some(item) = self.0.next_element()? else { return Ok(None) };
        seed.deserialize(Exact(item)).map(Some).map_err(A::Error::custom)
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Members<A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        seed.deserialize(Exact(self.0.next_value()?)).map_err(A::Error::custom)
    }
}
