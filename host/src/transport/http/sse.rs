//! HTTP+SSE: one stream carries everything from the host, and its session lasts as long as it does.

use super::exchange::{OnDrop, Refusal, STALL_TIMEOUT, no_such_session};
use super::site::Site;
use crate::config::PublicUrl;
use crate::server::{Link, Outlet, Session, SessionKind, send_notices};
use axum::extract::{Request, State};
use axum::response::Response;
use http::StatusCode;
use http::request::Parts;
use toolbay_protocol::{Client, Error, Revision};

pub async fn open(State(site): State<&'static Site>, head: Parts) -> Result<Response, Refusal> {
    let access = site.authenticate(&head).await?;
    site.check_running()?;
    let session = Session::new(&access, Client::assumed(Revision::V2024_11_05));
    let (outlet, inbox) = Outlet::new(STALL_TIMEOUT);
    let (id, entry) = site.server.sessions.add_sse(&session, &access, outlet.clone())?;
    let config = site.config();
    let prefix = config.http.url.as_ref().map_or("", PublicUrl::prefix);
    let endpoint = format!("event: endpoint\ndata: {prefix}/message?sessionId={id}\n\n");

    let server = site.server.clone();
    let closed = session.closed.clone();
    tokio::spawn(async move {
        tokio::select! {
            () = send_notices(&server, &session, &access, outlet.clone()) => {}
            () = entry.lapsed(&access) => outlet.close(),
        }
        // When the host stops, the stream stays for the responses that are still to come.
        if server.app.stopping.is_cancelled() {
            session.closed.run_until_cancelled(server.drain()).await;
        }
        server.sessions.close(&id);
    });
    Ok(site.event_stream(vec![endpoint.into()], inbox, OnDrop(move || closed.cancel())))
}

pub async fn post(State(site): State<&'static Site>, request: Request) -> Result<StatusCode, Refusal> {
    let (head, body) = request.into_parts();
    let access = site.authenticate(&head).await?;
    let id = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
        .find(|(name, _)| name == "sessionId");
    let (_, id) = id.ok_or_else(|| {
        Refusal::new(StatusCode::BAD_REQUEST, "post to the address that the stream at /sse gave, with its sessionId")
    })?;
    let entry = site.server.sessions.find(&id, &access, SessionKind::Sse).await?.ok_or_else(no_such_session)?;
    let body = site.read(&access, &head.headers, body).await?;
    let outlet = entry.outlet.clone().expect("the session is one of HTTP+SSE");
    outlet.ready().await;
    if outlet.is_closed() {
        site.server.sessions.close(&id);
        return Err(Error::new(Error::NO_SESSION, "the session has ended, since its stream was not being read").into());
    }
    let link = Link { session: entry.session.clone(), access, outlet, headers: None, streams: true };
    body.parse_and(move |incoming| async move {
        site.server.accept(incoming?, link);
        Ok(StatusCode::ACCEPTED)
    })
    .await
}
