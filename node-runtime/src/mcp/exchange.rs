//! One request to the server, with the questions that the server asks before it answers.

use super::input;
use crate::engine::Engine;
use crate::notes::{self, Notes};
use mcp_client::bindings::context;
use mcp_client::bindings::types::{Pause, Question};
use mcp_client::client::{self, Purpose};
use mcp_client::message::Fields;
use serde_json::json;

/// The host takes no more in one round.
const MAX_QUESTIONS: usize = 16;

#[derive(Default)]
pub struct Exchange {
    pub id: u64,
    pub call_id: String,
    pub is_sent: bool,
    /// The questions that nobody has been asked yet. Each one's key is its id, as JSON.
    pub unasked: Vec<Question>,
    /// The keys of the questions that the client is being asked.
    asked: Vec<String>,
    notes_while_paused: Notes,
    pub outcome: Option<Result<Fields, Fields>>,
}

impl Exchange {
    pub fn new(id: u64, purpose: Purpose) -> Self {
        let call_id = if purpose == Purpose::Call { context::call_id() } else { String::new() };
        Self { id, call_id, ..Self::default() }
    }

    /// `params` is a JSON object. That of a call has at least one field.
    pub fn send(&mut self, engine: &Engine, method: &str, params: &str, purpose: Purpose) {
        let mut params = params.to_owned();
        if purpose == Purpose::Call {
            let meta = client::meta_to_send(self.id).rest().expect("it has the progress token");
            params.insert_str(params.len() - 1, &format!(r#","_meta":{meta}"#));
        }
        self.is_sent = true;
        input::request(engine, self.id, method, &params);
    }

    /// Answers each question that cannot be put to this client with an error, and says whether there was one.
    pub fn refuse_questions(&mut self, engine: &Engine, purpose: Purpose) -> bool {
        let mut has_refused = false;
        for question in self.unasked.extract_if(.., |question| !client::can_be_asked(question, purpose)) {
            input::error(engine, &question.key, &format!("The client does not support {}", question.method));
            has_refused = true;
        }
        has_refused
    }

    pub fn pause(&mut self) -> Pause {
        let count = self.unasked.len().min(MAX_QUESTIONS);
        let questions: Vec<Question> = self.unasked.drain(..count).collect();
        self.asked = questions.iter().map(|question| question.key.clone()).collect();
        self.notes_while_paused = notes::set_aside();
        // The state only marks the next round as one that goes on with this exchange.
        Pause { questions, state: Some(vec![1]) }
    }

    pub fn resume(&mut self, engine: &Engine) {
        notes::restore(std::mem::take(&mut self.notes_while_paused));
        for key in std::mem::take(&mut self.asked) {
            match context::answer(&key) {
                Some(answer) => input::result(engine, &key, &answer),
                None => input::error(engine, &key, "The client did not answer"),
            }
        }
    }

    /// Tells the server that nobody waits for this request any more.
    pub fn cancel(&self, engine: &Engine) {
        if self.is_sent {
            input::notification(engine, "notifications/cancelled", json!({"requestId": self.id}));
        }
        for key in self.asked.iter().chain(self.unasked.iter().map(|question| &question.key)) {
            input::error(engine, key, "The request was cancelled");
        }
    }
}

/// Ends a question whose call is over, since it would otherwise be put to whoever calls next.
pub fn dismiss(engine: &Engine, question: &Question) {
    // A server that does not wait for the person's answer seldom catches an error.
    if question.method == "elicitation/create" {
        input::result(engine, &question.key, r#"{"action":"cancel"}"#);
    } else {
        input::error(engine, &question.key, "No call is in progress");
    }
}
