//! HTTP+SSE: one stream carries everything from the host, and its session lasts as long as it does.

use super::Site;
use super::exchange::{OnDrop, PATIENCE, Refusal};
use crate::server::{Link, Outlet, Session};
use axum::extract::{Request, State};
use axum::response::Response;
use http::StatusCode;
use http::request::Parts;
use std::sync::Arc;
use toolbay_protocol::{Client, Revision};

pub async fn open(State(site): State<Arc<Site>>, head: Parts) -> Result<Response, Refusal> {
    let access = site.authenticate(&head).await?;
    site.check_running()?;
    access.tenant.usage.count_requests(1)?;
    let session = Session::new(&access, Client::assumed(Revision::V2024_11_05));
    let (outlet, inbox) = Outlet::new(PATIENCE);
    let (id, entry) = site.server.add_session(&session, &access, Some(outlet.clone())).await?;
    let endpoint = format!("event: endpoint\ndata: {}/message?sessionId={id}\n\n", super::auth::prefix(&site.config()));

    let (server, closed) = (site.server.clone(), session.closed.clone());
    tokio::spawn(async move {
        tokio::select! {
            () = server.notify(&session, outlet.clone()) => {}
            () = entry.lapsed(&access) => outlet.close(),
        }
        // When the host stops, the stream stays for the responses that are still to come.
        if server.stopping().is_cancelled() {
            session.closed.run_until_cancelled(server.drain()).await;
        }
        server.sessions.close(&id);
    });
    Ok(site.event_stream(vec![endpoint.into()], inbox, OnDrop(move || closed.cancel())))
}

pub async fn post(State(site): State<Arc<Site>>, request: Request) -> Result<StatusCode, Refusal> {
    let (head, body) = request.into_parts();
    let access = site.authenticate(&head).await?;
    let id = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
        .find(|(name, _)| name == "sessionId");
    let (_, id) = id.ok_or_else(|| {
        Refusal::new(StatusCode::BAD_REQUEST, "post to the address that the stream at /sse gave, with its sessionId")
    })?;
    let entry = site.session(&id, &access, true).await?;
    let (payload, room) = site.read(&access, &head.headers, body).await?;
    let outlet = entry.outlet.clone().expect("the session is one of HTTP+SSE");
    outlet.ready().await;
    if outlet.is_closed() {
        site.server.sessions.close(&id);
        return Err(Refusal::new(StatusCode::NOT_FOUND, "the session has ended, since its stream was not being read"));
    }
    let link = Link { session: entry.session.clone(), access, outlet, headers: None, streams: true };
    site.server.accept(payload, link, room);
    Ok(StatusCode::ACCEPTED)
}
