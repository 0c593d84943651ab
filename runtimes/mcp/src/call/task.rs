//! Follows a task of the server's to its end, be it one of the extension or one of revision 2025-11-25.

use super::questions::{self, MAX_QUESTIONS, answers_to, keys_of};
use crate::failure::{Failure, RpcError};
use crate::session::Session;
use crate::transport::{MailboxId, Outcome, RequestId};
use mcp_client::bindings::context;
use mcp_client::bindings::types::Question;
use mcp_client::client::Purpose;
use mcp_client::message::Fields;
use std::time::{Duration, Instant};

const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);
const LEAST_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_INTERVAL: Duration = Duration::from_secs(60);
/// A task is given up after so many polls in a row have failed for a cause that may pass.
const MAX_FAILED_POLLS: u32 = 5;

pub struct Task {
    id: String,
    mailbox: MailboxId,
    stage: TaskStage,
    interval: Duration,
    failed_polls: u32,
    /// A server may go on listing a question for a while after it has the answer.
    answered: Vec<String>,
    status_message: String,
    status_count: u32,
}

enum TaskStage {
    /// The next poll is due when the mailbox has no alarm.
    Resting,
    Polling(RequestId),
    /// The client is being asked the questions with these keys.
    Asking(Vec<String>),
    Answering(RequestId),
    /// In revision 2025-11-25 the result, and any question, comes in answer to a request of its own.
    Fetching(RequestId),
}

pub enum TaskNews {
    Nothing,
    Questions(Vec<Question>),
    Ended(Outcome),
}

impl Task {
    pub fn new(id: String, mailbox: MailboxId) -> Self {
        Self {
            id,
            mailbox,
            stage: TaskStage::Resting,
            interval: DEFAULT_INTERVAL,
            failed_polls: 0,
            answered: Vec::new(),
            status_message: String::new(),
            status_count: 0,
        }
    }

    pub fn open_request(&self) -> Option<RequestId> {
        match self.stage {
            TaskStage::Resting | TaskStage::Asking(_) => None,
            TaskStage::Polling(request) | TaskStage::Answering(request) | TaskStage::Fetching(request) => Some(request),
        }
    }

    fn params(&self, session: &Session, params: Fields) -> Fields {
        session.peer.introduced(params.with("taskId", &self.id), Purpose::Call)
    }

    fn send(&self, session: &mut Session, method: &str, params: Fields) -> RequestId {
        let params = self.params(session, params);
        session.peer.connection.request(method, &params, Vec::new(), Some(self.mailbox))
    }

    pub fn cancel(&self, session: &mut Session) {
        let params = self.params(session, Fields::default());
        session.peer.connection.request_and_forget("tasks/cancel", &params);
    }

    /// Does all that can be done without waiting.
    pub fn advance(&mut self, session: &mut Session) -> TaskNews {
        loop {
            let connection = &mut session.peer.connection;
            match &self.stage {
                TaskStage::Resting if connection.inbox.mailbox(self.mailbox).alarm.is_some() => {
                    return TaskNews::Nothing;
                }
                TaskStage::Resting => {
                    self.stage = TaskStage::Polling(self.send(session, "tasks/get", Fields::default()))
                }
                TaskStage::Asking(keys) => {
                    self.answered.extend(keys.iter().cloned());
                    let answers = Fields::default().with("inputResponses", answers_to(keys));
                    self.stage = TaskStage::Answering(self.send(session, "tasks/update", answers));
                }
                TaskStage::Answering(request) => match connection.take_outcome(*request) {
                    None => return TaskNews::Nothing,
                    Some(Ok(_)) => self.stage = TaskStage::Resting,
                    Some(Err(failure)) => return self.lost(failure),
                },
                TaskStage::Fetching(request) => match connection.take_outcome(*request) {
                    None => return TaskNews::Nothing,
                    Some(Err(failure @ Failure::Rpc(_))) => return TaskNews::Ended(Err(failure)),
                    Some(Ok(result)) => return TaskNews::Ended(Ok(result)),
                    Some(Err(failure)) => return self.try_later(session, failure),
                },
                TaskStage::Polling(request) => match connection.take_outcome(*request) {
                    None => return TaskNews::Nothing,
                    Some(Err(failure)) => return self.try_later(session, failure),
                    Some(Ok(status)) => {
                        if let Some(news) = self.take_status(session, status) {
                            return news;
                        }
                    }
                },
            }
        }
    }

    /// It gives `None` if there is more to do at once.
    fn take_status(&mut self, session: &mut Session, mut task: Fields) -> Option<TaskNews> {
        if let Some(milliseconds) = task.take::<f64>("pollIntervalMs").or(task.take("pollInterval")) {
            self.interval = Duration::from_millis(milliseconds as u64).clamp(LEAST_INTERVAL, LONGEST_INTERVAL);
        }
        let message: String = task.take("statusMessage").unwrap_or_default();
        self.report(&message);
        let status: String = task.take("status").unwrap_or_default();
        let outcome = match status.as_str() {
            "working" => {
                self.failed_polls = 0;
                return Some(self.rest(session));
            }
            "cancelled" => Err(Failure::Unusable(format!("the server cancelled its task. {message}"))),
            _ if !session.peer.is_stateless() => {
                self.stage = TaskStage::Fetching(self.send(session, "tasks/result", Fields::default()));
                return None;
            }
            "input_required" => return Some(self.ask(session, &task)),
            "completed" => Ok(task.take("result").unwrap_or_default()),
            "failed" => Err(Failure::Rpc(RpcError::from_fields(task.take("error").unwrap_or_default()))),
            other => Err(Failure::Unusable(format!("the server's task has the unknown status {other:?}"))),
        };
        Some(TaskNews::Ended(outcome))
    }

    fn report(&mut self, message: &str) {
        if !message.is_empty() && message != self.status_message {
            self.status_count += 1;
            self.status_message = message.to_owned();
            context::progress(self.status_count.into(), None, Some(message));
        }
    }

    fn ask(&mut self, session: &mut Session, task: &Fields) -> TaskNews {
        let mut questions = questions::embedded_in(task);
        questions.retain(|question| !self.answered.contains(&question.key));
        questions.truncate(MAX_QUESTIONS);
        if questions.is_empty() {
            return self.rest(session);
        }
        self.stage = TaskStage::Asking(keys_of(&questions));
        TaskNews::Questions(questions)
    }

    fn rest(&mut self, session: &mut Session) -> TaskNews {
        self.stage = TaskStage::Resting;
        session.peer.connection.inbox.mailbox(self.mailbox).alarm = Some(Instant::now() + self.interval);
        TaskNews::Nothing
    }

    fn try_later(&mut self, session: &mut Session, failure: Failure) -> TaskNews {
        self.failed_polls += 1;
        let may_pass =
            matches!(failure, Failure::Broken(_) | Failure::NotSent(_) | Failure::Http { status: 429 | 500.., .. });
        if may_pass && self.failed_polls < MAX_FAILED_POLLS { self.rest(session) } else { self.lost(failure) }
    }

    fn lost(&self, failure: Failure) -> TaskNews {
        TaskNews::Ended(Err(Failure::Broken(format!("the server's task {:?} cannot be followed: {failure}", self.id))))
    }
}
