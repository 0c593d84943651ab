//! A subject's bearer keys, as the config spells them.

use super::values::{KeyDigest, Short, Text};
use anyhow::{Context, anyhow};
use jiff::Timestamp;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use std::str::FromStr;
use toml_edit::{Array, InlineTable, Item, Value};

/// One key. It is written as a table, or as just its digest.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub digest: KeyDigest,
    pub created: Option<Timestamp>,
    pub expires: Option<Timestamp>,
}

/// A subject has one key, or a list of them while a new one overlaps the old.
#[derive(Debug, PartialEq)]
pub struct Keys(pub Vec<Key>);

impl Key {
    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|expires| expires <= Timestamp::now())
    }

    fn to_toml(&self) -> anyhow::Result<Value> {
        let mut table = InlineTable::new();
        table.insert("digest", self.digest.to_string().into());
        for (name, time) in [("created", self.created), ("expires", self.expires)] {
            if let Some(time) = time {
                table.insert(name, format!("{time:.0}").parse::<toml_edit::Datetime>()?.into());
            }
        }
        Ok(table.into())
    }
}

impl Keys {
    pub(super) fn from_toml(written: &Item) -> anyhow::Result<Vec<Key>> {
        let mut value = written.clone().into_value().ok().context("it has no value")?;
        value.decor_mut().clear();
        // The parser's whole error would quote the text, which may be a key that was put in the wrong place.
        let keys = toml::de::ValueDeserializer::parse(&value.to_string()).and_then(Self::deserialize);
        keys.map(|keys| keys.0).map_err(|error| anyhow!("{}", error.message()))
    }

    pub(super) fn to_toml(&self) -> anyhow::Result<Value> {
        match &self.0[..] {
            [only] => only.to_toml(),
            several => Ok(several.iter().map(Key::to_toml).collect::<anyhow::Result<Array>>()?.into()),
        }
    }
}

/// A date alone stands for its start, in UTC.
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    let time = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse());
    time.map_err(|_| "expected a date such as 2030-01-31, or a time with its zone such as 2030-01-31T18:00:00Z".into())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenKey {
    digest: Text<KeyDigest>,
    created: Option<Time>,
    expires: Option<Time>,
}

impl FromStr for WrittenKey {
    type Err = String;

    fn from_str(digest: &str) -> Result<Self, String> {
        Ok(Self { digest: Text(digest.parse()?), created: None, expires: None })
    }
}

/// A time, with or without quotes.
struct Time(Timestamp);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(source)? {
            toml::Value::String(text) => text,
            other => other.to_string(),
        };
        parse_time(&text).map(Self).map_err(Error::custom)
    }
}

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let written = match toml::Value::deserialize(source)? {
            toml::Value::Array(several) => several,
            one => vec![one],
        };
        let mut keys = Vec::new();
        for key in written {
            let Short::<WrittenKey>(key) = key.try_into().map_err(|error| Error::custom(error.message()))?;
            let created = key.created.map(|time| time.0);
            keys.push(Key { digest: key.digest.0, created, expires: key.expires.map(|time| time.0) });
        }
        Ok(Self(keys))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    fn read(value: &str) -> Result<Keys, String> {
        let table = toml::from_str::<BTreeMap<String, Keys>>(&format!("ci = {value}"));
        table.map(|mut table| table.remove("ci").unwrap()).map_err(|error| error.message().to_owned())
    }

    #[test]
    fn keys_are_read_as_they_were_written() {
        let time = Some(parse_time("2030-01-31T18:00:00+01:00").unwrap());
        let old = Key { digest: KeyDigest::of("old"), created: None, expires: time };
        let new = Key { digest: KeyDigest::of("new"), created: time, expires: None };
        for keys in [Keys(vec![new.clone()]), Keys(vec![old, new])] {
            assert_eq!(read(&keys.to_toml().unwrap().to_string()), Ok(keys));
        }
    }

    #[test]
    fn an_expiry_is_a_date_or_a_time_with_a_zone() {
        let expiry = |text| read(&format!("{{ digest = \"{}\", expires = {text} }}", KeyDigest::of("key")));
        for text in ["2030-01-31", "\"2030-01-31\"", "2030-01-31T01:00:00+01:00"] {
            assert_eq!(expiry(text).unwrap().0[0].expires.unwrap().to_string(), "2030-01-31T00:00:00Z");
        }
        assert!(expiry("2030-01-31T18:00:00").unwrap_err().contains("with its zone"));
    }
}
