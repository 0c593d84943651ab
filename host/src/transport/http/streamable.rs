//! Streamable HTTP, with sessions for older clients and without for the newest.

use super::exchange::{self, HEARTBEAT, Headers, OnDrop, Refusal, STALL_TIMEOUT, no_such_session};
use super::metadata::{challenge, endpoint_of};
use super::site::Site;
use crate::server::{Inbox, Incoming, Link, Outgoing, Outlet, Session, SessionEntry, SessionKind, send_notices};
use crate::tenant::Access;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::header::ACCEPT;
use http::request::Parts;
use http::{HeaderMap, HeaderValue, StatusCode};
use std::pin::pin;
use std::sync::Arc;
use toolbay_protocol::jsonrpc::{Message, Payload};
use toolbay_protocol::{Client, Error, Revision, headers, request};
use toolbay_sandbox::within;

pub const SESSION: &str = "mcp-session-id";

fn session_id(headers: &HeaderMap) -> Option<&str> {
    headers.get(SESSION).map(|id| id.to_str().unwrap_or_default())
}

pub async fn post(State(site): State<&'static Site>, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let access = site.authenticate(&head).await?;
    let body = site.read(&access, &head.headers, body).await?;
    let endpoint = endpoint_of(head.uri.path());
    body.parse_and(move |incoming| async move { exchange(site, endpoint, access, head.headers, incoming?).await }).await
}

/// How a payload stands to sessions.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    /// It belongs to no session.
    Stateless,
    /// It begins one.
    Initializes,
    /// It belongs to the one that its header names, if there is one.
    Continues,
}

/// It also checks that the headers agree with the payload.
fn standing_of(payload: &Payload, headers: &Headers) -> Result<Standing, Error> {
    match payload {
        Payload::One(Message::Request { method, params, .. }) => {
            headers::check(headers, method, params)?;
            if request::is_stateless(params) {
                return Ok(Standing::Stateless);
            }
            if method == "initialize" {
                return Ok(Standing::Initializes);
            }
        }
        Payload::One(_) => {}
        Payload::Batch(_) => headers::check_stateful(headers)?,
    }
    Ok(Standing::Continues)
}

fn accepts_streams(headers: &HeaderMap) -> bool {
    let is_stream = |kinds: &str| ["text/event-stream", "text/*", "*/*"].iter().any(|ours| kinds.contains(ours));
    !headers.contains_key(ACCEPT) || headers.get_all(ACCEPT).iter().any(|kinds| kinds.to_str().is_ok_and(is_stream))
}

async fn exchange(
    site: &Site,
    endpoint: &str,
    access: Arc<Access>,
    headers: HeaderMap,
    incoming: Incoming,
) -> Result<Response, Refusal> {
    let sessions = &site.server.sessions;
    let headers = Arc::new(Headers(headers));
    let id = incoming.payload.request_id().cloned();
    let refuse = |error: Error| Refusal::of(id.as_ref(), &error);
    let standing = standing_of(&incoming.payload, &headers).map_err(refuse)?;

    // The other two say in their body which revision they speak.
    let mut assumed = Client::assumed(Revision::NEWEST_STATEFUL);
    let mut entry = None;
    if standing == Standing::Continues {
        assumed = headers::assumed_client(&*headers).map_err(refuse)?;
        if let Some(session_id) = session_id(&headers.0) {
            let found = sessions.find(session_id, &access, SessionKind::Streamable).await?;
            entry = Some(found.ok_or_else(no_such_session).map_err(refuse)?);
        }
    }
    let session = entry.as_ref().map_or_else(|| Session::new(&access, assumed), |entry| entry.session.clone());

    let streams = accepts_streams(&headers.0);
    let (outlet, inbox) = Outlet::new(STALL_TIMEOUT);
    let link = Link { session: session.clone(), access: access.clone(), outlet, headers: Some(headers), streams };
    if entry.is_some() {
        Box::pin(sessions.forward(&incoming.payload, &link)).await?;
    }
    if !site.server.accept(incoming, link) {
        return Ok(StatusCode::ACCEPTED.into_response());
    }
    let mut new_id = None;
    if standing == Standing::Initializes && session.is_initialized() {
        new_id = Some(Box::pin(sessions.add_streamable(&session, &access)).await.map_err(refuse)?);
    }
    let alive = OnDrop(move || match &entry {
        Some(entry) => entry.touch(),
        None if standing == Standing::Stateless => session.closed.cancel(),
        None => {}
    });
    let mut response = respond(site, endpoint, inbox, streams, alive).await;
    if let Some(new_id) = new_id {
        response.headers_mut().insert(SESSION, HeaderValue::try_from(new_id).expect("an id is hex"));
    }
    Ok(response)
}

/// The headers wait for the first message, which decides the status and between JSON and a stream.
async fn respond(site: &Site, endpoint: &str, mut inbox: Inbox, streams: bool, alive: impl Send + 'static) -> Response {
    let heartbeat = site.server.app.catalog.with_config(|config| config.http.heartbeat);
    let first = loop {
        let next = within(heartbeat, pin!(inbox.next())).await;
        match next {
            Some(Some(Outgoing::Response(response, _))) if matches!(response.status, 401 | 403) => {
                let error = if response.status == 401 { "invalid_token" } else { "insufficient_scope" };
                let data = exchange::error_data(&response);
                let challenge = challenge(&site.config(), endpoint, Some(error), data["scope"].as_str());
                return Refusal::from(response).challenging(challenge).into_response();
            }
            Some(Some(Outgoing::Response(response, _))) => return exchange::json(response),
            Some(Some(message)) if streams => break exchange::event(&message),
            None if streams => break vec![HEARTBEAT],
            // The request was cancelled, and so has no response.
            Some(None) if streams => break vec![HEARTBEAT],
            Some(None) => return StatusCode::ACCEPTED.into_response(),
            _ => {}
        }
    };
    site.event_stream(first, inbox, alive)
}

async fn find<'a>(site: &Site, head: &'a Parts) -> Result<(&'a str, Arc<SessionEntry>, Arc<Access>), Refusal> {
    let access = site.authenticate(head).await?;
    // The session knows its client's revision, so the header is only checked.
    headers::assumed_client(&Headers(head.headers.clone()))?;
    let id = session_id(&head.headers).ok_or_else(|| {
        Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "without an Mcp-Session-Id, /mcp takes only POST")
    })?;
    let entry = site.server.sessions.count_and_find(id, &access).await?.ok_or_else(no_such_session)?;
    Ok((id, entry, access))
}

/// The session's stream of notices.
pub async fn get(State(site): State<&'static Site>, head: Parts) -> Result<Response, Refusal> {
    let (_, entry, access) = find(site, &head).await?;
    let stream = site.server.sessions.take_stream(&entry);
    let (outlet, inbox) = Outlet::new(STALL_TIMEOUT);
    let server = site.server.clone();
    let held = entry.clone();
    let ended = stream.clone();
    tokio::spawn(async move {
        tokio::select! {
            () = send_notices(&server, &held.session, &access, outlet) => {}
            () = held.lapsed(&access) => {}
            () = ended.cancelled() => {}
        }
    });
    let alive = OnDrop(move || {
        stream.cancel();
        entry.touch();
    });
    Ok(site.event_stream(vec![HEARTBEAT], inbox, alive))
}

pub async fn delete(State(site): State<&'static Site>, head: Parts) -> Result<(), Refusal> {
    let (id, _, access) = find(site, &head).await?;
    Ok(site.server.sessions.end(id, &access).await?)
}
