//! Questions to the client.
//!
//! A question without an answer is an `Err`. The call ends, the host asks, and the function runs
//! again from its start, so ask before acting. To put several questions in one round, ask them all
//! before using `?` on any.

use crate::bindings::toolbay::plugin::types::{Pause, Question, Stop};
use crate::{Context, Error, Result, Value, json};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

/// A form without fields. Declining it is an `Err`, so there is no `false` to overlook.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Confirm {}

/// A folder that the user has open in the client. A root is not a grant.
#[derive(Debug, Deserialize, PartialEq)]
pub struct Root {
    pub uri: String,
    pub name: Option<String>,
}

const ELICIT: &str = "elicitation/create";

impl Context {
    /// Asks the user to fill in a form with the fields of `T`, and fails if they decline. `key`
    /// names the question within this call.
    pub fn ask<T: DeserializeOwned + JsonSchema>(&self, key: &str, message: &str) -> Result<T> {
        self.try_ask(key, message)?.ok_or_else(|| declined(message))
    }

    /// Like [`ask`](Self::ask), with `None` if the user declines.
    pub fn try_ask<T: DeserializeOwned + JsonSchema>(&self, key: &str, message: &str) -> Result<Option<T>> {
        let mut schema = crate::schema::open_input_schema::<T>();
        schema.as_object_mut().and_then(|schema| schema.shift_remove("description"));
        self.question(key, ELICIT, json!({"message": message, "requestedSchema": schema}), |answer| {
            match answer["action"].as_str()? {
                "accept" => T::deserialize(answer.get("content").unwrap_or(&json!({}))).ok().map(Some),
                _ => Some(None),
            }
        })
    }

    /// Asks the user to open a page, for anything that must not pass through the client, and
    /// fails if they decline.
    pub fn open_url(&self, key: &str, message: &str, url: &str) -> Result {
        let accepted = |answer: &Value| Some(answer["action"].as_str()? == "accept");
        let params = json!({"mode": "url", "message": message, "url": url});
        if self.question(key, ELICIT, params, accepted)? { Ok(()) } else { Err(declined(message)) }
    }

    /// Asks the client's model. Needs the grant `client = ["sampling"]`.
    pub fn sample(&self, key: &str, prompt: &str, max_tokens: u32) -> Result<String> {
        let params = json!({"messages": [{"role": "user", "content": {"type": "text", "text": prompt}}], "maxTokens": max_tokens});
        let content = self.question(key, "sampling/createMessage", params, |answer| answer.get("content").cloned())?;
        let blocks = content.as_array().map_or(std::slice::from_ref(&content), Vec::as_slice);
        let texts: Vec<_> = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
        if texts.is_empty() { Err(Error::new("the model's answer has no text")) } else { Ok(texts.concat()) }
    }

    /// Needs the grant `client = ["roots"]`.
    pub fn roots(&self, key: &str) -> Result<Vec<Root>> {
        self.question(key, "roots/list", json!({}), |answer| Vec::deserialize(&answer["roots"]).ok())
    }

    /// Any question, with its params and result in MCP's JSON.
    pub fn request(&self, key: &str, method: &str, params: Value) -> Result<Value> {
        self.question(key, method, params, |answer| Some(answer.clone()))
    }

    /// An answer that `read` cannot use counts as none, so the question is put again.
    fn question<T>(&self, key: &str, method: &str, params: Value, read: impl FnOnce(&Value) -> Option<T>) -> Result<T> {
        self.answer(key).as_ref().and_then(read).ok_or_else(|| {
            let mut questions = self.questions.borrow_mut();
            questions.retain(|question| question.key != key);
            questions.push(Question { key: key.into(), method: method.into(), params: params.to_string() });
            Error(Stop::NeedsInput(Pause { questions: Vec::new(), state: None }))
        })
    }

    /// How the call ends for the host, with every question that was asked on the way.
    pub(crate) fn stop(&self, error: Error) -> Stop {
        match error.0 {
            Stop::NeedsInput(_) => {
                Stop::NeedsInput(Pause { questions: self.questions.take(), state: self.state.take() })
            }
            stop => stop,
        }
    }
}

fn declined(message: &str) -> Error {
    Error::new(format!("The user did not accept: {message}"))
}
