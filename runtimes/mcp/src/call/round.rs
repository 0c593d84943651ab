//! One step of a call: sends its request, and reads what the server makes of it.

use super::errors::stop_for;
use super::questions::{self, MAX_QUESTIONS, Saved, can_be_asked, keys_of};
use super::state::{Call, Request, Stage};
use super::task::{Task, TaskNews};
use crate::failure::{Failure, HEADER_MISMATCH, INVALID_PARAMS, METHOD_NOT_FOUND};
use crate::session::{Readiness, Session};
use crate::transport::ListKind;
use crate::turns;
use mcp_client::bindings::context;
use mcp_client::bindings::types::{Stop, TaskNeed};
use mcp_client::client::{self, Purpose};
use mcp_client::message::Fields;
use std::time::{Duration, Instant};

/// A stateless server may want a request again and ask nothing, as a way to say "not yet".
const PAUSE_BEFORE_RETRY: Duration = Duration::from_millis(100);

pub enum Step {
    /// Nothing can be done until something arrives.
    Wait,
    /// The round ends, and the instance keeps the call for the next.
    Suspend(Stop),
    /// The instance has no more to do for the call.
    End(Result<Fields, Stop>),
}

pub struct Round<'a> {
    pub session: &'a mut Session,
    pub call: &'a mut Call,
    pub request: &'a Request,
}

impl Round<'_> {
    /// Sends the server the answers to what an earlier round asked.
    pub fn send_answers(&mut self) {
        let request = self.call.open_request();
        let asked = std::mem::take(&mut self.call.asked);
        if !asked.is_empty() && self.call.asked_in != self.session.generation {
            if let Some(request) = request {
                let failure = Failure::Broken("the server's session ended while its question was open".into());
                self.session.peer.connection.settle(request, Err(failure));
            }
            return;
        }
        for key in asked {
            let answer = context::answer(&key);
            self.session.peer.connection.answer(&key, answer.as_deref().ok_or("The client did not answer"), request);
        }
    }

    /// Does all that can be done without waiting.
    pub fn advance(&mut self) -> Step {
        loop {
            let connection = &mut self.session.peer.connection;
            let step = match &mut self.call.stage {
                Stage::Unsent if connection.inbox.mailbox(self.call.mailbox).alarm.is_some() => Some(Step::Wait),
                Stage::Unsent | Stage::AwaitsCheck => self.send(),
                Stage::Sent { request, generation } => {
                    let generation = *generation;
                    match connection.take_outcome(*request) {
                        None => Some(Step::Wait),
                        Some(Ok(result)) => self.take_result(result),
                        Some(Err(failure)) => self.take_failure(failure, generation),
                    }
                }
                Stage::Task(task) => Some(match task.advance(self.session) {
                    TaskNews::Nothing => Step::Wait,
                    TaskNews::Questions(questions) => Step::Suspend(Saved::AtWork.ask(questions)),
                    TaskNews::Ended(outcome) => {
                        Step::End(outcome.map_err(|failure| stop_for(failure, self.request, true)))
                    }
                }),
            };
            match step {
                Some(Step::Wait) => return self.ask_questions().unwrap_or(Step::Wait),
                Some(step) => return step,
                None => {}
            }
        }
    }

    /// Like the functions below, it gives `None` if there is more to do at once.
    fn send(&mut self) -> Option<Step> {
        match self.session.prepare(matches!(self.call.stage, Stage::AwaitsCheck)) {
            Ok(Readiness::Ready) => {}
            Ok(Readiness::ListsNeedCheck) => {
                self.call.stage = Stage::AwaitsCheck;
                turns::check_lists_first();
                return Some(Step::Suspend(Stop::NotFound));
            }
            Err(failure) => return Some(Step::End(Err(Stop::Failed(failure.to_string())))),
        }
        let Session { peer, lists, generation, .. } = &mut *self.session;
        let Request { method, params, purpose } = self.request;
        let mut params = params.clone().with("_meta", client::meta_to_send(self.call.mailbox));
        params.extend(self.call.continuation.clone());
        let mut headers = Vec::new();
        if *method == "tools/call"
            && let Some(tool) = params.get::<String>("name").and_then(|name| lists.tools.get(&name))
        {
            if peer.is_stateless() {
                headers = tool.mirrors.headers(&params);
            } else if tool.requires_task && peer.can("/tasks/requests/tools/call") {
                params.set("task", Fields::default());
            }
        }
        let params = peer.introduced(params, *purpose);
        let request = peer.connection.request(method, &params, headers, Some(self.call.mailbox));
        self.call.stage = Stage::Sent { request, generation: *generation };
        if *purpose == Purpose::Call {
            let inbox = &mut peer.connection.inbox;
            let mut questions = std::mem::take(&mut inbox.unowned_questions);
            inbox.mailbox(self.call.mailbox).questions.append(&mut questions);
        }
        None
    }

    fn take_result(&mut self, result: Fields) -> Option<Step> {
        let task_id: Option<String> = match result.get::<String>("resultType").as_deref() {
            Some("input_required") => return self.take_input_requests(&result),
            Some("task") => result.get("taskId"),
            Some("complete") => None,
            None => result.get::<Fields>("task").and_then(|task| task.get("taskId")),
            Some(other) => {
                let why = format!("the server's result has the unknown type {other:?}");
                return Some(Step::End(Err(Stop::Failed(why))));
            }
        };
        let Some(task_id) = task_id else { return Some(Step::End(Ok(result))) };
        self.call.stage = Stage::Task(Task::new(task_id, self.call.mailbox));
        // That gives the call a task's time, and makes it a task for a client that has those.
        Some(Step::Suspend(Stop::NeedsTask(TaskNeed::Preferred)))
    }

    fn take_input_requests(&mut self, result: &Fields) -> Option<Step> {
        let mut questions = questions::embedded_in(result);
        questions.truncate(MAX_QUESTIONS);
        let keys = keys_of(&questions);
        let state: Option<String> = result.get("requestState");
        // A client may give its answers with its first request.
        let is_first_request = self.call.continuation.is_empty();
        let has_answers = is_first_request && keys.iter().all(|key| context::answer(key).is_some());
        if !questions.is_empty() && !has_answers {
            return Some(Step::End(Err(Saved::Retry { keys, state }.ask(questions))));
        }
        if questions.is_empty() {
            let mailbox = self.session.peer.connection.inbox.mailbox(self.call.mailbox);
            mailbox.alarm = Some(Instant::now() + PAUSE_BEFORE_RETRY);
        }
        self.call.continuation = questions::continuation(&keys, state.as_deref());
        self.call.stage = Stage::Unsent;
        None
    }

    fn take_failure(&mut self, failure: Failure, generation: u64) -> Option<Step> {
        let has_ended = Session::is_ended_by(&failure);
        if has_ended {
            self.session.note_ended(generation);
        }
        // Any of these may mean that the tool is no longer as it was listed.
        let is_about_tool =
            [HEADER_MISMATCH, METHOD_NOT_FOUND, INVALID_PARAMS].iter().any(|code| failure.has_code(*code));
        if is_about_tool && self.request.method == "tools/call" {
            self.session.lists.expire(ListKind::Tools);
        }
        // In an older revision that code is the server's own, and may come after the work was done.
        let has_wrong_headers = failure.has_code(HEADER_MISMATCH) && self.session.peer.is_stateless();
        if (has_ended || has_wrong_headers) && !self.call.was_turned_away {
            self.call.was_turned_away = true;
            // Another call may have found meanwhile that this one's tool has changed.
            self.session.lists.are_checked = false;
            self.call.stage = Stage::Unsent;
            return None;
        }
        Some(Step::End(Err(stop_for(failure, self.request, self.call.has_shown_links))))
    }

    /// For the questions that a server with sessions sends as requests of its own.
    fn ask_questions(&mut self) -> Option<Step> {
        let connection = &mut self.session.peer.connection;
        let waiting = &mut connection.inbox.mailbox(self.call.mailbox).questions;
        let refused: Vec<_> =
            waiting.extract_if(.., |question| !can_be_asked(question, self.request.purpose)).collect();
        let questions: Vec<_> = waiting.drain(..waiting.len().min(MAX_QUESTIONS)).collect();
        for question in refused {
            connection.answer(&question.key, Err(&format!("The client does not support {}", question.method)), None);
        }
        if questions.is_empty() {
            return None;
        }
        self.call.asked = keys_of(&questions);
        self.call.asked_in = self.session.generation;
        Some(Step::Suspend(Saved::AtWork.ask(questions)))
    }
}
