//! Every request that is open to the server, and the loop that reads their answers.

use super::body::Event;
use super::channel::{Channel, Closing};
use super::endpoint::{Endpoint, Outgoing};
use super::inbox::{Inbox, MailboxId};
use super::refusal;
use super::transfer::Headers;
use crate::failure::{Failure, METHOD_NOT_FOUND, RpcError};
use crate::turns;
use mcp_client::bindings::cancellation;
use mcp_client::bindings::types::Question;
use mcp_client::message::{Fields, Message};
use serde_json::json;
use serde_json::value::RawValue;
use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;
use wasip2::clocks::monotonic_clock;
use wasip2::io::poll::{Pollable, poll};

/// Dropping an answer before its end closes its connection, so this many that nobody waits for stay open.
const MAX_LINGERING: usize = 16;
/// One stream gives so many pieces at a time, so that an endless one does not shut out the others.
const MAX_PIECES_AT_ONCE: usize = 8;

pub type RequestId = u64;
pub type Outcome = Result<Fields, Failure>;

pub struct Connection {
    pub endpoint: Endpoint,
    pub inbox: Inbox,
    /// The oldest is first.
    channels: VecDeque<(Role, Channel)>,
    requests: BTreeMap<RequestId, OpenRequest>,
    last_id: RequestId,
    /// Why the listener's stream has ended, if it has failed.
    pub listener_failure: Option<Failure>,
    cancelled: Pollable,
    other_calls: Pollable,
}

/// What a channel is for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It brings the response to this request.
    Request(RequestId),
    /// It carries a message without which this request gets no response.
    Errand(RequestId),
    /// It carries a message that has no response, and its success is the outcome.
    Notice(RequestId),
    /// It brings what the server sends of its own accord.
    Listener,
    /// Nobody waits for it.
    Lingering,
}

struct OpenRequest {
    owner: Option<MailboxId>,
    begins_session: bool,
    outcome: Option<Outcome>,
}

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
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            inbox: Inbox::default(),
            channels: VecDeque::new(),
            requests: BTreeMap::new(),
            last_id: 0,
            listener_failure: None,
            cancelled: cancellation::subscribe(),
            other_calls: turns::subscribe(),
        }
    }

    fn add_request(&mut self, owner: Option<MailboxId>, begins_session: bool) -> RequestId {
        self.last_id += 1;
        self.requests.insert(self.last_id, OpenRequest { owner, begins_session, outcome: None });
        self.last_id
    }

    /// Its outcome must be taken, or the request cancelled.
    pub fn request(&mut self, method: &str, params: &Fields, headers: Headers, owner: Option<MailboxId>) -> RequestId {
        let id = self.add_request(owner, method == "initialize");
        let mut outgoing = self.endpoint.post_request(id, method, params);
        outgoing.headers.extend(headers);
        self.open(if self.endpoint.has_one_stream() { Role::Errand(id) } else { Role::Request(id) }, outgoing);
        id
    }

    /// Sends a request whose response is of no interest.
    pub fn request_and_forget(&mut self, method: &str, params: &Fields) {
        self.last_id += 1;
        self.open(Role::Lingering, self.endpoint.post_request(self.last_id, method, params));
    }

    /// The outcome says whether the server has taken it.
    pub fn notify(&mut self, method: &str) -> RequestId {
        let id = self.add_request(None, false);
        self.open(Role::Notice(id), self.endpoint.post(Fields::default().with("method", method)));
        id
    }

    /// The outcome says whether the server has ended it.
    pub fn end_session(&mut self) -> RequestId {
        let id = self.add_request(None, false);
        self.open(Role::Notice(id), self.endpoint.delete());
        id
    }

    /// `key` is the question's id, and the answer is a result, both as JSON. If it cannot be delivered, `request` fails.
    pub fn answer(&mut self, key: &str, answer: Result<&str, &str>, request: Option<RequestId>) {
        let raw = |json: &str| RawValue::from_string(json.to_owned()).expect("it has been read as JSON");
        let message = match answer {
            Ok(result) => Fields::default().with("result", raw(result)),
            Err(why) => Fields::default().with("error", json!({"code": METHOD_NOT_FOUND, "message": why})),
        };
        self.open(request.map_or(Role::Lingering, Role::Errand), self.endpoint.post(message.with("id", raw(key))));
    }

    pub fn take_outcome(&mut self, id: RequestId) -> Option<Outcome> {
        let outcome = self.requests.get_mut(&id)?.outcome.take()?;
        self.requests.remove(&id);
        Some(outcome)
    }

    pub fn has_outcome(&self, id: RequestId) -> bool {
        self.requests.get(&id).is_some_and(|request| request.outcome.is_some())
    }

    pub fn has_open_requests(&self) -> bool {
        !self.requests.is_empty()
    }

    /// Tells the server that nobody waits for the request any more.
    pub fn cancel(&mut self, id: RequestId) {
        let Some(request) = self.requests.remove(&id) else { return };
        // In the stateless revision, it is the closing of its stream that cancels a request.
        let is_notice = self.channels.iter().any(|(role, _)| *role == Role::Notice(id));
        self.channels.retain(|(role, _)| *role != Role::Request(id));
        self.let_linger(id);
        let is_in_session = !self.endpoint.is_stateless() && self.endpoint.revision.is_some();
        if request.outcome.is_none() && is_in_session && !is_notice {
            let message = Fields::default().with("method", "notifications/cancelled");
            self.open(Role::Lingering, self.endpoint.post(message.with("params", json!({"requestId": id}))));
        }
    }

    /// Opens the stream for what the server sends of its own accord. The stateless revision needs `params` for that.
    pub fn listen(&mut self, params: Option<&Fields>) {
        self.stop_listening();
        let outgoing = match params {
            Some(params) => {
                self.last_id += 1;
                self.endpoint.post_request(self.last_id, "subscriptions/listen", params)
            }
            None => self.endpoint.get(),
        };
        self.open(Role::Listener, outgoing);
    }

    pub fn stop_listening(&mut self) {
        self.listener_failure = None;
        self.channels.retain(|(role, _)| *role != Role::Listener);
    }

    /// It gives `None` if there is no such stream, and otherwise whether the server has begun to answer on it.
    pub fn listener_is_open(&self) -> Option<bool> {
        let (_, listener) = self.channels.iter().find(|(role, _)| *role == Role::Listener)?;
        Some(listener.head().is_some())
    }

    fn open(&mut self, role: Role, outgoing: Outgoing) {
        match Channel::open(&mut self.endpoint, outgoing) {
            Ok(mut channel) => {
                let may_resume = !self.endpoint.is_stateless() && matches!(role, Role::Request(_) | Role::Listener);
                channel.is_resumable = may_resume;
                self.channels.push_back((role, channel));
            }
            Err(failure) => self.close(role, Closing::Failed(failure)),
        }
    }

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
        match (role, closing) {
            (Role::Request(id) | Role::Notice(id), Closing::Failed(failure)) => self.settle(id, Err(failure)),
            (Role::Request(id), Closing::StreamEnded) => {
                self.settle(id, Err(Failure::Broken("the server ended its stream before it had answered".into())));
            }
            // Some servers take a request like a notification, and answer on the listener's stream.
            (Role::Request(_), Closing::Document(head, _))
                if head.status == 202 && self.listener_is_open().is_some() => {}
            (Role::Request(id), Closing::Document(head, mut document)) => {
                self.take_messages(role, &mut document);
                if !self.has_outcome(id) {
                    self.settle(id, Err(refusal::read(&self.endpoint.origin(), &head, &document, false)));
                }
            }
            // What fails may be an answer to a question, and by then the server has begun the work.
            (Role::Errand(id), Closing::Failed(failure)) => {
                let failure = match failure {
                    Failure::Http { status: 401 | 403 | 429, .. } => failure,
                    Failure::SessionEnded => Failure::Broken("the server's session ended during the call".into()),
                    other => Failure::Broken(other.to_string()),
                };
                self.settle(id, Err(failure));
            }
            (Role::Notice(id), _) => self.settle(id, Ok(Fields::default())),
            (Role::Listener, _) if self.endpoint.has_one_stream() => {
                for id in Vec::from_iter(self.requests.keys().copied()) {
                    self.settle(id, Err(Failure::Broken("the server's stream ended before it had answered".into())));
                }
            }
            (Role::Listener, Closing::Failed(failure)) => self.listener_failure = Some(failure),
            (Role::Listener, Closing::Document(head, document)) => {
                self.listener_failure = Some(refusal::read(&self.endpoint.origin(), &head, &document, false));
            }
            (Role::Errand(_) | Role::Listener | Role::Lingering, _) => {}
        }
    }

    /// A request's first outcome is the one that counts.
    fn settle(&mut self, id: RequestId, outcome: Outcome) {
        let Some(request) = self.requests.get_mut(&id).filter(|request| request.outcome.is_none()) else { return };
        request.outcome = Some(outcome);
        if let Some(owner) = request.owner {
            self.inbox.wake(owner);
        }
        self.let_linger(id);
    }

    fn let_linger(&mut self, id: RequestId) {
        for (role, channel) in &mut self.channels {
            if [Role::Request(id), Role::Errand(id), Role::Notice(id)].contains(role) {
                *role = Role::Lingering;
                channel.is_resumable = false;
            }
        }
    }
}
