//! What a plugin or the host asks of the client, and the client's answers.

use crate::shape::Shape::{self, Content, Count, List, Number, Object, Record, Text, Uri, Word};
use crate::shape::{ROLE, optional, required};
use crate::{Client, Error, Id, Revision};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const FORM: Shape = Record(&[
    optional("mode", Word(&["form"])),
    required("message", Text),
    required(
        "requestedSchema",
        Record(&[
            required("type", Word(&["object"])),
            required("properties", Object),
            optional("required", List(&Text)),
        ]),
    ),
]);
const FORM_FIELD: Shape = Record(&[required("type", Word(&["string", "number", "integer", "boolean", "array"]))]);
const LINK: Shape = Record(&[required("message", Text), required("url", Uri)]);
const SAMPLING: Shape = Record(&[
    required("messages", List(&Record(&[required("role", ROLE)]))),
    required("maxTokens", Count),
    optional("systemPrompt", Text),
    optional("temperature", Number),
    optional("stopSequences", List(&Text)),
    optional("modelPreferences", Object),
    optional("tools", List(&crate::shape::TOOL)),
]);

/// A client shows a message of this many bytes at a glance.
const SHORT_MESSAGE: usize = 200;

const ELICITED: Shape =
    Record(&[required("action", Word(&["accept", "decline", "cancel"])), optional("content", Object)]);
const SAMPLED: Shape = Record(&[required("role", ROLE), required("model", Text)]);
const ROOTS: Shape = Record(&[required("roots", List(&Record(&[required("uri", Text), optional("name", Text)])))]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    Elicitation,
    Sampling,
    Roots,
}

impl Topic {
    pub const ALL: [Self; 3] = [Self::Elicitation, Self::Sampling, Self::Roots];

    fn method(self) -> &'static str {
        ["elicitation/create", "sampling/createMessage", "roots/list"][self as usize]
    }

    /// The name of the client capability, and of the grant.
    pub fn name(self) -> &'static str {
        ["elicitation", "sampling", "roots"][self as usize]
    }

    pub fn check_answer(self, key: &str, answer: &mut Value) -> Result<(), Error> {
        [ELICITED, SAMPLED, ROOTS][self as usize].check(answer).map_err(|mismatch| {
            Error::invalid_params(format!(
                "the answer to {:?} is no result of {}: {mismatch}",
                crate::excerpt(key),
                self.method()
            ))
        })
    }
}

#[derive(Clone, Debug)]
pub struct Question {
    pub topic: Topic,
    params: Value,
    /// The id by which the host will say that the user has finished at a link of its own.
    elicitation_id: Option<String>,
}

impl Question {
    /// Checks a plugin's question, and marks it with the plugin's name.
    pub fn new(plugin: &str, method: &str, mut params: Value) -> Result<Self, String> {
        let topic = Topic::ALL.into_iter().find(|topic| topic.method() == method);
        let topic = topic.ok_or_else(|| format!("{:?} is not something to ask a client", crate::excerpt(method)))?;
        let is_link = params["mode"] == "url";
        let shape = match topic {
            Topic::Elicitation if is_link => LINK,
            Topic::Elicitation => FORM,
            Topic::Sampling => SAMPLING,
            Topic::Roots => Object,
        };
        shape.check(&mut params).map_err(|mismatch| mismatch.to_string())?;
        if topic == Topic::Elicitation {
            // A client opens this in a browser, where `file:` or `javascript:` would do harm.
            if is_link
                && !params["url"].as_str().is_some_and(|url| url.starts_with("https://") || url.starts_with("http://"))
            {
                return Err("`url` must begin with https:// or http://".into());
            }
            for (name, field) in form_fields(&mut params) {
                FORM_FIELD.check(field).map_err(|mismatch| format!("the form's field {name:?}: {mismatch}"))?;
            }
            let message = as_plain_text(params["message"].as_str().unwrap_or_default());
            params["message"] = format!("[{plugin}] {message}").into();
        }
        if let Value::Object(params) = &mut params {
            // To the client every plugin is "this server", so context would cross between them.
            params.shift_remove("includeContext");
            params.shift_remove("task");
            params.insert("_meta".into(), json!({"toolbay/plugin": plugin}));
        }
        Ok(Self { topic, params, elicitation_id: None })
    }

    /// The host's own request to open a link. It alone has no plugin's name before its message.
    pub fn link_of_host(message: &str, url: &str, elicitation_id: &str) -> Self {
        let params = json!({"mode": "url", "message": message, "url": url});
        Self { topic: Topic::Elicitation, params, elicitation_id: Some(elicitation_id.into()) }
    }

    /// The address that the user is asked to open, if that is the question.
    pub fn link(&self) -> Option<&str> {
        let is_link = self.topic == Topic::Elicitation && self.params["mode"] == "url";
        if is_link { self.params["url"].as_str() } else { None }
    }

    /// Puts a sentence of the host's between the plugin's name and the plugin's own words.
    pub fn add_warning(&mut self, warning: &str) {
        let message = self.params["message"].as_str().unwrap_or_default();
        let Some((name, words)) = message.split_once("] ") else { return };
        let mut message = format!("{name}] {warning} The plugin says: {words}");
        // A long message could push its own start out of sight.
        if words.len() > SHORT_MESSAGE || words.contains('\n') {
            message += &format!("\n{name}] {warning}");
        }
        self.params["message"] = message.into();
    }

    /// Fails unless the client can answer.
    pub fn check_client(&self, client: &Client) -> Result<(), Error> {
        client.require(match self.topic {
            Topic::Elicitation if self.params["mode"] == "url" => &["elicitation", "url"],
            Topic::Elicitation => &["elicitation", "form"],
            Topic::Sampling if self.params.get("tools").is_some() => &["sampling", "tools"],
            Topic::Sampling => &["sampling"],
            Topic::Roots => &["roots"],
        })?;
        let mut fields = self.params["requestedSchema"]["properties"].as_object().into_iter().flatten();
        if client.revision < Revision::V2025_11_25 && fields.any(|(_, field)| field["type"] == "array") {
            return Err(Error::new(
                Error::MISSING_CAPABILITY,
                "this call asks for a multiple choice, which needs MCP 2025-11-25",
            ));
        }
        Ok(())
    }

    /// As an entry of `inputRequests`.
    pub fn embedded(&self) -> Value {
        json!({"method": self.topic.method(), "params": self.params})
    }

    /// As a request from the host.
    pub fn encode(&self, id: &Id, client: &Client) -> Bytes {
        let mut params = self.params.clone();
        match self.topic {
            Topic::Elicitation if params["mode"] == "url" => {
                params["elicitationId"] = match &self.elicitation_id {
                    Some(own) => own.as_str().into(),
                    None => json!(id).to_string().trim_matches('"').into(),
                };
            }
            Topic::Elicitation if client.revision < Revision::V2025_11_25 => {
                form_fields(&mut params).for_each(|(_, field)| name_choices(field));
            }
            Topic::Sampling => {
                let messages = params["messages"].as_array_mut().into_iter().flatten();
                messages.for_each(|message| Content.fit(&mut message["content"], client.revision));
            }
            _ => {}
        }
        json!({"jsonrpc": "2.0", "id": id, "method": self.topic.method(), "params": params}).to_string().into()
    }
}

/// In a terminal, a control character could rub out the plugin's name before its message.
fn as_plain_text(message: &str) -> String {
    let is_command = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    message.replace("\r\n", "\n").replace(is_command, "\u{fffd}")
}

fn form_fields(params: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    params.pointer_mut("/requestedSchema/properties").and_then(Value::as_object_mut).into_iter().flatten()
}

/// Before 2025-11-25, choices with titles were `enum` and `enumNames`.
fn name_choices(field: &mut Value) {
    if let Some(Value::Array(choices)) = field.as_object_mut().and_then(|field| field.shift_remove("oneOf")) {
        field["enum"] = choices.iter().map(|choice| choice["const"].clone()).collect();
        field["enumNames"] =
            choices.iter().map(|choice| choice.get("title").unwrap_or(&choice["const"]).clone()).collect();
    }
}
