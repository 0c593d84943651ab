//! What the server is told about its client, and what it may ask of it.

use crate::bindings::context;
use crate::bindings::types::Question;
use crate::message::Fields;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A list, for which no client may be present.
    Listing,
    /// A client's request that cannot wait for a person.
    Completion,
    /// A client's request during which the server may ask the client something.
    Call,
}

/// What the client can do, as far as the plugin may ask for it.
pub fn capabilities() -> Map<String, Value> {
    serde_json::from_str(&context::client_capabilities()).unwrap_or_default()
}

/// A user's server hears what that user's client can do. Lists are for every client, so they are made as for one
/// that can be asked questions.
pub fn capabilities_to_declare(purpose: Purpose) -> Map<String, Value> {
    let mut capabilities = capabilities();
    capabilities.retain(|name, _| matches!(name.as_str(), "elicitation" | "sampling" | "roots"));
    if purpose == Purpose::Listing {
        capabilities.insert("elicitation".into(), json!({"form": {}, "url": {}}));
    }
    capabilities
}

pub fn can_be_asked(question: &Question, purpose: Purpose) -> bool {
    let topic = match question.method.as_str() {
        "elicitation/create" => "elicitation",
        "sampling/createMessage" => "sampling",
        "roots/list" => "roots",
        _ => return false,
    };
    purpose == Purpose::Call && capabilities().contains_key(topic)
}

/// The keys of MCP's own belong to the client's revision, and would make the server take this for a request of it.
pub fn meta_to_send(progress_token: u64) -> Fields {
    let mut meta: Fields = serde_json::from_str(&context::request_meta()).unwrap_or_default();
    meta.retain(|key| !key.starts_with("io.modelcontextprotocol/"));
    meta.with("progressToken", progress_token)
}
