//! Streamable HTTP, with sessions for older clients and without for the newest.

use super::Site;
use super::exchange::{self, HEARTBEAT, Headers, OnDrop, PATIENCE, Refusal};
use crate::server::{Access, Entry, Inbox, Link, Outgoing, Outlet, Session};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::header::ACCEPT;
use http::request::Parts;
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
    let access = site.authenticate(&head).await?;
    let (payload, room) = site.read(&access, &head.headers, body).await?;
    let headers = Arc::new(Headers(head.headers));
    let (mut id, mut stateless, mut initializes) = (None, false, false);
    if let Payload::One(Message::Request { id: own, method, params }) = &payload {
        headers::check(&*headers, method, params).map_err(|error| Refusal::of(Some(own), &error))?;
        (id, stateless, initializes) = (Some(own), request::is_stateless(params), method == "initialize");
    } else if let Payload::Batch(_) = payload {
        headers::check_stateful(&*headers)?;
    }
    // These two say in their body which revision they speak.
    let assumed = if stateless || initializes {
        Ok(Client::assumed(Revision::NEWEST_STATEFUL))
    } else {
        headers::assumed_client(&*headers)
    };
    let assumed = assumed.map_err(|error| Refusal::of(id, &error))?;
    let entry = match session_id(&headers.0).filter(|_| !stateless && !initializes) {
        Some(id) => Some(Box::pin(site.session(id, &access, false)).await?),
        None => None,
    };
    let session = entry.as_ref().map_or_else(|| Session::new(&access, assumed), |entry| entry.session.clone());

    let accepts = |kind: &str| ["text/event-stream", "text/*", "*/*"].iter().any(|ours| kind.contains(ours));
    let streams = headers
        .0
        .get(ACCEPT)
        .is_none_or(|_| headers.0.get_all(ACCEPT).iter().any(|kind| kind.to_str().is_ok_and(accepts)));
    let (id, (outlet, inbox)) = (id.cloned(), Outlet::new(PATIENCE));
    let link = Link { session: session.clone(), access: access.clone(), outlet, headers: Some(headers), streams };
    if entry.is_some() {
        Box::pin(site.server.forward(&payload, &link)).await?;
    }
    if !site.server.accept(payload, link, room) {
        return Ok(StatusCode::ACCEPTED.into_response());
    }
    let mut new_id = None;
    if initializes && session.is_initialized() {
        let added = Box::pin(site.server.add_session(&session, &access, None)).await;
        new_id = Some(added.map_err(|error| Refusal::of(id.as_ref(), &error))?.0);
    }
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
            Ok(Some(Outgoing::Response(response))) if matches!(response.status, 401 | 403) => {
                let error = if response.status == 401 { "invalid_token" } else { "insufficient_scope" };
                let data = exchange::error_data(&response);
                let challenge = super::auth::challenge(&site.config(), "/mcp", Some(error), data["scope"].as_str());
                return Refusal::from(response).challenging(challenge).into_response();
            }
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

async fn find<'a>(site: &Site, head: &'a Parts) -> Result<(&'a str, Arc<Entry>, Arc<Access>), Refusal> {
    let access = site.authenticate(head).await?;
    let id = session_id(&head.headers).ok_or_else(|| {
        Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "without an Mcp-Session-Id, /mcp takes only POST")
    })?;
    access.tenant.usage.count_requests(1)?;
    Ok((id, site.session(id, &access, false).await?, access))
}

/// The session's stream of notices.
pub async fn get(State(site): State<Arc<Site>>, head: Parts) -> Result<Response, Refusal> {
    let (_, entry, access) = find(&site, &head).await?;
    let stream = site.server.take_stream(&entry);
    let (outlet, inbox) = Outlet::new(PATIENCE);
    let (server, held, ended) = (site.server.clone(), entry.clone(), stream.clone());
    tokio::spawn(async move {
        tokio::select! {
            () = server.notify(&held.session, outlet) => {}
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

pub async fn delete(State(site): State<Arc<Site>>, head: Parts) -> Result<(), Refusal> {
    Ok(site.server.end_session(find(&site, &head).await?.0).await?)
}
