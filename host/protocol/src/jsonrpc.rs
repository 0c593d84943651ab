//! JSON-RPC 2.0 messages, as MCP restricts them.

use crate::{Object, json};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const MAX_BATCH: usize = 100;
const MAX_ID: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub enum Id {
    Number(serde_json::Number),
    Text(String),
}

/// Unlike a derived one, this buffers nothing of a value that is no id.
impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        struct Scalar;
        impl serde::de::Visitor<'_> for Scalar {
            type Value = Id;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("an integer or a string")
            }

            fn visit_i64<E>(self, number: i64) -> Result<Id, E> {
                Ok(Id::Number(number.into()))
            }

            fn visit_u64<E>(self, number: u64) -> Result<Id, E> {
                Ok(Id::Number(number.into()))
            }

            fn visit_str<E>(self, text: &str) -> Result<Id, E> {
                Ok(Id::Text(text.into()))
            }
        }
        source.deserialize_any(Scalar)
    }
}

impl Id {
    pub(crate) fn to_value(&self) -> Value {
        match self {
            Self::Number(number) => number.clone().into(),
            Self::Text(text) => text.as_str().into(),
        }
    }

    pub fn from_value(value: Value) -> Option<Self> {
        match value {
            Value::Number(number) if number.is_i64() || number.is_u64() => Some(Self::Number(number)),
            Value::String(text) if text.len() <= MAX_ID => Some(Self::Text(text)),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: i64,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl Error {
    pub const PARSE: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const NO_METHOD: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    /// The session is not known. The official servers use this code, and some clients reconnect only on it.
    pub const NO_SESSION: i64 = -32001;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    /// The host is full. MCP wants a server's own codes outside JSON-RPC's range.
    pub const BUSY: i64 = 503;
    /// The tenant is over its quota.
    pub const OVER_QUOTA: i64 = 429;
    /// The caller's key or tenant is not known.
    pub const UNAUTHORIZED: i64 = 401;
    /// The caller's token does not reach this far. `data.scope` says which scope would.
    pub const FORBIDDEN: i64 = 403;
    /// The codes that are also the response's HTTP status.
    pub const STATUSES: [i64; 4] = [Self::BUSY, Self::OVER_QUOTA, Self::UNAUTHORIZED, Self::FORBIDDEN];

    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn invalid_request(message: impl Into<String>) -> Self {
        Self::new(Self::INVALID_REQUEST, message)
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(Self::INVALID_PARAMS, message)
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Self::INTERNAL, message)
    }

    pub fn panicked() -> Self {
        Self::internal("Toolbay failed on this request; its log has the cause")
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }

    /// Reads an error object that a client or a plugin wrote.
    pub fn from_value(mut value: Value) -> Option<Self> {
        let object = value.as_object_mut()?;
        let error = Self::new(object.get("code")?.as_i64()?, object.get("message")?.as_str()?);
        Some(Self { data: object.remove("data").map(Box::new), ..error })
    }

    /// The response. It has no `id` where the request's could not be read.
    pub fn encode(&self, id: Option<&Id>) -> Bytes {
        let mut response = json!({"jsonrpc": "2.0"});
        if let Some(id) = id {
            response["id"] = json!(id);
        }
        response["error"] = json!(self);
        response.to_string().into()
    }
}

#[derive(Debug, PartialEq)]
pub enum Message {
    Request {
        id: Id,
        method: String,
        params: Object,
    },
    Notification {
        method: String,
        params: Object,
    },
    Response {
        id: Id,
        outcome: Result<Value, Error>,
    },
    /// Needs no reply: an error response without an id, or a notification with bad params.
    Ignored,
    Invalid {
        id: Option<Id>,
        error: Error,
    },
}

#[derive(Debug, PartialEq)]
pub enum Payload {
    One(Message),
    Batch(Vec<Message>),
}

impl Payload {
    /// The id, if it is one request.
    pub fn request_id(&self) -> Option<&Id> {
        if let Self::One(Message::Request { id, .. }) = self { Some(id) } else { None }
    }

    pub fn messages(&self) -> &[Message] {
        match self {
            Self::One(message) => std::slice::from_ref(message),
            Self::Batch(messages) => messages,
        }
    }
}

/// Parses a frame or an HTTP body, and estimates how many bytes of memory the outcome holds.
pub fn parse(text: &[u8], max_values: usize) -> Result<(Payload, usize), Error> {
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
    let (value, count) = json::parse_counting(text, max_values).map_err(|error| {
        let cause = std::str::from_utf8(text).map_or_else(|bad| format!("not UTF-8: {bad}"), |_| error.to_string());
        Error::new(Error::PARSE, format!("cannot parse the message: {cause}"))
    })?;
    let payload = match value {
        Value::Array(items) if items.is_empty() || items.len() > MAX_BATCH => {
            return Err(Error::invalid_request(format!("a batch must hold 1 to {MAX_BATCH} messages")));
        }
        Value::Array(items) => Payload::Batch(items.into_iter().map(classify).collect()),
        value => Payload::One(classify(value)),
    };
    Ok((payload, text.len() + count * size_of::<Value>()))
}

/// Whom a message that cannot be parsed concerns, if its outline can be read. A lone surrogate, a
/// huge number or a limit would otherwise leave a request without an answer that it can match.
pub fn salvage(text: &[u8], error: &Error) -> Option<Message> {
    #[derive(Deserialize)]
    struct Outline {
        id: Id,
        method: Option<serde::de::IgnoredAny>,
    }
    let Outline { id, method } = serde_json::from_slice(text).ok()?;
    let id = Id::from_value(id.to_value())?;
    let error = error.clone();
    Some(if method.is_some() {
        Message::Invalid { id: Some(id), error }
    } else {
        Message::Response { id, outcome: Err(error) }
    })
}

fn classify(value: Value) -> Message {
    let invalid = |id, why: &str| Message::Invalid { id, error: Error::invalid_request(why) };
    let Value::Object(mut object) = value else {
        return invalid(None, "a message must be a JSON object");
    };
    let id = json::take_field(&mut object, "id").map(Id::from_value);
    if json::field(&object, "jsonrpc").and_then(Value::as_str) != Some("2.0") {
        return invalid(id.flatten(), r#"a message must have "jsonrpc": "2.0""#);
    }
    let method = match json::take_field(&mut object, "method") {
        Some(Value::String(method)) => method,
        Some(_) => return invalid(id.flatten(), "`method` must be a string"),
        None => {
            let error = |error| Error::from_value(error).unwrap_or_else(|| Error::internal("a malformed error"));
            return match (id.flatten(), json::take_field(&mut object, "result"), json::take_field(&mut object, "error"))
            {
                (Some(id), _, Some(failure)) => Message::Response { id, outcome: Err(error(failure)) },
                (Some(id), Some(result), None) => Message::Response { id, outcome: Ok(result) },
                (None, _, Some(_)) => Message::Ignored,
                (id, ..) => invalid(id, "a message must have a `method`, a `result` or an `error`"),
            };
        }
    };
    let params = match json::take_field(&mut object, "params") {
        None | Some(Value::Null) => Some(Object::new()),
        Some(Value::Object(params)) => Some(params),
        Some(_) => None,
    };
    match (id, params) {
        (Some(None), _) => invalid(None, "`id` must be an integer, or a string of at most 1024 bytes"),
        (Some(Some(id)), Some(params)) => Message::Request { id, method, params },
        (Some(id), None) => Message::Invalid { id, error: Error::invalid_params("`params` must be an object") },
        (None, Some(params)) => Message::Notification { method, params },
        (None, None) => Message::Ignored,
    }
}

/// Joins encoded responses into the response to a batch.
pub fn encode_batch(responses: &[Bytes]) -> Bytes {
    let separated = responses
        .iter()
        .enumerate()
        .flat_map(|(index, response)| [if index == 0 { &b"["[..] } else { b"," }, response]);
    separated.chain([&b"]"[..]]).collect::<Vec<_>>().concat().into()
}

pub(crate) fn encode_notification(method: &str, params: Value) -> Bytes {
    json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string().into()
}
