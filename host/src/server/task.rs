//! One task's state, as its client sees it.

use super::Access;
use super::ledger::RETENTION;
use jiff::Timestamp;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::question::Question;
use toolbay_protocol::{Error, Object};

const POLL_INTERVAL_MS: u64 = 500;

pub struct Task {
    pub id: String,
    pub access: Arc<Access>,
    pub cancelled: CancellationToken,
    created: Timestamp,
    state: watch::Sender<State>,
}

pub struct State {
    /// Counts its changes.
    version: i64,
    updated: Timestamp,
    expiry: Timestamp,
    message: Option<String>,
    /// By the key that the client sees, with the plugin's own key.
    questions: BTreeMap<String, (String, Question)>,
    answers: Object,
    end: Option<End>,
}

pub enum End {
    /// As text, which takes far less memory than a value does.
    Completed(String),
    Failed(Error),
    Cancelled,
}

impl Task {
    pub fn new(access: Arc<Access>, timeout: Duration) -> Arc<Self> {
        let now = Timestamp::now();
        let state = State {
            version: 0,
            updated: now,
            expiry: now + timeout + RETENTION,
            message: None,
            questions: BTreeMap::new(),
            answers: Object::new(),
            end: None,
        };
        let (id, cancelled) = (crate::random_id(), CancellationToken::new());
        Arc::new(Self { id, access, cancelled, created: now, state: watch::Sender::new(state) })
    }

    /// Turns the last description of a task whose replica has died into that of a failed one.
    pub fn mark_lost(description: &mut Value) {
        let error = Error::internal("the replica that ran this task has stopped");
        description.as_object_mut().map(|fields| fields.shift_remove("inputRequests"));
        description["status"] = "failed".into();
        description["statusMessage"] = error.message.as_str().into();
        description["error"] = json!(error);
    }

    pub fn describe(&self) -> Value {
        self.snapshot().2
    }

    /// Its version, whether it has ended, and its description.
    pub fn snapshot(&self) -> (i64, bool, Value) {
        let state = self.state.borrow();
        let (status, detail) = match &state.end {
            Some(End::Completed(result)) => {
                ("completed", Some(("result", serde_json::from_str(result).expect("the host wrote it"))))
            }
            Some(End::Failed(error)) => ("failed", Some(("error", json!(error)))),
            Some(End::Cancelled) => ("cancelled", None),
            None if state.questions.is_empty() => ("working", None),
            None => {
                let requests = state.questions.iter().map(|(key, (_, question))| (key.clone(), question.embedded()));
                ("input_required", Some(("inputRequests", requests.collect())))
            }
        };
        let mut task = json!({
            "taskId": self.id,
            "status": status,
            "createdAt": format!("{:.3}", self.created),
            "lastUpdatedAt": format!("{:.3}", state.updated),
            "ttlMs": state.expiry.as_millisecond() - self.created.as_millisecond(),
            "pollIntervalMs": POLL_INTERVAL_MS,
        });
        for (field, value) in
            detail.into_iter().chain(state.message.as_deref().map(|message| ("statusMessage", message.into())))
        {
            task[field] = value;
        }
        (state.version, state.end.is_some(), task)
    }

    pub fn updates(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    /// A task that has ended never changes again.
    fn change(&self, change: impl FnOnce(&mut State)) {
        self.state.send_if_modified(|state| {
            let is_live = state.end.is_none();
            if is_live {
                change(state);
                state.version += 1;
                state.updated = Timestamp::now();
                state.expiry = state.expiry.max(state.updated + RETENTION);
            }
            is_live
        });
        self.access.tenant.task_changed(&self.id);
    }

    pub fn report(&self, message: String) {
        self.change(|state| state.message = Some(message));
    }

    pub fn cancel(&self) {
        self.finish(End::Cancelled);
        self.cancelled.cancel();
    }

    pub fn finish(&self, end: End) {
        self.change(|state| {
            state.message = if let End::Failed(error) = &end {
                Some(toolbay_protocol::excerpt(&error.message).into())
            } else {
                None
            };
            state.questions.clear();
            state.expiry = Timestamp::now() + RETENTION;
            state.end = Some(end);
        });
    }

    /// Takes answers to any of the open questions, and ignores other keys.
    pub fn update(&self, mut answers: Object) -> Result<(), Error> {
        for (key, (_, question)) in &self.state.borrow().questions {
            answers.get_mut(key).map_or(Ok(()), |answer| question.topic.check_answer(key, answer))?;
        }
        self.change(|state| {
            for (key, answer) in answers {
                state.answers.extend(state.questions.remove(&key).map(|(own_key, _)| (own_key, answer)));
            }
        });
        Ok(())
    }

    pub async fn ask(&self, questions: BTreeMap<String, (String, Question)>) -> Result<Object, String> {
        self.change(|state| state.questions = questions);
        self.updates().wait_for(|state| state.questions.is_empty()).await.map_err(|error| error.to_string())?;
        let mut answers = Object::new();
        self.change(|state| answers = std::mem::take(&mut state.answers));
        Ok(answers)
    }
}
