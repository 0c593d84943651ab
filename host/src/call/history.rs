//! What the earlier rounds of a call have left, and how that survives between two requests.

use super::awaited_sign_in::AwaitedSignIn;
use crate::observe::CallId;
use crate::store::Ticket;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::time::Duration;
use toolbay_protocol::Error;
use toolbay_protocol::question::Topic;
use toolbay_sandbox::Operation;

/// What each round's instance is told of the rounds before it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct History {
    /// How many rounds have ended in questions.
    pub pauses: u32,
    /// Whether the plugin has asked for a task's time.
    pub is_long: bool,
    /// Each answer as JSON text.
    pub answers: BTreeMap<String, String>,
    /// The plugin's own state, in Base64.
    pub state: Option<String>,
    /// The questions of the last round.
    pub asked: BTreeMap<String, Topic>,
}

/// The time that all of a call's rounds have used. Waiting for an answer counts for neither.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct TimeSpent {
    pub running: Duration,
    pub queued: Duration,
}

/// A paused call. Whoever keeps it must keep it from being read or changed.
#[derive(Serialize, Deserialize)]
pub struct SavedCall {
    pub(super) id: CallId,
    pub(super) fingerprint: Fingerprint,
    pub(super) ticket: Ticket,
    pub(super) time_spent: TimeSpent,
    pub(super) history: History,
    /// It is there if the question is the host's, and not the plugin's.
    #[serde(default)]
    pub(super) sign_in: Option<AwaitedSignIn>,
}

/// Says which code was called, for what. A paused call goes on only as the same call.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint([u8; 32]);

impl History {
    pub fn size_of_answers(&self) -> usize {
        self.answers.iter().map(|(key, answer)| key.len() + answer.len()).sum()
    }

    pub fn size_of_state(&self) -> usize {
        self.state.as_ref().map_or(0, String::len)
    }
}

impl SavedCall {
    /// Roughly its size as text.
    pub fn size(&self) -> usize {
        self.history.size_of_answers() + self.history.size_of_state()
    }

    /// The error for a saved call that is not this call's.
    pub fn mismatch() -> Error {
        Error::invalid_params(
            "the requestState is altered, or from another call or version of the plugin; start the call again",
        )
    }
}

/// An operation's kind, name and arguments.
fn parts_of(operation: &Operation) -> (&str, &str, &str) {
    match operation {
        Operation::CallTool { name, arguments } => ("tool", name, arguments),
        Operation::GetPrompt { name, arguments } => ("prompt", name, arguments),
        Operation::ReadResource { uri } => ("resource", uri, "{}"),
        _ => ("other", "", "{}"),
    }
}

impl Fingerprint {
    /// How much JSON it takes to make one.
    pub fn work_for(operation: &Operation) -> usize {
        let (_, _, arguments) = parts_of(operation);
        arguments.len()
    }

    pub fn of(plugin: &str, code_digest: &str, operation: &Operation) -> Self {
        let (kind, name, arguments) = parts_of(operation);
        // A client may send the same arguments again in another order.
        let mut arguments = toolbay_protocol::json::parse(arguments.as_bytes()).unwrap_or_else(|_| arguments.into());
        arguments.sort_all_objects();
        let mut hasher = Sha256::new();
        hasher.update(json!([plugin, code_digest, kind, name]).to_string());
        hasher.update(toolbay_protocol::json::write(&arguments));
        Self(hasher.finalize().into())
    }
}
