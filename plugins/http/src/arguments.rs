//! The arguments that are objects.

use result_budget::excerpt;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use std::borrow::Cow;
use toolbay_sdk::{Error, JsonText, Result, Value};

/// An object with any keys. It is kept as text, so that its numbers keep their digits and its keys their order.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Fields(JsonText);

impl Fields {
    /// Each key with the JSON of its value. A list gives its key once for each item, and `null` leaves the key out.
    pub fn entries(&self) -> Result<Vec<(String, &str)>> {
        let members = web_api::members_of(self.0.as_str());
        let members = members.ok_or_else(|| Error::invalid_arguments("Fields are given as an object."))?;
        let mut entries = Vec::new();
        for (key, value) in members {
            let items = web_api::items_of(value).unwrap_or_else(|| vec![value]);
            entries.extend(items.into_iter().filter(|item| *item != "null").map(|item| (key.clone(), item)));
        }
        Ok(entries)
    }

    /// Each key with its value as text. `argument` is the name to give in an error.
    pub fn pairs(&self, argument: &str) -> Result<Vec<(String, String)>> {
        let mut pairs = Vec::new();
        for (key, json) in self.entries()? {
            let Some(text) = plain_text(json) else {
                return Err(Error::invalid_arguments(format!(
                    "In {argument}, {:?} must be a string, a number, a boolean or a list of those. Spell a nested \
                     field as the API does, such as \"filter[name]\", or give its JSON as a string.",
                    excerpt(&key)
                )));
            };
            pairs.push((key, text));
        }
        Ok(pairs)
    }
}

/// The text of a string, a number or a boolean.
pub fn plain_text(json: &str) -> Option<String> {
    match json.as_bytes().first()? {
        b'{' | b'[' => None,
        b'"' => serde_json::from_str(json).ok(),
        _ => Some(json.into()),
    }
}

impl JsonSchema for Fields {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Fields".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "additionalProperties": true})
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
pub struct FileArgument(pub Value);

impl JsonSchema for FileArgument {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "File".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        web_api::file_schema().try_into().expect("a file's schema is an object")
    }
}
