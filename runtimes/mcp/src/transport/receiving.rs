//! Waits for whatever the server sends, and hands each message to the request or the call that it is for.

use super::body::Event;
use super::channel::Closing;
use super::connection::{Connection, Role};
use super::inbox::MailboxId;
use super::refusal;
use crate::failure::{Failure, RpcError};
use mcp_client::bindings::types::Question;
use mcp_client::message::{Fields, Message};
use serde_json::value::RawValue;
use std::time::Instant;
use wasip2::clocks::monotonic_clock;
use wasip2::io::poll::poll;

/// Dropping an answer before its end closes its connection, so this many that nobody waits for stay open.
const MAX_LINGERING: usize = 16;
/// One stream gives so many pieces at a time, so that an endless one does not shut out the others.
const MAX_PIECES_AT_ONCE: usize = 8;

/// What else ends a wait, beside news from the server and the call's cancellation.
#[derive(Clone, Copy)]
pub enum Waiting {
    Until(Option<Instant>),
    ForOtherCalls,
}

pub struct Signals {
    pub is_cancelled: bool,
    pub has_other_calls: bool,
}

impl Connection {
    /// Blocks until there may be something new, and takes that in.
    pub fn wait(&mut self, waiting: Waiting) -> Signals {
        let mut pollables = Vec::new();
        let mut times = vec![self.inbox.next_alarm()];
        for (_, channel) in &self.channels {
            channel.add_pollables(&mut pollables);
            times.push(channel.resumes_at());
        }
        let mut watched = vec![&self.cancelled];
        match waiting {
            Waiting::Until(time) => times.push(time),
            Waiting::ForOtherCalls => watched.push(&self.other_calls),
        }
        if let Some(time) = times.into_iter().flatten().min() {
            let nanoseconds = time.saturating_duration_since(Instant::now()).as_nanos();
            pollables.push(monotonic_clock::subscribe_duration(nanoseconds.try_into().unwrap_or(u64::MAX)));
        }
        watched.extend(&pollables);
        let ready = poll(&watched);
        // A pollable must be dropped before its stream is.
        drop(pollables);
        self.read();
        let has_other_calls = matches!(waiting, Waiting::ForOtherCalls) && ready.contains(&1);
        Signals { is_cancelled: ready.contains(&0), has_other_calls }
    }

    /// Takes in what has arrived, without waiting.
    pub fn read(&mut self) {
        let mut arrivals = Vec::new();
        let endpoint = &mut self.endpoint;
        self.channels.retain_mut(|(role, channel)| {
            let mut events = Vec::new();
            let mut advanced = Ok(true);
            for _ in 0..MAX_PIECES_AT_ONCE {
                advanced = channel.advance(endpoint, &mut events);
                if let Role::Request(id) = role
                    && self.requests.get(id).is_some_and(|request| request.begins_session)
                    && let Some(session_id) = channel.join_session()
                {
                    endpoint.session_id = Some(session_id);
                }
                if !matches!(advanced, Ok(true)) {
                    break;
                }
            }
            let is_open = advanced.is_ok();
            arrivals.push((*role, events, advanced.err()));
            is_open
        });
        for (role, events, closing) in arrivals {
            for event in events {
                self.take_event(role, event);
            }
            if let Some(closing) = closing {
                self.close(role, closing);
            }
        }
        self.drop_oldest_lingering();
        self.inbox.ring_alarms();
    }

    fn drop_oldest_lingering(&mut self) {
        let count = self.channels.iter().filter(|(role, _)| *role == Role::Lingering).count();
        let mut excess = count.saturating_sub(MAX_LINGERING);
        self.channels.retain(|(role, channel)| {
            if *role != Role::Lingering {
                return true;
            }
            if excess > 0 {
                excess -= 1;
                return false;
            }
            channel.resumes_at().is_none()
        });
    }

    fn take_event(&mut self, role: Role, event: Event) {
        match event {
            Event::Message(mut json) => self.take_messages(role, &mut json),
            // Once a revision is agreed, the transport is known.
            Event::Endpoint(address) if role == Role::Listener && self.endpoint.revision.is_none() => {
                if let Err(failure) = self.endpoint.set_message_url(&address) {
                    self.stop_listening();
                    self.listener_failure = Some(failure);
                }
            }
            Event::Endpoint(_) => {}
        }
    }

    /// `json` is a message, or a batch of them.
    fn take_messages(&mut self, role: Role, json: &mut [u8]) {
        if json.trim_ascii_start().starts_with(b"[") {
            for message in serde_json::from_slice::<Vec<&RawValue>>(json).unwrap_or_default() {
                self.take_message(role, &mut message.get().as_bytes().to_vec());
            }
        } else {
            self.take_message(role, json);
        }
    }

    fn take_message(&mut self, role: Role, json: &mut [u8]) {
        let owner = match role {
            Role::Request(id) => self.requests.get(&id).and_then(|request| request.owner),
            _ => None,
        };
        match Message::parse(json) {
            Some(Message::Response { id, outcome }) => {
                self.settle(id, outcome.map_err(|error| Failure::Rpc(RpcError::from_fields(error))));
            }
            Some(Message::Request { id, method, .. }) if method == "ping" => self.answer(&id, Ok("{}"), None),
            Some(Message::Request { id, method, params }) => {
                let owner = if role == Role::Listener { self.newest_caller() } else { owner };
                self.take_question(Question { key: id, method, params }, role, owner);
            }
            Some(Message::Notification { method, params }) => self.inbox.add_notification(method, params, owner),
            // An error that has no id can be about no other request than that of its stream.
            None => {
                if let Role::Request(id) = role
                    && let Some(error) = refusal::error_in(json)
                {
                    self.settle(id, Err(Failure::Rpc(error)));
                }
            }
        }
    }

    /// A question on the listener's stream does not say which call it is for, and most come soon after the request.
    fn newest_caller(&self) -> Option<MailboxId> {
        self.requests.values().rev().filter(|request| request.outcome.is_none()).find_map(|request| request.owner)
    }

    fn take_question(&mut self, question: Question, role: Role, owner: Option<MailboxId>) {
        // A list that waits for an answer cannot wait for a call to come and give one.
        let is_for_list = owner.is_none() && matches!(role, Role::Request(_));
        let refused = if is_for_list { Err(question) } else { self.inbox.add_question(question, owner) };
        if let Err(question) = refused {
            self.answer(&question.key, Err("No client can be asked now"), None);
        }
    }

    fn close(&mut self, role: Role, closing: Closing) {
        let broken = || Err(Failure::Broken("the server's stream ended before it had answered".into()));
        match (role, closing) {
            (Role::Listener, _) if self.endpoint.has_one_stream() => {
                for id in Vec::from_iter(self.requests.keys().copied()) {
                    self.settle(id, broken());
                }
            }
            (_, Closing::Failed(failure)) => self.fail(role, failure),
            (Role::Request(id), Closing::StreamEnded) => self.settle(id, broken()),
            // Some servers take a request like a notification, and answer on the listener's stream.
            (Role::Request(_), Closing::Document(head, _))
                if head.status == 202 && self.listener_is_open().is_some() => {}
            (Role::Request(id), Closing::Document(head, mut document)) => {
                self.take_messages(role, &mut document);
                if !self.has_outcome(id) {
                    self.settle(id, Err(refusal::read(&self.endpoint.origin(), &head, &document, false)));
                }
            }
            (Role::Listener, Closing::Document(head, document)) => {
                self.fail(role, refusal::read(&self.endpoint.origin(), &head, &document, false));
            }
            (Role::Notice(id), _) => self.settle(id, Ok(Fields::default())),
            (Role::Errand(_) | Role::Listener | Role::Lingering, _) => {}
        }
    }
}
