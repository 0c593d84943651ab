//! One task's state, as its client sees it.

use crate::call::{AnswerSheet, Audience, Unanswered};
use crate::random::random_id;
use crate::tenant::Access;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::question::Question;
use toolbay_protocol::{Error, Level, Object, excerpt};

/// How long a finished task can still be read.
pub(super) const RETENTION: Duration = Duration::from_secs(3600);
const POLL_INTERVAL_MS: u64 = 500;

pub(super) struct Task {
    pub id: String,
    pub access: Arc<Access>,
    /// Only a token whose scopes open this tool can see the task.
    pub tool: String,
    pub cancelled: CancellationToken,
    created: Timestamp,
    state: watch::Sender<TaskState>,
}

/// All the JSON in it is text that the host wrote, which takes far less memory than values do.
pub(super) struct TaskState {
    /// It counts the changes.
    version: i64,
    updated: Timestamp,
    expiry: Timestamp,
    message: Option<String>,
    /// The open questions, by the keys that the client sees.
    questions: BTreeMap<String, OpenQuestion>,
    /// A key may stand for only one question in a task's whole life.
    used_keys: HashSet<String>,
    sheet: Option<Arc<AnswerSheet>>,
    end: Option<End>,
}

struct OpenQuestion {
    plugins_key: String,
    text: String,
}

pub(super) enum End {
    Completed { result: String },
    Failed { error: String, summary: String },
    Cancelled,
}

/// A task at one moment.
pub(super) struct TaskSnapshot {
    pub version: i64,
    pub has_ended: bool,
    /// What `tasks/get` gives, as JSON text.
    pub description: String,
}

impl End {
    pub fn of(outcome: Result<Value, Error>) -> Self {
        match outcome {
            Ok(result) => Self::Completed { result: toolbay_protocol::json::write(&result) },
            Err(error) => Self::Failed { error: json!(error).to_string(), summary: excerpt(&error.message).into() },
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Completed { result: text } | Self::Failed { error: text, .. } => text.len(),
            Self::Cancelled => 0,
        }
    }
}

/// Turns the last description of a task whose replica has died into that of a failed one.
pub(super) fn mark_lost(description: &mut Value) {
    let error = Error::internal("the replica that ran this task has stopped");
    if let Value::Object(fields) = description {
        fields.shift_remove("inputRequests");
    }
    description["status"] = "failed".into();
    description["statusMessage"] = error.message.as_str().into();
    description["error"] = json!(error);
}

impl Task {
    pub fn new(access: Arc<Access>, tool: String, timeout: Duration) -> Arc<Self> {
        let now = Timestamp::now();
        let state = TaskState {
            version: 0,
            updated: now,
            expiry: now + timeout + RETENTION,
            message: None,
            questions: BTreeMap::new(),
            used_keys: HashSet::new(),
            sheet: None,
            end: None,
        };
        let state = watch::Sender::new(state);
        Arc::new(Self { id: random_id(), access, tool, cancelled: CancellationToken::new(), created: now, state })
    }

    /// Roughly the size of its description.
    pub fn size(&self) -> usize {
        let state = self.state.borrow();
        let size_of_questions: usize = state.questions.values().map(|question| question.text.len()).sum();
        size_of_questions + state.end.as_ref().map_or(0, End::size)
    }

    pub fn snapshot(&self) -> TaskSnapshot {
        let state = self.state.borrow();
        let (status, detail) = match &state.end {
            Some(End::Completed { result }) => ("completed", vec![r#","result":"#, result]),
            Some(End::Failed { error, .. }) => ("failed", vec![r#","error":"#, error]),
            Some(End::Cancelled) => ("cancelled", Vec::new()),
            None if state.questions.is_empty() => ("working", Vec::new()),
            None => {
                let mut pieces = vec![r#","inputRequests":{"#];
                pieces.extend(state.questions.values().flat_map(|question| [&question.text, ","]));
                pieces.pop();
                pieces.push("}");
                ("input_required", pieces)
            }
        };
        let mut fields = json!({
            "taskId": self.id,
            "status": status,
            "createdAt": format!("{:.3}", self.created),
            "lastUpdatedAt": format!("{:.3}", state.updated),
            "ttlMs": state.expiry.as_millisecond() - self.created.as_millisecond(),
            "pollIntervalMs": POLL_INTERVAL_MS,
        });
        if let Some(message) = &state.message {
            fields["statusMessage"] = message.as_str().into();
        }
        // The detail is text already, so it goes in before the closing brace.
        let fields = fields.to_string();
        let description = [vec![&fields[..fields.len() - 1]], detail, vec!["}"]].concat().concat();
        TaskSnapshot { version: state.version, has_ended: state.end.is_some(), description }
    }

    pub fn updates(&self) -> watch::Receiver<TaskState> {
        self.state.subscribe()
    }

    /// A task that has ended never changes again.
    fn change(&self, change: impl FnOnce(&mut TaskState)) {
        self.state.send_if_modified(|state| {
            if state.end.is_some() {
                return false;
            }
            change(state);
            state.version += 1;
            state.updated = Timestamp::now();
            state.expiry = state.expiry.max(state.updated + RETENTION);
            true
        });
        self.access.tenant.notices.task_changed(&self.id);
    }

    pub fn cancel(&self) {
        self.finish(End::Cancelled);
        self.cancelled.cancel();
    }

    pub fn finish(&self, end: End) {
        self.change(|state| {
            state.message = if let End::Failed { summary, .. } = &end { Some(summary.clone()) } else { None };
            state.questions.clear();
            state.sheet = None;
            state.expiry = Timestamp::now() + RETENTION;
            state.end = Some(end);
        });
    }

    /// Takes answers to any of the open questions, and ignores other keys.
    pub fn take_answers(&self, mut answers: Object) -> Result<(), Error> {
        let mut answered_keys = Vec::new();
        let mut by_plugins_key = Object::new();
        let sheet = {
            let state = self.state.borrow();
            for (key, question) in &state.questions {
                if let Some(answer) = answers.swap_remove(key) {
                    answered_keys.push(key.clone());
                    by_plugins_key.insert(question.plugins_key.clone(), answer);
                }
            }
            state.sheet.clone()
        };
        if let Some(sheet) = sheet {
            sheet.accept(by_plugins_key)?;
        }
        self.change(|state| state.questions.retain(|key, _| !answered_keys.contains(key)));
        Ok(())
    }
}

impl Audience for Task {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        let in_numbers = || total.map_or(done.to_string(), |total| format!("{done} of {total}"));
        self.change(|state| state.message = Some(message.unwrap_or_else(in_numbers)));
    }

    /// MCP gives a task nowhere to log.
    fn log(&self, _: Level, _: &str, _: &str) {}

    fn ask(
        &self,
        questions: Vec<(String, Question)>,
        sheet: Arc<AnswerSheet>,
    ) -> BoxFuture<'_, Result<(), Unanswered>> {
        self.change(|state| {
            state.sheet = Some(sheet);
            for (plugins_key, question) in questions {
                let mut key = plugins_key.clone();
                while !state.used_keys.insert(key.clone()) {
                    key.push('+');
                }
                let text = format!("{}:{}", json!(key), toolbay_protocol::json::write(&question.embedded()));
                state.questions.insert(key, OpenQuestion { plugins_key, text });
            }
        });
        Box::pin(async {
            let mut updates = self.updates();
            let _ = updates.wait_for(|state| state.questions.is_empty()).await;
            // Cancelling a task closes its questions too, and the call must not take that for answers.
            if updates.borrow().end.is_some() {
                std::future::pending::<()>().await;
            }
            Ok(())
        })
    }

    fn link_is_done(&self, _: &str) {
        self.change(|state| state.questions.clear());
    }
}
