//! Every request that is open to the server, and the sending of messages.

use super::channel::Channel;
use super::endpoint::{Endpoint, Outgoing};
use super::inbox::{Inbox, MailboxId};
use super::transfer::Headers;
use crate::failure::{Failure, METHOD_NOT_FOUND};
use crate::turns;
use mcp_client::bindings::cancellation;
use mcp_client::message::Fields;
use serde_json::json;
use serde_json::value::RawValue;
use std::collections::{BTreeMap, VecDeque};
use wasip2::io::poll::Pollable;

pub type RequestId = u64;
pub type Outcome = Result<Fields, Failure>;

pub struct Connection {
    pub endpoint: Endpoint,
    pub inbox: Inbox,
    /// The oldest is first.
    pub(super) channels: VecDeque<(Role, Channel)>,
    pub(super) requests: BTreeMap<RequestId, OpenRequest>,
    last_id: RequestId,
    /// Why the listener's stream has ended, if it has failed.
    pub listener_failure: Option<Failure>,
    pub(super) cancelled: Pollable,
    pub(super) other_calls: Pollable,
}

/// What a channel is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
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

pub(super) struct OpenRequest {
    pub owner: Option<MailboxId>,
    pub begins_session: bool,
    pub outcome: Option<Outcome>,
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
        self.requests.values().any(|request| request.outcome.is_none())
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
            Err(failure) => self.fail(role, failure),
        }
    }

    pub(super) fn fail(&mut self, role: Role, failure: Failure) {
        match role {
            Role::Request(id) | Role::Notice(id) => self.settle(id, Err(failure)),
            // What fails may be an answer to a question, and by then the server has begun the work.
            Role::Errand(id) => {
                let failure = match failure {
                    Failure::Http { status: 401 | 403 | 429, .. } => failure,
                    Failure::SessionEnded => Failure::Broken("the server's session ended during the call".into()),
                    other => Failure::Broken(other.to_string()),
                };
                self.settle(id, Err(failure));
            }
            Role::Listener => self.listener_failure = Some(failure),
            Role::Lingering => {}
        }
    }

    /// A request's first outcome is the one that counts.
    pub fn settle(&mut self, id: RequestId, outcome: Outcome) {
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
