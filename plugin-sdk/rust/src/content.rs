//! Content blocks, resource contents and prompt messages.

use crate::bindings::exports::toolbay::plugin::prompts;
use crate::bindings::toolbay::plugin::types::{self as wit, Body, Media};
use crate::{Value, json};
use base64::prelude::{BASE64_STANDARD, Engine};

/// One block of a tool's result or a prompt's message.
#[derive(Clone, Debug, PartialEq)]
pub struct Content(pub(crate) wit::Content);

impl Content {
    pub fn text(text: impl Into<String>) -> Self {
        Self(wit::Content::Text(text.into()))
    }

    pub fn image(mime_type: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self(wit::Content::Image(Media { mime_type: mime_type.into(), data: data.into() }))
    }

    pub fn audio(mime_type: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self(wit::Content::Audio(Media { mime_type: mime_type.into(), data: data.into() }))
    }

    pub fn embedded(document: Document) -> Self {
        Self(wit::Content::Embedded(document.into()))
    }

    /// Points to a resource that the client can read.
    pub fn link(uri: &str, name: &str) -> Self {
        Self::raw(json!({"type": "resource_link", "uri": uri, "name": name}))
    }

    /// Any block, in MCP's JSON.
    pub fn raw(block: Value) -> Self {
        Self(wit::Content::Other(block.to_string()))
    }

    /// Sets a further MCP field, such as `annotations`, `_meta` or a link's `mimeType`.
    pub fn with(self, field: &str, value: Value) -> Self {
        let mut block = self.to_json();
        block[field] = value;
        Self::raw(block)
    }

    /// The block in MCP's JSON.
    pub fn to_json(&self) -> Value {
        let media = |kind, media: &Media| json!({"type": kind, "mimeType": media.mime_type, "data": BASE64_STANDARD.encode(&media.data)});
        let parse = |text: &str| serde_json::from_str(text).expect("this module wrote it");
        match &self.0 {
            wit::Content::Text(text) => json!({"type": "text", "text": text}),
            wit::Content::Image(image) => media("image", image),
            wit::Content::Audio(audio) => media("audio", audio),
            wit::Content::Other(block) => parse(block),
            wit::Content::Embedded(document) => {
                let mut resource = document.extra.as_deref().map_or(json!({}), parse);
                resource["uri"] = json!(document.uri);
                resource["mimeType"] = json!(document.mime_type);
                match &document.body {
                    Body::Text(text) => resource["text"] = json!(text),
                    Body::Blob(blob) => resource["blob"] = json!(BASE64_STANDARD.encode(blob)),
                }
                json!({"type": "resource", "resource": resource})
            }
        }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

/// The contents of a resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Document(wit::Document);

impl Document {
    pub fn text(uri: impl Into<String>, text: impl Into<String>) -> Self {
        Self(wit::Document { uri: uri.into(), mime_type: None, body: Body::Text(text.into()), extra: None })
    }

    pub fn blob(uri: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self(wit::Document { uri: uri.into(), mime_type: None, body: Body::Blob(data.into()), extra: None })
    }

    pub fn mime_type(self, mime_type: impl Into<String>) -> Self {
        Self(wit::Document { mime_type: Some(mime_type.into()), ..self.0 })
    }

    /// Sets `_meta`, where an MCP App says which origins it loads from.
    pub fn meta(self, meta: Value) -> Self {
        Self(wit::Document { extra: Some(json!({"_meta": meta}).to_string()), ..self.0 })
    }
}

impl From<Document> for wit::Document {
    fn from(document: Document) -> Self {
        document.0
    }
}

/// One message of a prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct Message(pub(crate) prompts::Message);

impl Message {
    pub fn user(content: impl Into<Content>) -> Self {
        Self(prompts::Message { role: prompts::Role::User, content: content.into().0 })
    }

    pub fn assistant(content: impl Into<Content>) -> Self {
        Self(prompts::Message { role: prompts::Role::Assistant, content: content.into().0 })
    }
}
