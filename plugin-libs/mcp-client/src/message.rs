//! JSON-RPC as the server writes it. Values stay text wherever they are only handed on.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// A JSON object, parsed one level deep.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fields(BTreeMap<String, Box<RawValue>>);

impl Fields {
    /// Takes a field out, as JSON. One that is `null` counts as absent.
    pub fn take_json(&mut self, name: &str) -> Option<String> {
        let value: Box<str> = self.0.remove(name)?.into();
        (&*value != "null").then(|| value.into())
    }

    /// Takes a field out, and gives it if it has this type.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.remove(name)?.get()).ok()
    }

    /// Gives a field if it has this type, and leaves it in.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.get(name)?.get()).ok()
    }

    pub fn set(&mut self, name: &str, value: impl Serialize) {
        self.0.insert(name.to_owned(), serde_json::value::to_raw_value(&value).expect("it is JSON"));
    }

    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.set(name, value);
        self
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.0.retain(|name, _| is_kept(name));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What has not been taken, as a JSON object.
    pub fn rest(self) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        serde_json::to_string(&self.0).ok()
    }
}

pub enum Message {
    /// The error is JSON-RPC's error object.
    Response {
        id: u64,
        outcome: Result<Fields, Fields>,
    },
    /// Its id and its parameters are JSON.
    Request {
        id: String,
        method: String,
        params: String,
    },
    Notification {
        method: String,
        params: Fields,
    },
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<Box<RawValue>>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Fields>,
    error: Option<Fields>,
}

impl Message {
    /// Many servers also print other lines to stdout, and those give nothing.
    pub fn parse(line: &mut [u8]) -> Option<Self> {
        replace_lone_surrogates(line);
        let envelope: Envelope = serde_json::from_str(&String::from_utf8_lossy(line)).ok()?;
        let params = envelope.params.as_deref().map_or("{}", RawValue::get);
        match (envelope.id, envelope.method) {
            (Some(id), Some(method)) => Some(Self::Request { id: id.get().into(), method, params: params.into() }),
            (None, Some(method)) => Some(Self::Notification { method, params: serde_json::from_str(params).ok()? }),
            (Some(id), None) => {
                let outcome = match envelope.error {
                    Some(error) => Err(error),
                    None => Ok(envelope.result.unwrap_or_default()),
                };
                Some(Self::Response { id: id.get().parse().ok()?, outcome })
            }
            (None, None) => None,
        }
    }
}

/// JavaScript writes half an emoji as an escape that stands for no character. It becomes U+FFFD, as in UTF-8.
fn replace_lone_surrogates(json: &mut [u8]) {
    let escaped_unit = |json: &[u8], position: usize| {
        let digits = json.get(position..position + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    if memchr::memmem::find(json, b"\\ud").is_none() && memchr::memmem::find(json, b"\\uD").is_none() {
        return;
    }
    let mut position = 0;
    while let Some(distance) = json.get(position..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        position += distance;
        match (escaped_unit(json, position), escaped_unit(json, position + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => position += 12,
            (Some(0xd800..=0xdfff), _) => json[position..position + 6].copy_from_slice(b"\\ufffd"),
            _ => position += 2,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

#[test]
fn only_half_of_a_surrogate_pair_is_replaced() {
    for (json, text) in [
        (r"\ud83d\ude00", "😀"),
        (r"\ud83d", "\u{fffd}"),
        (r"\uDE00\uD83D", "\u{fffd}\u{fffd}"),
        (r"\ud83d\ud83d\ude00", "\u{fffd}😀"),
        (r"\\ud83d", r"\ud83d"),
        (r"\\\ud83d\n", "\\\u{fffd}\n"),
        (r"\ud7ff", "\u{d7ff}"),
    ] {
        let mut line = format!(r#"{{"id":1,"result":{{"text":"{json}"}}}}"#).into_bytes();
        let Some(Message::Response { outcome: Ok(mut result), .. }) = Message::parse(&mut line) else {
            panic!("{json} gave no result");
        };
        assert_eq!(result.take::<String>("text").as_deref(), Some(text));
    }
}

#[test]
fn a_stray_line_is_no_message() {
    for line in ["", "ready", "{}", "7", r#"{"id":null,"error":{}}"#, r"\ud8", r"\ud83d\"] {
        assert!(Message::parse(&mut line.as_bytes().to_vec()).is_none(), "{line}");
    }
}
}
