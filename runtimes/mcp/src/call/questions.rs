//! The server's questions as the host takes them, and the client's answers as the server does.

use mcp_client::bindings::context;
use mcp_client::bindings::types::{Pause, Question, Stop};
use mcp_client::client::{self, Purpose};
use mcp_client::message::Fields;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// The host takes no more in one round.
pub const MAX_QUESTIONS: usize = 16;

/// What the host keeps of a call while a person answers.
#[derive(Serialize, Deserialize)]
pub enum Saved {
    /// The server is at work on the call, and the instance has the rest.
    AtWork,
    /// A stateless server wants the request again, with the answers to these and its state. Any instance can do that.
    Retry { keys: Vec<String>, state: Option<String> },
    /// The server wants the request again once the person has been to these links, each of which has a key.
    Links(Vec<String>),
}

impl Saved {
    pub fn read() -> Option<Self> {
        serde_json::from_slice(&context::saved_state()?).ok()
    }

    pub fn ask(&self, questions: Vec<Question>) -> Stop {
        Stop::NeedsInput(Pause { questions, state: Some(serde_json::to_vec(self).expect("it is JSON")) })
    }
}

pub fn keys_of(questions: &[Question]) -> Vec<String> {
    questions.iter().map(|question| question.key.clone()).collect()
}

/// The questions that a result or a task has in `inputRequests`.
pub fn embedded_in(result: &Fields) -> Vec<Question> {
    let keys: Map<String, Value> = result.get("inputRequests").unwrap_or_default();
    let mut requests: Fields = result.get("inputRequests").unwrap_or_default();
    let question = |key: String| {
        let mut request: Fields = requests.take(&key).unwrap_or_default();
        let params = request.take_json("params").unwrap_or_else(|| "{}".into());
        Question { key, method: request.take("method").unwrap_or_default(), params }
    };
    keys.into_iter().map(|(key, _)| key).map(question).collect()
}

/// Those that the client has given, as `inputResponses`.
pub fn answers_to(keys: &[String]) -> Fields {
    let mut answers = Fields::default();
    for key in keys {
        if let Some(answer) = context::answer(key).and_then(|json| RawValue::from_string(json).ok()) {
            answers.set(key, answer);
        }
    }
    answers
}

/// What a stateless server gets with the request that it wanted again.
pub fn continuation(keys: &[String], state: Option<&str>) -> Fields {
    let mut continuation = Fields::default();
    if !keys.is_empty() {
        continuation.set("inputResponses", answers_to(keys));
    }
    if let Some(state) = state {
        continuation.set("requestState", state);
    }
    continuation
}

pub fn can_be_asked(question: &Question, purpose: Purpose) -> bool {
    if !client::can_be_asked(question, purpose) {
        return false;
    }
    if question.method != "elicitation/create" {
        return true;
    }
    let params: Fields = serde_json::from_str(&question.params).unwrap_or_default();
    let mode: String = params.get("mode").unwrap_or_else(|| "form".into());
    client::capabilities()["elicitation"].get(mode).is_some()
}
