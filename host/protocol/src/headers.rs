//! Checks that a request's HTTP headers agree with its body, so that a proxy and the host never
//! act on different things.

use crate::json::field;
use crate::request::{self, VERSION};
use crate::{Client, Error, Object, Revision};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

pub const VERSION_HEADER: &str = "mcp-protocol-version";
const ANNOTATION: &str = "x-mcp-header";

/// A request's headers, by lower-case name.
pub trait Headers: Send + Sync {
    fn values(&self, name: &str) -> Vec<&[u8]>;
}

/// The client to assume for a request that has neither a session nor a revision in its body.
pub fn assumed_client(headers: &dyn Headers) -> Result<Client, Error> {
    let Some(name) = single(headers, VERSION_HEADER)? else {
        return Ok(Client::assumed(Revision::V2025_03_26));
    };
    // A stateless request describes its own client.
    let revision = Revision::parse(name).ok_or_else(|| request::unsupported_version(name))?;
    Ok(Client::assumed(revision.min(Revision::NEWEST_STATEFUL)))
}

/// For what is not a stateless request, and so must not claim that revision.
pub fn check_stateful(headers: &dyn Headers) -> Result<(), Error> {
    let modern = single(headers, VERSION_HEADER)?.and_then(Revision::parse).is_some_and(Revision::is_stateless);
    if modern { Err(request::missing_meta()) } else { Ok(()) }
}

/// Checks the headers that mirror a request's revision, method and name.
pub fn check(headers: &dyn Headers, method: &str, params: &Object) -> Result<(), Error> {
    if !request::is_stateless(params) {
        return check_stateful(headers);
    }
    let meta = field(params, "_meta").and_then(Value::as_object);
    let version = meta.and_then(|meta| field(meta, VERSION)?.as_str()).ok_or_else(request::missing_meta)?;
    for (name, expected) in [(VERSION_HEADER, version), ("mcp-method", method)] {
        if single(headers, name)? != Some(expected) {
            return Err(mismatch(name, "is missing or differs from the body"));
        }
    }
    let key = match method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return Ok(()),
    };
    field(params, key).filter(|name| name.is_string()).map_or(Ok(()), |name| agree(headers, "mcp-name", Some(name)))
}

/// The arguments of a tool that clients copy into `Mcp-Param-*` headers.
#[derive(Debug, Default)]
pub struct Mirrors(Vec<(String, Vec<String>)>);

impl Mirrors {
    /// Fails where the annotations would make clients drop the tool.
    pub fn of(input_schema: &Value) -> Result<Self, String> {
        let mut mirrors = Self::default();
        mirrors.collect(input_schema, &mut Vec::new())?;
        if annotations(input_schema) > mirrors.0.len() {
            return Err(format!(
                "`{ANNOTATION}` may stand only on a property that is reached through `properties` alone"
            ));
        }
        Ok(mirrors)
    }

    fn collect(&mut self, schema: &Value, path: &mut Vec<String>) -> Result<(), String> {
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            path.push(key.clone());
            if let Some(name) = property.get(ANNOTATION) {
                let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
                let name = name.as_str().filter(|name| !name.is_empty() && name.chars().all(is_token));
                let header =
                    format!("mcp-param-{}", name.ok_or(format!("`{ANNOTATION}` of {key:?} is no header name"))?);
                let header = header.to_ascii_lowercase();
                if !matches!(property["type"].as_str(), Some("string" | "integer" | "boolean")) {
                    return Err(format!("{key:?} has `{ANNOTATION}`, so it must be a string, integer or boolean"));
                }
                if self.0.iter().any(|(other, _)| *other == header) {
                    return Err(format!("two properties share the header {header}"));
                }
                self.0.push((header, path.clone()));
            }
            self.collect(property, path)?;
            path.pop();
        }
        Ok(())
    }

    pub fn check(&self, client: &Client, headers: &dyn Headers, arguments: &Value) -> Result<(), Error> {
        if !client.revision.is_stateless() {
            return Ok(());
        }
        self.0.iter().try_for_each(|(header, path)| {
            let value = path.iter().try_fold(arguments, |value, key| value.get(key));
            agree(headers, header, value.filter(|value| !value.is_null()))
        })
    }
}

fn annotations(schema: &Value) -> usize {
    match schema {
        Value::Object(object) => {
            usize::from(object.get(ANNOTATION).is_some_and(Value::is_string))
                + object.values().map(annotations).sum::<usize>()
        }
        Value::Array(items) => items.iter().map(annotations).sum(),
        _ => 0,
    }
}

fn agree(headers: &dyn Headers, name: &str, body: Option<&Value>) -> Result<(), Error> {
    let (header, body) = match (single(headers, name)?, body) {
        (None, None) => return Ok(()),
        (None, Some(_)) => return Err(mismatch(name, "is missing")),
        (Some(_), None) => return Err(mismatch(name, "has no counterpart in the body")),
        (Some(header), Some(body)) => (header, body),
    };
    let decoded = header
        .strip_prefix("=?base64?")
        .and_then(|rest| rest.strip_suffix("?="))
        .map(|text| BASE64_STANDARD.decode(text));
    let decoded = decoded.transpose().map_err(|_| mismatch(name, "is not valid Base64"))?;
    let header = decoded.as_deref().unwrap_or(header.as_bytes());
    let same = match body {
        Value::String(text) => header == text.as_bytes(),
        other => crate::json::parse(header).is_ok_and(|header| crate::json::is_alike(&header, other)),
    };
    if same { Ok(()) } else { Err(mismatch(name, "differs from the body")) }
}

fn single<'a>(headers: &'a dyn Headers, name: &str) -> Result<Option<&'a str>, Error> {
    match headers.values(name)[..] {
        [] => Ok(None),
        [value] if value.is_ascii() => Ok(std::str::from_utf8(value.trim_ascii()).ok()),
        [_] => Err(mismatch(name, "is not ASCII; encode it as =?base64?...?=")),
        _ => Err(mismatch(name, "is given twice")),
    }
}

fn mismatch(name: &str, how: &str) -> Error {
    Error::new(Error::HEADER_MISMATCH, format!("the header {name} {how}"))
}
