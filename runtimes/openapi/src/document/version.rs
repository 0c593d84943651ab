//! Tells which version of OpenAPI a document has, or what else it is.

use super::text::{excerpt, prose};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    Swagger2,
    OpenApi30,
    /// 3.1 and later, whose schemas are JSON Schema.
    OpenApi31,
}

const SUPPORTED: &str = "Toolbay reads Swagger 2.0 and OpenAPI 3";

/// The error continues "the document ...".
pub fn version_of(root: &Value) -> Result<Version, String> {
    let declared = prose(root.get("openapi").unwrap_or(&root["swagger"]), 20);
    let mut numbers = declared.trim_start_matches('v').split('.');
    match (numbers.next(), numbers.next()) {
        (Some("2"), _) => Ok(Version::Swagger2),
        (Some("3"), None | Some("0")) => Ok(Version::OpenApi30),
        (Some("3"), _) => Ok(Version::OpenApi31),
        _ if declared.is_empty() => Err(describe_other(root)),
        _ => Err(format!("has the version {}. {SUPPORTED}", excerpt(&declared))),
    }
}

fn describe_other(root: &Value) -> String {
    let has = |key: &str| root.get(key).is_some();
    let collection = root.get("collection").unwrap_or(root);
    let kind = if collection["item"].is_array() && collection["info"].is_object() {
        "a Postman collection"
    } else if has("swaggerVersion") {
        "Swagger 1"
    } else if has("discoveryVersion") {
        "a Google Discovery document"
    } else if has("asyncapi") {
        return format!("is AsyncAPI, which describes messages and not HTTP requests. {SUPPORTED}");
    } else if has("paths") {
        return "does not say which version it has. Add `openapi: 3.0.3` or `swagger: \"2.0\"` at its top".into();
    } else if let Some(message) = root["message"].as_str().or(root["error"].as_str()).or(root["detail"].as_str()) {
        return format!("is a server's error and not OpenAPI: {:?}. Check its address", excerpt(message));
    } else {
        return format!("is not OpenAPI, since it has no `openapi` or `swagger` field at its top. {SUPPORTED}");
    };
    format!("is {kind}. {SUPPORTED}, so convert it first")
}
