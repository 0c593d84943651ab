//! How far a call has come.

use super::task::Task;
use crate::transport::{MailboxId, RequestId};
use mcp_client::client::Purpose;
use mcp_client::message::Fields;

/// What the client has asked for. It is the same in every round.
pub struct Request {
    pub method: &'static str,
    pub params: Fields,
    pub purpose: Purpose,
}

/// It stays in the instance between two rounds, for as long as the server is at work on it.
pub struct Call {
    pub mailbox: MailboxId,
    pub stage: Stage,
    /// The ids of the server's own requests that the client is being asked.
    pub asked: Vec<String>,
    /// The generation of the session that those belong to. A later session may use the same ids for other questions.
    pub asked_in: u64,
    /// The answers and the state that a stateless server is to get with the request.
    pub continuation: Fields,
    /// A request that the server turns away unread is sent once more.
    pub was_turned_away: bool,
    /// Whether the client has been shown the links that the server wants opened first.
    pub has_shown_links: bool,
}

pub enum Stage {
    Unsent,
    /// The request is sent as soon as the host has checked the lists.
    AwaitsCheck,
    /// `generation` is that of the session.
    Sent {
        request: RequestId,
        generation: u64,
    },
    Task(Task),
}

impl Call {
    pub fn new(mailbox: MailboxId) -> Self {
        Self {
            mailbox,
            stage: Stage::Unsent,
            asked: Vec::new(),
            asked_in: 0,
            continuation: Fields::default(),
            was_turned_away: false,
            has_shown_links: false,
        }
    }

    pub fn open_request(&self) -> Option<RequestId> {
        match &self.stage {
            Stage::Unsent | Stage::AwaitsCheck => None,
            Stage::Sent { request, .. } => Some(*request),
            Stage::Task(task) => task.open_request(),
        }
    }
}
