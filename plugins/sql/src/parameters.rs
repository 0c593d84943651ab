//! The values that a call binds to a statement's placeholders.

use result_budget::excerpt;
use std::collections::BTreeMap;
use toolbay_sdk::{Error, JsonText, Result};

/// In the order of the placeholders.
pub type Parameters = [Parameter];

#[derive(Clone, Debug, PartialEq)]
pub enum Parameter {
    Null,
    Boolean(bool),
    /// With every digit that the caller sent.
    Number(String),
    Text(String),
    Bytes(Vec<u8>),
    /// An array or an object, as its JSON text.
    Json(String),
}

impl Parameter {
    pub fn all_from_json(values: Option<Vec<JsonText>>) -> Result<Vec<Self>> {
        values.iter().flatten().map(Self::from_json).collect()
    }

    /// Takes the forms in which a result gives bytes and numbers, so that a value from one query can go into the next.
    fn from_json(json: &JsonText) -> Result<Self> {
        let text = json.as_str().trim();
        Ok(match text.as_bytes().first() {
            Some(b'n') => Self::Null,
            Some(b't') => Self::Boolean(true),
            Some(b'f') => Self::Boolean(false),
            Some(b'"') => Self::Text(serde_json::from_str(text)?),
            Some(b'[') => Self::Json(text.into()),
            Some(b'{') => Self::from_object(text)?,
            _ => Self::Number(text.into()),
        })
    }

    fn from_object(text: &str) -> Result<Self> {
        let fields: BTreeMap<String, String> = serde_json::from_str(text).unwrap_or_default();
        let fields: Vec<_> = fields.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        match fields[..] {
            [("hex", digits)] => match hex::decode(digits) {
                Ok(bytes) => Ok(Self::Bytes(bytes)),
                Err(_) => {
                    Err(Error::new(format!("The parameter {} needs two hex digits for each byte.", excerpt(text))))
                }
            },
            [("number", digits)] => {
                if !crate::value::is_json_number(digits) && !["NaN", "Infinity", "-Infinity"].contains(&digits) {
                    return Err(Error::new(format!("The parameter {} holds no number.", excerpt(text))));
                }
                Ok(Self::Number(digits.into()))
            }
            _ => Ok(Self::Json(text.into())),
        }
    }
}
