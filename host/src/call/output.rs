//! Turns a plugin's output into a reply, and checks its shape on the way.

use crate::catalog::json::{object, parse};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use toolbay_protocol::shape::{self, Shape};
use toolbay_protocol::{Error, Reply};
use toolbay_sandbox::Output;
use toolbay_sandbox::contract::{Body, Content, Document, Media, Message, Role, Stop, ToolOutput};

/// The error says what is wrong with the output.
pub(super) fn reply(output: Output, denials: &[String]) -> Result<Reply, String> {
    let checked = |mut result: Value, shape: Shape| {
        shape.check(&mut result).map_err(|mismatch| mismatch.to_string())?;
        if !denials.is_empty() {
            result["_meta"]["toolbay/denials"] = json!(denials);
        }
        Ok::<_, String>(result)
    };
    Ok(match output {
        Output::Tool(output) => Reply::Tool(checked(tool_result(output, denials)?, shape::TOOL_RESULT)?),
        Output::Prompt(conversation) => {
            let messages = conversation.messages.into_iter().map(message).collect::<Result<_, _>>()?;
            Reply::Prompt(checked(
                object([("messages", Some(messages))], conversation.extra.as_deref())?,
                shape::PROMPT_RESULT,
            )?)
        }
        Output::Resource(reading) => {
            let contents = reading.documents.into_iter().map(document).collect::<Result<_, _>>()?;
            Reply::Resource(checked(
                object([("contents", Some(contents))], reading.extra.as_deref())?,
                shape::RESOURCE_RESULT,
            )?)
        }
        Output::Completions(values) => Reply::Completion(values),
        Output::Stopped(Stop::Other(error)) => Reply::Error(own_error(&error, denials)?),
        Output::Tools(_)
        | Output::Prompts(_)
        | Output::Resources(_)
        | Output::Instructions(_)
        | Output::All(_)
        | Output::Stopped(_) => {
            return Err("it is no result of a call".into());
        }
    })
}

fn tool_result(output: ToolOutput, denials: &[String]) -> Result<Value, String> {
    let structured = output.structured.as_deref().map(|text| parse("its structured output", text)).transpose()?;
    let mut blocks = output.content;
    // Many clients show the model only the content.
    if blocks.is_empty() {
        blocks.extend(structured.as_ref().map(|value| Content::Text(toolbay_protocol::json::write(value))));
    }
    blocks.extend(denials.iter().cloned().map(Content::Text));
    let content = blocks.into_iter().map(content).collect::<Result<_, _>>()?;
    let typed =
        [("content", Some(content)), ("structuredContent", structured), ("isError", Some(output.is_error.into()))];
    object(typed, output.extra.as_deref())
}

fn content(block: Content) -> Result<Value, String> {
    let tagged = |kind: &str, field, value| object([("type", Some(kind.into())), (field, Some(value))], None);
    let media = |kind: &str, Media { mime_type, data }| {
        object(
            [
                ("type", Some(kind.into())),
                ("data", Some(BASE64_STANDARD.encode(data).into())),
                ("mimeType", Some(mime_type.into())),
            ],
            None,
        )
    };
    match block {
        Content::Text(text) => tagged("text", "text", text.into()),
        Content::Image(image) => media("image", image),
        Content::Audio(audio) => media("audio", audio),
        Content::Embedded(embedded) => tagged("resource", "resource", document(embedded)?),
        Content::Other(block) => parse("a content block", &block),
    }
}

fn document(document: Document) -> Result<Value, String> {
    let (text, blob) = match document.body {
        Body::Text(text) => (Some(text.into()), None),
        Body::Blob(blob) => (None, Some(BASE64_STANDARD.encode(blob).into())),
    };
    let typed = [
        ("uri", Some(document.uri.into())),
        ("mimeType", document.mime_type.map(Value::from)),
        ("text", text),
        ("blob", blob),
    ];
    object(typed, document.extra.as_deref())
}

fn message(message: Message) -> Result<Value, String> {
    let role = if message.role == Role::User { "user" } else { "assistant" };
    object([("role", Some(role.into())), ("content", Some(content(message.content)?))], None)
}

/// A plugin cannot use the codes that tell a client about the host or the transport.
fn own_error(text: &str, denials: &[String]) -> Result<Error, String> {
    let mut error =
        Error::from_value(parse("its error", text)?).ok_or("its error needs an integer `code` and a `message`")?;
    if (-32099..=-32000).contains(&error.code) || Error::STATUSES.contains(&error.code) {
        error.code = Error::INTERNAL;
    }
    error.message = with_denials(error.message, denials);
    Ok(error)
}

pub(super) fn with_denials(mut message: String, denials: &[String]) -> String {
    for denial in denials {
        message += "\n\n";
        message += denial;
    }
    message
}
