//! Finds the server's revision and transport, and begins a session where it has those.

use super::peer::{Peer, client_info};
use crate::failure::{Failure, HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_REVISION};
use crate::transport::{Outcome, STATELESS_REVISION, Waiting};
use mcp_client::message::Fields;
use serde_json::{Map, Value};
use std::time::{Duration, Instant};

/// The revisions that begin with `initialize`, the newest first.
const SESSION_REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// An older server may never answer a request that it does not know.
const PROBE_TIME: Duration = Duration::from_secs(4);

/// `capabilities` are the client's.
pub fn begin(peer: &mut Peer, capabilities: &Map<String, Value>) -> Result<(), Failure> {
    let mut introduction = introduce(peer, capabilities).inspect_err(|_| {
        peer.connection.stop_listening();
        peer.connection.endpoint.forget_session();
    })?;
    peer.capabilities = introduction.take("capabilities").unwrap_or_default();
    peer.instructions = introduction.take("instructions").unwrap_or_default();
    Ok(())
}

fn introduce(peer: &mut Peer, capabilities: &Map<String, Value>) -> Outcome {
    let probed = discover(peer, Some(Instant::now() + PROBE_TIME));
    let was_silent = probed.is_none();
    let offered = match probed {
        Some(Ok(result)) => match result.get::<Vec<String>>("supportedVersions") {
            Some(offered) if offered.iter().any(|revision| revision == STATELESS_REVISION) => return Ok(result),
            offered => offered.unwrap_or_default(),
        },
        Some(Err(Failure::Rpc(error))) if error.code == UNSUPPORTED_REVISION => {
            error.data_fields().take("supported").unwrap_or_default()
        }
        Some(Err(failure)) if holds_for_every_revision(&failure) => return Err(failure),
        Some(Err(_)) | None => Vec::new(),
    };
    if offered.iter().any(|revision| revision == STATELESS_REVISION) {
        return discover(peer, None).expect("there is no deadline");
    }
    let is_offered = |revision: &&str| offered.is_empty() || offered.iter().any(|other| other == revision);
    let Some(revision) = SESSION_REVISIONS.into_iter().find(is_offered) else {
        return Err(unknown_revision(&offered.join(", ")));
    };

    let refusal = match initialize(peer, revision, capabilities) {
        Ok(result) => return Ok(result),
        Err(failure) => failure,
    };
    // A stateless server may merely have been slow to start.
    if was_silent && matches!(refusal, Failure::Rpc(_) | Failure::Http { status: 400, .. }) {
        return discover(peer, None).expect("there is no deadline");
    }
    if matches!(refusal, Failure::Http { status: 400 | 404 | 405, .. }) && open_one_stream(peer)? {
        return initialize(peer, revision, capabilities);
    }
    match refusal {
        Failure::Http { status: status @ (200..300 | 404 | 405), text } => Err(Failure::Http {
            status,
            text: format!("{text}\nIs the URL that of the server's MCP endpoint? Most end in /mcp."),
        }),
        other => Err(other),
    }
}

/// Any other failure may be an older server's way to refuse a request without a session.
fn holds_for_every_revision(failure: &Failure) -> bool {
    match failure {
        Failure::Rpc(error) => matches!(error.code, HEADER_MISMATCH | MISSING_CAPABILITY),
        Failure::Http { status, .. } => matches!(status, 401 | 429 | 502..=504),
        Failure::NotSent(_) | Failure::Unusable(_) | Failure::Cancelled => true,
        Failure::SessionEnded | Failure::Broken(_) => false,
    }
}

fn unknown_revision(offered: &str) -> Failure {
    let oldest = SESSION_REVISIONS[SESSION_REVISIONS.len() - 1];
    Failure::Unusable(format!(
        "the server speaks MCP {offered:?}, and Toolbay knows only {oldest} to {STATELESS_REVISION}; update Toolbay"
    ))
}

fn discover(peer: &mut Peer, deadline: Option<Instant>) -> Option<Outcome> {
    peer.connection.stop_listening();
    peer.connection.endpoint.forget_session();
    peer.connection.endpoint.revision = Some(STATELESS_REVISION.into());
    let request = peer.send("server/discover", Fields::default());
    peer.wait_until(request, deadline)
}

fn initialize(peer: &mut Peer, revision: &str, capabilities: &Map<String, Value>) -> Outcome {
    peer.connection.endpoint.revision = None;
    let params = Fields::default().with("protocolVersion", revision).with("capabilities", capabilities);
    let request = peer.send("initialize", params.with("clientInfo", client_info()));
    let mut result = peer.wait_for(request)?;
    let agreed: String = result.take("protocolVersion").unwrap_or_default();
    if !SESSION_REVISIONS.contains(&agreed.as_str()) {
        return Err(unknown_revision(&agreed));
    }
    peer.connection.endpoint.revision = Some(agreed);

    // A server may refuse any request that overtakes this. One that refuses the notification itself still serves.
    let notification = peer.connection.notify("notifications/initialized");
    match peer.wait_for(notification) {
        Err(failure @ (Failure::Cancelled | Failure::SessionEnded)) => Err(failure),
        _ => Ok(result),
    }
}

/// Says whether the server has the HTTP+SSE transport, whose stream begins by saying where messages go.
fn open_one_stream(peer: &mut Peer) -> Result<bool, Failure> {
    let connection = &mut peer.connection;
    let deadline = Instant::now() + PROBE_TIME;
    connection.listen(None);
    while !connection.endpoint.has_one_stream() {
        if connection.listener_is_open().is_none() || deadline <= Instant::now() {
            return match connection.listener_failure.take() {
                Some(failure @ (Failure::Unusable(_) | Failure::Http { status: 401 | 403, .. })) => Err(failure),
                _ => Ok(false),
            };
        }
        if connection.wait(Waiting::Until(Some(deadline))).is_cancelled {
            return Err(Failure::Cancelled);
        }
    }
    Ok(true)
}
