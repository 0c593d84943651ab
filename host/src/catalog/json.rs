//! Builds MCP objects from what a plugin wrote. Its JSON is always parsed, and never spliced in.

use serde_json::Value;
use toolbay_protocol::Object;
use toolbay_protocol::reply::RESERVED;

pub fn parse(what: &str, text: &str) -> Result<Value, String> {
    toolbay_protocol::json::parse(text.as_bytes()).map_err(|error| format!("{what} is not valid JSON: {error}"))
}

/// An object of the typed fields that are present, and those of `extra` that replace none of them.
pub fn object<const N: usize>(typed: [(&str, Option<Value>); N], extra: Option<&str>) -> Result<Value, String> {
    let names = typed.each_ref().map(|(name, _)| *name);
    let mut object = Object::with_capacity(N);
    for (name, value) in typed {
        if let Some(value) = value {
            object.insert(name.to_owned(), value);
        }
    }
    if let Some(extra) = extra {
        let Value::Object(mut extra) = parse("`extra`", extra)? else { return Err("`extra` is not an object".into()) };
        if let Some(Value::Object(meta)) = extra.get_mut("_meta") {
            meta.retain(|key, _| !RESERVED.contains(&key.as_str()) && !key.starts_with("toolbay/"));
        }
        object.extend(
            extra.into_iter().filter(|(name, _)| !names.contains(&name.as_str()) && !RESERVED.contains(&name.as_str())),
        );
    }
    Ok(object.into())
}
