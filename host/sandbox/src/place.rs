//! The parts of a request that a secret can be granted for.

use http::header::{AUTHORIZATION, HeaderName};
use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

/// Where in a request a placeholder stands for its value.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Header(HeaderName),
    Query(String),
    /// A field of a form, or of JSON. In JSON a dot leads into an object or an array, and `\.` is a dot in a key.
    Body(String),
}

impl Default for Place {
    fn default() -> Self {
        Self::Header(AUTHORIZATION)
    }
}

impl Place {
    /// Whether a grant of this place allows `used`, whose name has been decoded.
    pub(crate) fn allows(&self, used: &Self) -> bool {
        match (self, used) {
            // A key may be granted as a URL spells it.
            (Self::Query(granted), Self::Query(key)) => granted == key || decode_key(granted.as_bytes()) == *key,
            _ => self == used,
        }
    }
}

/// The key of a pair in a query or a form, without its escapes.
pub(crate) fn decode_key(encoded: &[u8]) -> Cow<'_, str> {
    url::form_urlencoded::parse(encoded).next().map(|(key, _)| key).unwrap_or_default()
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            Some(("header", name)) => name.parse().map(Self::Header).map_err(|_| format!("{name:?} is no header name")),
            Some(("query", key)) if !key.is_empty() => Ok(Self::Query(key.into())),
            Some(("body", field)) if !field.is_empty() => Ok(Self::Body(field.into())),
            _ => Err(format!("expected `header:NAME`, `query:KEY` or `body:FIELD`, not {text:?}")),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Header(name) => write!(f, "header:{}", capitalized(name)),
            Self::Query(key) => write!(f, "query:{key}"),
            Self::Body(field) => write!(f, "body:{field}"),
        }
    }
}

/// A header's name as documentation spells it, such as `X-Api-Key`.
fn capitalized(name: &HeaderName) -> String {
    let mut text = String::new();
    for character in name.as_str().chars() {
        let begins_word = text.is_empty() || text.ends_with('-');
        text.push(if begins_word { character.to_ascii_uppercase() } else { character });
    }
    text
}
