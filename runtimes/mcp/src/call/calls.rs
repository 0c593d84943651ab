//! A user's calls that are under way. The one that has the instance reads for all, and steps aside for any that waits.

use super::errors::MAY_HAVE_RUN;
use super::questions::{Saved, continuation};
use super::round::{Round, Step};
use super::state::{Call, Request, Stage};
use crate::failure::Failure;
use crate::session::Session;
use crate::transport::Waiting;
use crate::turns;
use mcp_client::bindings::context;
use mcp_client::bindings::types::Stop;
use mcp_client::message::Fields;

/// A person may never answer, so the call that has waited longest for one is given up beyond this many.
const MAX_KEPT: usize = 48;

/// The calls that are between two rounds, the longest waiting first.
#[derive(Default)]
pub struct Calls(Vec<KeptCall>);

struct KeptCall {
    id: String,
    call: Call,
    /// If so, the host says when it has been abandoned.
    has_stepped_aside: bool,
}

impl Calls {
    /// Runs one round of the call in progress.
    pub fn run(&mut self, session: &mut Session, request: &Request) -> Result<Fields, Stop> {
        // This call may be one of them, which the host repeats only to say so.
        if !self.0.is_empty() {
            self.cancel_abandoned(session);
        }
        let id = context::call_id();
        let mut call = match self.take(&id) {
            Some(call) => call,
            None => begin(session, &id)?,
        };
        session.peer.connection.inbox.attend_to(call.mailbox);
        Round { session, call: &mut call, request }.send_answers();

        let mut is_wanted = false;
        let outcome = loop {
            match (Round { session, call: &mut call, request }).advance() {
                Step::End(outcome) => {
                    close(session, call);
                    break outcome;
                }
                Step::Suspend(stop) => {
                    self.keep(session, KeptCall { id, call, has_stepped_aside: false });
                    break Err(stop);
                }
                Step::Wait if is_wanted => {
                    turns::step_aside();
                    self.keep(session, KeptCall { id, call, has_stepped_aside: true });
                    break Err(Stop::NotFound);
                }
                Step::Wait => {}
            }
            let signals = session.peer.connection.wait(Waiting::ForOtherCalls);
            if signals.is_cancelled {
                cancel(session, call);
                break Err(Stop::Failed(Failure::Cancelled.to_string()));
            }
            if signals.has_other_calls {
                self.cancel_abandoned(session);
                is_wanted = turns::is_wanted();
            }
        };
        session.peer.connection.inbox.current = None;
        outcome
    }

    fn take(&mut self, id: &str) -> Option<Call> {
        let position = self.0.iter().position(|kept| kept.id == id)?;
        Some(self.0.remove(position).call)
    }

    fn keep(&mut self, session: &mut Session, kept: KeptCall) {
        self.0.push(kept);
        if self.0.len() > MAX_KEPT
            && let Some(position) = self.0.iter().position(|kept| !kept.has_stepped_aside)
        {
            cancel(session, self.0.remove(position).call);
        }
    }

    fn cancel_abandoned(&mut self, session: &mut Session) {
        for id in turns::take_abandoned() {
            if let Some(call) = self.take(&id) {
                cancel(session, call);
            }
        }
    }
}

/// For a call that the instance does not have. If the server has been at work on it, it must not be sent again.
fn begin(session: &mut Session, id: &str) -> Result<Call, Stop> {
    let saved = Saved::read();
    if matches!(saved, Some(Saved::AtWork)) || turns::has_stepped_aside() || context::in_task() {
        return Err(Stop::Failed(format!(
            "the connection to the server was lost while this call waited\n{MAY_HAVE_RUN}"
        )));
    }
    if let Some(Saved::Links(keys)) = &saved
        && !keys.iter().all(|key| is_accepted(key))
    {
        return Err(Stop::Failed("the server needs the user to open a link first, and the user did not agree".into()));
    }
    let mut call = Call::new(session.peer.connection.inbox.open(id.to_owned()));
    match saved {
        Some(Saved::Retry { keys, state }) => call.continuation = continuation(&keys, state.as_deref()),
        Some(Saved::Links(_)) => call.has_shown_links = true,
        Some(Saved::AtWork) | None => {}
    }
    Ok(call)
}

fn is_accepted(key: &str) -> bool {
    let answer: Fields = serde_json::from_str(&context::answer(key).unwrap_or_default()).unwrap_or_default();
    answer.get::<String>("action").as_deref() == Some("accept")
}

/// Tells the server that nobody waits for the call any more.
fn cancel(session: &mut Session, call: Call) {
    if let Some(request) = call.open_request() {
        session.peer.connection.cancel(request);
    }
    if let Stage::Task(task) = &call.stage {
        task.cancel(session);
    }
    close(session, call);
}

/// Ends the questions that are left, except one for the roots, which the next call can answer as well.
fn close(session: &mut Session, call: Call) {
    let mut keys = if call.asked_in == session.generation { call.asked } else { Vec::new() };
    let connection = &mut session.peer.connection;
    for question in connection.inbox.close(call.mailbox) {
        if let Err(question) = connection.inbox.add_question(question, None) {
            keys.push(question.key);
        }
    }
    for key in keys {
        connection.answer(&key, Err("The call has ended"), None);
    }
}
