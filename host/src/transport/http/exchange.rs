//! Reading a request's body, and writing JSON and event streams, for both HTTP transports.

use super::site::Site;
use crate::server::{ArrivingBody, Inbox, Outgoing, Rejection};
use crate::tenant::Access;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderMap, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use http_body_util::BodyExt;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use toolbay_protocol::framing::Flaw;
use toolbay_protocol::{Error, Id, MAX_MESSAGE, reply};
use toolbay_sandbox::within;

const BODY_TIMEOUT: Duration = Duration::from_secs(60);
/// A reader that takes nothing for this long, with messages waiting, loses its stream.
pub const STALL_TIMEOUT: Option<Duration> = Some(Duration::from_secs(10));

/// An HTTP error, with a JSON-RPC error as its body.
pub struct Refusal(reply::Response, Option<String>);

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(reply::Response { body: Error::invalid_request(message).encode(None), status: status.as_u16() }, None)
    }

    pub fn of(id: Option<&Id>, error: &Error) -> Self {
        Self(reply::Response::refusal(id, error), None)
    }

    pub fn challenging(self, challenge: String) -> Self {
        Self(self.0, Some(challenge))
    }
}

impl From<reply::Response> for Refusal {
    fn from(response: reply::Response) -> Self {
        Self(response, None)
    }
}

impl From<Rejection> for Refusal {
    fn from(rejection: Rejection) -> Self {
        Self::of(rejection.id.as_ref(), &rejection.error)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::of(None, &error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = json(self.0);
        response
            .headers_mut()
            .extend(self.1.and_then(|challenge| Some((WWW_AUTHENTICATE, challenge.try_into().ok()?))));
        if response.status() == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(http::header::ALLOW, HeaderValue::from_static("POST"));
        }
        response
    }
}

pub fn no_such_session() -> Error {
    Error::new(Error::NO_SESSION, "there is no such session, or it has expired; initialize a new one")
}

pub fn json(reply: reply::Response) -> Response {
    let status = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let is_busy = matches!(status, StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS);
    let retry_after = if is_busy { Some(error_data(&reply)["retryAfter"].as_u64().unwrap_or(1)) } else { None };
    let mut response = Response::new(Body::from(reply.body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response.headers_mut().extend(retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
    response
}

/// The `data` of an error response, which has what some of the response's headers must say.
pub fn error_data(reply: &reply::Response) -> serde_json::Value {
    toolbay_protocol::json::parse(&reply.body).unwrap_or_default()["error"]["data"].clone()
}

/// Runs a function when dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

pub struct Headers(pub HeaderMap);

impl toolbay_protocol::headers::Headers for Headers {
    fn values(&self, name: &str) -> Vec<&[u8]> {
        self.0.get_all(name).iter().map(HeaderValue::as_bytes).collect()
    }
}

impl Site {
    pub fn check_running(&self) -> Result<(), Error> {
        if self.server.app.stopping.is_cancelled() {
            Err(Error::new(Error::BUSY, "Toolbay is stopping"))
        } else {
            Ok(())
        }
    }

    pub async fn read(&self, access: &Arc<Access>, headers: &HeaderMap, body: Body) -> Result<ArrivingBody, Refusal> {
        self.check_running()?;
        // A web page can send other types without asking the browser's leave.
        let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
        if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json")) {
            return Err(Refusal::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "send the header Content-Type: application/json",
            ));
        }
        let too_slow =
            || Refusal::new(StatusCode::REQUEST_TIMEOUT, format!("the body did not arrive within {BODY_TIMEOUT:?}"));
        within(BODY_TIMEOUT, pin!(Self::collect(access, body))).await.ok_or_else(too_slow)?
    }

    async fn collect(access: &Arc<Access>, mut body: Body) -> Result<ArrivingBody, Refusal> {
        let check_length = |so_far: usize, body: &Body| {
            let declared_rest = hyper::body::Body::size_hint(body).lower();
            if declared_rest.saturating_add(so_far as u64) > MAX_MESSAGE as u64 {
                return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, Flaw::TooLarge.to_string()));
            }
            Ok(declared_rest as usize)
        };
        check_length(0, &body)?;
        let mut arriving = ArrivingBody::new(access.clone())?;
        while let Some(frame) = body.frame().await {
            let unreadable = |error| Refusal::new(StatusCode::BAD_REQUEST, format!("cannot read the body: {error}"));
            let chunk = frame.map_err(unreadable)?.into_data().unwrap_or_default();
            let declared_rest = check_length(arriving.length() + chunk.len(), &body)?;
            arriving.add(&chunk, declared_rest)?;
        }
        Ok(arriving)
    }

    /// Streams `first` and then the inbox. `alive` is dropped when the stream ends or the client leaves.
    pub fn event_stream(&self, first: Vec<Bytes>, inbox: Inbox, alive: impl Send + 'static) -> Response {
        let heartbeat = self.config().http.heartbeat;
        let rest = stream::unfold((inbox, alive), move |(mut inbox, alive)| async move {
            let event = match tokio::time::timeout(heartbeat, inbox.next()).await {
                Ok(message) => event(&message?),
                Err(_) => vec![HEARTBEAT],
            };
            Some((event, (inbox, alive)))
        });
        let headers = [
            (CONTENT_TYPE.as_str(), "text/event-stream"),
            (CACHE_CONTROL.as_str(), "no-cache"),
            ("x-accel-buffering", "no"),
        ];
        (headers, Body::from_stream(stream::iter([first]).chain(rest).flat_map(stream::iter).map(Ok::<_, Infallible>)))
            .into_response()
    }
}

pub const HEARTBEAT: Bytes = Bytes::from_static(b": heartbeat\n\n");

/// The host's JSON never holds a raw line break, so one `data` line is enough.
/// The message is not copied, since it counts against its budget until it has been written.
pub fn event(message: &Outgoing) -> Vec<Bytes> {
    vec![Bytes::from_static(b"event: message\ndata: "), message.bytes().clone(), Bytes::from_static(b"\n\n")]
}
