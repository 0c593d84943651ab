//! A checked value that remembers how a person wrote it.

use std::fmt;
use std::str::FromStr;

/// `64MiB` and `65536KiB` are one size. Decisions use the value, and messages and the config use the text.
#[derive(Clone, Debug, PartialEq)]
pub struct Spelled<T> {
    pub value: T,
    pub text: String,
}

impl<T> Spelled<T> {
    /// A value that nobody wrote, in its usual spelling.
    pub fn usual(value: T) -> Self
    where
        T: fmt::Display,
    {
        Self { text: value.to_string(), value }
    }

    /// Converts the value, and keeps the text.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Spelled<U> {
        Spelled { value: convert(self.value), text: self.text }
    }
}

impl<T: FromStr> FromStr for Spelled<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        Ok(Self { value: text.parse()?, text: text.to_owned() })
    }
}

impl<T> fmt::Display for Spelled<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}
