//! Keeps open the stream on which the server tells of changes, and on which an older one also asks questions.

use super::peer::Peer;
use crate::failure::Failure;
use crate::transport::Waiting;
use mcp_client::client::Purpose;
use mcp_client::message::Fields;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

const MAX_WATCHED_RESOURCES: usize = 256;
/// Some servers send no headers until they have an event.
const MAX_OPENING_TIME: Duration = Duration::from_secs(1);
const MAX_SUBSCRIBING_TIME: Duration = Duration::from_secs(5);
/// A server that ends the stream at once does not get a second request with each call.
const LEAST_TIME_BETWEEN_STREAMS: Duration = Duration::from_secs(1);
const TIME_AFTER_REFUSAL: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Watch {
    resources: BTreeSet<String>,
    opened_at: Option<Instant>,
    is_opening: bool,
    opens_slowly: bool,
}

impl Watch {
    /// For a session that has just begun.
    pub fn begin(&mut self, peer: &mut Peer) {
        self.opened_at = None;
        if peer.is_stateless() || !peer.connection.endpoint.has_session() {
            return;
        }
        // The host leaves out the levels that a client does not want.
        if peer.can("/logging") {
            peer.connection.request_and_forget("logging/setLevel", &Fields::default().with("level", "debug"));
        }
        subscribe(peer, self.resources.iter().map(String::as_str));
    }

    /// The host ends the stream once the plugin has had no call for a while, so any call may have to open it again.
    pub fn open(&mut self, peer: &mut Peer) {
        let connection = &peer.connection;
        if connection.listener_is_open().is_some() || connection.endpoint.has_one_stream() {
            return;
        }
        let pause = match &connection.listener_failure {
            Some(Failure::Http { status: 405, .. }) => return,
            Some(Failure::Http { status: 401 | 409, .. } | Failure::Broken(_) | Failure::NotSent(_)) | None => {
                LEAST_TIME_BETWEEN_STREAMS
            }
            Some(_) => TIME_AFTER_REFUSAL,
        };
        if self.opened_at.is_some_and(|time| time.elapsed() < pause) {
            return;
        }
        if peer.is_stateless() {
            let Some(params) = self.subscription(peer) else { return };
            peer.connection.listen(Some(&params));
        } else if connection.endpoint.has_session() {
            peer.connection.listen(None);
        } else {
            return;
        }
        self.opened_at = Some(Instant::now());
        self.is_opening = true;
    }

    /// A server drops what it has to send while no stream is open, so a call must not overtake it.
    pub fn wait_until_open(&mut self, peer: &mut Peer) -> Result<(), Failure> {
        if !std::mem::take(&mut self.is_opening) || self.opens_slowly {
            return Ok(());
        }
        let deadline = Instant::now() + MAX_OPENING_TIME;
        while peer.connection.listener_is_open() == Some(false) && !self.opens_slowly {
            if peer.connection.wait(Waiting::Until(Some(deadline))).is_cancelled {
                return Err(Failure::Cancelled);
            }
            self.opens_slowly = deadline <= Instant::now();
        }
        Ok(())
    }

    /// It gives `None` if the server tells of nothing.
    fn subscription(&self, peer: &Peer) -> Option<Fields> {
        let mut wanted = Fields::default();
        for list in ["tools", "prompts", "resources"] {
            if peer.can(&format!("/{list}/listChanged")) {
                wanted.set(&format!("{list}ListChanged"), true);
            }
        }
        if !self.resources.is_empty() {
            wanted.set("resourceSubscriptions", &self.resources);
        }
        if wanted.is_empty() {
            return None;
        }
        Some(peer.introduced(Fields::default().with("notifications", wanted), Purpose::Listing))
    }

    /// The host keeps the clients' subscriptions, so the server is asked to watch each resource that has been read.
    pub fn add_resource(&mut self, peer: &mut Peer, uri: &str) {
        let can_watch =
            peer.can("/resources/subscribe") && (peer.is_stateless() || peer.connection.endpoint.has_session());
        if !can_watch || self.resources.len() >= MAX_WATCHED_RESOURCES || !self.resources.insert(uri.to_owned()) {
            return;
        }
        if peer.is_stateless() {
            peer.connection.stop_listening();
            self.opened_at = None;
            self.open(peer);
        } else {
            subscribe(peer, [uri].into_iter());
        }
    }
}

fn subscribe<'a>(peer: &mut Peer, uris: impl Iterator<Item = &'a str>) {
    let deadline = Instant::now() + MAX_SUBSCRIBING_TIME;
    let requests: Vec<_> = uris.map(|uri| peer.send("resources/subscribe", Fields::default().with("uri", uri))).collect();
    for request in requests {
        let _a_refusal_changes_nothing = peer.wait_until(request, Some(deadline));
    }
}
