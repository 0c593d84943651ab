//! HTTP+SSE: one stream carries everything from the host, and its session lasts as long as it does.

use super::Site;
use super::exchange::{PATIENCE, Refusal};
use super::sessions::OnDrop;
use crate::server::{Link, Outlet, Principal, Session};
use axum::extract::{Request, State};
use axum::response::Response;
use http::StatusCode;
use std::sync::Arc;
use toolbay_protocol::{Client, Revision};

pub async fn open(State(site): State<Arc<Site>>) -> Result<Response, Refusal> {
    site.check_running()?;
    let session = Session::new(Principal::unauthenticated(), Client::assumed(Revision::V2024_11_05));
    let (outlet, inbox) = Outlet::new(PATIENCE);
    let id = site.add_session(session.clone(), Some(outlet.clone()))?;
    let endpoint = format!("event: endpoint\ndata: /message?sessionId={id}\n\n");

    let (notifier, closed) = (site.clone(), session.closed.clone());
    tokio::spawn(async move {
        notifier.server.notify(&session, outlet).await;
        // When the host stops, the stream stays for the responses that are still to come.
        if notifier.server.stopping().is_cancelled() {
            session.closed.run_until_cancelled(notifier.server.drain()).await;
        }
        notifier.end_session(&id);
    });
    Ok(site.event_stream(vec![endpoint.into()], inbox, OnDrop(move || closed.cancel())))
}

pub async fn post(State(site): State<Arc<Site>>, request: Request) -> Result<StatusCode, Refusal> {
    let (head, body) = request.into_parts();
    let id = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
        .find(|(name, _)| name == "sessionId");
    let (_, id) = id.ok_or_else(|| {
        Refusal::new(StatusCode::BAD_REQUEST, "post to the address that the stream at /sse gave, with its sessionId")
    })?;
    let entry = site.session(&id, &Principal::unauthenticated(), true)?;
    let (payload, room) = site.read(&head.headers, body).await?;
    let outlet = entry.outlet.clone().expect("the session is one of HTTP+SSE");
    outlet.ready().await;
    if outlet.is_closed() {
        site.end_session(&id);
        return Err(Refusal::new(StatusCode::NOT_FOUND, "the session has ended, since its stream was not being read"));
    }
    site.server.accept(payload, Link { session: entry.session.clone(), outlet, headers: None, streams: true }, room);
    Ok(StatusCode::ACCEPTED)
}
