//! Streamable HTTP, with sessions for older clients and without for the newest.

use super::Site;
use super::exchange::{self, HEARTBEAT, Headers, PATIENCE, Refusal};
use super::sessions::{Entry, OnDrop};
use crate::server::{Inbox, Link, Outgoing, Outlet, Principal, Session};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::header::{ACCEPT, ALLOW};
use http::{HeaderMap, HeaderValue, StatusCode};
use std::sync::Arc;
use toolbay_protocol::jsonrpc::{Message, Payload};
use toolbay_protocol::{Client, Revision, headers, request};

pub const SESSION: &str = "mcp-session-id";

fn session_id(headers: &HeaderMap) -> Option<&str> {
    headers.get(SESSION).map(|id| id.to_str().unwrap_or_default())
}

pub async fn post(State(site): State<Arc<Site>>, request: Request) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    let (payload, room) = site.read(&head.headers, body).await?;
    let (principal, headers) = (Principal::unauthenticated(), Arc::new(Headers(head.headers)));
    let (mut id, mut stateless, mut initializes) = (None, false, false);
    if let Payload::One(Message::Request { id: own, method, params }) = &payload {
        headers::check(&*headers, method, params).map_err(|error| Refusal::of(Some(own), &error))?;
        (id, stateless, initializes) = (Some(own), request::is_stateless(params), method == "initialize");
    }
    // These two say in their body which revision they speak.
    let assumed = if stateless || initializes {
        Ok(Client::assumed(Revision::NEWEST_STATEFUL))
    } else {
        headers::assumed_client(&*headers)
    };
    let assumed = assumed.map_err(|error| Refusal::of(id, &error))?;
    let entry = session_id(&headers.0)
        .filter(|_| !stateless && !initializes)
        .map(|id| site.session(id, &principal, false))
        .transpose()?;
    let session = entry.as_ref().map_or_else(|| Session::new(principal, assumed), |entry| entry.session.clone());

    let accepts = |kind: &str| ["text/event-stream", "text/*", "*/*"].iter().any(|ours| kind.contains(ours));
    let streams = headers
        .0
        .get(ACCEPT)
        .is_none_or(|_| headers.0.get_all(ACCEPT).iter().any(|kind| kind.to_str().is_ok_and(accepts)));
    let (id, (outlet, inbox)) = (id.cloned(), Outlet::new(PATIENCE));
    if !site.server.accept(payload, Link { session: session.clone(), outlet, headers: Some(headers), streams }, room) {
        return Ok(StatusCode::ACCEPTED.into_response());
    }
    let new_id = (initializes && session.is_initialized()).then(|| site.add_session(session.clone(), None));
    let new_id = new_id.transpose().map_err(|error| Refusal::of(id.as_ref(), &error))?;
    let alive = OnDrop(move || match &entry {
        Some(entry) => entry.touch(),
        None if stateless => session.closed.cancel(),
        None => {}
    });
    let mut response = respond(&site, inbox, streams, alive).await;
    response
        .headers_mut()
        .extend(new_id.and_then(|id| Some((http::HeaderName::from_static(SESSION), HeaderValue::try_from(id).ok()?))));
    Ok(response)
}

/// The headers wait for the first message, which decides the status and between JSON and a stream.
async fn respond(site: &Site, mut inbox: Inbox, streams: bool, alive: impl Send + 'static) -> Response {
    let heartbeat = site.config().http.heartbeat;
    let first = loop {
        match tokio::time::timeout(heartbeat, inbox.next()).await {
            Ok(Some(Outgoing::Response(response))) => return exchange::json(response),
            Ok(Some(message)) if streams => break exchange::event(&message),
            Err(_) if streams => break vec![HEARTBEAT],
            // The request was cancelled, and so has no response.
            Ok(None) if streams => break vec![HEARTBEAT],
            Ok(None) => return StatusCode::ACCEPTED.into_response(),
            _ => {}
        }
    };
    site.event_stream(first, inbox, alive)
}

fn find(site: &Site, headers: &HeaderMap) -> Result<(String, Arc<Entry>), Box<Response>> {
    let Some(id) = session_id(headers) else {
        let refusal = Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "without an Mcp-Session-Id, /mcp takes only POST");
        return Err(Box::new(([(ALLOW, "POST")], refusal).into_response()));
    };
    Ok((
        id.into(),
        site.session(id, &Principal::unauthenticated(), false).map_err(|refusal| Box::new(refusal.into_response()))?,
    ))
}

/// The session's stream of notices. A new one takes over, since the old may be dead unnoticed.
pub async fn get(State(site): State<Arc<Site>>, headers: HeaderMap) -> Response {
    let (_, entry) = match find(&site, &headers) {
        Ok(found) => found,
        Err(refusal) => return *refusal,
    };
    let stream = entry.session.closed.child_token();
    entry.stream.lock().replace(stream.clone()).inspect(|old| old.cancel());
    let (outlet, inbox) = Outlet::new(PATIENCE);
    let (server, session, ended) = (site.server.clone(), entry.session.clone(), stream.clone());
    tokio::spawn(async move { ended.run_until_cancelled(server.notify(&session, outlet)).await });
    let alive = OnDrop(move || {
        stream.cancel();
        entry.touch();
    });
    site.event_stream(vec![HEARTBEAT], inbox, alive)
}

pub async fn delete(State(site): State<Arc<Site>>, headers: HeaderMap) -> Response {
    find(&site, &headers).map_or_else(
        |refusal| *refusal,
        |(id, _)| {
            site.end_session(&id);
            StatusCode::OK.into_response()
        },
    )
}
