//! Who makes a call, and how they can be reached while it runs.

use super::answers::AnswerSheet;
use super::consent::SharedConsent;
use crate::tenant::{Access, Queueing};
use futures_util::future::BoxFuture;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::question::Question;
use toolbay_protocol::{Client, Error, Level};

pub struct Context {
    pub access: Arc<Access>,
    /// What the caller can do, which decides what a plugin may ask of it.
    pub client: Arc<Client>,
    pub audience: Arc<dyn Audience>,
    pub answer_route: AnswerRoute,
    pub long_calls: LongCalls,
    pub queueing: Queueing,
    /// Whether the call runs as a task, apart from the request that began it.
    pub is_task: bool,
    pub cancelled: CancellationToken,
}

/// Where a running call's events and questions go. Events arrive already limited in rate.
pub trait Audience: Send + Sync {
    /// Whether a model reads the result, and not a person at a terminal.
    fn is_model(&self) -> bool {
        true
    }

    fn progress(&self, done: f64, total: Option<f64>, message: Option<String>);

    /// It gets only the levels that the client wants.
    fn log(&self, level: Level, plugin: &str, message: &str);

    /// Puts each question under its key, and ends once `sheet` has every answer.
    fn ask(&self, questions: Vec<(String, Question)>, sheet: Arc<AnswerSheet>)
    -> BoxFuture<'_, Result<(), Unanswered>>;

    /// What this call shares with the others that the same person would be asked about.
    fn shared_consent(&self) -> Option<&SharedConsent> {
        None
    }

    /// It hears that the user has finished at the link of this question, whether or not the client has answered it.
    fn link_is_done(&self, _elicitation_id: &str) {}
}

pub enum Unanswered {
    /// No answer will come. The text says why.
    Never(String),
    /// An answer came, and the sheet did not take it.
    Refused(Error),
}

/// How answers reach a call.
#[derive(Clone, Copy, PartialEq)]
pub enum AnswerRoute {
    /// The call waits while its audience asks.
    Audience,
    /// The call ends as `Paused`, and the caller makes it again with the answers.
    Retry,
}

/// What becomes of a call whose plugin asks for a task's time.
#[derive(Clone, Copy, PartialEq)]
pub enum LongCalls {
    /// It ends as `Detached`, if the client has tasks.
    BecomeTasks,
    /// It goes on, since the caller waits however long it takes.
    AreAwaited,
}
