//! Calls that outlive their requests.

use super::caller::Audience;
use super::round::{Job, Step};
use super::{Principal, Room, Server, random_id};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::question::Question;
use toolbay_protocol::{Error, Object, Reply};

/// How long a finished task can still be read.
const RETENTION: Duration = Duration::from_secs(3600);
const MAX_TASKS: usize = 10_000;
const MAX_RESULT_BYTES: usize = 256 << 20;
const POLL_INTERVAL_MS: u64 = 500;

#[derive(Default)]
pub struct Tasks {
    all: Mutex<HashMap<String, Arc<Task>>>,
    result_bytes: AtomicUsize,
}

pub struct Task {
    id: String,
    owner: Principal,
    created: Timestamp,
    state: watch::Sender<State>,
    cancelled: CancellationToken,
}

pub struct State {
    updated: Timestamp,
    expiry: Timestamp,
    message: Option<String>,
    /// By the key that the client sees, with the plugin's own key.
    questions: BTreeMap<String, (String, Question)>,
    answers: Object,
    end: Option<End>,
}

enum End {
    /// As text, which takes far less memory than a value does.
    Completed(String),
    Failed(Error),
    Cancelled,
}

impl Tasks {
    /// How a task ends, and the bytes that were set aside to keep that. `None` is a cancellation.
    fn reserve(&self, outcome: Option<Result<Value, Error>>) -> (End, usize) {
        let (size, end) = match outcome.map(|outcome| outcome.map(|result| result.to_string())) {
            Some(Ok(result)) => (result.len(), End::Completed(result)),
            Some(Err(error)) => (json!(error).to_string().len(), End::Failed(error)),
            None => (0, End::Cancelled),
        };
        match self
            .result_bytes
            .fetch_update(Relaxed, Relaxed, |used| Some(used + size).filter(|used| *used <= MAX_RESULT_BYTES))
        {
            Ok(_) => (end, size),
            Err(_) => {
                (End::Failed(Error::new(Error::BUSY, "the task ran, and the host has no room to keep its result")), 0)
            }
        }
    }

    /// Another principal's task looks like one that does not exist.
    pub fn find(&self, principal: &Principal, id: &str) -> Result<Arc<Task>, Error> {
        let task = self.all.lock().get(id).filter(|task| task.owner == *principal).cloned();
        task.ok_or_else(|| Error::invalid_params("there is no such task, or it has expired"))
    }
}

impl Task {
    pub fn describe(&self) -> Value {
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
        task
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
                state.updated = Timestamp::now();
                state.expiry = state.expiry.max(state.updated + RETENTION);
            }
            is_live
        });
    }

    pub fn report(&self, message: String) {
        self.change(|state| state.message = Some(message));
    }

    pub fn cancel(&self) {
        self.finish(End::Cancelled);
        self.cancelled.cancel();
    }

    fn finish(&self, end: End) {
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

    async fn ask(&self, questions: BTreeMap<String, (String, Question)>) -> Result<Object, String> {
        self.change(|state| state.questions = questions);
        self.updates().wait_for(|state| state.questions.is_empty()).await.map_err(|error| error.to_string())?;
        let mut answers = Object::new();
        self.change(|state| answers = std::mem::take(&mut state.answers));
        Ok(answers)
    }
}

impl Server {
    pub(super) fn start_task(self: &Arc<Self>, job: Job, room: Arc<Room>) -> Result<Reply, Error> {
        let now = Timestamp::now();
        let expiry = now + job.origin.plugin.settings.task_timeout + RETENTION;
        let state = State {
            updated: now,
            expiry,
            message: None,
            questions: BTreeMap::new(),
            answers: Object::new(),
            end: None,
        };
        let owner = job.origin.principal.clone();
        let task = Arc::new(Task {
            id: random_id(),
            owner,
            created: now,
            state: watch::Sender::new(state),
            cancelled: CancellationToken::new(),
        });
        {
            let mut all = self.tasks.all.lock();
            if all.len() >= MAX_TASKS || self.tasks.result_bytes.load(Relaxed) >= MAX_RESULT_BYTES {
                return Err(Error::new(Error::BUSY, "the host holds too many tasks; try again later"));
            }
            all.insert(task.id.clone(), task.clone());
        }
        let (this, created) = (self.clone(), task.describe());
        let running = self.work.token();
        tokio::spawn(async move {
            let reply = task.cancelled.run_until_cancelled(this.within_grace(this.run_task(job, &task))).await;
            let (end, size) = this.tasks.reserve(reply.map(|reply| reply.and_then(Reply::into_task_outcome)));
            task.finish(end);
            drop((running, room));
            tokio::time::sleep(RETENTION).await;
            this.tasks.all.lock().remove(&task.id);
            this.tasks.result_bytes.fetch_sub(size, Relaxed);
        });
        Ok(Reply::TaskCreated(created))
    }

    async fn run_task(&self, mut job: Job, task: &Arc<Task>) -> Result<Reply, Error> {
        let mut used = HashSet::new();
        loop {
            let step = job.run(Audience::Task(task.clone())).await?.0;
            let questions = match step {
                Step::Done(reply) => return Ok(reply),
                Step::Ask(questions) => questions,
                Step::BecomeTask(_) => unreachable!("a job that is in a task does not ask for one"),
            };
            // A key may stand for only one question in a task's whole life.
            let questions = questions.into_iter().map(|(key, question)| {
                let mut unique = key.clone();
                while !used.insert(unique.clone()) {
                    unique.push('+');
                }
                (unique, (key, question))
            });
            let answers = self.await_answers(&job, task.ask(questions.collect())).await.map_err(Error::internal)?;
            job.take_answers(answers)?;
        }
    }
}
