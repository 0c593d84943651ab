//! One user's session with the server, which begins at the first call and again whenever the server has lost it.

use super::handshake;
use super::lists::{Lists, Occasion};
use super::peer::Peer;
use super::watch::Watch;
use crate::failure::{Failure, UNSUPPORTED_REVISION};
use crate::settings::Settings;
use crate::transport::{Connection, Endpoint, ListKind};
use mcp_client::bindings::context;
use mcp_client::client::{self, Purpose};
use serde_json::{Map, Value};
use std::time::{Duration, Instant};

/// Lists are not held up for longer by a server that is slow to end their session.
const TIME_TO_END: Duration = Duration::from_secs(1);

pub struct Session {
    pub peer: Peer,
    pub lists: Lists,
    watch: Watch,
    max_list_age: Duration,
    is_open: bool,
    /// It counts the sessions that have begun, so that several calls which find one gone begin only one more.
    pub generation: u64,
    /// What the server was told that its client can do.
    declared: Map<String, Value>,
    /// Why a session was given up, until a tool's result has said so.
    loss: Option<&'static str>,
    /// Whether an instance has had a call. Otherwise it is one that the host made only to list.
    has_had_call: bool,
    /// Whether the host is about to read the lists, in order to check them.
    awaits_check: bool,
}

#[derive(PartialEq)]
pub enum Readiness {
    Ready,
    /// No call may be sent until the host has compared the lists with what it serves.
    ListsNeedCheck,
}

impl Session {
    pub fn new(settings: Settings) -> Self {
        Self {
            peer: Peer::new(Connection::new(Endpoint::new(settings.url))),
            lists: Lists::default(),
            watch: Watch::default(),
            max_list_age: settings.max_list_age,
            is_open: false,
            generation: 0,
            declared: Map::new(),
            loss: None,
            has_had_call: false,
            awaits_check: false,
        }
    }

    /// Does whatever must come before a call's request. `is_just_checked` says that the host has done so for this call.
    pub fn prepare(&mut self, is_just_checked: bool) -> Result<Readiness, Failure> {
        self.has_had_call = true;
        if !is_just_checked || !self.is_open {
            self.peer.connection.read();
            self.end_if_unfit();
            self.repeat_in_new_session(Self::open_and_list)?;
        }
        if !self.lists.are_checked {
            self.awaits_check = true;
            return Ok(Readiness::ListsNeedCheck);
        }
        Ok(Readiness::Ready)
    }

    fn end_if_unfit(&mut self) {
        let connection = &self.peer.connection;
        if !self.is_open || self.peer.is_stateless() {
            return;
        }
        if connection.endpoint.has_one_stream() && connection.listener_is_open().is_none() {
            return self.note_ended(self.generation);
        }
        // All of a user's clients share the session, and the server asks nothing that it was not told of at the start.
        let can_do_more = add_capabilities(&mut self.declared.clone(), client::capabilities_to_declare(Purpose::Call));
        if can_do_more && !connection.has_open_requests() {
            if connection.endpoint.has_session() {
                self.loss = Some("this client can be asked more than the one that began the last");
            }
            self.end();
        }
    }

    fn open_and_list(&mut self) -> Result<(), Failure> {
        if !self.is_open {
            self.open(Purpose::Call)?;
            self.watch.begin(&mut self.peer);
        }
        self.watch.open(&mut self.peer);
        self.lists.refresh(&mut self.peer, self.max_list_age, Occasion::BeforeCall)?;
        self.watch.wait_until_open(&mut self.peer)?;
        // The server may have changed a list while it was being read.
        self.lists.refresh(&mut self.peer, Duration::MAX, Occasion::BeforeCall)
    }

    /// For work that does no harm if it is done twice.
    fn repeat_in_new_session(&mut self, work: impl Fn(&mut Self) -> Result<(), Failure>) -> Result<(), Failure> {
        match work(self) {
            Err(failure) if self.is_open && Self::is_ended_by(&failure) => {
                self.note_ended(self.generation);
                work(self)
            }
            Err(Failure::Broken(_)) => work(self),
            outcome => outcome,
        }
    }

    /// Whether the server has turned a request away since it is no longer the server that the session began with.
    pub fn is_ended_by(failure: &Failure) -> bool {
        match failure {
            Failure::SessionEnded => true,
            // Without the list, it is an older server's own use of that code.
            Failure::Rpc(error) if error.code == UNSUPPORTED_REVISION => {
                error.data_fields().get::<Vec<String>>("supported").is_some()
            }
            _ => false,
        }
    }

    fn open(&mut self, purpose: Purpose) -> Result<(), Failure> {
        add_capabilities(&mut self.declared, client::capabilities_to_declare(purpose));
        self.peer.connection.inbox.forget_questions();
        handshake::begin(&mut self.peer, &self.declared)?;
        self.is_open = true;
        self.generation += 1;
        for kind in ListKind::ALL {
            self.lists.expire(kind);
        }
        Ok(())
    }

    pub fn note_ended(&mut self, generation: u64) {
        if generation == self.generation && self.is_open {
            self.is_open = false;
            if self.peer.connection.endpoint.has_session() {
                self.loss = Some("the last one had ended");
            }
        }
    }

    fn end(&mut self) {
        self.is_open = false;
        self.peer.connection.stop_listening();
        if self.peer.connection.endpoint.session_id.is_some() {
            let request = self.peer.connection.end_session();
            let _a_server_may_refuse = self.peer.wait_until(request, Some(Instant::now() + TIME_TO_END));
        }
    }

    pub fn take_loss_note(&mut self) -> Option<String> {
        let why = self.loss.take_if(|_| self.is_open)?;
        Some(format!(
            "A new session with the server was begun, because {why}. What it kept from earlier calls is gone."
        ))
    }

    /// The host reads the tools first, and then the other lists, so this is where they are all brought up to date.
    pub fn update_lists(&mut self) -> Result<(), Failure> {
        let occasion = if !self.has_had_call {
            Occasion::Listing
        } else if self.awaits_check {
            Occasion::BeforeCall
        } else {
            Occasion::AfterCall
        };
        let refresh = |session: &mut Self| {
            if !session.is_open {
                session.open(if session.has_had_call { Purpose::Call } else { Purpose::Listing })?;
            }
            session.lists.refresh(&mut session.peer, Duration::MAX, occasion)
        };
        let refreshed = self.repeat_in_new_session(refresh);
        if !self.has_had_call {
            self.end();
        }
        refreshed?;
        if std::mem::take(&mut self.awaits_check) {
            self.lists.are_checked = true;
        }
        Ok(())
    }

    pub fn watch_resource(&mut self, uri: &str) {
        self.watch.add_resource(&mut self.peer, uri);
    }

    /// The host then reads the lists again before it lets any other call in.
    pub fn announce_changed_lists(&self) {
        for kind in &self.peer.connection.inbox.changed_lists {
            context::changed(&kind.change());
        }
    }
}

/// Says whether anything was new.
fn add_capabilities(declared: &mut Map<String, Value>, more: Map<String, Value>) -> bool {
    let mut has_grown = false;
    for (topic, features) in more {
        has_grown |= !declared.contains_key(&topic);
        let known = declared.entry(topic).or_insert_with(|| Map::new().into());
        for (feature, value) in features.as_object().into_iter().flatten() {
            // The plugin does not hear when a client's roots change.
            if feature != "listChanged" && known.get(feature).is_none() {
                known[feature] = value.clone();
                has_grown = true;
            }
        }
    }
    has_grown
}
