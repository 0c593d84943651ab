//! Finds NaN and infinity in a value, which `serde_json` would write as `null`.

use crate::{Error, Result};
use serde::ser::{self, Error as _, Serialize, Serializer};

/// Like `serde_json::to_string`, and fails for a number that JSON does not have.
pub fn to_json<T: Serialize + ?Sized>(value: &T) -> Result<String> {
    let json = serde_json::to_string(value)?;
    if json.contains("null") {
        value.serialize(FiniteCheck).map_err(Error::new)?;
    }
    Ok(json)
}

/// What `json!` passes each value through. Like that macro, it panics at what has no form in JSON.
#[track_caller]
pub fn expect_finite<T: Serialize + ?Sized>(value: &T) -> &T {
    if let Err(error) = value.serialize(FiniteCheck) {
        panic!("{error}");
    }
    value
}

/// A serializer that writes nothing.
struct FiniteCheck;

type Checked<T = ()> = serde_json::Result<T>;

macro_rules! accept {
    ($($method:ident($($parameter:ty),*),)+) => {$(
        fn $method(self, $(_: $parameter),*) -> Checked {
            Ok(())
        }
    )+};
}

macro_rules! check_inner_value {
    ($($method:ident($($parameter:ty),*),)+) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $parameter,)* value: &T) -> Checked {
            value.serialize(self)
        }
    )+};
}

macro_rules! begin_container {
    ($($method:ident($($parameter:ty),*),)+) => {$(
        fn $method(self, $(_: $parameter),*) -> Checked<Self> {
            Ok(self)
        }
    )+};
}

impl Serializer for FiniteCheck {
    type Ok = ();
    type Error = serde_json::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, number: f64) -> Checked {
        if number.is_finite() {
            return Ok(());
        }
        let name = if number.is_nan() { "NaN" } else { "infinity" };
        Err(Self::Error::custom(format_args!("a number came out as {name}, which JSON cannot hold")))
    }

    fn serialize_f32(self, number: f32) -> Checked {
        self.serialize_f64(number.into())
    }

    accept! {
        serialize_bool(bool),
        serialize_i8(i8),
        serialize_i16(i16),
        serialize_i32(i32),
        serialize_i64(i64),
        serialize_i128(i128),
        serialize_u8(u8),
        serialize_u16(u16),
        serialize_u32(u32),
        serialize_u64(u64),
        serialize_u128(u128),
        serialize_char(char),
        serialize_str(&str),
        serialize_bytes(&[u8]),
        serialize_none(),
        serialize_unit(),
        serialize_unit_struct(&'static str),
        serialize_unit_variant(&'static str, u32, &'static str),
    }

    check_inner_value! {
        serialize_some(),
        serialize_newtype_struct(&'static str),
        serialize_newtype_variant(&'static str, u32, &'static str),
    }

    begin_container! {
        serialize_seq(Option<usize>),
        serialize_tuple(usize),
        serialize_tuple_struct(&'static str, usize),
        serialize_tuple_variant(&'static str, u32, &'static str, usize),
        serialize_map(Option<usize>),
        serialize_struct(&'static str, usize),
        serialize_struct_variant(&'static str, u32, &'static str, usize),
    }
}

macro_rules! check_members {
    ($($container:ident { $($method:ident($($parameter:ty)?)),+ })+) => {$(
        impl ser::$container for FiniteCheck {
            type Ok = ();
            type Error = serde_json::Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $parameter,)? value: &T) -> Checked {
                value.serialize(Self)
            })+

            fn end(self) -> Checked {
                Ok(())
            }
        }
    )+};
}

check_members! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(&'static str) }
    SerializeStructVariant { serialize_field(&'static str) }
}
