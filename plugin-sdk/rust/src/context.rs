//! What a function can learn of, and report about, the call in progress.

use crate::bindings::toolbay::plugin::cancellation;
use crate::bindings::toolbay::plugin::context as host;
use crate::bindings::toolbay::plugin::types::{Question, Stop};
use crate::finite::to_json;
use crate::{Error, HOSTED, Result, Value, json};
use serde::{Serialize, de::DeserializeOwned};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

pub use crate::bindings::toolbay::plugin::context::{Change, Level};
pub use crate::bindings::toolbay::plugin::types::TaskNeed;

/// A function gets this by having a parameter of type `&Context`. In a native test,
/// `Context::default()` stands for a call from the tenant `default`, already running as a task.
#[derive(Debug, Default)]
pub struct Context {
    pub(crate) questions: RefCell<Vec<Question>>,
    pub(crate) state: RefCell<Option<Vec<u8>>>,
    answers: BTreeMap<String, Value>,
}

fn object(from_host: fn() -> String) -> Value {
    HOSTED.then(|| serde_json::from_str(&from_host()).ok()).flatten().unwrap_or(json!({}))
}

impl Context {
    /// For native tests: the client's answer to the question `key`, in MCP's JSON.
    pub fn with_answer(mut self, key: &str, answer: Value) -> Self {
        self.answers.insert(key.into(), answer);
        self
    }

    /// The client's answer to a question of an earlier round, in MCP's JSON.
    pub fn answer(&self, key: &str) -> Option<Value> {
        if HOSTED { serde_json::from_str(&host::answer(key)?).ok() } else { self.answers.get(key).cloned() }
    }

    pub fn tenant(&self) -> String {
        if HOSTED { host::tenant() } else { "default".into() }
    }

    /// Who is calling, where the host authenticates its clients.
    pub fn subject(&self) -> Option<String> {
        HOSTED.then(host::subject).flatten()
    }

    /// The same in every round of one call, so it can serve as an idempotency key.
    pub fn call_id(&self) -> String {
        HOSTED.then(host::call_id).unwrap_or_default()
    }

    /// What this plugin may ask of the client.
    pub fn client_capabilities(&self) -> Value {
        object(host::client_capabilities)
    }

    /// The request's `_meta`.
    pub fn meta(&self) -> Value {
        object(host::request_meta)
    }

    /// Whether the caller has gone. A stateful plugin that then returns within two seconds keeps its instance.
    pub fn is_cancelled(&self) -> bool {
        HOSTED && cancellation::subscribe().ready()
    }

    /// How long the call may still take. A stateful plugin that returns by then keeps its instance.
    pub fn time_left(&self) -> Duration {
        if HOSTED { Duration::from_nanos(cancellation::time_left()) } else { Duration::MAX }
    }

    /// `done` must grow from one report to the next.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        if HOSTED {
            host::progress(done, total, message);
        }
    }

    /// Sends a log message to the caller. `eprintln!` writes to the operator's log.
    pub fn log(&self, level: Level, message: &str) {
        if HOSTED {
            host::log(level, message);
        }
    }

    /// Tells subscribers of a change. Make the change first.
    pub fn changed(&self, what: Change) {
        if HOSTED {
            host::changed(&what);
        }
    }

    /// Goes on as a task, starting the function again. `#[tool(task)]` does this first of all;
    /// call it yourself to ask questions before the task begins.
    pub fn become_task(&self, need: TaskNeed) -> Result {
        if HOSTED && !host::in_task() { Err(Error(Stop::NeedsTask(need))) } else { Ok(()) }
    }

    /// Keeps a value for the later rounds of this call. The client can neither read nor alter it.
    pub fn save(&self, state: &impl Serialize) -> Result {
        self.state.replace(Some(to_json(state)?.into_bytes()));
        Ok(())
    }

    /// What [`save`](Self::save) last kept.
    pub fn saved<T: DeserializeOwned>(&self) -> Option<T> {
        let state = self.state.borrow().clone().or_else(|| HOSTED.then(host::saved_state)?);
        serde_json::from_slice(&state?).ok()
    }
}
