//! From MCP's JSON to the types of the plugin contract. What has no type there travels in `extra`.

use crate::bindings::completions::Target;
use crate::bindings::prompts::{Conversation, Message, Parameter, Prompt, Role};
use crate::bindings::resources::{Listing, Reading};
use crate::bindings::tools::{Output, Tool};
use crate::bindings::types::{Body, Content, Document};
use crate::message::Fields;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub fn tool(mut fields: Fields) -> Tool {
    // It is about the tasks of revision 2025-11-25, which no client of the host is served.
    fields.take_json("execution");
    Tool {
        name: fields.take("name").unwrap_or_default(),
        description: fields.take("description").unwrap_or_default(),
        input_schema: fields.take_json("inputSchema").unwrap_or_else(|| r#"{"type":"object"}"#.into()),
        output_schema: fields.take_json("outputSchema"),
        extra: fields.rest(),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlainText {
    #[serde(rename = "type")]
    kind: String,
    text: String,
}

fn content(block: &str) -> Content {
    match serde_json::from_str::<PlainText>(block) {
        Ok(plain) if plain.kind == "text" => Content::Text(plain.text),
        _ => Content::Other(block.to_owned()),
    }
}

pub fn tool_output(mut fields: Fields) -> Result<Output, String> {
    let blocks = fields.take_json("content").unwrap_or_else(|| "[]".into());
    let blocks: Vec<&RawValue> = serde_json::from_str(&blocks).map_err(|_| "the server's `content` is not a list")?;
    Ok(Output {
        content: blocks.into_iter().map(|block| content(block.get())).collect(),
        structured: fields.take_json("structuredContent"),
        is_error: fields.take("isError").unwrap_or(false),
        extra: fields.rest(),
    })
}

pub fn prompt(mut fields: Fields) -> Prompt {
    let parameter = |mut fields: Fields| Parameter {
        name: fields.take("name").unwrap_or_default(),
        description: fields.take("description"),
        required: fields.take("required").unwrap_or(false),
        extra: fields.rest(),
    };
    Prompt {
        name: fields.take("name").unwrap_or_default(),
        description: fields.take("description"),
        parameters: fields.take::<Vec<Fields>>("arguments").into_iter().flatten().map(parameter).collect(),
        extra: fields.rest(),
    }
}

pub fn conversation(mut fields: Fields) -> Result<Conversation, String> {
    let mut messages = Vec::new();
    for mut message in fields.take::<Vec<Fields>>("messages").ok_or("the server's prompt has no list of messages")? {
        let role = match message.take::<String>("role").as_deref() {
            Some("assistant") => Role::Assistant,
            _ => Role::User,
        };
        let block = message.take_json("content").ok_or("a message of the server's prompt has no content")?;
        messages.push(Message { role, content: content(&block) });
    }
    Ok(Conversation { messages, extra: fields.rest() })
}

pub fn listing(mut fields: Fields) -> Listing {
    let template: Option<String> = fields.take("uriTemplate");
    Listing {
        is_template: template.is_some(),
        uri: template.or(fields.take("uri")).unwrap_or_default(),
        name: fields.take("name").unwrap_or_default(),
        description: fields.take("description"),
        mime_type: fields.take("mimeType"),
        extra: fields.rest(),
    }
}

pub fn reading(mut fields: Fields) -> Result<Reading, String> {
    let contents: Vec<Fields> = fields.take("contents").ok_or("the server's resource has no list of contents")?;
    let documents = contents.into_iter().map(document).collect::<Result<_, _>>()?;
    Ok(Reading { documents, extra: fields.rest() })
}

fn document(mut fields: Fields) -> Result<Document, String> {
    let body = match (fields.take("text"), fields.take::<String>("blob")) {
        (Some(text), _) => Body::Text(text),
        (None, Some(blob)) => Body::Blob(BASE64_STANDARD.decode(blob).map_err(|_| "the server's blob is not Base64")?),
        (None, None) => return Err("the server's resource has neither text nor a blob".into()),
    };
    Ok(Document {
        uri: fields.take("uri").unwrap_or_default(),
        mime_type: fields.take("mimeType"),
        body,
        extra: fields.rest(),
    })
}

/// The parameters of `completion/complete`. `others` is a JSON object of the arguments chosen so far.
pub fn completion_params(target: Target, argument: &str, typed: &str, others: &str) -> Fields {
    let reference = match target {
        Target::Prompt(name) => json!({"type": "ref/prompt", "name": name}),
        Target::Template(uri) => json!({"type": "ref/resource", "uri": uri}),
    };
    let others: Value = serde_json::from_str(others).unwrap_or_default();
    Fields::default()
        .with("ref", reference)
        .with("argument", json!({"name": argument, "value": typed}))
        .with("context", json!({"arguments": others}))
}

pub fn completion_values(mut result: Fields) -> Vec<String> {
    result.take::<Fields>("completion").and_then(|mut completion| completion.take("values")).unwrap_or_default()
}
